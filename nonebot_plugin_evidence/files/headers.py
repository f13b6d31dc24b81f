"""Tell a table's header from its other rows. No format says so reliably, and a wrong heading makes a false statement."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ..language.secrets.finder import find_secrets
from ..language.secrets.kinds import Kind
from ..language.vocabulary import lists_in
from .places import FileLine

LONGEST_HEADING = 30
_any = lists_in("headings")
# 任课教师, 金额（元）, 家长电话2
_FIELD = re.compile(rf"(?:[^：:，。第\d]{{,10}}{_any('fields')}|{_any('whole fields')})\d?(?:[(（].*[)）])?[*.：:]?")
_LIKE_FIELD = re.compile(rf"[^\W\d第]{{1,5}}{_any('endings')}")
_NUMERAL = r"[\d一二三四五六七八九十]+"
# 星期一, 第3周, 第1-2节, 1月11日, 1/11, Monday
_CALENDAR = re.compile(
    rf"(?:星期|周|礼拜)[一二三四五六日天]|(?:第{_NUMERAL}(?:-\d+)?[周节天]|{_NUMERAL}月(?:\d+日)?)$|(?:\d{{4}}[-/])?\d\d?[-/]\d\d?$"
    r"|(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?(?![a-z])"
)
_VARYING = re.compile(rf"{_NUMERAL}(?:\.\d+)?|(?<=[周期])[日天]|[上中下]午|[早晚]上|[A-Z](?=\d)")
_LABELLED = re.compile(r"\D{1,12}[：:]")
_SAMPLES = ("83749261", "837492615038", "lxm_1990", "Zx9kq2m7Lp")
"""A heading announces what the masks would take one of these for, if it stood after the heading in a message."""
# 家长电话2, 密码（必填）, 姓名/学号
_BETWEEN_LABELS = re.compile(r"[\d*/、()（）:：]+")


class TableRow(NamedTuple):
    line: FileLine
    cells: Sequence[str] = ()
    """Empty for prose."""
    is_declared: bool = False
    """Markdown names its header."""
    headings: Sequence[str] = ()
    labels: Sequence[str] = ()
    """What may have been each column's heading. That is not shown, but is enough to mask a value."""
    is_header: bool = False

    @property
    def own(self) -> list[str]:
        """Its cells, a merged one once."""
        return [cell for column, cell in enumerate(self.cells) if column not in self.line.place.merged]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


class Columns:
    """What some rows hold in each column."""

    def __init__(self, rows: Sequence[TableRow] = ()) -> None:
        self.shapes: dict[int, set[str]] = {}
        self._numbers: dict[int, set[int]] = {}
        for row in rows:
            self.add(row)

    def add(self, row: TableRow) -> None:
        for column, cell in enumerate(row.cells):
            if cell:
                self.shapes.setdefault(column, set()).add(shape_of(cell))
                self._numbers.setdefault(column, set()).add(_numeracy(cell))

    def likeness(self, row: TableRow) -> int:
        """In how many columns the row has a value of a shape that they have."""
        return sum(shape_of(cell) in self.shapes.get(column, ()) for column, cell in enumerate(row.cells) if cell)

    def contrast(self, row: TableRow) -> int:
        """In how many it has words where they all have numbers, or the reverse."""
        kinds = ((column, _numeracy(cell)) for column, cell in enumerate(row.cells) if cell)
        return sum(kind != 0 and self._numbers.get(column) == {-kind} for column, kind in kinds)

    def fits(self, row: TableRow) -> bool:
        return self.likeness(row) > self.contrast(row)


@lru_cache(4096)
def shape_of(cell: str) -> str:
    """The same for 第1-2节 and 第3-4节, or for 周一 and 周日."""
    return _VARYING.sub("0", cell[:100])


@lru_cache(4096)
def is_field(cell: str) -> bool:
    return len(cell) <= LONGEST_HEADING and bool(_FIELD.fullmatch(cell.replace(" ", "").lower()))


def is_label(cell: str) -> bool:
    """As in a form: 备注, 制表人：张三."""
    return is_field(cell) or bool(_LABELLED.match(cell))


def names_columns(cells: Sequence[str]) -> bool:
    """Two fields side by side, or a timetable's days."""
    return _names_days(cells) or (not _is_number(cells[0]) and _has_pair(cells, is_field))


def is_only_names(row: TableRow) -> bool:
    """No form and no row of values looks like this."""
    fields, count = sum(map(is_field, row.filled)), len(row.filled)
    return _names_days(row.own) or fields == count > 2 or (fields > 3 and 3 * fields > 2 * count)


def is_likely_header(row: TableRow, below: Sequence[TableRow]) -> bool:
    """Or the level above one: merged words, such as 理论 and 实验 over 时间 and 地点."""
    if row.line.place.merged and len(below) > 1 and all(cell.isalpha() for cell in row.filled):
        if not _names_days(below[0].own) and is_likely_header(below[0], below[1:]) and not is_field(row.filled[0]):
            return True
    return names_columns(row.own) and not _is_form(row, below)


def may_be_header(row: TableRow, below: Sequence[TableRow]) -> bool:
    """It is bolder than the rows below, or has one field, an empty corner, or words above numbers."""
    body, own, filled = Columns(below), row.own, row.filled
    if not below or is_pairs(row) or _is_form(row, below) or is_note(row, below):
        return False
    is_pair = len(filled) == 2 and below[0].filled[0] != filled[0]
    if is_pair and ("0" in shape_of(filled[1]) or any(is_field(other.filled[0]) for other in below)):
        return False  # A form of two columns, with labels that the list lacks
    has_corner = not own[0] and all(own[1:]) and bool(below[0].cells[0])
    is_counted = any(
        "0" not in shape_of(cell) and len(below) > 1 and all("0" in shape for shape in body.shapes.get(column, [""]))
        for column, cell in enumerate(row.cells)
    )
    has_contrast = not any(map(_is_number, filled)) and (is_counted or body.contrast(row) > 0)
    emphasis = max(other.line.place.emphasis for other in below[:2])
    is_set_off = row.line.place.emphasis > emphasis and len(filled) >= len(below[0].filled)
    has_field = any(map(is_field, filled)) or any(map(_LIKE_FIELD.fullmatch, filled)) or any(secret_labels(row))
    return is_field(filled[0]) or (not body.likeness(row) and (is_set_off or has_corner or has_contrast or has_field))


@lru_cache(4096)
def announced_by(heading: str) -> tuple[Kind, ...]:
    """Credentials come first, since they are hidden from more readers."""
    labels = filter(None, map(str.strip, _BETWEEN_LABELS.split(heading[: 4 * LONGEST_HEADING])))
    kinds = {
        secret.kind
        for label in labels
        for sample in _SAMPLES
        for secret in find_secrets(f"{label}：{sample}")
        if secret.kind not in _kinds_alone(sample)
    }
    return tuple(sorted(kinds, key=lambda kind: (not kind.is_credential, kind.name)))


@lru_cache
def _kinds_alone(sample: str) -> set[Kind]:
    return {secret.kind for secret in find_secrets(sample)}


def secret_labels(row: TableRow) -> list[str]:
    """Its cells that would call for a mask as headings. Asking is slow, so past a file's start only fields are tried."""
    is_start = row.line.place.start < 100
    return [cell if (is_start or is_field(cell)) and announced_by(cell) else "" for cell in row.cells[:50]]


def is_pairs(row: TableRow) -> bool:
    """班级, 一班, 学期, 秋"""
    return len(row.filled) > 3 and all(map(is_field, row.filled[::2])) and not any(map(is_field, row.filled[1::2]))


def is_note(row: TableRow, below: Sequence[TableRow] = ()) -> bool:
    """制表：教务处 is labelled, and a title is narrower than what follows."""
    is_narrow = bool(below) and 2 * (len(row.filled) + len(row.line.place.merged)) <= len(below[0].filled)
    return is_narrow or 2 * sum(bool(_LABELLED.match(cell)) for cell in row.filled) >= len(row.filled)


def headings_of(row: TableRow, above: Sequence[str] = ()) -> list[str]:
    """With the level above, if there is one: 成绩/期末. Where nothing is merged, a gap in that level stands for it."""
    headings, upper, lower = [], "", ""
    for column, (over, cell) in enumerate(zip_longest(above, row.cells, fillvalue="")):
        upper, lower = over or (upper if lower and cell else ""), lower if column in row.line.place.merged else cell
        headings.append("/".join(filter(None, (upper, "" if f"/{upper}".endswith(f"/{lower}") else lower))))
    return headings


def is_next_level(header: TableRow, row: TableRow, below: Sequence[TableRow]) -> bool:
    """平时 and 期末 under 成绩 with nothing new under 姓名, or dates under weekdays."""
    start = header.cells.index(header.filled[0])
    pairs = list(zip_longest(header.cells[start:], row.cells[start:], fillvalue=""))
    if pairs[0][0] == pairs[0][1]:  # One cell spans both rows.
        return row.cells != header.cells
    splits = any(cell and not over for over, cell in pairs)
    adds_nothing = all(
        cell in ("", over) for (over, cell), (beside, _) in pairwise([*pairs, ("end", "")]) if over and beside
    )
    is_labels = not pairs[0][1] or not any(map(_is_number, row.cells))
    is_level = _names_days(row.own) or (splits and ((adds_nothing and is_labels) or names_columns(row.own)))
    return is_level and not Columns(below).likeness(row)


def _names_days(cells: Sequence[str]) -> bool:
    is_corner = not cells[0] or is_field(cells[0]) or _is_day(cells[0])
    return is_corner and _has_pair(cells, _is_day)


def _is_day(cell: str) -> bool:
    return bool(_CALENDAR.match(cell.replace(" ", "")))


def _has_pair(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    return any(left != right and test(left) and test(right) for left, right in pairwise(cells))


def _is_form(row: TableRow, below: Sequence[TableRow]) -> bool:
    """Its fields run down the first column, each with its value beside it."""
    firsts = [other.filled[0] for other in below if other.filled[0] != row.filled[0] and other.cells[0]][:5]
    return 2 * sum(map(is_label, firsts)) > len(firsts) or (bool(firsts) and is_field(firsts[0]))


def _is_number(cell: str) -> bool:
    return _numeracy(cell) > 0


@lru_cache(4096)
def _numeracy(cell: str) -> int:
    """1 for a number, a date or A101, -1 for words, and 0 for words with a digit in them."""
    digits = len(re.findall(r"\d", cell))
    return 1 if digits * 3 > len(cell) else 0 if digits else -1
