"""The ruled tables of a PDF, whose cells its plain text runs together. This runs only in the extraction process."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

_SECONDS = 12.0
"""This is ten times slower than plain text, and must leave the time to read the rest of a long document."""
_STROKES = range(3, 5000)
"""A page that draws fewer has no grid, and one that draws more is a chart."""
_RULE_POINTS = 3
_TOLERANCES = {"x_tolerance_ratio": 0.15, "y_tolerance": 6}
"""Digits in a Latin font stand a few points off the Chinese of their line."""
# A line break within a word, a number or an address, but not between a date and its time
_WRAP = re.compile(r"(?<=[^\x00-\x7f])\n(?!\d\d?:)|\n(?=[^\x00-\x7f])|(?<=[\d@._-])\n(?=\d+(?![\d:])|[a-z])")


class RuledPages(ExitStack):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._document: Any = None
        self._spent = 0.0

    def lines(self, index: int, strokes: int) -> list[str | list[str]]:
        """The page's lines, and each row as its cells. Nothing if the plain text has to do."""
        if strokes not in _STROKES or self._spent > _SECONDS:
            return []
        import pdfplumber

        began = time.monotonic()
        try:
            self._document = self._document or self.enter_context(pdfplumber.open(self._path))
            page = self._document.pages[index]
            lines = list(_lines(page))
            page.close()
        except Exception:  # noqa: BLE001 (it raises anything at a file that pypdf can still read)
            lines = []
        self._spent += time.monotonic() - began
        return lines


def _lines(page: Any) -> Iterator[str | list[str]]:
    tables = [table for table in page.filter(_is_no_shading).find_tables() if len(table.rows[0].cells) > 1]
    if not tables:
        return
    for table in tables:
        page = page.outside_bbox(table.bbox, strict=False)
    for line in page.extract_text_lines(return_chars=False, use_text_flow=True, **_TOLERANCES):
        while tables and tables[0].bbox[1] <= line["top"]:
            yield from _rows(tables.pop(0))
        yield line["text"]
    for table in tables:
        yield from _rows(table)


def _is_no_shading(shape: dict[str, Any]) -> bool:
    """Word shades a cell with several boxes, whose edges would pass for columns."""
    return bool(
        shape["object_type"] != "rect" or shape["stroke"] or min(shape["width"], shape["height"]) < _RULE_POINTS
    )


def _rows(table: Any) -> Iterator[list[str]]:
    """A cell that spans several rows is given in each."""
    above: dict[int, tuple[float, str]] = {}
    for row, texts in zip(table.rows, table.extract(**_TOLERANCES), strict=True):
        for column, (box, text) in enumerate(zip(row.cells, texts, strict=True)):
            if box:
                above[column] = box[3], _WRAP.sub("", text or "")
        cells = (above.get(column, (0, "")) for column in range(len(texts)))
        yield [text if bottom > row.bbox[1] + 1 else "" for bottom, text in cells]
