"""Word documents and slides. Only the parts that hold text are opened, so a flaw in any other does no harm."""

import posixpath
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from .child import ReaderFailed
from .places import FileLine, FilePlace, Rows, TableCell, document_lines, table_lines
from .web_pages import markup_in, page_blocks

MAX_XML_BYTES = 50 * 2**20
MAX_XML_ELEMENTS = 4_000_000
# Settings, tracked deletions, pronunciations, and a second copy for older programs
_UNSHOWN = ("pPr", "del", "moveFrom", "rPh", "rt", "Fallback")
_TITLES = ("title", "ctrTitle")
_SIGNS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}


class OfficePackage:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.members = {one.filename.replace("\\", "/").lstrip("/").lower(): one for one in archive.infolist()}
        self.main = next(filter(re.compile(r"\w+/(?:document|presentation|workbook)\d*\.xml$").match, self.members), "")

    def open(self, part: str) -> IO[bytes]:
        return self._archive.open(self.members[part])

    def read(self, part: str) -> bytes:
        """Refuses at once what would take long to reach the memory ceiling."""
        with self.open(part) as file:
            content = file.read(MAX_XML_BYTES + 1)
        if len(content) > MAX_XML_BYTES or content.count(b"<") - content.count(b"</") > MAX_XML_ELEMENTS:
            raise ReaderFailed("oversized")
        return content

    def xml(self, part: str) -> Element:
        return tree_of(self.read(part))

    def optional(self, part: str) -> Element:
        """For styles, links and notes. Office too opens a file in which they are missing or damaged."""
        with suppress(KeyError, ParseError, BadZipFile, zlib.error):
            return self.xml(part)
        return Element("")

    def links(self, part: str) -> dict[str, str]:
        """The parts that one refers to, each by the link's id and by its kind."""
        folder, name = posixpath.split(part)
        return {
            key: posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", "")))).lstrip("/").lower()
            for link in self.optional(f"{folder}/_rels/{name}.rels")
            for key in (link.get("Id", ""), link.get("Type", "").rpartition("/")[2])
        }


def tree_of(content: str | bytes) -> Element:
    """Its tags lose their namespaces."""
    names: dict[str, str] = {}
    for element in (root := fromstring(content.lstrip())).iter():
        element.tag = names.setdefault(element.tag, element.tag.rpartition("}")[2])
    return root


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """One that has a namespace. Strict and ordinary files differ in theirs."""
    return next(
        (value for key, value in ([] if element is None else element.items()) if key.endswith("}" + name)), default
    )


def is_on(switch: Element | None) -> bool:
    return switch is not None and not {"0", "false", "off"} & set(switch.attrib.values())


def text_in(element: Element) -> str:
    """With text boxes, form fields, nested tables and tracked insertions."""
    tag = element.tag.rpartition("}")[2]
    if tag == "t":
        return element.text or ""
    return "" if tag in _UNSHOWN else "".join(map(text_in, element)) + _SIGNS.get(tag, "")


def _outermost(parent: Element, *tags: str) -> Iterator[Element]:
    """Forms, groups and frames wrap what is sought to any depth."""
    for element in parent:
        if element.tag in tags:
            yield element
        elif element.tag not in _UNSHOWN:
            yield from _outermost(element, *tags)


def docx_lines(package: OfficePackage) -> Iterator[FileLine]:
    document, links = package.xml(package.main), package.links(package.main)
    chunks = (attribute(chunk, "id") for chunk in document.iter("altChunk"))
    parts = {key: links[key] for key in chunks if links.get(key, "").endswith((".mht", ".htm", "html"))}
    pages = {key: markup_in(package.read(part)) for key, part in parts.items()}
    return word_lines(document, package.optional(links.get("styles", "")), pages)


def word_lines(document: Element, styles: Element, pages: Mapping[str, str]) -> Iterator[FileLine]:
    """An export may hold its text as web pages, which Word converts on opening."""
    headings = {
        attribute(style, "styleId")
        for style in styles.iter("style")
        if attribute(style.find("name"), "val").lower().startswith(("heading", "title"))
    }

    def blocks(parent: Element) -> Iterator[str | Rows]:
        for block in _outermost(parent, "p", "tbl", "altChunk"):
            if block.tag == "p":
                text, style = text_in(block), attribute(block.find("pPr/pStyle"), "val", "Normal")
                yield "# " + text if style in headings and text.strip() else text
            elif block.tag == "altChunk":
                yield from page_blocks(pages.get(attribute(block, "id"), ""))
            elif all(len(row.findall("tc")) == 1 for row in block.findall("tr")) and block.find(".//tbl") is not None:
                yield from blocks(block)  # A frame around other tables.
            else:
                yield _word_rows(block)

    return document_lines(blocks(next(document.iter("body"), document)))


def _word_rows(table: Element) -> Rows:
    above: dict[int, str] = {}
    for number, row in enumerate(_outermost(table, "tr"), 1):
        column, cells = min(int(attribute(row.find("trPr/gridBefore"), "val", "0")), 63), []  # Word has no more.
        # It is repeated on each page, or the table's style sets it off as the first row.
        is_marked = is_on(row.find("trPr/tblHeader")) or attribute(row.find("trPr/cnfStyle"), "val").startswith("1")
        for cell in _outermost(row, "tc"):
            merge = next((one for one in cell.iterfind("tcPr/*") if one.tag.lower() == "vmerge"), None)
            width = int(attribute(cell.find("tcPr/gridSpan"), "val", "1")) or 1
            if merge is None or attribute(merge, "val") == "restart" or column not in above:
                above[column] = text_in(cell)
            is_shaded = attribute(cell.find("tcPr/shd"), "fill", "auto").lower() not in ("auto", "ffffff")
            emphasis = is_marked + is_shaded + is_on(cell.find("p/r/rPr/b"))
            cells.append(TableCell(above[column], column, 1, width, emphasis))
            column += min(width, 63)
        yield number, cells


def slide_lines(package: OfficePackage) -> Iterator[FileLine]:
    links = package.links(package.main)
    for number, listed in enumerate(package.xml(package.main).iterfind("sldIdLst/sldId"), 1):
        slide, place = links[attribute(listed, "id")], FilePlace(f"第{number}页")
        # The title comes first, wherever it was put in the slide's order.
        for shape in sorted(_outermost(package.xml(slide), "sp", "tbl"), key=lambda shape: not _is(shape, *_TITLES)):
            if shape.tag == "tbl":
                yield from table_lines(_slide_rows(shape), place.part, is_numbered=False)
            elif text := text_in(shape).strip():
                yield FileLine("# " + text if _is(shape, *_TITLES) else text, place)
        notes = package.optional(package.links(slide).get("notesSlide", ""))
        yield from (FileLine(text_in(shape), place) for shape in notes.iter("sp") if _is(shape, "body"))


def _is(shape: Element, *kinds: str) -> bool:
    return any(holder.get("type") in kinds for holder in shape.iterfind("nvSpPr/nvPr/ph"))


def _slide_rows(table: Element) -> Rows:
    has_header = any(one.get("firstRow") in ("1", "true") for one in table.iterfind("tblPr"))
    for number, row in enumerate(table.iterfind("tr"), 1):
        cells = []
        for column, cell in enumerate(row.iterfind("tc")):
            height, width = int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1))
            cells.append(TableCell(text_in(cell), column, height, width, int(has_header and number == 1)))
        yield number, cells
