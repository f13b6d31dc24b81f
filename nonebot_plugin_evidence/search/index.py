"""An index of one group's cleaned messages. It is derived from the journal, and can be dropped at any time."""

import json
import logging
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, starmap
from operator import attrgetter
from typing import TypeVar
from weakref import WeakKeyDictionary

import msgspec
from filelock import Timeout

from ..audience import THE_OPERATOR
from ..disk import lock_at
from ..errors import BusyError, StorageError
from ..journal.forwards import forwards_in
from ..journal.journal import Journal
from ..journal.marks import Marks
from ..journal.readings import LABELS, words_in
from ..journal.records import ANONYMOUS, LAST_SECOND, Record, time_of
from ..journal.roster import Roster
from ..journal.scrubbing import erased_as_of
from ..packet.clean import own_words
from ..packet.commands import is_command
from .engine import UnusableError, connected, deleting, watched
from .messages import TEXTS, IndexedMessage, Messages, Tail
from .postings import Document, add_documents, remove_documents
from .words import key_of

T = TypeVar("T")
UNINDEXED = 300
"""A commit takes longer than a search, so up to this many new records are searched in memory."""
READER_WAIT_SECONDS = 5.0
"""Searches that waited out a long build would take up every worker thread of the bot."""
_KEEPER_WAIT_SECONDS = 1800
log = logging.getLogger(__name__)


class _Progress(msgspec.Struct, frozen=True):
    journal: str
    seq: int = 0
    place: int = 0


@dataclass
class _Read:
    """How far this process has read past the index. Only the holder of the index's lock touches it."""

    basis: tuple[_Progress, int]
    seq: int
    tail: Tail = field(default_factory=Tail)


_read: WeakKeyDictionary[Journal, _Read] = WeakKeyDictionary()


class Index:
    """It is opened for each search, since Windows cannot delete an open file."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._folder = journal.folder / "search"
        self._file = self._folder / "messages.db"
        self._open = ExitStack()

    @property
    def exists(self) -> bool:
        return self._folder.is_dir()

    def read(self, reader: Callable[[Messages], T]) -> T:
        """Catch up with the journal, then call `reader`: a second time, on a new index, if it meets damage."""
        with self._locked(READER_WAIT_SECONDS):
            return self._mending(lambda: reader(self._catch_up(UNINDEXED)))

    @contextmanager
    def opened(self) -> Iterator[Messages]:
        """Index everything, waiting for any other process that is doing so."""
        with self._locked(_KEEPER_WAIT_SECONDS):
            yield self._mending(lambda: self._catch_up(0))

    def forget(self, records: Collection[str], erased: Mapping[str, int] | None = None) -> None:
        """`erased` gives up to when each member's words go. The shards must be scrubbed, and the roster not yet."""
        with self._locked(_KEEPER_WAIT_SECONDS):
            if (records or erased) and self.exists:
                self._mending(lambda: self._forget(records, erased or {}))

    def drop(self) -> None:
        with self._locked(_KEEPER_WAIT_SECONDS):
            self._remove()

    @contextmanager
    def _locked(self, seconds: float) -> Iterator[None]:
        try:
            lock = lock_at(self._journal.folder / "search.lock")
            with lock.acquire(seconds, poll_interval=0.005), self._open:
                yield
        except Timeout:
            raise BusyError(
                "The search index is being built. Try again shortly.", "搜索索引还在建，请稍后再试"
            ) from None
        except (OSError, UnusableError) as error:
            raise StorageError(
                f"Cannot use the search index in {self._folder}: {error}",
                "搜索索引读写失败",
                operator=f"无法读写 {self._folder} 里的搜索索引：{error}",
            ) from error

    def _mending(self, use: Callable[[], T]) -> T:
        try:
            return watched(use)
        except UnusableError as error:
            log.warning("The search index in %s is being built again: %s", self._folder, str(error))
        self._remove()
        return watched(use)

    def _remove(self) -> None:
        self._open.close()
        _read.pop(self._journal, None)
        if self.exists:
            shutil.rmtree(self._folder)

    def _forget(self, records: Collection[str], erased: Mapping[str, int]) -> None:
        roster = self._journal.roster()
        # The bot's accounts hear each other, and may have repeated the words. What they say is never shown anyway.
        speakers = {user: LAST_SECOND for user, member in roster.members.items() if member.is_bot}
        with deleting(self._file, TEXTS) as texts:
            by_id = "SELECT place FROM messages WHERE time = ? AND id = ?"
            places = {place for record in records for (place,) in texts.execute(by_id, (time_of(record), record))}
            by_user = "SELECT place FROM messages INDEXED BY by_user WHERE user = ? AND time <= ?"
            places |= {place for until in {**erased, **speakers}.items() for (place,) in texts.execute(by_user, until)}
            reworded = [said for said in self._reworded(texts, roster, erased) if said.place not in places]
            places |= {said.place for said in reworded}
            texts.executemany("DELETE FROM messages WHERE place = ?", zip(sorted(places)))
            remove_documents(texts, places)
            _insert(texts, (said for said in reworded if said.text))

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
                yield msgspec.structs.replace(said, text=text, key=key_of(text))

    def _catch_up(self, unindexed: int) -> Messages:
        texts = self._open.enter_context(connected(self._file, TEXTS))
        with self._journal.locked():
            state, marks, epoch = self._journal.state(), self._journal.marks(), self._journal.epoch
        progress = _Progress(*texts.execute("SELECT * FROM progress").fetchone() or [state.id])
        if progress.journal != state.id or progress.seq > state.last_seq:
            raise UnusableError("it belongs to another journal")
        # It is put back only on success, so that a failure cannot leave half a tail.
        read, basis = _read.pop(self._journal, None), (progress, epoch)
        read = read if read and read.basis == basis else _Read(basis, progress.seq)
        arrivals = self._journal.arrivals(read.seq, state.last_seq)
        new = _cleaned(arrivals, marks, progress.place + len(read.tail.said))
        if state.last_seq - progress.seq > unindexed:
            _commit(
                texts,
                chain(sorted(read.tail.said, key=attrgetter("place")), new),
                msgspec.structs.replace(progress, seq=state.last_seq),
            )
            return Messages(texts, Tail())
        with self._journal.locked():  # Taken once here, and not for each step of the reading.
            read.tail.extend(new)
        read.seq = state.last_seq
        _read[self._journal] = read
        return Messages(texts, read.tail)


def _commit(texts: sqlite3.Connection, new: Iterable[IndexedMessage], progress: _Progress) -> None:
    with texts:
        _insert(texts, new)
        (last,) = texts.execute("SELECT max(place) FROM messages").fetchone()
        texts.execute("DELETE FROM progress")
        place = max(last or 0, progress.place)
        texts.execute("INSERT INTO progress VALUES (?, ?, ?)", (progress.journal, progress.seq, place))


def _insert(texts: sqlite3.Connection, new: Iterable[IndexedMessage]) -> None:
    def inserted(said: IndexedMessage) -> Document:
        texts.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", msgspec.structs.astuple(said))
        return said.document()

    add_documents(texts, map(inserted, new))


def _cleaned(records: Iterator[Record], marks: Marks, place: int) -> Iterator[IndexedMessage]:
    """Private messages too, since they may be released. Readers leave them out."""
    for record in records:
        if record.kind in ("message", "file", "reading") and THE_OPERATOR.sees(record, marks):
            if text := _text_of(record):
                place += 1
                said = record.id, place, record.time, record.user, text
                yield IndexedMessage(*said, key_of(text), record.message_id, record.reply_to)


def _text_of(record: Record) -> str:
    """However short or long: 50 may be the answer."""
    if record.user == ANONYMOUS or record.command or is_command(words_in(record)):
        return ""
    words = f"上传 {record.file.name}" if record.file else own_words(words_in(record)) or ""
    return " ".join(words.split())
