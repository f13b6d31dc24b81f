"""A PDF's lines and tables. It holds neither, only characters and strokes, so both are found by position."""

import cmath
import ctypes
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from .child import ReaderFailed
from .places import LIST_MARKER, FileLine, FilePlace, Rows, TableCell, table_lines

_NEAR = 3.0
"""Points within which two rules are one, and up to which a filled box is a rule rather than shading."""
_MOST_STROKES = 20_000
"""A page that draws more is a chart."""


class _Area(NamedTuple):
    """Characters or a rule, on the page turned so that its text is upright."""

    left: float
    top: float
    right: float
    bottom: float
    text: str = ""
    character: int = 0
    """Its index on the page."""

    @property
    def height(self) -> float:
        return self.bottom - self.top


def pdf_lines(path: Path) -> Iterator[FileLine]:
    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        is_locked = raw.FPDF_GetLastError() in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise ReaderFailed("encrypted" if is_locked else "corrupt") from error
    has_text = False
    with document:
        for number, page in enumerate(document, 1):
            place = FilePlace(f"第{number}页")
            yield FileLine("", place)  # A page without text takes time too.
            for block in _blocks(page):
                has_text = True
                if isinstance(block, str):
                    yield FileLine(block, place)
                else:
                    yield from table_lines(block, place.part, is_numbered=False)
            page.close()
    if not has_text:
        raise ReaderFailed("scanned")


def _blocks(page: Any) -> Iterator[str | Rows]:
    """Prose keeps the order in which it was written, which follows a page's columns. A table goes where it stands."""
    text, angles = _text_page(page)
    quarters = [round(angle / cmath.pi * 2) % 4 for angle in angles]
    quarter = max(range(4), key=quarters.count)
    if page.get_rotation() != (upright := -quarter % 4 * 90):  # PDFium orders a line as the page is shown.
        page.set_rotation(upright)
        text, angles = _text_page(page)
    turn = 1j**quarter
    grids = sorted(_grids(_rules(page, turn)) if angles else (), key=lambda grid: grid.ys[0])
    prose = target = list[_Area]()
    for angle, one in zip(angles, _characters(text, turn), strict=True):
        if one.text.strip():  # A space has no position of its own.
            is_watermark = 0.45 < angle % (cmath.pi / 2) < 1.12
            cells = (grid.cell_at(one) for grid in grids if not is_watermark)
            target = next((cell for cell in cells if cell is not None), prose)
        target.append(one)
    grids = [grid for grid in grids if any(grid.cells.values())]
    above: list[list[list[_Area]]] = [[] for _ in range(len(grids) + 1)]
    for line in _lines(prose):
        above[sum(grid.ys[0] < line[0].top for grid in grids)].append(line)
    for lines, grid in zip_longest(above, grids):
        # A title stands just above its table, even where the page's head was written later.
        lines.sort(key=lambda line: bool(grid) and grid.ys[0] - line[0].top < 3 * line[0].height)
        for has_gaps, group in groupby(lines, lambda line: len(line) > 1):
            if len(run := list(group)) > 1 and has_gaps:
                yield _unruled(run)
            else:
                yield from ("  ".join(piece.text for piece in line) for line in run)
        yield from [grid.rows(text)] if grid else ()


def _text_page(page: Any) -> tuple[Any, list[float]]:
    """With each character's angle."""
    # PDFium skips text that has no width, as a character has whose font is missing. An outline gives it some.
    for shape in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        left, _, right, _ = shape.get_bounds()
        if right - left < 0.1:
            raw.FPDFTextObj_SetTextRenderMode(shape.raw, raw.FPDF_TEXTRENDERMODE_STROKE)
            raw.FPDFPageObj_SetStrokeWidth(shape.raw, 1)
            raw.FPDFPageObj_Transform(shape.raw, 1, 0, 0, 1, 0, 0)  # This has the bounds worked out again.
    text = page.get_textpage()
    return text, [raw.FPDFText_GetCharAngle(text.raw, index) for index in range(text.count_chars())]


def _area(one: complex, other: complex, text: str = "", character: int = 0) -> _Area:
    """From two opposite corners. On a page, y grows upwards."""
    left, right = (one.real, other.real) if one.real < other.real else (other.real, one.real)
    top, bottom = (one.imag, other.imag) if one.imag > other.imag else (other.imag, one.imag)
    return _Area(left, -top, right, -bottom, text, character)


def _characters(text: Any, turn: complex) -> Iterator[_Area]:
    box = raw.FS_RECTF()
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(text.raw, index)
        raw.FPDFText_GetLooseCharBox(text.raw, index, box)
        # PDFium gives 2 for a hyphen that ends a line, and adds spaces where it sees gaps.
        is_added = code in (10, 13) or (code == 32 and raw.FPDFText_IsGenerated(text.raw, index))
        yield _area(
            complex(box.left, box.top) * turn,
            complex(box.right, box.bottom) * turn,
            "" if is_added else "-" if code == 2 else chr(code),
            index,
        )


def _lines(characters: Iterable[_Area]) -> list[list[_Area]]:
    """Each line as its pieces, between which there is more room than a character takes."""
    lines: list[list[_Area]] = []
    spaces: list[str] = []
    for one in characters:
        if not one.text.strip():
            spaces.append(one.text)
            continue
        last = lines[-1][-1] if lines else one
        gap = (one.left - last.right) / (max(one.height, last.height) or 1)
        if not lines or min(one.bottom, last.bottom) - max(one.top, last.top) < min(one.height, last.height) / 3:
            lines.append([one])
        elif (gap > 0.9 or one.right < last.left) and not (len(lines[-1]) == 1 and LIST_MARKER.fullmatch(last.text)):
            lines[-1].append(one)
        else:
            # Word leaves a little room between Chinese and digits, which is no space: 9月1日.
            is_spaced = any(spaces) or gap > 0.4 or (bool(spaces) and (last.text[-1] + one.text).isascii())
            lines[-1][-1] = _Area(last.left, last.top, one.right, last.bottom, last.text + " " * is_spaced + one.text)
        spaces = []
    # A character beyond the first 65,536 comes in two halves.
    return [
        [one._replace(text=one.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")) for one in line]
        for line in lines
    ]


def _unruled(lines: list[list[_Area]]) -> Rows:
    """A column starts after each strip that is blank in every line."""
    starts, reach = [], float("-inf")
    for piece in sorted(piece for line in lines for piece in line):
        starts += [piece.left] if piece.left > reach else []
        reach = max(reach, piece.right)
    for number, line in enumerate(lines, 1):
        texts = [""] * len(starts)
        for piece in line:
            texts[bisect(starts, piece.left) - 1] += " " + piece.text
        yield number, map(TableCell, texts)


def _rules(page: Any, turn: complex) -> list[_Area]:
    """Word draws a rule as a thin filled box, and shades a cell with thicker ones."""
    rules, x, y, is_filled, is_stroked = [], ctypes.c_float(), ctypes.c_float(), ctypes.c_int(), ctypes.c_int()
    matrices, budget = [pypdfium2.PdfMatrix()], _MOST_STROKES
    for shape in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_FORM]):
        matrices[shape.level + 1 :] = [shape.get_matrix().multiply(matrices[shape.level])]
        raw.FPDFPath_GetDrawMode(shape.raw, is_filled, is_stroked)
        outlines: list[list[complex]] = [[]]
        for index in range(raw.FPDFPath_CountSegments(shape.raw)):
            if (budget := budget - 1) < 0:
                return []
            raw.FPDFPathSegment_GetPoint(segment := raw.FPDFPath_GetPathSegment(shape.raw, index), x, y)
            outlines += [[]] if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO else []
            outlines[-1].append(complex(*matrices[-1].on_point(x.value, y.value)) * turn)
        for outline in filter(None, outlines):
            xs, ys = [point.real for point in outline], [point.imag for point in outline]
            box = complex(min(xs), min(ys)), complex(max(xs), max(ys))
            rules += [_area(*ends) for ends in (pairwise(outline) if is_stroked else [box])]
    return [rule for rule in rules if (rule.right - rule.left < _NEAR) != (rule.height < _NEAR)]


def _grids(rules: list[_Area]) -> Iterator["_Grid"]:
    """Rules that touch make one table."""
    groups: list[tuple[_Area, list[_Area]]] = []
    for rule in sorted(rules, key=lambda rule: rule.top):
        bounds, members = rule, [rule]
        for other, its in groups[:]:
            if max(other.left - rule.right, rule.left - other.right, rule.top - other.bottom) < _NEAR:
                groups.remove((other, its))
                bounds = _Area._make([*map(min, bounds[:2], other[:2]), *map(max, bounds[2:4], other[2:4]), "", 0])
                members += its
        groups.append((bounds, members))
    return (grid for grid in (_Grid(*group) for group in groups) if len(grid.xs) > 2 and len(grid.ys) > 1)


class _Grid:
    def __init__(self, bounds: _Area, rules: list[_Area]) -> None:
        upright = [rule for rule in rules if rule.height >= _NEAR]
        level = [rule for rule in rules if rule.height < _NEAR]
        # Many tables have no rules at their sides.
        self.xs = xs = _distinct([bounds.left, bounds.right, *(rule.left for rule in upright)])
        self.ys = ys = _distinct([bounds.top, bounds.bottom, *(rule.top for rule in level)])
        walls = {(row, bisect(xs, one.left) - 1) for one in upright for row in _between(ys, one.top, one.bottom)}
        floors = {(bisect(ys, one.top) - 1, column) for one in level for column in _between(xs, one.left, one.right)}
        self.cells: dict[tuple[int, int, int, int], list[_Area]] = {}
        self._squares: dict[tuple[int, int], list[_Area]] = {}
        for top, left in product(range(len(ys) - 1), range(len(xs) - 1)):
            if (top, left) not in self._squares:
                right = next(end for end in range(left + 1, len(xs)) if (top, end) in walls or end == len(xs) - 1)
                bottom = next(end for end in range(top + 1, len(ys)) if (end, left) in floors or end == len(ys) - 1)
                cell = self.cells[top, left, bottom, right] = []
                self._squares |= dict.fromkeys(product(range(top, bottom), range(left, right)), cell)

    def cell_at(self, one: _Area) -> list[_Area] | None:
        row, column = bisect(self.ys, (one.top + one.bottom) / 2), bisect(self.xs, (one.left + one.right) / 2)
        return self._squares.get((row - 1, column - 1))

    def rows(self, page_text: Any) -> Rows:
        rows: list[list[TableCell]] = [[] for _ in self.ys]
        for (top, left, bottom, right), characters in self.cells.items():
            text = _unwrapped(_lines(characters), self.xs[right] - self.xs[left])
            is_bold = bool(characters) and _is_bold(page_text, characters[0].character)
            rows[top].append(TableCell(text, left, bottom - top, right - left, int(is_bold)))
        return enumerate(rows, 1)


def _is_bold(text: Any, character: int) -> bool:
    """Most Chinese fonts have no bold face, and get an outline instead."""
    raw.FPDFText_GetFontInfo(text.raw, character, name := ctypes.create_string_buffer(128), len(name), None)
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text.raw, character))
    return b"Bold" in name.value or bool(mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE)


def _distinct(positions: list[float]) -> list[float]:
    return [later for earlier, later in pairwise([float("-inf"), *sorted(positions)]) if later - earlier >= _NEAR]


def _between(positions: list[float], start: float, end: float) -> range:
    """The rows or columns along which a rule runs."""
    return range(bisect(positions, start + _NEAR) - 1, bisect(positions, end + _NEAR) - 1)


def _unwrapped(lines: list[list[_Area]], width: float) -> str:
    """A line that fills its cell broke within a word or a number, unless an English word or a time follows."""
    text, is_full = "", False
    for line in lines:
        words = " ".join(piece.text for piece in line)
        is_apart = ":" in words[1:3] or (text[-1:] + words[0]).encode().isalpha()
        text += words if is_full and not is_apart else " " + words
        is_full = line[-1].right - line[0].left > width - 11 - line[0].height  # Word pads by 11 points.
    return text
