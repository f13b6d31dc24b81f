"""What the index holds of a message, and the questions that an open index answers."""

import json
import sqlite3
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from operator import attrgetter

from msgspec import Struct

from ..journal.records import time_of
from .postings import Among, Document, Postings
from .spans import Span
from .words import terms_in

_ORDER = attrgetter("time", "place")
_REPLY_SECONDS, _REPLIES = 30 * 86_400, 10


class IndexedMessage(Struct, frozen=True, gc=False):
    id: str
    place: int
    """In the order of arrival."""
    time: int
    user: str
    text: str
    key: str
    """See `key_of`."""
    message_id: str
    reply_to: str

    @property
    def order(self) -> tuple[int, int]:
        return self.time, self.place

    def document(self) -> Document:
        return Document(self.place, self.user, self.time, terms_in(self.key))


TEXTS = """
CREATE TABLE IF NOT EXISTS progress (journal TEXT, seq INTEGER, place INTEGER);
CREATE TABLE IF NOT EXISTS messages (
    id TEXT, place INTEGER PRIMARY KEY, time INTEGER, user TEXT, text TEXT, key TEXT, message_id TEXT, reply_to TEXT
);
CREATE INDEX IF NOT EXISTS by_time ON messages (time);
CREATE INDEX IF NOT EXISTS by_user ON messages (user);
CREATE INDEX IF NOT EXISTS by_message_id ON messages (message_id, time);
CREATE INDEX IF NOT EXISTS by_reply_to ON messages (reply_to, time) WHERE reply_to != '';
"""


@dataclass
class Tail:
    """The messages that came after the index was written, in order of time."""

    said: list[IndexedMessage] = field(default_factory=list)
    frequency: Counter[str] = field(default_factory=Counter)

    def extend(self, new: Iterable[IndexedMessage]) -> None:
        for said in new:
            insort(self.said, said, key=_ORDER)
            self.frequency.update(set(terms_in(said.key)))


class Messages:
    """An open index and its tail. `best` and `latest` cover the index only."""

    def __init__(self, texts: sqlite3.Connection, tail: Tail) -> None:
        self._texts = texts
        self._postings = Postings(texts)
        self._tail = tail
        self.newest = tail.said
        self.count = self._postings.count + len(tail.said)
        self.muted: Collection[str] = ()
        """Speakers to leave out, for when they crowd out everyone else."""
        self._as_shown: Callable[[IndexedMessage], IndexedMessage] = lambda said: said

    def show_as(self, as_shown: Callable[[IndexedMessage], IndexedMessage]) -> None:
        """Every message that is read from now on passes through it."""
        self._as_shown, self.newest = as_shown, list(map(as_shown, self._tail.said))

    def frequency(self, term: str) -> int:
        return self._postings.frequency(term) + self._tail.frequency[term]

    def best(
        self, weights: Mapping[str, float], limit: int, users: Collection[str] = (), span: Span | None = None
    ) -> list[IndexedMessage]:
        return self._fetch(self._postings.best(weights, limit, Among(users, span, self.muted)))

    def latest(
        self, terms: Collection[str], limit: int, users: Collection[str] = (), span: Span | None = None
    ) -> list[IndexedMessage]:
        """The newest messages that hold all the terms."""
        return self._fetch(self._postings.latest(terms, limit, Among(users, span, self.muted)))

    def with_ids(self, ids: Collection[str]) -> list[IndexedMessage]:
        indexed = [said for record in ids for said in self._rows("time = ? AND id = ?", time_of(record), record)]
        return sorted([*indexed, *(said for said in self.newest if said.id in ids)], key=_ORDER)

    def around(self, centres: Sequence[IndexedMessage], reach: int) -> list[IndexedMessage]:
        """The turns before and after each, the message that it replies to, and the replies to it. Some come twice."""
        found: list[IndexedMessage] = []
        for said in centres:
            at = bisect_left(self.newest, said.order, key=_ORDER)
            before = self._rows(
                "(time, place) < (?, ?) AND key != '' ORDER BY time DESC, place DESC", *said.order, limit=reach
            )
            after = self._rows("(time, place) > (?, ?) AND key != '' ORDER BY time, place", *said.order, limit=reach)
            found += sorted([*before, *self.newest[max(at - reach, 0) : at]], key=_ORDER)[-reach:]
            found += sorted([*after, *self.newest[at : at + reach]], key=_ORDER)[:reach]
        return found + self._linked(centres)

    def _linked(self, centres: Sequence[IndexedMessage]) -> list[IndexedMessage]:
        ids, quoted = {said.message_id for said in centres} - {""}, {said.reply_to for said in centres} - {""}
        found = [said for said in self.newest if said.reply_to in ids or said.message_id in quoted]
        for said in centres:
            replies = "reply_to = ? AND reply_to != '' AND time BETWEEN ? AND ?"
            found += self._rows(replies, said.message_id, said.time, said.time + _REPLY_SECONDS, limit=_REPLIES)
            if said.reply_to:
                found += self._rows(
                    "message_id = ? AND time <= ? ORDER BY time DESC", said.reply_to, said.time, limit=1
                )
        return found

    def _rows(self, condition: str, *values: object, limit: int = -1) -> list[IndexedMessage]:
        rows = self._texts.execute(f"SELECT * FROM messages WHERE {condition} LIMIT ?", (*values, limit))
        return list(map(self._as_shown, starmap(IndexedMessage, rows)))

    def _fetch(self, places: list[int]) -> list[IndexedMessage]:
        found = self._rows("place IN (SELECT value FROM json_each(?))", json.dumps(places))
        if len(found) != len(places):
            raise ValueError("some messages have lost their text")
        return found
