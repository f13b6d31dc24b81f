"""Which documents hold which terms, kept in SQLite.

Search libraries only mark a deleted document, and keep its terms until a merge that cannot be asked for. Here it is
taken out at once, and only the parts that held it are written.
"""

from __future__ import annotations

import math
import sqlite3
from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple, TypeAlias

from ..system.deferred import np
from .spans import Span
from .words import hashed

TABLES = """
CREATE TABLE documents (part INTEGER PRIMARY KEY, rows BLOB);
CREATE TABLE postings (
    bucket INTEGER, part INTEGER, terms BLOB, ends BLOB, offsets BLOB, PRIMARY KEY (bucket, part)
);
"""
PART = 1 << 16
"""So many places make a part. A posting is its term's hash times this, plus its place's offset in the part."""
_BUCKETS = 256
"""A part has a row for each first byte of a hash, so that looking up a term reads little else."""
_HASHES_PER_BUCKET = 2**32 // _BUCKETS
_ROW = [("time", "<u4"), ("owner", "<u4"), ("length", "<u4")]
"""All zero where there is no document."""
_K1, _B = 1.2, 0.75
Integers: TypeAlias = "np.typing.NDArray[np.int64]"


class Document(NamedTuple):
    place: int
    owner: str
    time: int
    terms: list[str]


class Among(NamedTuple):
    """Each is ignored when empty."""

    owners: Collection[str] = ()
    span: Span | None = None
    left_out: Collection[str] = ()


def add_documents(database: sqlite3.Connection, documents: Iterable[Document]) -> None:
    """In order of place, and within the caller's transaction."""
    for part, batch in groupby(documents, lambda document: document.place // PART):
        hashes, new = array("q"), {}
        for place, owner, time, terms in batch:
            hashes.extend(map(hashed, terms))
            new[place % PART] = time, _code(owner), len(terms)
        rows, postings = _load(database, part)
        rows = np.concatenate([rows, np.zeros(max(max(new) + 1 - len(rows), 0), _ROW)])
        rows[list(new)] = np.array(list(new.values()), _ROW)
        added = np.frombuffer(hashes, np.int64) * PART + np.repeat(list(new), rows["length"][list(new)])
        _store(database, part, rows, np.sort(np.concatenate([postings, np.sort(added)]), kind="stable"), added)


def remove_documents(database: sqlite3.Connection, places: Iterable[int]) -> None:
    for part, batch in groupby(sorted(places), lambda place: place // PART):
        rows, postings = _load(database, part)
        goes = np.zeros(PART, bool)
        goes[[place % PART for place in batch]] = True
        rows[goes[: len(rows)]] = 0
        is_theirs = goes[postings & (PART - 1)]
        _store(database, part, rows, postings[~is_theirs], postings[is_theirs])


class Postings:
    """For one search: it keeps what it has read."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._holders: dict[str, tuple[Integers, Integers]] = {}
        parts = database.execute("SELECT part, rows FROM documents ORDER BY part").fetchall()
        self._first = parts[0][0] * PART if parts else 0
        content = bytearray()
        for part, rows in parts:
            content += bytes((part * PART - self._first) * np.dtype(_ROW).itemsize - len(content)) + rows
        self._rows = np.frombuffer(content, _ROW)
        self.count = int(np.count_nonzero(self._rows["owner"]))

    def frequency(self, term: str) -> int:
        return len(self._holding(term)[0])

    def best(self, weights: Mapping[str, float], limit: int, among: Among) -> list[int]:
        """By BM25, and among equals the earliest places."""
        scores = np.zeros(len(self._rows), np.float32)
        for term, weight in weights.items():
            found, counts = self._holding(term)
            rarity = math.log(1 + (self.count - len(found) + 0.5) / (len(found) + 0.5))
            damping = _K1 * (1 - _B + _B * self._rows["length"][found] / self._mean_length)
            scores[found] += weight * rarity * counts / (counts + damping)
        found = self._filtered(np.flatnonzero(scores > 0), among)
        return self._highest(found, scores[found], limit)

    def latest(self, terms: Collection[str], limit: int, among: Among) -> list[int]:
        """The newest that hold all the terms."""
        holders = sorted((self._holding(term)[0] for term in terms), key=len)
        found = holders[0] if holders else np.flatnonzero(self._rows["owner"])
        for others in holders[1:]:
            found = found[np.isin(found, others, assume_unique=True)]
        found = self._filtered(found, among)[::-1]
        return self._highest(found, self._rows["time"][found], limit)

    @cached_property
    def _mean_length(self) -> float:
        return max(float(self._rows["length"].sum()), 1) / max(self.count, 1)

    def _holding(self, term: str) -> tuple[Integers, Integers]:
        """The rows that hold it, and how often each does."""
        if term not in self._holders:
            wanted, found = np.uint32(hashed(term)), [np.empty(0, np.int64)]
            query = "SELECT part, terms, ends, offsets FROM postings WHERE bucket = ? ORDER BY part"
            for part, terms, ends, offsets in self._database.execute(query, [int(wanted) // _HASHES_PER_BUCKET]):
                hashes = np.frombuffer(terms, "<u4")
                if (at := hashes.searchsorted(wanted)) < len(hashes) and hashes[at] == wanted:
                    bounds = np.frombuffer(ends, "<u4")
                    own = np.frombuffer(offsets, "<u2")[bounds[at - 1] if at else 0 : bounds[at]]
                    found.append(own.astype(np.int64) + (part * PART - self._first))
            rows, ends = _runs(np.concatenate(found))
            self._holders[term] = rows, np.diff(ends, prepend=0)
        return self._holders[term]

    def _filtered(self, found: Integers, among: Among) -> Integers:
        for owners, is_inverted in ((among.owners, False), (among.left_out, True)):
            if owners:
                codes = np.array([*map(_code, owners)], np.uint32)
                found = found[np.isin(self._rows["owner"][found], codes, invert=is_inverted)]
        if among.span:
            times = self._rows["time"][found].astype(np.int64)
            found = found[(among.span[0] <= times) & (times <= among.span[1])]
        return found

    def _highest(self, found: Integers, values: np.typing.NDArray[np.float32], limit: int) -> list[int]:
        if len(found) > limit:
            is_high = values >= np.partition(values, -limit)[-limit]
            found, values = found[is_high], values[is_high]
        return list((found[np.argsort(-values.astype(float), kind="stable")[:limit]] + self._first).tolist())


def rarest(frequency: Mapping[str, int], most_terms: int, most_postings: int) -> list[str]:
    """The terms that are worth looking up. Common ones would cost time and change little."""
    terms = sorted(filter(frequency.__getitem__, frequency), key=frequency.__getitem__)[:most_terms]
    return terms[: max(bisect_right(list(accumulate(map(frequency.__getitem__, terms))), most_postings), 2)]


def _code(owner: str) -> int:
    return hashed(owner) or 1


def _runs(values: Integers) -> tuple[Integers, Integers]:
    """Each of some sorted values once, and where its repeats end."""
    ends = np.flatnonzero(np.append(values[1:] != values[:-1], len(values) > 0)) + 1
    return values[ends - 1], ends


def _load(database: sqlite3.Connection, part: int) -> tuple[np.typing.NDArray[np.void], Integers]:
    (rows,) = database.execute("SELECT rows FROM documents WHERE part = ?", [part]).fetchone() or (b"",)
    postings = [np.empty(0, np.int64)]
    query = "SELECT terms, ends, offsets FROM postings WHERE part = ? ORDER BY bucket"
    for terms, ends, offsets in database.execute(query, [part]):
        counts = np.diff(np.frombuffer(ends, "<u4").astype(np.int64), prepend=0)
        if counts.sum() * 2 != len(offsets):
            raise ValueError("a list of postings is damaged")
        hashes = np.frombuffer(terms, "<u4").astype(np.int64)
        postings.append(np.repeat(hashes * PART, counts) + np.frombuffer(offsets, "<u2"))
    return np.frombuffer(rows, _ROW).copy(), np.concatenate(postings)


def _store(
    database: sqlite3.Connection, part: int, rows: np.typing.NDArray[np.void], postings: Integers, changed: Integers
) -> None:
    """Only the buckets of the `changed` postings are written."""
    database.execute("DELETE FROM documents WHERE part = ?", [part])
    if rows["owner"].any():
        database.execute("INSERT INTO documents VALUES (?, ?)", (part, rows.tobytes()))
    width = _HASHES_PER_BUCKET * PART
    bounds = postings.searchsorted(np.arange(_BUCKETS + 1, dtype=np.int64) * width)
    for bucket in np.flatnonzero(np.bincount(changed // width)).tolist():
        database.execute("DELETE FROM postings WHERE bucket = ? AND part = ?", (bucket, part))
        if len(own := postings[bounds[bucket] : bounds[bucket + 1]]):
            terms, ends = _runs(own // PART)
            columns = terms.astype("<u4"), ends.astype("<u4"), (own & (PART - 1)).astype("<u2")
            database.execute("INSERT INTO postings VALUES (?, ?, ?, ?, ?)", (bucket, part, *map(bytes, columns)))
