"""Work on the characters of thousands of texts at once, which is many times faster than a pattern for each text."""

import sys
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..language.text import letters

Points = NDArray[np.uint32]
SPACE = ord(" ")


class CharacterMap:
    """Asks `convert` about each character once. What it turns into nothing becomes a space."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert
        self._table = np.zeros(sys.maxunicode + 1, np.uint32)

    def __call__(self, points: Points) -> Points:
        converted = self._table.take(points)
        if converted.all():
            return converted
        for point in set(points[converted == 0].tolist()):
            self._table[point] = ord(self._convert(chr(point))[:1] or " ") or SPACE
        return self._table.take(points)


_letters = CharacterMap(letters)
_digits = CharacterMap(lambda character: character * character.isdecimal())


def points_of(text: str) -> Points:
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")


def is_between(points: Points, first: str, last: str) -> NDArray[np.bool_]:
    return (points >= ord(first)) & (points <= ord(last))


def letters_of_each(texts: Sequence[str]) -> list[str]:
    """What `letters` gives for each."""
    points = points_of("\n".join([*texts, ""]))
    kept, dots = _letters(points), np.flatnonzero(points == ord("."))
    kept[dots[_digits(points[dots + 1]) != SPACE]] = ord(".")
    kept[np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1) - 1] = ord("\n")
    return kept.compress(kept != SPACE).tobytes().decode("utf-32-le").split("\n")[:-1]
