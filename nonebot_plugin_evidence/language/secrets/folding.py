"""Bring the many ways to type a text to one, and remember where each character came from."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from ..text import simplified

INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)
_DROPPED = "\0"
_SURPLUS = re.compile(r"\0+|(?<=\s)[\s\0]+")
_KEYCAP = "\ufe0e\ufe0f\u20e3"
# Chinese punctuation ends a value, where its ASCII twin may be part of one.
_KEPT = "，；！？（）"
_TWINS = {**dict.fromkeys("‐‑‒–—―−➖", "-"), "¦": "|", "帐": "账", "➕": "+"}
_NUMERALS = "〇零一幺壹二贰三叁四肆五伍六陆七柒八捌九玖"
_AS_DIGITS = str.maketrans(_NUMERALS, "001112233445566778899")
_SPOKEN = re.compile(rf"[\d{_NUMERALS}](?:[ ,，-]?[\d{_NUMERALS}]){{5,}}")


def fold(text: str) -> tuple[str, Sequence[int]]:
    """Half-width, simplified, single-spaced, visible, with 幺三八… in digits; and each character's index in `text`."""
    folded = "".join(map(_usual_form, text))
    origins: Sequence[int] = range(len(text))
    if surplus := {index for found in _SURPLUS.finditer(folded) for index in range(*found.span())}:
        origins = [index for index in origins if index not in surplus]
        folded = _SURPLUS.sub("", folded)
    return _SPOKEN.sub(lambda found: found[0].translate(_AS_DIGITS), folded), origins


@lru_cache(20_000)
def _usual_form(character: str) -> str:
    if INVISIBLE.match(character) or character in _KEYCAP:
        return _DROPPED
    if character.isspace():
        return "\n" if character in "\r\n" else " "
    if character in _KEPT:
        return character
    if character.isdigit():
        return str(unicodedata.digit(character))
    usual = simplified(character) if "\u4e00" <= character <= "\u9fff" else unicodedata.normalize("NFKC", character)
    return _TWINS.get(usual, usual) if len(usual) == 1 else character
