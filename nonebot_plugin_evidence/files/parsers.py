"""Text from each kind of document. Apart from `parser_for`, these run only in the extraction process."""

import logging
import sys
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from ..decoding import decode_names, open_text
from ..language.text import size_text
from .ceiling import is_out_of_room
from .pdf_tables import RuledPages
from .places import PARAGRAPHS, Place

ARCHIVES = ("zip", "tar")
MAX_UNPACKED_BYTES = 300 * 2**20
MAX_XML_BYTES = 50 * 2**20
MAX_XML_ELEMENTS = 4_000_000
MAX_ROWS = 2**20  # Excel's own limit.
MAX_TAR_ENTRIES = 50_000
MAX_PIECE_CHARACTERS = 10_000_000
"""The longest row, and the longest line that is read at once. lxml allows a text no more."""
_WORD_COLUMNS = 63  # Word's own limit.
_Item = TypeVar("_Item")
_OLE, _ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
_SUFFIXES = {
    "pdf": "pdf",
    "docx": "docx",
    "pptx": "pptx",
    "xlsx": "xlsx xlsm",
    "xls": "xls",
    "csv": "csv tsv",
    "markdown": "md markdown",
    "text": (
        "txt text log ini cfg conf toml yaml yml json jsonl xml tex bib rst org adoc srt vtt ass lrc ics sql sh bash zsh"
        " bat cmd ps1 py pyi ipynb js mjs cjs jsx ts tsx vue svelte css scss less html htm java kt kts scala groovy go rs"
        " c h cc cpp cxx hpp cu cs vb swift rb php pl lua r m jl hs ml clj lisp scm el ex exs erl dart zig v sv asm s"
        " proto diff patch gradle cmake properties"
    ),
    "zip": "zip jar whl",
    "tar": "tar tgz tar.gz tar.bz2 tar.xz",
}
_BY_SUFFIX = {suffix: parser for parser, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TEXT_NAMES = ("readme", "license", "changelog", "makefile", "dockerfile")


class Unread(Exception):
    """The argument is one of the shelf's statuses."""


def parser_for(name: str) -> str:
    """A key of PARSERS, or nothing if the format is not supported."""
    stem, *suffixes = name.lower().split(".")
    if not suffixes:
        return "text" if stem in _TEXT_NAMES else ""
    return _BY_SUFFIX.get(".".join(suffixes[-2:])) or _BY_SUFFIX.get(suffixes[-1], "")


def _at_most(count: int, items: Iterable[_Item]) -> Iterator[_Item]:
    """For items that give no text, and would take a minute to fill the memory."""
    for number, item in enumerate(items):
        if number == count:
            raise Unread("oversized")
        yield item


class _SkippedParts(logging.Handler):
    """pypdf goes on without a part that it cannot read, and only logs while it handles the error."""

    was_too_large = False

    def emit(self, record: logging.LogRecord) -> None:
        self.was_too_large = self.was_too_large or is_out_of_room(sys.exc_info()[1])


def _pdf(path: Path) -> Iterator[str | Place]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").addHandler(skipped := _SkippedParts())
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unread("encrypted")
    has_text, operators = False, Counter[bytes]()
    with RuledPages(path) as ruled:
        for index, page in enumerate(reader.pages):
            operators.clear()
            text = page.extract_text(visitor_operand_before=lambda operator, *_: operators.update([operator]))
            has_text = has_text or bool(text.strip())
            lines = ruled.lines(index, operators[b"re"] + operators[b"l"]) if text.strip() else []
            yield Place(f"第{index + 1}页")
            yield "\n".join(line if isinstance(line, str) else _row(line) for line in lines) or text
    if not has_text:
        raise Unread("oversized" if skipped.was_too_large else "scanned")


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _is_encrypted_office(path: Path) -> bool:
    """Office wraps an encrypted document in its old container."""
    return _signature(path) == _OLE and "EncryptedPackage".encode("utf-16-le") in path.read_bytes()


def _check_office(path: Path) -> None:
    """Refuses at once what would take long to reach the memory ceiling."""
    if _signature(path) == _OLE:
        raise Unread("encrypted" if _is_encrypted_office(path) else "unsupported")
    with zipfile.ZipFile(path) as archive:
        # Worksheets are streamed, and the rest is loaded whole.
        loaded = [member for member in archive.infolist() if not member.filename.startswith("xl/worksheets/")]
        xml = [member for member in loaded if member.filename.endswith((".xml", ".rels"))]
        if (
            sum(member.file_size for member in loaded) > MAX_UNPACKED_BYTES
            or sum(member.file_size for member in xml) > MAX_XML_BYTES
            or sum(part.count(b"<") - part.count(b"</") for part in map(archive.read, xml)) > MAX_XML_ELEMENTS
        ):
            raise Unread("oversized")


def _row(cells: Iterable[object]) -> str:
    """A spreadsheet shows 15 digits, and a date without its midnight."""
    texts = ["" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in cells]
    if sum(map(len, texts)) > MAX_PIECE_CHARACTERS:
        raise Unread("oversized")
    return "\t".join(" ".join(text.removesuffix(" 00:00:00").split()) for text in texts).rstrip()


def _docx(path: Path) -> Iterator[str | Place]:
    from docx import Document

    _check_office(path)
    document = Document(str(path))
    headings = {style.style_id for style in document.styles if (style.name or "").startswith(("Heading", "Title"))}
    tables = paragraphs = 0
    for block in document.element.body:
        if str(block.tag).endswith("}tbl"):
            yield Place(f"表格{(tables := tables + 1)}", 1)
            yield _word_text(block)
        elif (text := _word_text(block)).strip():
            yield Place(PARAGRAPHS, paragraphs + 1)
            yield ("# " if getattr(block, "style", None) in headings else "") + text.strip("\n")
            paragraphs += text.strip("\n").count("\n") + 1


def _word_text(element: Any) -> str:
    """The library's own text leaves out text boxes, form fields, nested tables and tracked insertions."""
    tag = str(element.tag).rpartition("}")[2]
    if tag in ("pPr", "tblPr", "tblPrEx", "trPr", "del", "moveFrom", "Fallback"):
        return ""
    if tag == "t":
        return str(element.text or "")
    if tag == "tbl":
        return "".join(_row(cells) + "\n" for cells in _word_rows(element))
    return "".join(map(_word_text, element)) + {"p": "\n", "br": "\n", "tab": "\t", "noBreakHyphen": "-"}.get(tag, "")


def _word_rows(table: Any) -> Iterator[list[str]]:
    """Each cell stands in its own column, and one that spans several rows is given in each."""
    above: list[str] = []
    for row in table.xpath("./w:tr | ./w:sdt/w:sdtContent/w:tr"):
        cells = [""] * min(row.grid_before, _WORD_COLUMNS)
        for cell in row.xpath("./w:tc | ./w:sdt/w:sdtContent/w:tc"):
            is_merged = cell.vMerge == "continue" and len(cells) < len(above)
            cells += [above[len(cells)] if is_merged else _word_text(cell)]
            cells += [""] * (min(cell.grid_span, _WORD_COLUMNS) - 1)
        yield (above := cells)


def _pptx(path: Path) -> Iterator[str | Place]:
    from pptx import Presentation

    _check_office(path)
    for number, slide in enumerate(Presentation(str(path)).slides, 1):
        yield Place(f"第{number}页")
        shapes, title = list(slide.shapes), slide.shapes.title
        for shape in shapes:
            shapes += getattr(shape, "shapes", ())
            if shape.has_text_frame and (text := shape.text_frame.text):
                yield ("# " if shape == title else "") + text
            elif getattr(shape, "has_table", False):
                yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame:
            yield slide.notes_slide.notes_text_frame.text


def _workbook(path: Path) -> Iterator[str | Place]:
    """Exports often carry the other Excel format's suffix, and Excel opens them all the same."""
    if _is_encrypted_office(path):
        raise Unread("encrypted")
    if _signature(path).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
        raise Unread("unsupported")  # A web page under Excel's suffix.
    for title, rows in _xlsx_sheets(path) if _signature(path) == _ZIP else _xls_sheets(path):
        part, last = f"工作表「{title[:40]}」", 0
        for number, row in enumerate(map(_row, _at_most(MAX_ROWS, rows)), 1):
            if row:
                yield from () if last else (Place(part), f"# {title}")
                yield from () if last and number == last + 1 else (Place(part, number),)
                yield row
                last = number


def _xlsx_sheets(path: Path) -> Iterator[tuple[str, Iterable[Iterable[object]]]]:
    from openpyxl import load_workbook

    _check_office(path)
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers declare a size of one cell.
            yield sheet.title, sheet.iter_rows(values_only=True)


def _xls_sheets(path: Path) -> Iterator[tuple[str, Iterable[Iterable[object]]]]:
    import xlrd

    try:
        book = xlrd.open_workbook(path, ragged_rows=True)
    except xlrd.XLRDError as error:
        raise Unread("encrypted" if "encrypted" in str(error) else "corrupt") from error

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:  # The year 10000
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value)
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    for sheet in book.sheets():
        yield sheet.name, (map(value, row) for row in sheet.get_rows())


def _text(path: Path) -> Iterator[str | Place]:
    with open_text(path) as file:
        # A binary file has zero bytes from the start. A log may have some later, where its writer crashed.
        if "\0" in (first := file.readline(MAX_PIECE_CHARACTERS)):
            raise Unread("unsupported")
        yield Place(number=1)
        yield first
        while lines := file.read(2**16) + file.readline(MAX_PIECE_CHARACTERS):
            yield lines


def _zip(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    # Without its UTF-8 flag, a name is in the packer's own encoding, which zipfile reads as CP437.
    legacy = iter(decode_names([one.orig_filename.encode("cp437") for one in members if not one.flag_bits & 0x800]))
    for member in members:
        name = member.filename if member.flag_bits & 0x800 else next(legacy)
        yield _row([name, size_text(member.file_size), "已加密" if member.flag_bits & 1 else ""])


def _tar(path: Path) -> Iterator[str]:
    with tarfile.open(path, encoding="utf-8") as archive:
        members = (member for member in _at_most(MAX_TAR_ENTRIES, archive) if not member.isdir())
        while batch := list(islice(members, 100)):
            names = decode_names([member.name.encode("utf-8", "surrogateescape") for member in batch])
            yield from (_row([name, size_text(member.size)]) for name, member in zip(names, batch, strict=True))


PARSERS: dict[str, Callable[[Path], Iterable[str | Place]]] = {
    "pdf": _pdf,
    "docx": _docx,
    "pptx": _pptx,
    "xlsx": _workbook,
    "xls": _workbook,
    "csv": _text,
    "markdown": _text,
    "text": _text,
    "zip": _zip,
    "tar": _tar,
}
