"""Search, and the rows that another plugin puts in its prompt."""

from typing import NamedTuple

from ..ask.context_block import context_block
from ..search.retrieval import MAX_QUERY_CHARACTERS, Hit, Retrieval, preload
from ..workspace import Group

__all__ = ["MAX_QUERY_CHARACTERS", "Found", "Hit", "Retrieval", "context_block", "preload", "search"]


class Found(NamedTuple):
    hits: list[Hit]
    retrieval: Retrieval
    """Knows the names and the placeholders in the hits."""


def search(
    group: Group, query: str, budget: float, now: int, member: str | None = None, *, for_model: bool = False
) -> Found:
    """Best first. Of the facts, a `member` finds the group's and their own; None finds all."""
    retrieval = Retrieval(group, now, member, for_model=for_model)
    return Found(retrieval.search(query, budget), retrieval)
