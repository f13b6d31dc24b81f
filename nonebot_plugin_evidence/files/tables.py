"""Find the tables in an extracted text, and give each row its column headings."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from .column_secrets import LONGEST_HEADING, announced_by
from .places import Line

GRIDS = ("xlsx", "xls", "csv")
PAGED = ("pdf", "pptx")
# # 安排, 第三章 考核, 二、报名方式, 表2 值班表
HEADING = re.compile(r"(?:#{1,6} +|(?=第.{1,3}[章节部]|[一二三四五六七八九十]+、|附?[表件] ?\d))([^。\t]{1,60})")
_RULE = re.compile(r"[\s|:+=-]*-{3}[\s|:+=-]*")
_SENTENCE = re.compile(r"[，。；！？]|[,.;!?](?: |$)")
# A time stays with its date: 6月20日 9:00
_GAP = re.compile(r"\s{2,}|\s(?!\d\d?:\d\d)|(?<![日号])(?<![-/.]\d)(?<![-/.]\d\d)\s")
# 第 1 页 共 3 页, - 2 -, Page 2 of 3
_PAGE_NUMBER = re.compile(r"(?:[\d\s第页共/—-]|page|of)+", re.IGNORECASE)
_FURNITURE_LINES = 4
"""A footer and a running head may stand between the two halves of a table."""
_LOOK_AHEAD = 4


class Row(NamedTuple):
    line: Line
    cells: Sequence[str] = ()
    """Empty for prose."""
    headings: Sequence[str] = ()
    is_header: bool = False


def rows_of(lines: Sequence[Line], parser: str) -> Iterator[Row]:
    """Every line, in order."""
    rows = _csv_rows(lines) if parser == "csv" else list(_split(lines, parser))
    headings: Sequence[str] = ()
    last = -1
    for index, row in enumerate(rows):
        is_row = _filled(row.cells) > 1 or (any(row.cells[1:]) if len(headings) > 1 else headings and any(row.cells))
        if not is_row and not (parser in GRIDS and _heads_one_column(rows, index)):
            yield Row(row.line._replace(text=" ".join(filter(None, row.cells))) if row.cells else row.line)
            continue
        if headings and not _goes_on(headings, rows[last], rows[last + 1 : index], row, parser):
            headings = ()
        is_header = row.cells == headings
        if headings and rows[last].is_header and _completes(headings, row.cells):
            headings, is_header = _joined(headings, row.cells), True
        elif not headings and _heads(row.cells, rows[index + 1 : index + _LOOK_AHEAD]):
            headings, is_header = row.cells, True
        rows[last := index] = row._replace(is_header=is_header)
        yield Row(row.line, row.cells, headings, is_header)


def _csv_rows(lines: Sequence[Line]) -> list[Row]:
    def agreement(sign: str) -> tuple[int, int]:
        widths = Counter(len(next(csv.reader([line.text[:5000]], delimiter=sign))) for line in lines[:50])
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    delimiter = max("\t,;|，", key=agreement)
    reader = csv.reader((line.text + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, done = [], 0
    try:
        for cells in reader:
            rows.append(Row(lines[done], [" ".join(cell.split()) for cell in cells] or [""]))
            done = reader.line_num
    except csv.Error:  # A quotation mark that is never closed.
        rows += [Row(line, line.text.split(delimiter)) for line in lines[done:]]
    return rows


def _split(lines: Sequence[Line], parser: str) -> Iterator[Row]:
    """Cells stand between tabs, between bars, or under a line of labels with only spaces between them."""
    columns, has_bars, misses = 0, False, 0
    for line, following in zip_longest(lines, lines[1:], fillvalue=Line("", "", 0)):
        text = line.text
        has_bars = "|" in text and (has_bars or text.startswith("|") or bool(_is_rule(following.text)))
        if parser in GRIDS or "\t" in (text.strip() if parser in ("text", "markdown") else text):
            yield Row(line, [cell.strip() for cell in text.split("\t")])
        elif has_bars and not _is_rule(text):
            yield Row(line, [cell.strip() for cell in text.strip().removeprefix("|").removesuffix("|").split("|")])
        elif not has_bars:
            cells = _GAP.split(text.strip()) if len(text) < 200 and not HEADING.fullmatch(text) else []
            fits = len(cells) == columns or (1 < len(cells) < columns + 4 and not _SENTENCE.search(text))
            if columns and fits and not _PAGE_NUMBER.fullmatch(text):
                misses = 0
            elif _are_spaced_labels(text, cells, following.text):
                columns, misses = len(cells), 0
            else:
                misses += 1
                columns, cells = columns if cells and misses <= _FURNITURE_LINES else 0, []
            # Where a cell is empty or holds a space, the others' columns are unknown.
            yield Row(line, cells if len(cells) in (0, columns) else [*[""] * columns, text.strip()])


def _is_rule(text: str) -> bool:
    return len(text) < 500 and bool(_RULE.fullmatch(text))


def _are_spaced_labels(text: str, cells: Sequence[str], following: str) -> bool:
    if len(cells) < 2 or _SENTENCE.search(text) or not _are_labels(cells) or (text.isascii() and not text.istitle()):
        return False
    below = len(_GAP.split(following[:200].strip()))
    return max(map(len, cells)) <= 12 and below > 1 and abs(below - len(cells)) <= len(cells) // 3


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _has_number(cell: str) -> bool:
    return len(re.findall(r"\d", cell)) * 3 > len(cell)


def _are_labels(cells: Sequence[str]) -> bool:
    return not any(len(cell) > LONGEST_HEADING or _has_number(cell) or "：" in cell[:-1] for cell in cells)


def _heads(cells: Sequence[str], below: Sequence[Row]) -> bool:
    """A title or a line such as 制表人：张三 is narrower than what follows. Some headings are dates, or long."""
    width = next((_filled(row.cells) for row in below if _filled(row.cells) > 1), 0)
    if 2 * _filled(cells) <= width or not any(row.cells for row in below):
        return False
    labels = [_are_labels([cell]) for cell in cells if cell]
    return all(labels) or (len(labels) > 2 and (labels[0] or 2 * sum(labels) > len(labels)))


def _heads_one_column(rows: Sequence[Row], index: int) -> bool:
    """A sheet may be a mere list of passwords, which only its first row shows."""
    first, *below = rows[index : index + _LOOK_AHEAD]
    is_list = first.line.number in (1, 2) and bool(below) and all(len(row.cells) == 1 for row in [first, *below])
    return is_list and bool(announced_by(first.cells[0]))


def _completes(headings: Sequence[str], cells: Sequence[str]) -> bool:
    """The second line of a header: 手机 and 邮箱 under 联系方式, and nothing new under 姓名."""
    fills_a_gap = any(cell and not above for above, cell in zip_longest(headings, cells))
    return fills_a_gap and cells[0] in ("", headings[0]) and _filled(cells) > 1 and _are_labels(cells)


def _joined(headings: Sequence[str], cells: Sequence[str]) -> list[str]:
    joined, spanning = [], ""
    for above, cell in zip_longest(headings, cells, fillvalue=""):
        spanning = above or spanning
        joined.append("/".join(dict.fromkeys(filter(None, (spanning, cell)))))
    return joined


def _goes_on(headings: Sequence[str], last: Row, between: Sequence[Row], row: Row, parser: str) -> bool:
    """Whether a row belongs to the table before it."""
    is_same_part = row.line.part == last.line.part
    if parser != "pptx" and any(HEADING.fullmatch(other.line.text) for other in between):
        return False
    if not is_same_part and parser in GRIDS:
        return False
    if _filled(row.cells) > len(headings) + 1 and _are_labels(row.cells):
        return last.is_header and _completes(headings, row.cells)
    if is_same_part and not between and row.line.number - last.line.number <= 1:
        return True
    if len(between) > _FURNITURE_LINES and parser not in GRIDS:
        return False
    if not _are_labels(row.cells) or _filled(row.cells) < 2:
        return len(row.cells) <= len(headings) + 1
    # Words alone, after a break: a new header, or more rows of a table that holds only words.
    if any(map(announced_by, row.cells)) or any(map(_has_number, last.cells)) or len(row.cells) != len(headings):
        return last.is_header and len(row.cells) == len(headings)
    return not between or (parser in PAGED and not is_same_part)
