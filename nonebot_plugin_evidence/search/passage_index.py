"""A Tantivy index of the passages of a group's uploads.

It holds hashes of their terms and where each passage lies. The words stay in the upload's folder, and go with it.
"""

import logging
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple, TypeVar

import msgspec
import tantivy
from filelock import Timeout
from tantivy import Document, Occur, Query

from ..disk import lock_at
from ..errors import BusyError, EvidenceError, StorageError
from ..files.passage_store import Content, PassageStore
from ..files.passages import Passage
from ..files.upload_store import UploadStore
from .engine import UnusableError, watched, writing
from .words import hashed, kept_key_of, key_of, terms_in

T = TypeVar("T")
FOLDER = "passages"
_PROGRESS = "*progress"
_STEP_CHARACTERS = 150_000
"""Indexed at a time, so that a search never waits for a whole large file."""
_FILE_CHARACTERS = 1000
"""Opening a file costs about as much."""
_LOCK_SECONDS = 30
_CANDIDATES = 60
_TERMS, _POSTINGS = 40, 200_000


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("content", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("offset", stored=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


_SCHEMA = _schema()
_Progress = dict[str, int]
"""By `Content.id`, the offset of the first passage that is not indexed."""
_DONE = -1
_finishing = threading.Lock()
log = logging.getLogger(__name__)


class Candidates(NamedTuple):
    passages: list[tuple[Content, int, Passage]]
    """Each with its offset."""
    frequency: dict[str, int]
    total: int
    unread: int
    """How many files are not wholly indexed yet."""


class PassageIndex:
    """It is opened for each use, since Windows cannot delete a mapped file."""

    def __init__(self, uploads: UploadStore) -> None:
        self._store = PassageStore(uploads)
        self._folder = uploads.folder.with_name(FOLDER)

    def catch_up(self, seconds: float = float("inf")) -> bool:
        """Whether everything is indexed. Newer uploads go first, and it stops at the first step past `seconds`."""
        deadline = time.monotonic() + seconds
        while not (is_done := self._step()) and time.monotonic() < deadline:
            pass
        return is_done

    def prune(self) -> None:
        """Take out the uploads that are gone."""
        if self._folder.is_dir():
            self._use(lambda index: self._commit(index, {}, {}, []))

    def drop(self) -> None:
        with self._locked():
            if self._folder.is_dir():
                shutil.rmtree(self._folder)

    def find(self, weights: Mapping[str, float], seconds: float) -> Candidates:
        """The passages that match best, after catching up for about so long at most."""
        contents = self._store.contents()
        if not contents:
            return Candidates([], {}, 0, 0)

        def read(index: tantivy.Index) -> tuple[list[tuple[str, int]], dict[str, int], int, int]:
            searcher, progress = index.searcher(), _progress_of(index)
            frequency = {term: searcher.doc_freq("words", hashed(term)) for term in weights}
            unread = sum(progress.get(content) != _DONE for content in contents)
            return _best(searcher, weights, frequency), frequency, searcher.num_docs, unread

        found, frequency, total, unread = self._use(read)
        if unread and seconds:
            if not self.catch_up(seconds) and _finishing.acquire(blocking=False):
                threading.Thread(target=self._finish, name="passages").start()
            return self.find(weights, 0)
        offsets: dict[str, set[int]] = {}
        for content_id, offset in found:
            offsets.setdefault(content_id, {0}).add(offset)  # The opening stands for a file that only its name finds.
        passages = [
            (contents[content_id], offset, passage)
            for content_id in offsets
            if content_id in contents
            for offset, passage in self._store.at(contents[content_id], offsets[content_id])
        ]
        return Candidates(passages, frequency, total, unread)

    def _finish(self) -> None:
        """What a search had no time for, as after an erasure. It does not keep the process alive."""
        try:
            while threading.main_thread().is_alive() and not self._step():
                pass
        except (EvidenceError, OSError) as error:
            log.error("Files wait for the next search to be indexed: %s", error)
        finally:
            _finishing.release()

    def _step(self) -> bool:
        """The slow part runs without the lock, so that searches go on meanwhile."""
        if not (contents := self._store.contents()):
            return True
        old = self._use(_progress_of)
        waiting = [content for content in contents.values() if old.get(content.id) != _DONE]
        new: _Progress = {}
        documents, room = [], _STEP_CHARACTERS
        for content in waiting:
            room -= _FILE_CHARACTERS
            if room < 0:
                break
            new[content.id] = _DONE
            for offset, passage in self._store.read(content, old.get(content.id, 0)):
                if room < 0:
                    new[content.id] = offset
                    break
                documents.append((content.id, _document(content, offset, passage)))
                room -= len(passage.words) + len(passage.title) + len(content.uploads[-1].name[:200])
        if new:
            self._use(lambda index: self._commit(index, old, new, documents))
        return len(new) == len(waiting) and set(new.values()) <= {_DONE}

    def _commit(
        self, index: tantivy.Index, old: _Progress, new: _Progress, documents: list[tuple[str, Document]]
    ) -> None:
        contents, progress = self._store.contents(), _progress_of(index)
        # Another thread or process may have been quicker, or the upload was recalled meanwhile.
        new = {key: offset for key, offset in new.items() if key in contents and progress.get(key) == old.get(key)}
        gone = progress.keys() - contents.keys()
        if not new and not gone:
            return
        with writing(index) as writer:
            for content_id in chain(gone, [_PROGRESS]):
                writer.delete_documents_by_term("content", content_id)
            for content_id, document in documents:
                if content_id in new:
                    writer.add_document(document)
            kept = {key: offset for key, offset in (progress | new).items() if key not in gone}
            writer.add_document(Document(content=_PROGRESS, stored=msgspec.json.encode(kept)))

    def _use(self, use: Callable[[tantivy.Index], T]) -> T:
        """A damaged index is begun again."""

        def opened() -> T:
            self._folder.mkdir(exist_ok=True)
            index = tantivy.Index(_SCHEMA, str(self._folder))
            index.config_reader("manual")
            return use(index)

        with self._locked():
            try:
                return watched(opened)
            except UnusableError:
                pass
            shutil.rmtree(self._folder)
            return watched(opened)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with lock_at(self._folder.with_suffix(".lock")).acquire(_LOCK_SECONDS, poll_interval=0.005):
                yield
        except Timeout:
            raise BusyError("The index of files is busy. Try again shortly.", "文件索引正忙，请稍后再试") from None
        except (OSError, UnusableError) as error:
            raise StorageError(
                f"Cannot use the index in {self._folder}: {error}",
                "文件索引读写失败",
                operator=f"无法读写 {self._folder} 里的文件索引：{error}",
            ) from error


def _document(content: Content, offset: int, passage: Passage) -> Document:
    key = kept_key_of(content.uploads[-1].name[:200]) + key_of(f"{passage.title} {passage.words}")
    document = Document(content=content.id, words=" ".join(map(hashed, terms_in(key))))
    document.add_integer("offset", offset)
    return document


def _progress_of(index: tantivy.Index) -> _Progress:
    searcher = index.searcher()
    saved = searcher.search(Query.term_query(_SCHEMA, "content", _PROGRESS), 1).hits
    return msgspec.json.decode(searcher.doc(saved[0][1])["stored"][0], type=_Progress) if saved else {}


def _best(searcher: tantivy.Searcher, weights: Mapping[str, float], frequency: dict[str, int]) -> list[tuple[str, int]]:
    terms: list[tuple[Occur, Query]] = []
    postings = 0
    for term in sorted(filter(frequency.__getitem__, weights), key=frequency.__getitem__)[:_TERMS]:
        postings += frequency[term]
        if len(terms) >= 2 and postings > _POSTINGS:
            break
        holding = Query.term_query(_SCHEMA, "words", hashed(term), "freq")
        terms.append((Occur.Should, Query.boost_query(holding, weights[term])))

    def top(query: Query) -> list[tuple[str, int]]:
        stored = (searcher.doc(address) for _, address in searcher.search(query, _CANDIDATES, count=False).hits)
        return [(document["content"][0], document["offset"][0]) for document in stored]

    found = top(Query.boolean_query(terms)) if terms else []
    for content_id, count in Counter(content_id for content_id, _ in found).items():
        if count > _CANDIDATES / 2:  # One long table must not hide the other files.
            others = Occur.MustNot, Query.term_query(_SCHEMA, "content", content_id)
            found += top(Query.boolean_query([(Occur.Must, Query.boolean_query(terms)), others]))
    return found
