"""What the index holds of a message, and the questions that an open index answers."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from heapq import merge
from itertools import starmap
from operator import attrgetter

from msgspec import Struct

from ..journal.records import time_of
from .postings import Among, Document, Postings
from .spans import Span, is_within
from .words import is_fragment, needle, terms_in

_ORDER = attrgetter("time", "place")
_NEWEST_FIRST = "ORDER BY time DESC, place DESC"
_REPLY_SECONDS, _REPLIES = 30 * 86_400, 10
_AT_ONCE = 2000


class IndexedMessage(Struct, frozen=True, gc=False):
    id: str
    place: int
    """In the order of indexing, which within a shard is that of arrival."""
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
CREATE TABLE progress (journal TEXT, seq INTEGER, posted INTEGER);
CREATE TABLE backlog (day TEXT, part INTEGER, after INTEGER, until INTEGER);
CREATE TABLE messages (
    id TEXT, place INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, user TEXT,
    text TEXT, key TEXT, message_id TEXT, reply_to TEXT
);
CREATE INDEX by_time ON messages (time);
CREATE INDEX by_user ON messages (user);
CREATE INDEX by_message_id ON messages (message_id, time);
CREATE INDEX by_reply_to ON messages (reply_to, time) WHERE reply_to != '';
"""
"""Each arrival up to `seq` is in `messages`, or in the range that `backlog` gives for its shard.

Writing postings takes longer than a search, so the few messages after the place `posted` have none yet.
"""


class Messages:
    """An open index. `best` and `latest` go by the postings, and so leave out `newest`."""

    def __init__(self, texts: sqlite3.Connection) -> None:
        self._texts, self._postings = texts, Postings(texts)
        self._as_shown: Callable[[IndexedMessage], IndexedMessage] = lambda said: said
        self.newest = self._rows("place > (SELECT posted FROM progress)")
        self.count = self._postings.count + len(self.newest)
        self.unindexed_day: str = texts.execute("SELECT max(day) FROM backlog").fetchone()[0] or ""
        """The latest day that is not wholly indexed, if any."""
        self.muted: Collection[str] = ()
        """Speakers to leave out, for when they crowd out everyone else."""

    def show_as(self, as_shown: Callable[[IndexedMessage], IndexedMessage]) -> None:
        """Every message that is read from now on passes through it."""
        self._as_shown, self.newest = as_shown, list(map(as_shown, self.newest))

    def frequency(self, term: str) -> int:
        wanted = needle(term)
        return self._postings.frequency(term) + sum(wanted in said.key for said in self.newest)

    def best(
        self, weights: Mapping[str, float], limit: int, users: Collection[str] = (), span: Span | None = None
    ) -> list[IndexedMessage]:
        return self._fetch(self._postings.best(weights, limit, Among(users, span, self.muted)))

    def latest(
        self, terms: Collection[str], limit: int, users: Collection[str] = (), span: Span | None = None
    ) -> list[IndexedMessage]:
        """The newest messages that hold all the terms."""
        return self._fetch(self._postings.latest(terms, limit, Among(users, span, self.muted)))

    def holding(self, runs: Sequence[str], users: Collection[str], span: Span | None) -> Iterator[IndexedMessage]:
        """All that hold these runs of a key, newest first. The postings know only whole words and pairs of characters."""
        needles = [run if is_fragment(run) else needle(run) for run in runs]
        terms = terms_in(" ".join(run for run in runs if not is_fragment(run)))
        places = self._postings.latest(terms, self.count, Among(users, span))
        condition = "place IN (SELECT value FROM json_each(?))" + " AND instr(key, ?)" * len(needles)
        chunks = (json.dumps(places[start : start + _AT_ONCE]) for start in range(0, len(places), _AT_ONCE))
        posted = (said for chunk in chunks for said in self._rows(f"{condition} {_NEWEST_FIRST}", chunk, *needles))
        newest = [said for said in self.newest if (not users or said.user in users) and is_within(said.time, span)]
        every = merge(sorted(newest, key=_ORDER, reverse=True), posted, key=_ORDER, reverse=True)
        return (said for said in every if all(part in said.key for part in needles))

    def with_ids(self, ids: Collection[str]) -> list[IndexedMessage]:
        found = [said for record in ids for said in self._rows("time = ? AND id = ?", time_of(record), record)]
        return sorted(found, key=_ORDER)

    def around(self, said: IndexedMessage, reach: int) -> list[IndexedMessage]:
        """The turns before and after it, the replies to it, and the message that it replies to."""
        found = self._rows(f"(time, place) < (?, ?) AND key != '' {_NEWEST_FIRST}", *said.order, limit=reach)
        found += self._rows("(time, place) > (?, ?) AND key != '' ORDER BY time, place", *said.order, limit=reach)
        replies = "reply_to = ? AND reply_to != '' AND time BETWEEN ? AND ?"
        found += self._rows(replies, said.message_id, said.time, said.time + _REPLY_SECONDS, limit=_REPLIES)
        if said.reply_to:
            found += self._rows("message_id = ? AND time <= ? ORDER BY time DESC", said.reply_to, said.time, limit=1)
        return found

    def _rows(self, condition: str, *values: object, limit: int = -1) -> list[IndexedMessage]:
        rows = self._texts.execute(f"SELECT * FROM messages WHERE {condition} LIMIT ?", (*values, limit))
        return list(map(self._as_shown, starmap(IndexedMessage, rows)))

    def _fetch(self, places: list[int]) -> list[IndexedMessage]:
        found = self._rows("place IN (SELECT value FROM json_each(?))", json.dumps(places))
        if len(found) != len(places):
            raise ValueError("some messages have lost their text")
        return found
