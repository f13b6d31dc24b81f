"""Text from each kind of document. These run only in the extraction process."""

import mimetypes
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..decoding import decode, open_text
from ..errors import InputError
from ..text import size_text

MAX_UNPACKED_BYTES = 500 * 2**20
_MAX_COLUMNS = 200
_MAX_LISTED = 5000
_OLE = b"\xd0\xcf\x11\xe0"
_TEXT_SUFFIXES = (
    "txt log ini cfg conf toml yaml yml json jsonl xml tex rst srt ass lrc sql sh bat cmd ps1 py pyi ipynb js jsx ts tsx vue css"
    " html java kt scala go rs c h cc cpp hpp cs swift rb php lua r m hs ml clj ex erl dart v diff patch gradle properties"
)
Parser = Callable[[Path], Iterable[str]]


class Unread(Exception):
    """The argument is one of the shelf's statuses."""


def _pdf(path: Path) -> Iterator[str]:
    from pypdf import PdfReader

    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unread("encrypted")
    has_text = False
    for page in reader.pages:
        text = page.extract_text()
        has_text = has_text or bool(text.strip())
        yield text
    if not has_text:
        raise Unread("scanned")


def _check_office(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) == _OLE:
            # Office wraps an encrypted document in its old container. So does a renamed .doc look.
            raise Unread("encrypted" if "EncryptedPackage".encode("utf-16-le") in file.read() else "unsupported")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unread("oversized")


def _row(cells: Iterable[object]) -> str:
    values = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells)
    return "\t".join("" if value is None else str(value).removesuffix(" 00:00:00") for value in values).rstrip()


def _docx(path: Path) -> Iterator[str]:
    from docx import Document
    from docx.table import Table

    _check_office(path)
    for block in Document(str(path)).iter_inner_content():
        if isinstance(block, Table):
            yield from (_row(cell.text for cell in row.cells) for row in block.rows)
        else:
            yield (
                "# " if block.style and (block.style.name or "").startswith(("Heading", "Title")) else ""
            ) + block.text


def _pptx(path: Path) -> Iterator[str]:
    from pptx import Presentation

    _check_office(path)
    for slide in Presentation(str(path)).slides:
        shapes = list(slide.shapes)
        for shape in shapes:
            shapes += getattr(shape, "shapes", ())
            if shape.has_text_frame:
                yield ("# " if shape == slide.shapes.title else "") + shape.text_frame.text
            elif getattr(shape, "has_table", False):
                yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame:
            yield slide.notes_slide.notes_text_frame.text


def _xlsx(path: Path) -> Iterator[str]:
    from openpyxl import load_workbook

    _check_office(path)
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers declare a size of one cell.
            yield f"# {sheet.title}"
            yield from (_row(row[:_MAX_COLUMNS]) for row in sheet.iter_rows(values_only=True))


def _xls(path: Path) -> Iterator[str]:
    import xlrd

    try:
        book = xlrd.open_workbook(path, ragged_rows=True)
    except xlrd.XLRDError as error:
        raise Unread("encrypted" if "encrypted" in str(error) else "corrupt") from error
    for sheet in book.sheets():
        yield f"# {sheet.name}"
        for row in sheet.get_rows():
            yield _row(
                xlrd.xldate_as_datetime(c.value, book.datemode) if c.ctype == xlrd.XL_CELL_DATE else c.value
                for c in row
            )


def _text(path: Path) -> Iterator[str]:
    try:
        file = open_text(path)
    except InputError:
        raise Unread("corrupt") from None
    with file:
        for line in file:
            if "\0" in line:
                raise Unread("unsupported")
            yield line.rstrip("\n")


def _zip(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()][:_MAX_LISTED]
    for member in members:
        # Without its UTF-8 flag, a name is in the packer's own encoding, which zipfile reads as CP437.
        name = member.filename if member.flag_bits & 0x800 else decode(member.orig_filename.encode("cp437"))
        yield f"{name}\t{size_text(member.file_size)}" + ("\t已加密" if member.flag_bits & 1 else "")


def _tar(path: Path) -> Iterator[str]:
    with tarfile.open(path, encoding="utf-8") as archive:
        for _, member in zip(range(_MAX_LISTED), archive, strict=False):
            if not member.isdir():
                yield f"{decode(member.name.encode('utf-8', 'surrogateescape'))}\t{size_text(member.size)}"


_PARSERS: dict[str, tuple[str, Parser]] = {
    suffix: (name, parser)
    for name, parser, suffixes in (
        ("pdf", _pdf, "pdf"),
        ("docx", _docx, "docx"),
        ("pptx", _pptx, "pptx"),
        ("xlsx", _xlsx, "xlsx xlsm"),
        ("xls", _xls, "xls"),
        ("csv", _text, "csv tsv"),
        ("markdown", _text, "md markdown"),
        ("text", _text, _TEXT_SUFFIXES),
        ("zip", _zip, "zip jar whl"),
        ("tar", _tar, "tar tgz tar.gz tar.bz2 tar.xz"),
    )
    for suffix in suffixes.split()
}


def parser_for(name: str) -> tuple[str, Parser] | None:
    pieces = name.lower().split(".")
    is_text = (mimetypes.guess_type(name)[0] or "").startswith("text/") or name.lower() in (
        "readme",
        "makefile",
        "dockerfile",
    )
    return _PARSERS.get(".".join(pieces[-2:])) or _PARSERS.get(pieces[-1]) or (("text", _text) if is_text else None)
