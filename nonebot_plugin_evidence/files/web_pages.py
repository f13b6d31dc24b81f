"""Web pages, also as one MIME file, and Excel's XML of 2003. School systems export these under the suffixes of Word and Excel."""

import email
import re
from html.parser import HTMLParser
from typing import cast

from ..system.decoding import decode_names
from .places import Rows, TableCell

_BREAK = re.compile(r"br|p|div|li|dt|dd|h\d|hr|pre|section|caption|table|tr|td|th|cell|worksheet")
_UNSHOWN = ("script", "style", "xml", "select", "comment", "documentproperties", "excelworkbook", "worksheetoptions")
_Table = list[list[tuple[TableCell, list[str]]]]
"""Rows of cells, each with the pieces of its text."""


def markup_in(content: bytes) -> str:
    """A page, or all those of a MIME file. The character sets that they declare are often wrong."""
    parts = (part for part in email.message_from_bytes(content).walk() if part.get_content_type() == "text/html")
    return "".join(decode_names([cast(bytes, part.get_payload(decode=True)) for part in parts] or [content]))


def page_blocks(markup: str) -> list[str | Rows]:
    page = _PageParser()
    page.feed(markup + "</table>" * 10)  # An export may end without closing its tables.
    page.close()
    page.end_prose()
    return page.blocks


class _PageParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[str | Rows] = []
        self._prose: list[str] = []
        self._tables: list[_Table] = []
        self._pieces, self._unshown = self._prose, ""

    def handle_data(self, data: str) -> None:
        if not self._unshown:
            self._pieces.append(re.sub(r"\s+", " ", data))

    def unknown_decl(self, data: str) -> None:
        self.handle_data(data[6:] if data.startswith("CDATA[") else "")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        sizes = {name.removeprefix("ss:"): int(value[:6]) for name, value in attrs if value and value.isdecimal()}
        self._unshown = self._unshown or (tag if tag in _UNSHOWN else "")
        self._pieces.append(
            "\n# " if tag in ("h1", "h2", "h3") and not self._tables else "\n" * bool(_BREAK.fullmatch(tag))
        )
        if tag == "table":
            self._tables.append([[]])
            self._pieces = self._prose
        elif self._tables and tag in ("tr", "row"):
            self._tables[-1] += [[] for _ in range(max(sizes.get("index", 0) - len(self._tables[-1]) + 1, 1))]
        elif self._tables and tag in ("td", "th", "cell"):
            height, width = (
                sizes.get("rowspan") or sizes.get("mergedown", 0) + 1,
                sizes.get("colspan") or sizes.get("mergeacross", 0) + 1,
            )
            self._pieces = []
            column = min(sizes["index"], 2**14) - 1 if tag == "cell" and sizes.get("index") else None
            self._tables[-1][-1].append((TableCell("", column, height, width, int(tag == "th")), self._pieces))
        elif self._tables and tag in ("b", "strong") and (row := self._tables[-1][-1]):
            row[-1] = row[-1][0]._replace(emphasis=1), row[-1][1]

    def handle_endtag(self, tag: str) -> None:
        self._unshown = "" if tag == self._unshown else self._unshown
        self._pieces.append("\n" * bool(_BREAK.fullmatch(tag)))
        if tag != "table" or not self._tables:
            return
        rows = [[cell._replace(text="".join(pieces)) for cell, pieces in row] for row in self._tables.pop()]
        outer = self._tables[-1][-1][-1][1] if self._tables and self._tables[-1][-1] else self._prose
        self._pieces = outer
        # Tables are also used for layout: a small one inside a cell, or a large one around the real table.
        narrowest = 3 if self._tables and len(self._tables[-1][-1]) > 1 else 2
        if self._tables and sum(len(row) >= narrowest for row in rows) < 2:
            outer += [f" {cell.text} " for row in rows for cell in row]
        else:
            self.end_prose()
            self.blocks.append(enumerate(rows, 0 if not rows[0] else 1))

    def end_prose(self) -> None:
        self.blocks += map(str.strip, "".join(self._prose).split("\n"))
        self._prose.clear()
