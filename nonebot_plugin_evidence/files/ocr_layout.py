"""Put pieces of text into reading order: a table's row on one line, and a wrapped line whole again."""

import cmath
import re
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

_MIN_LETTERS = 4
"""Fewer are what a photo's edges and patterns get read as."""
_NEW_ITEM = re.compile(
    r"""
      \d{1,2} (?: [、)）] | [.．] (?! \d ) | [.．] \d+ 月 )    # 2、  2)  2.交表  2.10月8日, but not 2.5元
    | [(（] [\d一二三四五六七八九十]{1,2} [)）]                # (2)  （二）
    | [一二三四五六七八九十]{1,2} 、                           # 二、
    | [①-⑳•●■◆★※]
    | [一-鿿]{2,5} [:：]                                       # 地点：
    """,
    re.VERBOSE,
)
_ENDS_IN_WORD = re.compile(r" [A-Za-z]+[,.;:]?$")  # "hand in the", but not a link, which wraps anywhere


class Box:
    """Its corners run clockwise from the top left. A point is x + yj, so one multiplication turns or scales it."""

    def __init__(self, corners: Iterable[complex]) -> None:
        top_left, top_right, _, bottom_left = self.corners = tuple(corners)
        self.centre = sum(self.corners) / 4
        self.width, self.slant = cmath.polar(top_right - top_left)
        self.height = abs(bottom_left - top_left)
        self.left, self.right = top_left.real, top_right.real
        self.top, *_middle, self.bottom = sorted(corner.imag for corner in self.corners)

    def scaled(self, factor: complex) -> "Box":
        return Box(corner * factor for corner in self.corners)

    def holds(self, point: complex) -> bool:
        offset = (point - self.centre) * cmath.rect(1, -self.slant)
        return abs(offset.real) < self.width / 2 and abs(offset.imag) < self.height / 2


class Piece(NamedTuple):
    text: str
    box: Box


class _OcrLine(NamedTuple):
    text: str
    left: float
    right: float
    middle: float
    height: float
    has_cells: bool


def text_of(pieces: list[Piece], page_width: float) -> str:
    if sum(character.isalnum() for text, _ in pieces if len(text) > 1 for character in text) < _MIN_LETTERS:
        return ""
    rows = [_row(side_by_side) for side_by_side in _by_row(_levelled(pieces))]
    parts = [rows[0].text]
    for number, row in enumerate(rows[1:]):
        above, nearby = rows[number], rows[max(0, number - 3) : number + 4]
        if not (_follows(above, row) and _reaches_margin(above, nearby, page_width)):
            parts.append("\n")
        elif _ENDS_IN_WORD.search(above.text) and row.text[0].isascii():
            parts.append(" ")
        parts.append(row.text)
    return "".join(parts)


def _levelled(pieces: list[Piece]) -> list[Piece]:
    """A photographed page is never quite straight. Longer pieces tell its slant better."""
    slant = median(box.slant for text, box in pieces for _ in text)
    return [Piece(text, box.scaled(cmath.rect(1, -slant))) for text, box in pieces]


def _by_row(pieces: list[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.box.centre.imag):
        last = rows[-1][-1].box if rows else None
        if last and piece.box.centre.imag - last.centre.imag < min(piece.box.height, last.height) / 2:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.box.centre.real) for row in rows]


def _row(pieces: list[Piece]) -> _OcrLine:
    height = median(box.height for _, box in pieces)
    text, first = pieces[0]
    right, has_cells = first.right, False
    for words, box in pieces[1:]:
        is_apart = box.left - right > height
        text += (" | " if is_apart else " ") + words
        right, has_cells = box.right, has_cells or is_apart
    return _OcrLine(text, first.left, right, first.centre.imag, height, has_cells)


def _follows(above: _OcrLine, row: _OcrLine) -> bool:
    """Whether the two could be lines of one paragraph. Distances are in characters, which are about square."""
    size = max(above.height, row.height)
    return (
        not (above.has_cells or row.has_cells or above.text[-1] in "。！？!?" or _NEW_ITEM.match(row.text))
        and min(above.height, row.height) > 0.6 * size
        and row.middle - above.middle < 2.2 * size
        and -3 * size < row.left - above.left < 2 * size
    )


def _reaches_margin(row: _OcrLine, nearby: list[_OcrLine], page_width: float) -> bool:
    """Some line is always the longest, so it must also end near the page's edge, or where others end."""
    rights = [other.right for other in nearby if not other.has_cells and abs(other.left - row.left) < 3 * row.height]
    # An app moves a whole number or word to the next line, which leaves a gap.
    if row.right < max(rights) - 2 * row.height or row.right - row.left < 7 * row.height:
        return False
    return row.right > 0.7 * page_width or sum(abs(right - row.right) < row.height for right in rights) > 2
