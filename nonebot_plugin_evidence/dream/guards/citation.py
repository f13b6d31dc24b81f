"""Find a proposal's evidence in its packet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from ...journal.readings import is_quoted, medium_of
from ...journal.records import Medium
from ...language import overlap
from ...language.dates.reader import Dated, dates_in
from ...language.dates.writing import ANNOTATION
from ...language.numbers import days_in
from ...language.overlap import comparable, content
from ...language.text import tokens
from ...memory.facts import SOURCE_NOTE, Evidence, quote_of
from ...packet.rows import Packet, PacketRow, Part
from ..proposals import Proposal

_SUBSTANTIAL_TOKENS = 3
_BORROWED_LETTERS = 5
SOURCES: dict[Medium, str] = {
    "card": "（据分享）",
    "picture": "（据图片）",
    "forward": "（据转发）",
    "chain": "（据接龙）",
}
_BORROWED_UNITS = 2
"""One character in common is chance."""


class Refused(Exception):
    def __init__(self, guard: str, reason: str) -> None:
        super().__init__(reason)
        self.guard = guard


@dataclass(frozen=True)
class Citation:
    """A proposal's rows, and the messages among them that hold its quote."""

    rows: list[PacketRow]
    row: PacketRow
    parts: list[Part]
    quote: str
    zone: ZoneInfo

    @property
    def user(self) -> str:
        return self.row.user

    @property
    def said_at(self) -> int:
        return self.parts[-1].record.time

    @property
    def day(self) -> date:
        return datetime.fromtimestamp(self.said_at, self.zone).date()

    @property
    def source(self) -> str:
        return "\n".join(row.text for row in self.rows)

    def days(self) -> set[date]:
        """Every date that the rows can mean."""
        return {day for text, today in self._sayings() for day in days_in(text, today)}

    def readings(self) -> dict[str, Dated]:
        """What each date word meant in its own message."""
        return {text[d.start : d.end]: d for text, today in self._sayings() for d in dates_in(text, today)}

    def _sayings(self) -> Iterator[tuple[str, date]]:
        for part in (part for row in self.rows for part in row.parts):
            yield ANNOTATION.sub("", part.text), datetime.fromtimestamp(part.record.time, self.zone).date()


def cite(proposal: Proposal, subject: str, packet: Packet, zone: ZoneInfo) -> Citation:
    if not proposal.lines or not all(1 <= line <= len(packet.rows) for line in proposal.lines):
        raise Refused("rows", "引用的行不存在")
    rows = [packet.rows[line - 1] for line in sorted(set(proposal.lines))]
    pieces = [piece for piece in map(comparable, re.split(r"…+|\.{3,}", proposal.quote)) if piece]
    holders = [(row, parts) for row in rows if (parts := _quoted_parts(row, pieces))]
    if not holders:
        raise Refused("quote", "引文不在所引的行里，或者太短")
    row, parts = max(holders, key=lambda held: (held[0].user == subject, held[0].number))
    return Citation(rows, row, parts, proposal.quote, zone)


def _quoted_parts(row: PacketRow, pieces: list[str]) -> list[Part]:
    texts = [comparable(part.text) for part in row.parts]
    owners = [index for index, text in enumerate(texts) for _ in text]
    whole, at, touched = "".join(texts), 0, set()
    for piece in pieces:
        if (at := whole.find(piece, at)) < 0:
            return []
        touched.update(owners[at : at + len(piece)])
        at += len(piece)
    size = max(map(tokens, pieces), default=0)
    held = sum(tokens(texts[index]) for index in touched)
    is_most = size * 2 >= held if size >= 1.5 else size == held  # 好 is a quote only where it is the whole answer.
    return [row.parts[index] for index in sorted(touched)] if size >= _SUBSTANTIAL_TOKENS or is_most else []


def _holds_any(row: PacketRow, runs: list[str]) -> bool:
    letters = comparable(row.text)
    return any(run in letters for run in runs)


def evidence_for(text: str, citation: Citation, packet: Packet) -> tuple[Evidence, ...]:
    """The quoted messages, and the others that the text draws on. Taking one of those back must reach the fact."""
    letters, cited = comparable(text), comparable(citation.source)
    runs = (letters[start : start + _BORROWED_LETTERS] for start in range(len(letters) - _BORROWED_LETTERS + 1))
    uncited = [run for run in runs if run not in cited and not run.isascii() and not re.search(r"\d|用户", run)]
    rows = [row for row in packet.rows if row in citation.rows or (uncited and _holds_any(row, uncited))]
    together = overlap.share_from(text, "\n".join(row.text for row in rows))
    found = []
    for row in rows:
        for part in row.parts:
            authorises, share = part in citation.parts, overlap.share_from(text, part.text)
            if authorises or share or (len(row.parts) == 1 and row is not citation.row):
                stands = share >= 0.8 * together and (share > 0 or citation.parts == [part])
                found.append(
                    Evidence(
                        record=part.record.id,
                        member=row.user,
                        said_at=part.record.time,
                        quote=quote_of(part.record),
                        line=row.number,
                        authorises=authorises,
                        suffices=stands and row.user == citation.user,
                    )
                )
    return tuple(found)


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
