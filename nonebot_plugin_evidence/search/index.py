"""A Tantivy index of one group's cleaned messages. It is derived from the journal, and can be dropped at any time."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice

import msgspec
import tantivy
from filelock import FileLock, Timeout
from tantivy import Document, FieldType, Occur, Query

from ..errors import BusyError, StorageError
from ..journal.journal import Journal
from ..journal.marks import Marks
from ..journal.records import Record
from ..packet.clean import read_line
from ..packet.lines import Line
from .words import ANALYZER, unstemmed

_VERSION = 1
_PROGRESS = "progress"
_UNINDEXED = 100
"""A commit takes longer than a search, so this many new messages are searched in memory first."""
_WAIT_SECONDS = 600
_HEAP_BYTES = 48_000_000


class Said(msgspec.Struct, frozen=True, array_like=True):
    id: str
    place: int
    """Neighbours in the conversation differ by one."""
    time: int
    user: str
    text: str


class _Progress(msgspec.Struct):
    journal: str
    version: int = _VERSION
    seq: int = 0
    place: int = 0


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="words", index_option="freq")
    for name in ("id", "user"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("place", indexed=True)
    builder.add_integer_field("time", fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


_SCHEMA = _schema()


class Messages:
    """An open index, and the few messages that are newer than it."""

    def __init__(self, searcher: tantivy.Searcher, newest: list[Said]) -> None:
        self._searcher = searcher
        self.newest = newest
        self.count = searcher.num_docs + len(newest)

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("words", term)

    def best(
        self, weights: Mapping[str, float], limit: int, users: Collection[str] = (), span: tuple[int, int] | None = None
    ) -> list[Said]:
        terms = (
            Query.boost_query(Query.term_query(_SCHEMA, "words", term, "freq"), weight)
            for term, weight in weights.items()
        )
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        filters = [Query.term_set_query(_SCHEMA, "user", list(users))] if users else []
        filters += [Query.range_query(_SCHEMA, "time", FieldType.Integer, *span)] if span else []
        if filters:
            wanted = Occur.Should if span or not weights else Occur.Must
            query = Query.boolean_query([(wanted, query), *((Occur.Must, clause) for clause in filters)])
        return self._fetch(query, limit)

    def at(self, places: Collection[int]) -> list[Said]:
        return self._fetch(Query.term_set_query(_SCHEMA, "place", list(places)), len(places)) if places else []

    def _fetch(self, query: Query, limit: int) -> list[Said]:
        hits = self._searcher.search(query, limit, count=False).hits
        return [msgspec.json.decode(self._searcher.doc(address)["stored"][0], type=Said) for _, address in hits]


class Index:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._folder = journal.folder / "search"

    @property
    def exists(self) -> bool:
        return self._folder.is_dir()

    @contextmanager
    def opened(self) -> Iterator[Messages]:
        """Catch up with the journal. It is opened for each search, since Windows cannot delete a mapped file."""
        with self._locked():
            try:
                messages = self._catch_up()
            except ValueError:  # Tantivy's one error. Whatever it is, a new index cures it or meets it again.
                self._remove()
                messages = self._catch_up()
            yield messages

    def drop(self) -> None:
        with self._locked():
            self._remove()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with FileLock(self._journal.folder / "search.lock").acquire(_WAIT_SECONDS, poll_interval=0.005):
                yield
        except Timeout:
            raise BusyError("The search index is being built.", "搜索索引还在建，请稍后再试") from None
        except (OSError, ValueError) as error:
            raise StorageError(f"Cannot use the search index in {self._folder}: {error}", "搜索索引读写失败") from error

    def _remove(self) -> None:
        if self.exists:
            shutil.rmtree(self._folder)

    def _catch_up(self) -> Messages:
        self._folder.mkdir(exist_ok=True)
        index = tantivy.Index(_SCHEMA, str(self._folder))
        index.config_reader("manual")
        index.register_tokenizer("words", ANALYZER)
        searcher, state = index.searcher(), self._journal.state()
        saved = searcher.search(Query.term_query(_SCHEMA, "id", _PROGRESS), 1).hits
        progress = (
            msgspec.json.decode(searcher.doc(saved[0][1])["stored"][0], type=_Progress)
            if saved
            else _Progress(state.id)
        )
        if (progress.journal, progress.version) != (state.id, _VERSION) or progress.seq > state.last_seq:
            raise ValueError("the index belongs to another journal")
        new = _cleaned(self._journal.arrivals(progress.seq, state.last_seq), self._journal.marks(), progress.place)
        newest = list(islice(new, _UNINDEXED + 1))
        if len(newest) <= _UNINDEXED and state.last_seq - progress.seq <= 10 * _UNINDEXED:
            return Messages(searcher, newest)
        writer = index.writer(_HEAP_BYTES, 1)
        for said in chain(newest, new):
            document = Document(
                id=said.id, user=said.user, words=unstemmed(said.text), stored=msgspec.json.encode(said)
            )
            document.add_integer("place", said.place)
            document.add_integer("time", said.time)
            writer.add_document(document)
            progress.place = said.place
        # The progress is a document, so that it commits together with what it describes.
        progress.seq = state.last_seq
        writer.delete_documents_by_term("id", _PROGRESS)
        writer.add_document(Document(id=_PROGRESS, stored=msgspec.json.encode(progress)))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        return Messages(index.searcher(), [])


def _cleaned(records: Iterator[Record], marks: Marks, place: int) -> Iterator[Said]:
    for record in records:
        if (
            record.kind in ("message", "file")
            and not marks.hides(record)
            and isinstance(line := read_line(record, 2), Line)
        ):
            place += 1
            yield Said(record.id, place, record.time, record.user, f"上传 {line.text}" if record.file else line.text)
