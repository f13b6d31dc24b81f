"""What every parser hands on: lines of text, each with where it stood, and tables as rows of cells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

PARAGRAPHS = "正文"
"""The part of a Word document whose numbers count paragraphs."""
# 1.  2.1  （三）  四、  第五条  •
LIST_MARKER = re.compile(r"\d+[.、)）][\d.]*|[(（].{1,2}[)）]|.{1,2}、|第.{1,4}[章条]|\W")
_SPACED_OUT = re.compile(r"\s*[一-鿿](?:\s+[一-鿿]){1,9}\s*")
_WIDEST_MERGE = 256


class FilePlace(NamedTuple):
    """It holds from one line of the extracted text until the next place."""

    part: str = ""
    """A page, a slide, a sheet or a table, as a citation names it."""
    number: int = 0
    """Of the first row or line, from which the others count on. 0 where they have no numbers."""
    start: int = 0
    """How many lines of the extracted text come before."""
    row: int = 0
    """In a table, this counts on from 1 and skips a number at empty rows. Tabs then part the line's cells."""
    columns: int = 0
    merged: tuple[int, ...] = ()
    """The columns that belong to the cell on their left."""
    emphasis: int = 0
    """The least that any filled cell of the row has."""

    def after(self, lines: int) -> "FilePlace":
        part, number, start, row, *rest = self
        return FilePlace._make((part, number and number + lines, start + lines, row and row + lines, *rest))


class FileLine(NamedTuple):
    text: str
    place: FilePlace


class TableCell(NamedTuple):
    text: str
    column: int | None = None
    """None for the next that is free."""
    height: int = 1
    width: int = 1
    emphasis: int = 0
    """In how many ways it is set off: bold, shaded, or marked as a header."""


Rows = Iterable[tuple[int, Iterable[TableCell]]]
"""Each with its number, in order."""


def lines_at(text: str, places: Sequence[FilePlace] | None) -> Iterator[FileLine]:
    """Without `places`, as release 0.1.0 left a text, a line can only be cited by its place in that text."""
    starts = {place.start: place for place in ([FilePlace("提取文字", 1)] if places is None else places)}
    place = FilePlace()
    for index, line in enumerate(text.removesuffix("\n").split("\n") if text else ()):
        place = starts.get(index, place)
        yield FileLine(line, place.after(index - place.start))


def table_lines(rows: Rows, part: str, *, is_numbered: bool) -> Iterator[FileLine]:
    """A cell that spans several rows is given in each."""
    taken: dict[int, tuple[int, str | None]] = {}  # By column: the last row, and the text unless it is merged
    row = last = 0
    for number, cells in rows:
        taken = {column: held for column, held in taken.items() if held[0] >= number}
        column, bottom, emphases = 0, 0, []
        for cell in cells:
            column = next(free for free in count(column) if free not in taken) if cell.column is None else cell.column
            if column not in taken:
                text, end = _one_line(cell.text), number + cell.height - 1
                taken |= {
                    column + step: (end, None if step else text) for step in range(min(cell.width, _WIDEST_MERGE))
                }
                bottom = max(bottom, end if text else 0)
                emphases += [cell.emphasis] if text else []
        if bottom:
            row, last = row + 1 + (0 < last < number - 1), max(last, bottom)
            texts = [taken.get(column, (0, ""))[1] for column in range(max(taken) + 1)]
            merged = tuple(column for column, text in enumerate(texts) if text is None)
            place = FilePlace(part, number if is_numbered else 0, 0, row, len(texts), merged, min(emphases))
            yield FileLine("\t".join(text or "" for text in texts).rstrip(), place)


def _one_line(text: str) -> str:
    """上午 is often written downwards, and a name of two characters is padded to the width of three."""
    words = text.split()
    return "".join(words) if _SPACED_OUT.fullmatch(text) else " ".join(words)


def document_lines(blocks: Iterable[str | Rows]) -> Iterator[FileLine]:
    """For a document without pages, whose paragraphs and tables are cited by number."""
    tables, paragraphs = count(1), 1
    for block in blocks:
        if not isinstance(block, str):
            yield from table_lines(block, f"表格{next(tables)}", is_numbered=True)
        elif block.strip():
            yield FileLine(block.strip("\n"), FilePlace(PARAGRAPHS, paragraphs))
            paragraphs += block.strip("\n").count("\n") + 1
