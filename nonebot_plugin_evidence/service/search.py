"""Search, and the rows that another plugin puts in its prompt."""

from typing import NamedTuple

from ..ask.context_block import context_block
from ..search.passage_index import PassageIndex
from ..search.retrieval import MAX_QUERY_CHARACTERS, Hit, Query, Retrieval, preload
from ..workspace import Group
from .edits import Person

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


def search(
    group: Group, query: Query | str, budget: float, now: int, member: str | None = None, *, for_model: bool = False
) -> Found:
    """In the order of reading. Of the facts, a `member` finds the group's and their own; None finds all."""
    retrieval = Retrieval(group, now, member, for_model=for_model, others_facts=False)
    return Found(retrieval.search(query, budget), retrieval)


def search_briefly(group: Group, person: Person, query: str, now: int) -> Found:
    """For a reply in the group, so it also finds the facts that other members stated there."""
    retrieval = Retrieval(group, now, None if person.is_admin else person.id, asker=person.id, hidden=person.hidden)
    return Found(retrieval.briefly(query), retrieval)
