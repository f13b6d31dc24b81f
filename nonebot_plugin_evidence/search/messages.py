"""What the index holds of a message, and the questions that an open index answers."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import msgspec
import tantivy
from tantivy import Document, FieldType, Occur, Query

from .spans import Span
from .words import unstemmed, words


class IndexedMessage(msgspec.Struct, frozen=True, array_like=True):
    id: str
    place: int
    """Neighbours in the conversation differ by one."""
    time: int
    user: str
    text: str

    def document(self) -> Document:
        document = Document(user=self.user, words=unstemmed(self.text), stored=msgspec.json.encode(self))
        document.add_integer("place", self.place)
        document.add_integer("time", self.time)
        return document


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("words", tokenizer_name="words", index_option="freq")
    builder.add_text_field("user", tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("place", indexed=True)
    builder.add_integer_field("time", fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()
_decode = msgspec.json.Decoder(IndexedMessage).decode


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

    def __init__(self, searcher: tantivy.Searcher, tail: Tail) -> None:
        self._searcher = searcher
        self._tail = tail
        self.newest = tail.said
        self.count = searcher.num_docs + len(tail.said)
        self.muted: Collection[str] = ()
        """Speakers to leave out. It slows the engine, so it is for when they crowd out everyone else."""

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("words", term) + self._tail.frequency[term]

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
        return self._fetch([Query.term_set_query(SCHEMA, "place", list(places))], len(places)) if places else []

    def _fetch(self, required: list[Query], limit: int, order: str | None = None) -> list[IndexedMessage]:
        clauses = [(Occur.Must, clause) for clause in required]
        clauses += [(Occur.MustNot, clause) for clause in _filters(self.muted, None)]
        query = Query.boolean_query(clauses) if len(clauses) > 1 else required[0]
        hits = self._searcher.search(query, limit, count=False, order_by_field=order).hits
        # Stored text is compressed in blocks, so neighbours are read together.
        addresses = sorted((address for _, address in hits), key=lambda address: (address.segment_ord, address.doc))
        return [_decode(self._searcher.doc(address)["stored"][0]) for address in addresses]


def _holding(term: str) -> Query:
    return Query.term_query(SCHEMA, "words", term, "freq")


def _filters(users: Collection[str], span: Span | None) -> list[Query]:
    filters = [Query.term_set_query(SCHEMA, "user", list(users))] if users else []
    return [*filters, Query.range_query(SCHEMA, "time", FieldType.Integer, *span)] if span else filters
