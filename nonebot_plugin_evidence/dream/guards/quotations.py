"""Text from a card, a picture or a forward supports no member's profile, and a group's fact says that it came from one."""

from ...journal.readings import is_quoted, medium_of
from ...journal.records import Medium
from ...language.overlap import content
from ...memory.facts import SOURCE_NOTE
from ...packet.rows import Part
from .citation import Citation

SOURCES: dict[Medium, str] = {
    "card": "（据分享）",
    "picture": "（据图片）",
    "forward": "（据转发）",
    "chain": "（据接龙）",
}
_BORROWED_UNITS = 2
"""One character in common is chance."""


def quotation_behind(text: str, citation: Citation) -> Part | None:
    """The quoted material that holds the quote, or that gives the text words which nobody typed."""
    parts = [part for row in citation.rows for part in row.parts]
    untyped = content(text) - content(" ".join(part.text for part in parts if not is_quoted(part.record)))
    for part in parts:
        if is_quoted(part.record) and (part in citation.parts or len(untyped & content(part.text)) >= _BORROWED_UNITS):
            return part
    return None


def without_source(text: str) -> str:
    return SOURCE_NOTE.sub("", text)


def source_note(text: str, citation: Citation) -> str:
    """Empty for typed words, and for an announcement, which is its author's own."""
    part = quotation_behind(text, citation)
    return SOURCES.get(medium_of(part.record), "") if part else ""
