"""Workbooks, with each cell as the spreadsheet shows it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from .child import ReaderFailed
from .office import OfficePackage, attribute, is_on, text_in
from .places import FileLine, FilePlace, Rows, TableCell, table_lines

_MAX_ROWS, _MAX_COLUMNS = 2**20, 2**14  # Excel's own limits.
# The formats that a file names only by number, as Chinese Excel has them. Here only what each shows matters.
_BUILT_IN = {
    number: code
    for code, numbers in {
        "0": (1, 3, 5, 6, 37, 38, 41, 42),
        "0.00": (2, 4, 7, 8, 39, 40, 43, 44),
        "0%": (9,),
        "0.00%": (10,),
        "ymd": (14, 15, 16, 28, 29, 30, 31, 51, 53, 54, 58),
        "ym": (17, 27, 36, 50, 52, 57),
        "hm": (18, 19, 20, 21, 32, 33, 34, 35, 55, 56),
        "ymd hm": (22,),
        "ms": (45, 47),
        "[h]m": (46,),
    }.items()
    for number in numbers
}
_NO_SIGN = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|g/通用格式')
# 000, #,##0.00, 0%, "第"0"周"
_WORDS = r'(?:"[^"]*"|[\\_*].|\[[^\]<>=]*\]|[^0#?,/@"\\_*\[%Ee])*'
_NUMBER = re.compile(rf"({_WORDS})((?:[#0]+,)*[#0]+)(?:\.([0#]+))?(%?)({_WORDS})")
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)["']""")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def shown(value: float, code: str, is_from_1904: bool) -> str:
    """Dates and times are written one way, whatever their format, and numbers without separators."""
    signs, number = _format_of(code)
    with suppress(ArithmeticError, ValueError):
        if re.search("[ymdhs]|aaa", signs) and value >= 0:
            return _moment(value, signs, date(1904, 1, 1) if is_from_1904 else date(1899, 12, 30))
        if number:
            before, whole, decimals, percent, after = number
            exact = Decimal(f"{value:.15g}").scaleb(2 if percent else 0)
            digits, _, rest = f"{abs(exact).quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP):f}".partition(".")
            rest = rest.rstrip("0").ljust(decimals.count("0"), "0")
            sign = "-" if value < 0 and (digits + rest).strip("0") else ""
            return f"{sign}{before}{digits.zfill(whole.count('0'))}{rest and '.'}{rest}{percent}{after}"
    # A card's number stays digits, which a search finds and the masks know.
    return f"{Decimal(repr(value)):.0f}" if 1e15 <= abs(value) < 1e20 else f"{value:.15g}"


@lru_cache(1024)
def _format_of(code: str) -> tuple[str, list[str]]:
    """Its letters that stand for parts of a time, and the pieces of a plain number's format."""
    first = code.partition(";")[0][:255]
    pieces = found.groups("") if (found := _NUMBER.fullmatch(first)) else ()
    return _NO_SIGN.sub("", first.lower()), [
        re.sub(r'[_*].|\[\$([^\]-]*)[^\]]*\]|\[.*?\]|["\\]', r"\1", one) for one in pieces
    ]


def _moment(days: float, signs: str, epoch: date) -> str:
    minutes, seconds = divmod(round(days * 86_400), 60)
    day, parts = epoch + timedelta(minutes // 1440), []
    has_time = "h" in signs or "s" in signs or "[" in signs
    if days >= 1 and (re.search("y|(?<!d)dd?(?!d)", signs) or ("m" in signs and not has_time)):
        parts.append(day.isoformat()[: 10 if "d" in signs else 7 if "m" in signs else 4])
    if re.search("aaa|ddd", signs):
        parts.append("星期" + "一二三四五六日"[day.weekday()])
    if not parts or (has_time and (minutes % 1440 or seconds)):
        hours = minutes // 60 if "[" in signs else minutes // 60 % 24
        is_short = "s" in signs and "h" not in signs  # A race's time
        parts.append(
            f"{minutes}:{seconds:02}"
            if is_short
            else f"{hours:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
        )
    return " ".join(parts)


def _sheet_lines(title: str, rows: Rows, is_hidden: bool) -> Iterator[FileLine]:
    """A hidden sheet is often last term's, and whoever opens the file will not see it. So its citation says so."""
    part = f"{'隐藏的' * is_hidden}工作表「{title[:40]}」"
    for line in table_lines(rows, part, is_numbered=True):
        if line.place.row == 1:
            yield FileLine(f"# {title}", FilePlace(part))
        yield line


def xlsx_lines(package: OfficePackage) -> Iterator[FileLine]:
    book, links = package.xml(package.main), package.links(package.main)
    is_from_1904 = any(one.get("date1904") in ("1", "true") for one in book.iter("workbookPr"))
    styles = package.optional(links.get("styles", "xl/styles.xml"))
    codes = {str(number): code for number, code in _BUILT_IN.items()}
    codes |= {one.get("numFmtId", ""): one.get("formatCode", "") for one in styles.iterfind("numFmts/numFmt")}
    bold = {str(n) for n, font in enumerate(styles.iterfind("fonts/font")) if is_on(font.find("b"))}
    shaded = {str(n) for n, fill in enumerate(styles.iterfind("fills/fill")) if fill.findall("*[@patternType='solid']")}
    looks = {
        str(n): (codes.get(one.get("numFmtId", ""), ""), (one.get("fontId") in bold) + (one.get("fillId") in shaded))
        for n, one in enumerate(styles.iterfind("cellXfs/xf"))
    }
    strings = [text_in(one) for one in package.optional(links.get("sharedStrings", "xl/sharedstrings.xml"))]

    def text_of(cell: Element, code: str) -> str:
        kind, value = cell.get("t", "n"), (cell.findtext(cell.tag[:-1] + "v") or "").strip()
        with suppress(ValueError, OverflowError):
            if value and kind == "n":
                return shown(float(value), code, is_from_1904)
            if value and kind == "d":  # Strict files write a date out.
                return shown(_days_in(value), code or "ymd hm", is_from_1904=False)
        if value and kind == "b":
            return str(value not in ("0", "false"))
        text = strings[int(value)] if value and kind == "s" else value or text_in(cell)
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)

    def rows_in(part: str) -> Rows:
        merges = _merges_in(package, part)
        for number, elements in _stream_rows(package, part):
            cells = []
            for column, cell in elements:
                code, emphasis = looks.get(cell.get("s", "0"), ("", 0))
                cells.append(TableCell(text_of(cell, code), column, *merges.get((number, column), (1, 1)), emphasis))
            yield number, cells

    # A sheet of macros has no part, and an export may list a sheet that it never wrote.
    sheets = [one for one in book.iterfind("sheets/sheet") if links.get(attribute(one, "id")) in package.members]
    if not sheets:
        raise ReaderFailed("corrupt")
    for sheet in sheets:
        is_hidden = sheet.get("state", "visible") != "visible"
        yield from _sheet_lines(sheet.get("name", ""), rows_in(links[attribute(sheet, "id")]), is_hidden)


def _days_in(written: str) -> float:
    from dateutil.parser import parse

    epoch = datetime.fromisoformat("1899-12-30")
    return (parse(written, default=epoch, ignoretz=True) - epoch) / timedelta(1)


def _merges_in(package: OfficePackage, part: str) -> dict[tuple[int, int], tuple[int, int]]:
    """They are listed after the last row, and parsing a long sheet twice would take too long."""
    merges, chunk = {}, b""
    with package.open(part) as file:
        while more := file.read(2**20):
            for left, top, right, bottom in _MERGE.findall(chunk := chunk[-100:] + more):
                first, last = _column(left.decode()), _column(right.decode())
                merges[int(top), first] = max(int(bottom) - int(top), 0) + 1, max(last - first, 0) + 1
    return merges


def _stream_rows(package: OfficePackage, part: str) -> Iterator[tuple[int, Iterable[tuple[int, Element]]]]:
    number, column, cells = 0, -1, []
    with package.open(part) as file:
        for _, element in iterparse(file):
            if element.tag.endswith("}c"):
                column = _column(element.get("r", "").rstrip("0123456789")) if element.get("r") else column + 1
                cells.append((column, element))
            elif element.tag.endswith("}row"):
                yield (number := int(element.get("r", number + 1))), cells
                column, cells = -1, []
                element.clear()
            if number > _MAX_ROWS or column >= _MAX_COLUMNS:
                raise ReaderFailed("oversized")


@lru_cache(1024)
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1][:4])) - 1


def xls_lines(path: Path) -> Iterator[FileLine]:
    import xlrd

    try:
        book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, ignore_workbook_corruption=True)
    except xlrd.XLRDError as error:
        cause = str(error)  # Word and PowerPoint have the same container.
        raise ReaderFailed(
            "encrypted" if "encrypted" in cause else "unsupported" if "find workbook" in cause else "corrupt"
        ) from error
    codes = {key: one.format_str or "" for key, one in book.format_map.items()} | _BUILT_IN
    bold = {number for number, font in enumerate(book.font_list) if font.weight > 500}
    looks = {
        number: (codes.get(style.format_key, ""), bool(style.background.fill_pattern) + (style.font_index in bold))
        for number, style in enumerate(book.xf_list)
    }

    def cell_of(column: int, cell: Any, height: int = 1, width: int = 1) -> TableCell:
        code, emphasis = looks.get(cell.xf_index, ("", 0))
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            text = shown(cell.value, code, bool(book.datemode))
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            text = xlrd.error_text_from_code.get(cell.value, "")
        else:
            text = str(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)
        return TableCell(text, column, height, width, emphasis)

    for sheet in book.sheets():
        merges = {(top, left): (bottom - top, right - left) for top, bottom, left, right in sheet.merged_cells}
        rows = (
            [cell_of(column, cell, *merges.get((index, column), ())) for column, cell in enumerate(row)]
            for index, row in enumerate(sheet.get_rows())
        )
        yield from _sheet_lines(sheet.name, enumerate(rows, 1), bool(sheet.visibility))


def csv_rows(lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Each with the index of its first line."""

    def agreement(sign: str) -> tuple[int, int]:
        widths = Counter(len(next(csv.reader([line[:5000]], delimiter=sign))) for line in lines[:50])
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    delimiter, done = max("\t,;|，", key=agreement), 0
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            # Exports write ="007" to keep Excel from making it a number.
            yield done, [cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell for cell in cells] or [""]
            done = reader.line_num
    except csv.Error:  # A quotation mark that is never closed.
        yield from ((index, lines[index].split(delimiter)) for index in range(done, len(lines)))
