"""An index of the passages of a group's uploads.

It holds hashes of their terms and where each passage lies. The words stay in the upload's folder, and go with it.
"""

import logging
import shutil
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from filelock import Timeout

from ..disk import lock_at
from ..errors import BusyError, EvidenceError, StorageError
from ..files.passage_store import Content, PassageStore
from ..files.passages import Passage
from ..files.upload_store import UploadStore
from .engine import UnusableError, connected, deleting, watched
from .postings import Among, Document, Postings, add_documents, remove_documents
from .words import kept_key_of, key_of, terms_in

T = TypeVar("T")
FOLDER = "passages"
_STEP_CHARACTERS = 150_000
"""Indexed at a time, so that a search never waits for a whole large file."""
_FILE_CHARACTERS = 1000
"""Opening a file costs about as much."""
_LOCK_SECONDS = 30
_CANDIDATES = 60
_TERMS, _POSTINGS = 40, 200_000
_TABLES = """
CREATE TABLE IF NOT EXISTS passages (place INTEGER PRIMARY KEY, content TEXT, start INTEGER);
CREATE TABLE IF NOT EXISTS progress (content TEXT PRIMARY KEY, start INTEGER);
"""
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
    """It is opened for each use, since Windows cannot delete an open file."""

    def __init__(self, uploads: UploadStore) -> None:
        self._store = PassageStore(uploads)
        self._folder = uploads.folder.with_name(FOLDER)
        self._file = self._folder / "passages.db"

    def catch_up(self, seconds: float = float("inf")) -> bool:
        """Whether everything is indexed. Newer uploads go first, and it stops at the first step past `seconds`."""
        deadline = time.monotonic() + seconds
        while not (is_done := self._step()) and time.monotonic() < deadline:
            pass
        return is_done

    def prune(self) -> None:
        """Take out the uploads that are gone."""
        if self._folder.is_dir():
            self._mending(self._prune)

    def find(self, weights: Mapping[str, float], seconds: float) -> Candidates:
        """The passages that match best, after catching up for about so long at most."""
        contents = self._store.contents()
        if not contents:
            return Candidates([], {}, 0, 0)

        def read(index: sqlite3.Connection) -> tuple[list[tuple[str, int]], dict[str, int], int, int]:
            postings, progress = Postings(index), _progress_of(index)
            frequency = {term: postings.frequency(term) for term in weights}
            unread = sum(progress.get(content) != _DONE for content in contents)
            return _best(index, postings, weights, frequency), frequency, postings.count, unread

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
        """What a search had no time for. It does not keep the process alive."""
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
                documents.append((content.id, offset, _terms_of(content, passage)))
                room -= len(passage.words) + len(passage.title) + len(content.uploads[-1].name[:200])
        if new:
            self._use(lambda index: self._commit(index, old, new, documents))
        return len(new) == len(waiting) and set(new.values()) <= {_DONE}

    def _commit(
        self, index: sqlite3.Connection, old: _Progress, new: _Progress, documents: list[tuple[str, int, list[str]]]
    ) -> None:
        def inserted(content_id: str, offset: int, terms: list[str]) -> Document:
            place = index.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (content_id, offset)).lastrowid
            return Document(place or 0, content_id, 0, terms)

        contents, progress = self._store.contents(), _progress_of(index)
        # Another thread or process may have been quicker, or the upload was recalled meanwhile.
        new = {key: offset for key, offset in new.items() if key in contents and progress.get(key) == old.get(key)}
        with index:
            self._remove_gone(index)
            add_documents(index, (inserted(*document) for document in documents if document[0] in new))
            index.executemany("REPLACE INTO progress VALUES (?, ?)", new.items())

    def _prune(self) -> None:
        with deleting(self._file, _TABLES) as index:
            self._remove_gone(index)

    def _remove_gone(self, index: sqlite3.Connection) -> None:
        if gone := _progress_of(index).keys() - self._store.contents().keys():
            places = [place for place, key in index.execute("SELECT place, content FROM passages") if key in gone]
            remove_documents(index, places)
            index.executemany("DELETE FROM passages WHERE place = ?", zip(places))
            index.executemany("DELETE FROM progress WHERE content = ?", zip(gone))

    def _use(self, use: Callable[[sqlite3.Connection], T]) -> T:
        def opened() -> T:
            with connected(self._file, _TABLES) as index:
                return use(index)

        return self._mending(opened)

    def _mending(self, use: Callable[[], T]) -> T:
        """A damaged index is begun again."""
        with self._locked():
            try:
                return watched(use)
            except UnusableError:
                pass
            shutil.rmtree(self._folder)
            return watched(use)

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


def _terms_of(content: Content, passage: Passage) -> list[str]:
    return terms_in(kept_key_of(content.uploads[-1].name[:200]) + key_of(f"{passage.title} {passage.words}"))


def _progress_of(index: sqlite3.Connection) -> _Progress:
    return dict(index.execute("SELECT * FROM progress"))


def _best(
    index: sqlite3.Connection, postings: Postings, weights: Mapping[str, float], frequency: dict[str, int]
) -> list[tuple[str, int]]:
    terms: dict[str, float] = {}
    total = 0
    for term in sorted(filter(frequency.__getitem__, weights), key=frequency.__getitem__)[:_TERMS]:
        total += frequency[term]
        if len(terms) >= 2 and total > _POSTINGS:
            break
        terms[term] = weights[term]

    def top(*left_out: str) -> list[tuple[str, int]]:
        places = postings.best(terms, _CANDIDATES, Among(left_out=left_out))
        query = "SELECT content, start FROM passages WHERE place = ?"
        return [row for place in places for row in index.execute(query, [place])]

    found = top()
    for content_id, count in Counter(content_id for content_id, _ in found).items():
        if count > _CANDIDATES / 2:  # One long table must not hide the other files.
            found += top(content_id)
    return found
