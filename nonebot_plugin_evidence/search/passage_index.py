"""An index of the passages of a group's uploads.

It holds hashes of their terms and where each passage lies. The words stay in the upload's folder, and go with it.
"""

import math
import sqlite3
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import BusyError
from ..files.passage_store import FileContent, PassageStore
from ..files.passages import Passage
from ..files.upload_store import UploadStore
from .engine import SteppedIndex
from .postings import Among, Document, Postings, add_documents, rarest, remove_documents
from .words import kept_key_of, key_of, terms_in

FOLDER = "passages"
_STEP_CHARACTERS = 100_000
"""Indexed at a time, so that a search never waits for a whole large file."""
_FILE_CHARACTERS = 1000
"""Opening a file costs about as much."""
_CANDIDATES = 60
_TERMS, _POSTINGS = 40, 200_000
_TABLES = """
CREATE TABLE passages (place INTEGER PRIMARY KEY, content TEXT, start INTEGER);
CREATE TABLE progress (content TEXT PRIMARY KEY, start INTEGER);
"""
_DONE = -1


class Candidates(NamedTuple):
    passages: list[tuple[FileContent, int, Passage]]
    """Each with its offset."""
    frequency: dict[str, int]
    total: int
    unread: int
    """How many files are not wholly indexed yet."""


class PassageIndex(SteppedIndex):
    def __init__(self, uploads: UploadStore) -> None:
        super().__init__(uploads.folder.with_name(FOLDER) / "passages.db", _TABLES)
        self._store = PassageStore(uploads)

    def catch_up(self, seconds: float = math.inf) -> bool:
        return not self._store.contents() or super().catch_up(seconds)

    def prune(self) -> None:
        """Take out the uploads that are gone."""
        self._delete(self._remove_gone)

    def find(self, weights: Mapping[str, float], seconds: float) -> Candidates:
        """The passages that match best, after catching up for about so long at most."""
        contents = self._store.contents()

        def read(index: sqlite3.Connection) -> tuple[list[tuple[str, int]], dict[str, int], int, int]:
            postings, progress = Postings(index), _progress_of(index)
            frequency = {term: postings.frequency(term) for term in weights}
            unread = sum(progress.get(content) != _DONE for content in contents.keys() & self._store.contents())
            terms = {term: weights[term] for term in rarest(frequency, _TERMS, _POSTINGS)}
            return _best(index, postings, terms), frequency, postings.count, unread

        try:
            found, frequency, total, unread = self._read(read, seconds) if contents else ([], {}, 0, 0)
        except BusyError:  # A huge file is being cut into passages, which must not hold up a search of the chat.
            return Candidates([], {}, 0, len(contents))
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

    def _step(self, index: sqlite3.Connection) -> bool:
        self._remove_gone(index)
        progress, room = _progress_of(index), _STEP_CHARACTERS
        waiting = [content for content in self._store.contents().values() if progress.get(content.id) != _DONE]
        documents = []
        while waiting and (room := room - _FILE_CHARACTERS) > 0:
            content, reached = waiting[0], _DONE
            for offset, passage in self._store.read(content, progress.get(content.id, 0)):
                if room < 0:
                    reached = offset
                    break
                place = index.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (content.id, offset)).lastrowid
                documents.append(Document(place or 0, content.id, 0, _terms_of(content, passage)))
                room -= len(passage.words) + len(passage.title) + len(content.uploads[-1].name[:200])
            index.execute("REPLACE INTO progress VALUES (?, ?)", (content.id, reached))
            waiting = waiting[1:] if reached == _DONE else waiting
        add_documents(index, documents)
        return not waiting

    def _remove_gone(self, index: sqlite3.Connection) -> None:
        if gone := _progress_of(index).keys() - self._store.contents().keys():
            places = [place for place, key in index.execute("SELECT place, content FROM passages") if key in gone]
            remove_documents(index, places)
            index.executemany("DELETE FROM passages WHERE place = ?", zip(places))
            index.executemany("DELETE FROM progress WHERE content = ?", zip(gone))


def _terms_of(content: FileContent, passage: Passage) -> list[str]:
    return terms_in(kept_key_of(content.uploads[-1].name[:200]) + key_of(f"{passage.title} {passage.words}"))


def _progress_of(index: sqlite3.Connection) -> dict[str, int]:
    """By `FileContent.id`, the offset of the first passage that is not indexed."""
    return dict(index.execute("SELECT * FROM progress"))


def _best(index: sqlite3.Connection, postings: Postings, terms: Mapping[str, float]) -> list[tuple[str, int]]:
    def top(*left_out: str) -> list[tuple[str, int]]:
        places = postings.best(terms, _CANDIDATES, Among(left_out=left_out))
        query = "SELECT content, start FROM passages WHERE place = ?"
        return [row for place in places for row in index.execute(query, [place])]

    found = top()
    for content_id, count in Counter(content_id for content_id, _ in found).items():
        if count > _CANDIDATES / 2:  # One long table must not hide the other files.
            found += top(content_id)
    return found
