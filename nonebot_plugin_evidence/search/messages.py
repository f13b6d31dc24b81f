"""What the index holds of a message, and the questions that an open index answers."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import tantivy
from tantivy import Document, FieldType, Occur, Query

from .spans import Span
from .words import hashed, hashed_words, words


class IndexedMessage(NamedTuple):
    id: str
    place: int
    """Neighbours in the conversation differ by one."""
    time: int
    user: str
    text: str

    def document(self) -> Document:
        document = Document(user=self.user, words=hashed_words(self.text))
        document.add_integer("place", self.place)
        document.add_integer("time", self.time)
        return document


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("user", tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("place", indexed=True, stored=True)
    builder.add_integer_field("time", fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()
TEXTS = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS messages (id TEXT, place INTEGER PRIMARY KEY, time INTEGER, user TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_time ON messages (time);
CREATE INDEX IF NOT EXISTS by_user ON messages (user);
"""
"""The words themselves are kept in SQLite, which overwrites a row that it deletes."""


@dataclass
class Tail:
    """The messages that are newer than the index."""

    said: list[IndexedMessage] = field(default_factory=list)
    frequency: Counter[str] = field(default_factory=Counter)

    def extend(self, new: Iterable[IndexedMessage]) -> None:
        for said in new:
            self.said.append(said)
            self.frequency.update(set(words(said.text)))


class Messages:
    """An open index and its tail. The queries cover the index only."""

    def __init__(self, searcher: tantivy.Searcher, texts: sqlite3.Connection, tail: Tail) -> None:
        self._texts = texts
        self._searcher = searcher
        self._tail = tail
        self.newest = tail.said
        self.count = searcher.num_docs + len(tail.said)
        self.muted: Collection[str] = ()
        """Speakers to leave out. It slows the engine, so it is for when they crowd out everyone else."""

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("words", hashed(term)) + self._tail.frequency[term]

    def best(
        self, weights: Mapping[str, float], limit: int, users: Collection[str] = (), span: Span | None = None
    ) -> list[IndexedMessage]:
        terms = [(Occur.Should, Query.boost_query(_holding(term), weight)) for term, weight in weights.items()]
        return self._fetch([Query.boolean_query(terms), *_filters(users, span)], limit) if terms else []

    def latest(
        self, terms: Collection[str], limit: int, users: Collection[str] = (), span: Span | None = None
    ) -> list[IndexedMessage]:
        """The newest messages that hold all the terms."""
        clauses = [*map(_holding, terms), *_filters(users, span)]
        return self._fetch(clauses, limit, "time") if clauses else []

    def at(self, places: Collection[int]) -> list[IndexedMessage]:
        query = "SELECT * FROM messages WHERE place IN (SELECT value FROM json_each(?))"
        return [IndexedMessage(*row) for row in self._texts.execute(query, [json.dumps(list(places))])]

    def _fetch(self, required: list[Query], limit: int, order: str | None = None) -> list[IndexedMessage]:
        clauses = [(Occur.Must, clause) for clause in required]
        clauses += [(Occur.MustNot, clause) for clause in _filters(self.muted, None)]
        query = Query.boolean_query(clauses) if len(clauses) > 1 else required[0]
        hits = self._searcher.search(query, limit, count=False, order_by_field=order).hits
        # Stored fields are compressed in blocks, so neighbours are read together.
        addresses = sorted((address for _, address in hits), key=lambda address: (address.segment_ord, address.doc))
        found = self.at([self._searcher.doc(address)["place"][0] for address in addresses])
        if len(found) != len(hits):
            raise ValueError("some messages have lost their text")
        return found


def _holding(term: str) -> Query:
    return Query.term_query(SCHEMA, "words", hashed(term), "freq")


def _filters(users: Collection[str], span: Span | None) -> list[Query]:
    filters = [Query.term_set_query(SCHEMA, "user", list(users))] if users else []
    return [*filters, Query.range_query(SCHEMA, "time", FieldType.Integer, *span)] if span else filters
