"""Score texts against a query's terms. Messages, facts and passages are all on this one scale."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from typing import TypeAlias

from ..system.deferred import np
from .messages import Messages
from .postings import rarest
from .words import is_character, key_of, length_of, needle

Scores: TypeAlias = "np.typing.NDArray[np.float32]"
_RARITY_POWER = 1.5
"""Above BM25's 1, since most words of a spoken question are beside the point."""
_LENGTH_EFFECT, _TYPICAL_LENGTH = 0.3, 22
_ENGINE_TERMS, _ENGINE_POSTINGS = 32, 100_000


class Matcher:
    """It outlives the open index."""

    def __init__(self, terms: dict[str, float], messages: Messages) -> None:
        self._frequency = {term: messages.frequency(term) for term in terms}
        self._count = messages.count
        self._weigh(terms)

    def with_terms(self, terms: dict[str, float]) -> Matcher:
        """On the same scale. A term that the query did not have counts as one that no message holds."""
        other = copy(self)
        other._weigh(terms)
        return other

    def _weigh(self, terms: dict[str, float]) -> None:
        self._rarity = {term: math.log(1 + (self._count + 1) / (self._frequency.get(term, 0) + 0.5)) for term in terms}
        self._weights = {term: weight * self._rarity[term] ** _RARITY_POWER for term, weight in terms.items()}
        self._is_character = np.array([is_character(term) for term in terms], bool)

    def by_term(self, keys: Sequence[str]) -> Scores:
        """BM25, with a row for each term and a column for each key."""
        counts = np.zeros((len(self._weights), len(keys)), np.float32)
        # One pass over all the keys for each term is several times faster than a look into each key.
        together = "\n".join(keys)
        ends = np.cumsum(np.fromiter(map(len, keys), np.intp, len(keys)) + 1)
        for row, term in zip(counts, map(needle, self._weights), strict=True):
            if before := together.split(term)[:-1]:
                found_at = np.cumsum(np.fromiter(map(len, before), np.intp, len(before)) + len(term))
                row[:] = np.bincount(np.searchsorted(ends, found_at), minlength=len(keys))
        lengths = np.fromiter(map(length_of, keys), np.float32, len(keys))
        damping = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths / _TYPICAL_LENGTH
        weights = np.array(list(self._weights.values()), np.float32)
        return np.asarray(weights[:, None] * counts / (counts + damping), np.float32)

    def is_match(self, by_term: Scores) -> np.typing.NDArray[np.bool_]:
        """For each column. A few stray characters of a longer query are no match."""
        found = by_term > 0
        return np.asarray(found[~self._is_character].any(0) | (found.sum(0) > min(self._is_character.sum() / 2, 2)))

    def scores(self, keys: Sequence[str]) -> list[float]:
        by_term = self.by_term(keys)
        return list((by_term.sum(0) * self.is_match(by_term)).tolist())

    def score(self, text: str) -> float:
        key = key_of(text)
        return sum(weight for term, weight in self._weights.items() if needle(term) in key and self._is_telling(term))

    def boosts(self) -> dict[str, float]:
        """For the engine, which multiplies by rarity itself."""
        terms = rarest(self._frequency, _ENGINE_TERMS, _ENGINE_POSTINGS)
        return {term: self._weights[term] / self._rarity[term] for term in terms}

    def _is_telling(self, term: str) -> bool:
        return not is_character(term) or bool(self._is_character.all())
