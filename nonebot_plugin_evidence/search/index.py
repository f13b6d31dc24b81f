"""A Tantivy index of one group's cleaned messages. It is derived from the journal, and can be dropped at any time."""

import logging
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar
from weakref import WeakKeyDictionary

import msgspec
import tantivy
from filelock import Timeout
from tantivy import Document, Query

from ..audience import THE_OPERATOR
from ..disk import lock_at
from ..errors import BusyError, StorageError
from ..journal.journal import Journal
from ..journal.marks import Marks
from ..journal.readings import words_in
from ..journal.records import ANONYMOUS, Record, time_of
from ..packet.clean import own_words
from ..packet.commands import is_command
from .engine import UnusableError, watched, writing
from .messages import SCHEMA, TEXTS, IndexedMessage, Messages, Tail
from .words import key_of

T = TypeVar("T")
UNINDEXED = 300
"""A commit takes longer than a search, so up to this many new records are searched in memory."""
READER_WAIT_SECONDS = 5.0
"""Searches that waited out a long build would take up every worker thread of the bot."""
_KEEPER_WAIT_SECONDS = 1800
_VERSION = 7
_PROGRESS = "*progress"
log = logging.getLogger(__name__)


class _Progress(msgspec.Struct, frozen=True):
    journal: str
    version: int = _VERSION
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
    """It is opened for each search, since Windows cannot delete a mapped file."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._folder = journal.folder / "search"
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

    def forget(self, records: Collection[str]) -> None:
        """Their text is overwritten. The engine keeps hashes of their terms until it next merges that part."""
        with self._locked(_KEEPER_WAIT_SECONDS):
            if records and self.exists:
                self._mending(lambda: self._forget(records))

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

    def _connect(self) -> tuple[tantivy.Index, sqlite3.Connection]:
        self._folder.mkdir(exist_ok=True)
        index = tantivy.Index(SCHEMA, str(self._folder))
        index.config_reader("manual")
        texts = self._open.enter_context(closing(sqlite3.connect(self._folder / "messages.db")))
        texts.executescript(TEXTS)
        return index, texts

    def _forget(self, records: Collection[str]) -> None:
        index, texts = self._connect()
        query = "SELECT place FROM messages WHERE time = ? AND id = ?"
        places = [place for record in records for (place,) in texts.execute(query, (time_of(record), record))]
        # The bot's accounts hear each other, and may have repeated the words. What they say is never shown anyway.
        for bot in (user for user, member in self._journal.roster().members.items() if member.is_bot):
            places += [place for (place,) in texts.execute("SELECT place FROM messages WHERE user = ?", [bot])]
        if places:
            with writing(index) as writer:
                writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "place", places))
            with texts:
                texts.executemany("DELETE FROM messages WHERE place = ?", zip(places))

    def _catch_up(self, unindexed: int) -> Messages:
        index, texts = self._connect()
        searcher = index.searcher()
        with self._journal.locked():
            state, marks, epoch = self._journal.state(), self._journal.marks(), self._journal.epoch
        progress = _progress_of(searcher) or _Progress(state.id)
        if (progress.journal, progress.version) != (state.id, _VERSION) or progress.seq > state.last_seq:
            raise UnusableError("it belongs to another journal or release")
        with texts:  # They are committed before the index is, so a crash may have left some over.
            texts.execute("DELETE FROM messages WHERE place > ?", [progress.place])
        # It is put back only on success, so that a failure cannot leave half a tail.
        read, basis = _read.pop(self._journal, None), (progress, epoch)
        read = read if read and read.basis == basis else _Read(basis, progress.seq)
        arrivals = self._journal.arrivals(read.seq, state.last_seq)
        new = _cleaned(arrivals, marks, progress.place + len(read.tail.said))
        if state.last_seq - progress.seq > unindexed:
            _commit(index, texts, chain(read.tail.said, new), msgspec.structs.replace(progress, seq=state.last_seq))
            return Messages(index.searcher(), texts, Tail())
        with self._journal.locked():  # Taken once here, and not for each step of the reading.
            read.tail.extend(new)
        read.seq = state.last_seq
        _read[self._journal] = read
        return Messages(searcher, texts, read.tail)


def _progress_of(searcher: tantivy.Searcher) -> _Progress | None:
    if saved := searcher.search(Query.term_query(SCHEMA, "user", _PROGRESS), 1).hits:
        return msgspec.json.decode(searcher.doc(saved[0][1])["stored"][0], type=_Progress)
    if searcher.num_docs:
        raise UnusableError("it does not say how far it has read")
    return None


def _commit(
    index: tantivy.Index, texts: sqlite3.Connection, new: Iterable[IndexedMessage], progress: _Progress
) -> None:
    place = progress.place
    with writing(index) as writer, texts:
        for said in new:
            writer.add_document(said.document())
            texts.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", msgspec.structs.astuple(said))
            place = max(place, said.place)
        # The progress is a document, so that it commits together with what it describes.
        writer.delete_documents_by_term("user", _PROGRESS)
        stored = msgspec.json.encode(msgspec.structs.replace(progress, place=place))
        writer.add_document(Document(user=_PROGRESS, stored=stored))


def _cleaned(records: Iterator[Record], marks: Marks, place: int) -> Iterator[IndexedMessage]:
    """Private messages too, since they may be released. Readers leave them out."""
    for record in records:
        if record.kind in ("message", "file", "reading") and THE_OPERATOR.sees(record, marks):
            if text := " ".join(_words_of(record).split()):
                place += 1
                said = record.id, place, record.time, record.user, text
                yield IndexedMessage(*said, key_of(text), record.message_id, record.reply_to)


def _words_of(record: Record) -> str:
    """However short or long: 50 may be the answer."""
    if record.user == ANONYMOUS or record.command or is_command(words_in(record)):
        return ""
    return f"上传 {record.file.name}" if record.file else own_words(words_in(record)) or ""
