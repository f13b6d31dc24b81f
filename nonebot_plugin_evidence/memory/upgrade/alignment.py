"""Find what each stand-in in release 0.1.0's masked text stood for, by laying the text over its original."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...language.dates.writing import ANNOTATION
from ...language.masking import plain

_HIDDEN = r"\[(?:号码|电话|邮箱|账号|下载链接|密码|密钥|证件号)\]"
# https://example.com/j/[号码], which may have lost its query
_LINK = rf"""[A-Za-z][A-Za-z0-9+]{{1,20}}://(?:{_HIDDEN}|(?!["'<>()\[\]|])[!-~])+"""
STAND_IN = re.compile(rf"{_LINK}|{_HIDDEN}|⟦@[^⟧]+⟧|〈某成员〉|〈机器人〉")
TYPED_ALIAS = re.compile(r"(?<=用户)·(?=[A-Z])")
_CUT = "…"
_CLAUSE_END = re.compile(r"[，。；！？,;!?]")


class Place(NamedTuple):
    """One use of a stand-in, with the rest of its clause."""

    stand_in: str
    before: str
    after: str


def places_in(masked: str) -> list[Place]:
    return [
        Place(
            found[0],
            _squeezed(_CLAUSE_END.split(masked[: found.start()])[-1]),
            _squeezed(_CLAUSE_END.split(masked[found.end() :])[0]),
        )
        for found in STAND_IN.finditer(masked)
    ]


def originals(masked: str, original: str) -> list[str | None]:
    """For each stand-in, its words in the original, or None unless there is exactly one way to read it.

    打[电话]找我 over 打 138 0013 8000 找我 gives 138 0013 8000.
    """
    original = TYPED_ALIAS.sub("", ANNOTATION.sub("", original))
    stand_ins, untouched = STAND_IN.findall(masked), Counter(STAND_IN.findall(original))
    # What the original has as often, such as a real mention, stood for itself, and helps to place the others.
    kept = {used for used, times in Counter(stand_ins).items() if times <= untouched[used]}
    anchors, gaps = [""], list[list[str]]()
    for index, piece in enumerate(re.split(f"({STAND_IN.pattern}|{_CUT})", masked)):
        if index % 2 == 0 or piece in kept:
            anchors[-1] += _squeezed(piece)
        elif gaps and not anchors[-1]:
            gaps[-1].append(piece)
        else:
            gaps.append([piece])
            anchors.append("")
    found = (
        value for gap, words in zip(gaps, _between(anchors, original), strict=True) for value in _shared(gap, words)
    )
    return [used if used in kept else next(found) for used in stand_ins]


def _between(anchors: list[str], original: str) -> Iterator[str]:
    """The words between each two anchors. They are certain where a search from either end finds the same."""
    offsets = [offset for offset, character in enumerate(original) if plain(character)]
    text = "".join(plain(original[offset]) for offset in offsets)
    forwards = _earliest_gaps(anchors, text)
    backwards = _earliest_gaps([anchor[::-1] for anchor in reversed(anchors)], text[::-1])
    latest = [(len(text) - end, len(text) - start) for start, end in reversed(backwards)]
    for index in range(len(anchors) - 1):
        if forwards and latest and forwards[index] == latest[index]:
            start, end = forwards[index]
            yield original[offsets[start] : offsets[end - 1] + 1]
        else:
            yield ""


def _earliest_gaps(anchors: list[str], text: str) -> list[tuple[int, int]]:
    """Empty if the anchors do not fit. The first must open the text, and the last must close it."""
    if not (text.startswith(anchors[0]) and text.endswith(anchors[-1])):
        return []
    gaps, start = [], len(anchors[0])
    for index, anchor in enumerate(anchors[1:], 2):
        end = len(text) - len(anchor) if index == len(anchors) else text.find(anchor, start + 1)
        if end <= start:
            return []
        gaps.append((start, end))
        start = end + len(anchor)
    return gaps


def _shared(gap: list[str], words: str) -> list[str | None]:
    """Neighbouring stand-ins get a word each, if the count is right."""
    values = [words] if len(gap) == 1 else words.split()
    if not words or _CUT in gap or len(values) != len(gap):
        return [None for piece in gap if piece != _CUT]
    return list(values)


def _squeezed(text: str) -> str:
    """Without what a packet added, and without spaces, which masking moved."""
    return plain(TYPED_ALIAS.sub("", ANNOTATION.sub("", text))).replace(" ", "")
