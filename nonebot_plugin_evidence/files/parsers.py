"""The extraction process, which reads one file with the parser for its kind. The bot itself calls only `parser_for`."""

import re
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from ..language.text import size_text, well_formed, without_radicals
from ..system.decoding import decode_names, open_text
from .child import ALLOCATED_BYTES, Parsed, ReaderFailed, failure_of, serve
from .office import OfficePackage, docx_lines, slide_lines, tree_of, word_lines
from .places import FileLine, FilePlace, TableCell, document_lines, table_lines
from .sheets import csv_rows, xls_lines, xlsx_lines
from .web_pages import markup_in, page_blocks

ARCHIVES = ("zip", "tar")
MAX_TAR_ENTRIES = 50_000
MAX_PIECE_CHARACTERS = 10_000_000
"""The longest row or paragraph, and the most that is read of a plain text."""
_OLE, _ZIP = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
_WORD_XML = re.compile(r"\s*(?:<[?!][^<>]*>\s*)*<(?:w:wordDocument|pkg:package)\b")
"""A whole document as one XML file, which is what most templates on a server fill in."""
_SUFFIXES = {
    "pdf": "pdf",
    "docx": "docx docm doc wps",
    "pptx": "pptx pptm ppsx",
    "xlsx": "xlsx xlsm",
    "xls": "xls et",
    "html": "html htm",
    "csv": "csv tsv",
    "markdown": "md markdown",
    "text": (
        "txt text log ini cfg conf toml yaml yml json jsonl xml tex bib rst org adoc srt vtt ass lrc ics sql sh bash zsh"
        " bat cmd ps1 py pyi ipynb js mjs cjs jsx ts tsx vue svelte css scss less java kt kts scala groovy go rs"
        " c h cc cpp cxx hpp cu cs vb swift rb php pl lua r m jl hs ml clj lisp scm el ex exs erl dart zig v sv asm s"
        " proto diff patch gradle cmake properties"
    ),
    "zip": "zip jar whl",
    "tar": "tar tgz tar.gz tar.bz2 tar.xz",
}
_BY_SUFFIX = {suffix: parser for parser, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TEXT_NAMES = ("readme", "license", "changelog", "makefile", "dockerfile")
MAX_CHARACTERS = 2_000_000
MAX_LISTED = 5000
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\ufeff]")


def parser_for(name: str) -> str:
    """A key of PARSERS, or nothing if the format is not supported."""
    stem, *suffixes = name.lower().split(".")
    if not suffixes:
        return "text" if stem in _TEXT_NAMES else ""
    return _BY_SUFFIX.get(".".join(suffixes[-2:])) or _BY_SUFFIX.get(suffixes[-1], "")


def _pdf(path: Path) -> Iterable[FileLine]:
    from .pdf import pdf_lines  # The bot itself never loads PDFium.

    return pdf_lines(path)


def _office(path: Path) -> Iterator[FileLine]:
    """Office goes by a file's content, whatever its suffix, and exports rely on that."""
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            package = OfficePackage(archive)
            readers = {"word": docx_lines, "ppt": slide_lines, "xl": xlsx_lines}
            if not (reader := readers.get(package.main.partition("/")[0])):
                raise ReaderFailed("unsupported")
            yield from reader(package)
    elif start.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
        raise ReaderFailed("encrypted")
    elif start.upper().startswith(b"MIME-"):
        yield from document_lines(page_blocks(markup_in(path.read_bytes())))
    elif start.startswith(b"{\\rtf") or (start.startswith(_OLE) and not parser_for(path.name).startswith("xls")):
        raise ReaderFailed("unsupported")
    elif start.startswith(_OLE) or re.match(rb"\t[\0\2\4\10].\0", start, re.DOTALL):  # Or a bare stream of records
        yield from xls_lines(path)
    elif (text := _decoded(path)).lstrip().startswith("<") or re.search("<table", text, re.IGNORECASE):
        yield from _markup(text)
    elif re.search("[\t,;]", text) and parser_for(path.name).startswith("xls"):
        rows = ((index + 1, map(TableCell, cells)) for index, cells in csv_rows(text.splitlines()))
        yield from table_lines(rows, "", is_numbered=True)
    else:
        raise ReaderFailed("corrupt")


def _decoded(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(MAX_PIECE_CHARACTERS)
    # A binary file has zero bytes from the start. A log may have some later, where its writer crashed.
    if "\0" in text.partition("\n")[0]:
        raise ReaderFailed("unsupported")
    return text


def _markup(markup: str) -> Iterator[FileLine]:
    if len(markup) == MAX_PIECE_CHARACTERS:
        raise ReaderFailed("oversized")
    if _WORD_XML.match(markup):
        return word_lines(document := tree_of(markup), document, {})
    return document_lines(page_blocks(markup))


def _listed(name: str, size: int, note: str = "") -> FileLine:
    return FileLine(f"{' '.join(name.split())}\t{size_text(size)}\t{note}".rstrip(), FilePlace())


def _zip(path: Path) -> Iterator[FileLine]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    # Without its UTF-8 flag, a name is in the packer's own encoding, which zipfile reads as CP437.
    legacy = iter(decode_names([one.orig_filename.encode("cp437") for one in members if not one.flag_bits & 0x800]))
    for member in members:
        name = member.filename if member.flag_bits & 0x800 else next(legacy)
        yield _listed(name, member.file_size, "已加密" if member.flag_bits & 1 else "")


def _tar(path: Path) -> Iterator[FileLine]:
    with tarfile.open(path, encoding="utf-8") as archive:
        members = (member for member in islice(archive, MAX_TAR_ENTRIES) if not member.isdir())
        while batch := list(islice(members, 100)):
            names = decode_names([member.name.encode("utf-8", "surrogateescape") for member in batch])
            yield from (_listed(name, member.size) for name, member in zip(names, batch, strict=True))
        if archive.next():  # Folders give no text, and would take a minute to fill the memory.
            raise ReaderFailed("oversized")


PARSERS: dict[str, Callable[[Path], Iterable[FileLine]]] = {
    "pdf": _pdf,
    **dict.fromkeys(("docx", "pptx", "xlsx", "xls"), _office),
    "html": lambda path: _markup(_decoded(path)),
    **dict.fromkeys(("csv", "markdown", "text"), lambda path: [FileLine(_decoded(path), FilePlace(number=1))]),
    "zip": _zip,
    "tar": _tar,
}


def parse(path: Path, parser: str, time_limit: float) -> Parsed:
    """A long document gives what was read within half the time limit."""
    deadline, is_archive = time.monotonic() + time_limit / 2, parser in ARCHIVES
    lines: list[str] = []
    places: list[FilePlace] = []
    size, is_cut = 0, False
    try:
        for text, place in _single_lines(PARSERS[parser](path) if path.stat().st_size else ()):
            if is_cut := bool(lines) and (time.monotonic() > deadline or (is_archive and len(lines) == MAX_LISTED)):
                break
            if text.strip():
                place = place._replace(start=len(lines))
                if not places or places[-1].after(place.start - places[-1].start) != place:
                    places.append(place._replace(part=well_formed(place.part)))
                lines.append(text)
                if is_cut := (size := size + len(text) + 1) > MAX_CHARACTERS:
                    break
    except Exception as error:  # noqa: BLE001 (the libraries raise anything at a damaged file)
        return failure_of(error, Parsed("corrupt"))
    text = without_radicals(well_formed("".join(line + "\n" for line in lines)[:MAX_CHARACTERS]))
    return Parsed("empty" if not text else "listed" if is_archive else "extracted", text, is_cut, places=places)


def _single_lines(pieces: Iterable[FileLine]) -> Iterator[tuple[str, FilePlace]]:
    for text, place in pieces:
        if len(text) > MAX_PIECE_CHARACTERS:
            raise ReaderFailed("oversized")
        for step, line in enumerate(_CONTROLS.sub("", text).splitlines() or [""]):
            yield line, place.after(step)


if __name__ == "__main__":
    serve(parse, ALLOCATED_BYTES)
