"""Recognise a message that the journal already holds.

OneBot ids collide, and differ between accounts, gateways and exports. So a message is its sender, its second and
its words. Each source may claim a stored message once, which keeps two real "+1" in one second apart.
"""

import re
import sys
from collections.abc import Iterable
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

from ..language.text import letters
from .records import SPOKEN, Record

PAIRING_SECONDS = 120
"""An upload, or the bot's own message, is reported twice, by clocks this far apart at most."""

_WRITTEN_DIFFERENTLY = re.compile(r"⟦[^⟧]*⟧|\[[^\[\]]{1,80}\]|@\S*")
_Slot = tuple[str, int]
Spelling = Literal["", "number", "name"]
"""How a message writes its mentions, if it has any."""


class KnownMessage(Struct, gc=False):
    id: str
    time: int
    words: str | None
    """None once a recalled message's words are scrubbed."""
    claims: dict[str, str]
    """The OneBot id under which each source delivered the message."""
    spelling: Spelling
    is_file: bool


def words_of(record: Record) -> str:
    if record.file:
        return record.file.name
    return letters(_WRITTEN_DIFFERENTLY.sub("", record.text))[:200]


def _spelling_of(record: Record) -> Spelling:
    if "@" not in record.text:
        return ""
    return "number" if "⟦" in record.text else "name"


def source_of(record: Record) -> str:
    return record.bot + ("/notice" if record.file and not record.message_id else "")


def reference_of(record: Record) -> str:
    return record.message_id or (record.file.id if record.file else "") or str(record.time)


def derive_id(record: Record, *identity: object) -> str:
    digest = blake2b(repr((record.user, record.time, *identity)).encode(), digest_size=6)
    return f"{record.time}-{digest.hexdigest()}"


def is_paired(record: Record) -> bool:
    return record.kind == "self" or record.file is not None


def _bucket(time: int) -> int:
    """Negative, so that buckets and seconds can share one table."""
    return -(time // PAIRING_SECONDS) - 1


class DayIndex:
    """The messages of one day's shards."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._slots: dict[_Slot, list[KnownMessage]] = {}
        self.ids: set[str] = set()
        for record in records:
            if record.kind in SPOKEN:
                self.add(record, None if record.kind == "recalled" else words_of(record))
                continue
            self.ids.add(record.id)
            if record.kind == "echo":
                for entry in self._slots.get((record.user, record.time), ()):
                    if entry.id == record.target:
                        entry.claims[source_of(record)] = reference_of(record)

    def add(self, record: Record, words: str | None) -> KnownMessage:
        """Index a new message, giving it its id if it has none."""
        occurrence = 0
        while not record.id:
            if (candidate := derive_id(record, words, occurrence)) not in self.ids:
                record.id = candidate
            occurrence += 1
        claims = {} if record.origin == "import" else {source_of(record): reference_of(record)}
        entry = KnownMessage(record.id, record.time, words, claims, _spelling_of(record), record.file is not None)
        self.ids.add(record.id)
        self._slots.setdefault((sys.intern(record.user), record.time), []).append(entry)
        if is_paired(record) or words is None:
            self._slots.setdefault((record.user, _bucket(record.time)), []).append(entry)
        return entry

    def near(self, record: Record) -> list[KnownMessage]:
        """The stored messages that this one could be."""
        exact = self._slots.get((record.user, record.time), [])
        if not is_paired(record):
            return exact
        bucket = _bucket(record.time)
        around = (entry for step in (-1, 0, 1) for entry in self._slots.get((record.user, bucket + step), ()))
        close = [entry for entry in around if 0 < abs(entry.time - record.time) <= PAIRING_SECONDS]
        return exact + sorted(close, key=lambda entry: abs(entry.time - record.time))


def find_same(candidates: list[KnownMessage], words: str, source: str, record: Record) -> KnownMessage | None:
    """The stored message that a delivery repeats, if any."""
    reference = reference_of(record)
    unclaimed = []
    for entry in candidates:
        if source not in entry.claims:
            unclaimed.append(entry)
        elif entry.claims[source] == reference and (record.message_id or entry.words in (words, None)):
            return entry
    for entry in unclaimed:
        if record.message_id and entry.claims.get(record.bot) == record.message_id:
            return entry
    for entry in unclaimed:
        if entry.words == words:
            return entry
    return next((entry for entry in unclaimed if _could_be(entry, words, record)), None)


def _could_be(entry: KnownMessage, words: str, record: Record) -> bool:
    if entry.words is None:
        return entry.time == record.time
    if record.file:
        # Lagrange's string format drops a file's name.
        return entry.is_file and not (words and entry.words)
    # An export spells a mention as a name, and where the name ends is anyone's guess.
    if {entry.spelling, _spelling_of(record)} != {"number", "name"} or entry.time != record.time:
        return False
    shorter, longer = sorted((words, entry.words), key=len)
    rest = iter(longer)
    return all(letter in rest for letter in shorter)
