"""Search, and the rows that another plugin puts in its prompt."""

from typing import NamedTuple

from ..ask.context_block import context_block
from ..audience import Audience
from ..search.passage_index import PassageIndex
from ..search.retrieval import MAX_QUERY_CHARACTERS, Hit, Query, Retrieval, preload
from ..workspace import Group

__all__ = [
    "MAX_QUERY_CHARACTERS",
    "Found",
    "Hit",
    "PassageIndex",
    "Query",
    "Retrieval",
    "context_block",
    "preload",
    "search",
]


class Found(NamedTuple):
    hits: list[Hit]
    retrieval: Retrieval
    """Knows the names and the placeholders in the hits."""


def search(group: Group, audience: Audience, query: Query | str, budget: float, now: int) -> Found:
    """In the order of reading."""
    retrieval = Retrieval(group, now, audience)
    return Found(retrieval.search(query, budget), retrieval)


def search_briefly(group: Group, audience: Audience, query: str, now: int) -> Found:
    retrieval = Retrieval(group, now, audience.searching())
    return Found(retrieval.briefly(query), retrieval)
