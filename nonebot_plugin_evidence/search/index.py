"""An index of one group's cleaned messages. It is derived from the journal, and can be dropped at any time."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice, starmap, takewhile
from typing import TypeVar

from msgspec import structs

from ..journal.audience import THE_OPERATOR
from ..journal.forwards import forwards_in
from ..journal.journal import Journal
from ..journal.readings import LABELS, words_in
from ..journal.records import ANONYMOUS, LAST_SECOND, Record, time_of
from ..journal.roster import Roster
from ..journal.scrubbing import erased_as_of
from ..journal.shards import Shard, lines_of, parse
from ..packet.clean import own_words
from ..packet.commands import is_command
from .engine import SteppedIndex
from .messages import TEXTS, IndexedMessage, Messages
from .postings import add_documents, remove_documents
from .words import key_of

T = TypeVar("T")
UNPOSTED = 300
"""Up to this many messages wait for their postings, and a search reads them all."""
_STEP_RECORDS, _SHARD_RECORDS = 5000, 20
"""Opening a shard costs about as much as the second."""
_INSERT = "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)"


class Index(SteppedIndex):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal.folder / "search" / "messages.db", TEXTS)
        self._journal = journal

    def read(self, reader: Callable[[Messages], T], seconds: float) -> T:
        """`reader` is called a second time, on a new index, if it meets damage."""
        return self._read(lambda texts: reader(Messages(texts)), seconds)

    def forget(self, records: Collection[str], erased: Mapping[str, int] | None = None) -> None:
        """`erased` gives up to when each member's words go. The shards must be scrubbed, and the roster not yet."""
        if records or erased:
            self._delete(lambda texts: self._forget(texts, records, erased or {}))

    def _step(self, texts: sqlite3.Connection) -> bool:
        self._note_arrivals(texts)
        room, newest = _STEP_RECORDS, "SELECT rowid, * FROM backlog ORDER BY day DESC, part DESC, until DESC LIMIT 1"
        while (waiting := texts.execute(newest).fetchone()) and room > 0:
            row, day, part, after, until = waiting
            records = self._latest(Shard(day, part), after, until, room)
            texts.executemany(_INSERT, self._rows(records))
            if len(records) < room:
                texts.execute("DELETE FROM backlog WHERE rowid = ?", [row])
            else:
                texts.execute("UPDATE backlog SET until = ? WHERE rowid = ?", (records[0].seq - 1, row))
            room -= len(records) + _SHARD_RECORDS
        _post(texts)
        return not waiting

    def _note_arrivals(self, texts: sqlite3.Connection) -> None:
        with self._journal.locked() as state:
            journal, seq = texts.execute("SELECT journal, seq FROM progress").fetchone() or (None, 0)
            if journal is None:
                texts.execute("INSERT INTO progress VALUES (?, 0, 0)", [state.id])
            elif journal != state.id or seq > state.last_seq:
                raise ValueError("it belongs to another journal")
            if seq < state.last_seq:
                new = [(*shard, seq, state.last_seq) for shard in self._journal.arrived_after(seq)]
                texts.executemany("INSERT INTO backlog VALUES (?, ?, ?, ?)", new)
                texts.execute("UPDATE progress SET seq = ?", [state.last_seq])

    def _latest(self, shard: Shard, after: int, until: int, count: int) -> list[Record]:
        """The last so many of a shard's arrivals in a range, in their order."""
        newest_first = takewhile(lambda r: r.seq > after, parse(reversed(lines_of(self._journal.content(shard)))))
        return list(islice((record for record in newest_first if record.seq <= until), count))[::-1]

    def _rows(self, records: list[Record]) -> Iterator[tuple[object, ...]]:
        """Private messages too, since they may be released. Readers leave them out."""
        marks = self._journal.marks()
        for record in self._journal.without_secrets(records):
            if record.kind in ("message", "file", "reading") and THE_OPERATOR.sees(record, marks):
                if text := _text_of(record):
                    yield (
                        record.id,
                        None,
                        record.time,
                        record.user,
                        text,
                        key_of(text),
                        record.message_id,
                        record.reply_to,
                    )

    def _forget(self, texts: sqlite3.Connection, records: Collection[str], erased: Mapping[str, int]) -> None:
        roster = self._journal.roster()
        # The bot's accounts hear each other, and may have repeated the words. What they say is never shown anyway.
        speakers = {user: LAST_SECOND for user, member in roster.members.items() if member.is_bot}
        by_id = "SELECT place FROM messages WHERE time = ? AND id = ?"
        places = {place for record in records for (place,) in texts.execute(by_id, (time_of(record), record))}
        by_user = "SELECT place FROM messages INDEXED BY by_user WHERE user = ? AND time <= ?"
        places |= {place for until in {**erased, **speakers}.items() for (place,) in texts.execute(by_user, until)}
        reworded = [said for said in self._reworded(texts, roster, erased) if said.place not in places]
        places |= {said.place for said in reworded}
        (posted,) = texts.execute("SELECT posted FROM progress").fetchone() or (0,)
        texts.executemany("DELETE FROM messages WHERE place = ?", zip(sorted(places)))
        remove_documents(texts, (place for place in places if place <= posted))
        texts.executemany(_INSERT, (structs.astuple(said) for said in reworded if said.text))
        add_documents(texts, (said.document() for said in reworded if said.text and said.place <= posted))

    def _reworded(
        self, texts: sqlite3.Connection, roster: Roster, erased: Mapping[str, int]
    ) -> Iterator[IndexedMessage]:
        """Others' messages that named or forwarded the erased members, as they now read."""
        if not erased:
            return
        marks, label = self._journal.marks(), LABELS["forward"]
        signs = [label, *roster.signs_of(erased)]
        query = "SELECT * FROM messages WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(text, value))"
        found = list(starmap(IndexedMessage, texts.execute(f"{query} ORDER BY place", [json.dumps(signs)])))
        has_forwards = any(said.text.startswith(label) for said in found)
        forwards = {record.id: _text_of(record) for record in forwards_in(self._journal)} if has_forwards else {}
        for said in found:
            text = forwards.get(said.id)
            if text is None:
                text = roster.without(said.text, erased_as_of(said.time, erased, marks))
            if text != said.text:
                yield structs.replace(said, text=text, key=key_of(text))


def _post(texts: sqlite3.Connection) -> None:
    rows = texts.execute("SELECT * FROM messages WHERE place > (SELECT posted FROM progress)").fetchall()
    if len(rows) > UNPOSTED:
        add_documents(texts, (IndexedMessage(*row).document() for row in rows))
        texts.execute("UPDATE progress SET posted = (SELECT max(place) FROM messages)")


def _text_of(record: Record) -> str:
    """However short or long: 50 may be the answer."""
    if record.user == ANONYMOUS or record.command or is_command(words := words_in(record)):
        return ""
    words = f"上传 {record.file.name}" if record.file else own_words(words) or ""
    return " ".join(words.split())
