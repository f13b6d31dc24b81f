"""Rank messages, facts and summaries on one scale, using who spoke, when, and what was said around them."""

import math
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from .messages import IndexedMessage, Messages
from .spans import span_of
from .words import is_character, query_words, weighed, words

_CANDIDATES = 60
_LATEST = 15
_EXPANDED = 20
_TYPICAL_TERMS = 40
_SATURATION, _LENGTH_EFFECT = 0.6, 0.5
_FROM_NEIGHBOURS = {-2: 0.2, -1: 0.45, 1: 0.25, 2: 0.15}
"""How much a line gains from the match of the line this far after it. An answer seldom repeats its question."""
_NEIGHBOUR_SECONDS = 600
_OTHER_SPEAKER = 0.55
_NAME_WEIGHT = 0.3
_IN_SPAN = 1.8
_FRESH_BONUS, _FRESH_SECONDS = 0.1, 14 * 86_400
_ENGINE_TERMS, _ENGINE_POSTINGS = 32, 100_000


class Wanted(NamedTuple):
    query: str
    users: Collection[str]
    """The members that the query names."""
    topic: str
    """The rest of it."""


class Search:
    """A query, read against one group's members and index. Only `ranked` needs the index to stay open."""

    def __init__(self, wanted: Wanted, messages: Messages, now: datetime) -> None:
        self._users = wanted.users
        self._now = now.timestamp()
        self._span = span_of(wanted.topic, now)
        topic = query_words(wanted.topic)
        self._has_topic = bool(topic)
        # Others speak of a member by name, and a member may be named after a topic.
        named = query_words(wanted.query) or weighed(words(wanted.query))
        scale = _NAME_WEIGHT if topic else 1
        self._boosts = {term: scale * weight for term, weight in named.items() if not (topic and is_character(term))}
        self._boosts |= topic
        self._frequency = {term: messages.frequency(term) for term in self._boosts}
        self._weights = {
            term: boost * math.log(1 + (messages.count + 1) / (self._frequency[term] + 0.5))
            for term, boost in self._boosts.items()
        }
        self._terms = frozenset(self._weights)
        self._characters = frozenset(filter(is_character, self._terms))

    def match(self, text: str) -> float:
        """BM25. A few stray characters of a longer query are no match."""
        terms = words(text)
        found = self._terms.intersection(terms)
        if not found or (found <= self._characters and len(found) <= 0.5 * len(self._characters)):
            return 0.0
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / _TYPICAL_TERMS)
        return math.fsum(self._weights[term] / (1 + damping / terms.count(term)) for term in found)

    def adjusted(self, score: float, user: str, said_at: int) -> float:
        if self._span and self._span[0] <= said_at <= self._span[1]:
            score = score * _IN_SPAN + 0.5
        if self._users:
            score = score + (not self._has_topic) if user in self._users else score * _OTHER_SPEAKER
        # Of two like statements, the later one is more likely to hold.
        return score and score * (1 + _FRESH_BONUS / (1 + max(self._now - said_at, 0) / _FRESH_SECONDS))

    def ranked(
        self, messages: Messages, is_visible: Callable[[IndexedMessage], bool], is_bot: Callable[[str], bool]
    ) -> list[tuple[float, IndexedMessage]]:
        """Each likely message with its score, in no order."""
        found = self._candidates(messages)
        if len(bots := [said.user for said in found if is_bot(said.user)]) > _CANDIDATES // 3:
            messages.muted = set(bots)
            found += self._candidates(messages)
        lines = {said.place: said for said in [*found, *messages.newest] if is_visible(said)}
        own = {place: self.match(said.text) for place, said in lines.items()}
        leaders = sorted(filter(own.__getitem__, own), key=own.__getitem__, reverse=True)[:_EXPANDED]
        neighbours = messages.at({place - step for place in leaders for step in _FROM_NEIGHBOURS} - set(own))
        for said in filter(is_visible, neighbours):
            lines[said.place], own[said.place] = said, self.match(said.text)
        around = _from_neighbours(lines, own)
        scores = ((self.adjusted(own[p] + around.get(p, 0), said.user, said.time), said) for p, said in lines.items())
        return [item for item in scores if item[0]]

    def _candidates(self, messages: Messages) -> list[IndexedMessage]:
        rarest = self._rarest()
        found = messages.best(rarest, _CANDIDATES)
        if len(found) == _CANDIDATES:
            # Among equals the engine prefers the oldest.
            found += messages.latest([term for term in rarest if not is_character(term)][:2] or [*rarest][:1], _LATEST)
            if self._users or self._span:
                found += messages.best(rarest, _CANDIDATES // 2, self._users, self._span)
            if self._users and self._span:
                found += messages.best(rarest, _CANDIDATES // 2, self._users)
        if self._span or not self._has_topic:
            found += messages.latest((), _CANDIDATES // 2, self._users, self._span)
        return found

    def _rarest(self) -> dict[str, float]:
        """Terms that many messages share cost the engine time and change little. They still count in `match`."""
        chosen: dict[str, float] = {}
        postings = 0
        for term in sorted(filter(self._frequency.__getitem__, self._boosts), key=self._frequency.__getitem__):
            postings += self._frequency[term]
            if len(chosen) == _ENGINE_TERMS or (len(chosen) >= 2 and postings > _ENGINE_POSTINGS):
                break
            chosen[term] = self._boosts[term]
        return chosen


def _from_neighbours(lines: Mapping[int, IndexedMessage], own: Mapping[int, float]) -> dict[int, float]:
    gains: dict[int, float] = {}
    for place in filter(own.__getitem__, own):
        for step, share in _FROM_NEIGHBOURS.items():
            if (line := lines.get(place - step)) and abs(line.time - lines[place].time) <= _NEIGHBOUR_SECONDS:
                gains[line.place] = max(gains.get(line.place, 0), share * own[place])
    return gains
