"""Give each line its cells. A parser has marked most tables, but plain text shows its own only by signs."""

import re
from collections.abc import Iterator, Sequence

from .headers import TableRow, names_columns, secret_labels
from .places import LIST_MARKER, FileLine
from .sheets import csv_rows

_RULE = re.compile(r"(?=.{,500}$)(?=.*-.*-)[\s|:+=-]+")
_SENTENCE = re.compile(r"[，。；！？]|[,.;!?](?: |$)")
# A time stays with its date: 6月20日 9:00
_GAP = re.compile(r"\s{2,}|\s(?!\d\d?:\d\d)|(?<![日号])(?<![-/.]\d)(?<![-/.]\d\d)\s")
_WIDE_GAP = re.compile(r"\s{2,}")
# 第 1 页 共 3 页, - 2 -, Page 2 of 3
PAGE_NUMBER = re.compile(
    r"(?:[第共] ?\d+ ?页|page \d+(?: of \d+)?|^[\s—-]*\d+(?: ?/ ?\d+)?[\s—-]*$)[\s,，/]*", re.IGNORECASE
)
_MOST_MISSES = 4
"""A footer and a running head may stand between the two halves of a table."""


def split_rows(lines: Sequence[FileLine], parser: str) -> Iterator[TableRow]:
    if parser == "csv":
        for index, cells in csv_rows([line.text for line in lines]):
            yield TableRow(lines[index], [" ".join(cell.split()) for cell in cells])
        return
    is_old_sheet = parser.startswith("xls") and not any(
        line.place.row for line in lines
    )  # Earlier releases marked none.
    columns, misses, has_bars, has_tabs, gap = 0, 0, False, False, _GAP
    for line, following in zip(lines, [*(line.text for line in lines[1:]), ""], strict=False):
        text = line.text.strip()
        has_bars = "|" in text and (has_bars or text.startswith("|") or bool(_RULE.fullmatch(following)))
        is_item = not has_tabs and text.count("\t") == 1 and LIST_MARKER.fullmatch(text.partition("\t")[0])
        has_tabs = "\t" in text and not is_item and not line.place.row
        if line.place.row or has_tabs or (is_old_sheet and not text.startswith("# ")):
            cells = [cell.strip() for cell in line.text.split("\t")]
            # Alone on the next page, a PDF's row without rules is only a line with wide gaps.
            columns, misses, gap = line.place.columns if parser == "pdf" else 0, 0, _WIDE_GAP
            yield TableRow(line, cells + [""] * (line.place.columns - len(cells)))
        elif has_bars and not _RULE.fullmatch(text):
            cells = [cell.strip() for cell in text.removeprefix("|").removesuffix("|").split("|")]
            yield TableRow(line, cells, is_declared="|" in following and bool(_RULE.fullmatch(following)))
        elif not has_bars:
            cells = (gap if columns else _GAP).split(text) if len(text) < 200 and not PAGE_NUMBER.search(text) else []
            if (
                len(cells) > 1
                and not _SENTENCE.search(text)
                and (names_columns(cells) or _names_a_secret(TableRow(line, cells)))
            ):
                columns, misses, gap = len(cells), 0, _GAP
            elif columns and (len(cells) == columns or (1 < len(cells) < columns + 4 and not _SENTENCE.search(text))):
                # Where a cell is empty or holds a space, the others' columns are unknown.
                cells, misses = cells if len(cells) == columns else [*[""] * columns, text], 0
            else:
                columns, cells, misses = columns if misses < _MOST_MISSES else 0, [], misses + 1
            yield TableRow(line, cells)


def _names_a_secret(row: TableRow) -> bool:
    """A few short words, of which one calls for a mask."""
    text = row.line.text
    is_labels = len(row.cells) < 10 and all(cell.isalpha() and len(cell) <= 12 for cell in row.cells)
    return is_labels and (text.istitle() or not text.isascii()) and any(secret_labels(row))
