"""Follow each table from its header to its end, and give its rows their headings. In doubt a row gets none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise, zip_longest

from . import headers
from .headers import Columns, TableRow, announced_by, headings_of, names_columns, secret_labels, shape_of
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
_LOOK_AHEAD = 12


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


def rows_of(lines: Sequence[FileLine], parser: str) -> Iterator[TableRow]:
    """Every line, in order."""
    rows = list(split_rows(lines, parser))
    paged = lines if parser in ("pdf", "pptx") else ()
    counts = Counter(PAGE_NUMBER.sub("", line.text) for line in paged if not line.place.row)
    table = _OpenTable({words for words, count in counts.items() if count > 1})
    for run in _runs(rows):
        if run[0].cells:
            yield from table.read(run)
        else:
            table.interrupt(run[0].line.text)
            yield run[0]


def _runs(rows: Sequence[TableRow]) -> Iterator[list[TableRow]]:
    """A line of prose, or the rows up to an empty one, the end of a page or the start of another table."""
    run = list(rows[:1])
    for last, row in pairwise(rows):
        step = row.line.place.start - last.line.place.start
        if not (row.cells and any(last.cells) and last.line.place.after(step)[:4] == row.line.place[:4]):
            yield run
            run = []
        run.append(row)
    yield from filter(None, [run])


class _OpenTable:
    def __init__(self, running_heads: set[str]) -> None:
        self._running_heads = running_heads
        self._headings: list[str] = []
        self._labels: list[str] = []
        self._top: Sequence[str] = ()
        self._body = Columns()

    def interrupt(self, text: str) -> None:
        """Only page numbers, running heads and 续表 may stand between the halves of a table."""
        if (words := PAGE_NUMBER.sub("", text)) and "续" not in words and words not in self._running_heads:
            self._headings = []

    def read(self, run: list[TableRow]) -> Iterator[TableRow]:
        """A header that is not beyond doubt is believed only where a table may begin: at a break, or under a title."""
        header, may_begin, is_after_break = None, True, True
        is_wide = [len(row.filled) > 1 for row in run]
        for index, row in enumerate(run):
            ahead = slice(index + 1, index + _LOOK_AHEAD)
            below = [other for other in compress(run[ahead], is_wide[ahead]) if other.cells != row.cells]
            is_list = index < 2 and bool(run[ahead]) and not any(is_wide[index : ahead.stop])
            if header and is_wide[index] and headers.is_next_level(header, row, below):
                self._headings = self._labels = headings_of(row, self._headings)
            # A sheet may be a mere list of passwords, which only its first row shows.
            elif (
                self._is_header(row, below, may_begin)
                if is_wide[index]
                else is_list and any(headers.secret_labels(row))
            ):
                self._body = self._body if row.cells == self._top else Columns()
                self._top, self._headings, self._labels = row.cells, headings_of(row), headings_of(row)
            elif not is_wide[index]:
                yield (row := self._lone(row, below))
                if is_after_break and self._body.shapes and not row.cells:
                    self.interrupt(row.line.text)
                header, may_begin = None, may_begin or not row.cells
                continue
            else:
                is_other = is_after_break and not self._goes_on([row, *below[:2]])
                if is_other or self._is_doubtful(row, below, may_begin):
                    self._headings = []
                is_narrower = bool(below) and len(row.filled) < len(below[0].filled)
                may_begin = may_begin and not self._headings and (is_narrower or headers.is_note(row))
                header, is_after_break = None, False
                yield self._headed(row, is_closing_pair=not below and len(row.filled) == 2)
                if not self._headings and (index < 3 or headers.names_columns(row.own)):  # Maybe a header after all
                    labels = zip_longest(headers.secret_labels(row), self._labels, fillvalue="")
                    self._labels = [new or old for new, old in labels]
                continue
            header, may_begin, is_after_break = row, False, False
            yield row._replace(headings=self._headings, is_header=True)

    def _is_header(self, row: TableRow, below: Sequence[TableRow], may_begin: bool) -> bool:
        if row.is_declared or row.cells == self._top:
            return True
        if self._headings and self._body.fits(row):
            return False
        if not may_begin:
            return headers.is_only_names(row) and bool(below) and not Columns(below).likeness(row)
        if headers.is_only_names(row) or headers.is_likely_header(row, below):
            return True
        return headers.may_be_header(row, below) and not (self._headings and any(map(self._body.fits, below)))

    def _is_doubtful(self, row: TableRow, below: Sequence[TableRow], may_begin: bool) -> bool:
        """Whether a row that was not taken for a header may still be the start of another table."""
        if not self._headings or not self._body.shapes or self._body.fits(row):
            return False
        return (may_begin and headers.may_be_header(row, below)) or (
            headers.names_columns(row.own) and not Columns(below).likeness(row)
        )

    def _goes_on(self, rows: Sequence[TableRow]) -> bool:
        """Whether the rows after a break look like those before it, in the same columns."""
        cells, place = rows[0].cells, rows[0].line.place
        if self._headings and len(cells) != len(self._headings) and place.row < 2:
            self._labels = [_any_of(self._headings)] * len(cells)
            return False
        starts_again = cells[0] == "1" and place.row == 1
        return not self._body.shapes or (not starts_again and any(map(self._body.fits, rows)))

    def _lone(self, row: TableRow, below: Sequence[TableRow]) -> TableRow:
        """A row with one cell is a title or a note, unless it is like its neighbours, as a free period is."""
        text, place = "".join(row.cells), row.line.place
        column = row.cells.index(text)
        is_placed = (column > 0 and bool(below)) or len(set(self._headings) - {""}) == 1
        is_row = is_placed or self._body.likeness(row) or Columns(below).likeness(row)
        is_inside = place.row != 1 or (len(row.cells) == len(self._headings) and self._body.likeness(row))
        if text and is_row and is_inside and self._headings and not place.merged and not headers.is_label(text):
            return self._headed(row, is_closing_pair=False)
        labelled = self._with_labels(row)
        return labelled if text and announced_by(labelled.labels[column]) else TableRow(row.line._replace(text=text))

    def _headed(self, row: TableRow, is_closing_pair: bool) -> TableRow:
        """Under a table there may be 备注 or 制表人：张三, in whatever columns had room."""
        merged = row.line.place.merged
        is_foreign = (
            headers.is_label(row.filled[0])
            and (is_closing_pair or merged or headers.is_note(row))
            and not self._body.fits(row)
        )
        if is_foreign or not self._headings:
            return self._with_labels(row)
        self._body.add(row)
        headings = [*self._headings, *[""] * (len(row.cells) - len(self._headings))]
        for column in reversed(merged):
            # A cell under 星期一 and 星期二 holds for both. One under 课程 and 教师, such as 合计, is neither.
            left, right = headings[column - 1 : column + 1]
            first = right.partition("、")[0]
            headings[column - 1] = (
                right if left == first else f"{left}、{right}" if shape_of(left) == shape_of(first) else ""
            )
        return (row if headings == self._headings else self._with_labels(row))._replace(headings=headings)

    def _with_labels(self, row: TableRow) -> TableRow:
        """A value past the last heading may belong under any."""
        return row._replace(labels=[*self._labels, *[_any_of(self._labels)] * (len(row.cells) - len(self._labels))])


def _any_of(labels: Sequence[str]) -> str:
    """Those that call for a mask, as one label."""
    return "/".join(filter(announced_by, dict.fromkeys(labels)))
