"""Rank messages, facts and summaries on one scale, using who spoke, when, and what was said around them."""

import calendar
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta, tzinfo

from ..packet.dates import dates_in
from .index import Messages, Said
from .words import query_words, words

_CANDIDATES = 60
_EXPANDED = 20
_TYPICAL_TERMS = 40
_SATURATION, _LENGTH_EFFECT = 0.9, 0.3
_FROM_NEIGHBOURS = {-2: 0.2, -1: 0.45, 1: 0.25, 2: 0.15}
"""How much of a line's match counts for the line this far after it. An answer seldom repeats its question."""
_OTHER_SPEAKER = 0.55
_IN_SPAN = 1.8
_TOO_COMMON = 20_000
_MONTHS = [
    name.lower()
    for name in [
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ]
]
_ENGLISH_DATE = re.compile(
    rf"(?:(\d\d?)(?:st|nd|rd|th)? )?({'|'.join(_MONTHS)})(?: (\d\d?)(?:st|nd|rd|th)?)?,? (\d{{4}})"
)
_CHINESE_MONTH = re.compile(r"(?:(\d{4})年)?(\d\d?)月(?!\d)")


class Search:
    """A query, read against one group's members and index."""

    def __init__(self, users: set[str], topic: str, messages: Messages, now: datetime) -> None:
        """`users` are the members that the query names, and `topic` is the rest of it."""
        self._messages = messages
        self.users = users
        self._span = _span(topic.lower(), now.date(), now.tzinfo)
        wanted = query_words(topic)
        recent = [set(words(said.text)) for said in messages.newest]
        self._frequency = {term: messages.frequency(term) + sum(term in terms for terms in recent) for term in wanted}
        self._wanted = wanted
        self.weights = {
            term: weight * math.log(1 + (messages.count + 1) / (self._frequency[term] + 0.5))
            for term, weight in wanted.items()
        }

    def match(self, text: str) -> float:
        """BM25. Where the query has whole words, stray single characters are no match."""
        counts = Counter(words(text))
        found = [term for term in self.weights if term in counts]
        if not any(self._wanted[term] == 1 for term in found) and len(found) < 0.4 * sum(
            w < 1 for w in self._wanted.values()
        ):
            return 0.0
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * counts.total() / _TYPICAL_TERMS)
        return sum(self.weights[term] * counts[term] / (counts[term] + damping) for term in found)

    def adjusted(self, score: float, user: str, said_at: int) -> float:
        if self._span and self._span[0] <= said_at <= self._span[1]:
            score = score * _IN_SPAN + 0.5
        if self.users:
            score = score + (not self.weights) if user in self.users else score * _OTHER_SPEAKER
        return score

    def ranked(self, is_visible: Callable[[Said], bool]) -> list[tuple[float, Said]]:
        # Terms that most messages share cost the engine time and change little. They still count in `match`.
        rarest = sorted(self._wanted, key=self._frequency.__getitem__)
        engine = {
            term: self._wanted[term]
            for rank, term in enumerate(rarest)
            if rank < 3 or self._frequency[term] < _TOO_COMMON
        }
        found = [*self._messages.newest, *self._messages.best(engine, _CANDIDATES)]
        found += self._messages.best(engine, _CANDIDATES // 2, self.users) if self.users else []
        found += self._messages.best(engine, _CANDIDATES // 2, self.users, self._span) if self._span else []
        lines = {said.place: said for said in found if is_visible(said)}
        own = {place: self.match(said.text) for place, said in lines.items()}
        leaders = sorted(own, key=own.__getitem__, reverse=True)[:_EXPANDED]
        for said in filter(
            is_visible, self._messages.at({place - step for place in leaders for step in _FROM_NEIGHBOURS} - set(own))
        ):
            lines[said.place], own[said.place] = said, self.match(said.text)
        scores = [
            (self.adjusted(own[p] + _around(p, lines, own), said.user, said.time), said) for p, said in lines.items()
        ]
        return sorted((item for item in scores if item[0] > 0), key=lambda item: (-item[0], -item[1].place))


def _around(place: int, lines: Mapping[int, Said], own: Mapping[int, float]) -> float:
    near = (
        step
        for step in _FROM_NEIGHBOURS
        if place + step in lines and abs(lines[place + step].time - lines[place].time) <= 600
    )
    return max((_FROM_NEIGHBOURS[step] * own[place + step] for step in near), default=0.0)


def _span(query: str, today: date, zone: tzinfo | None) -> tuple[int, int] | None:
    """When the query's event may have been spoken of: its date or month, and the days just after."""
    try:
        if english := _ENGLISH_DATE.search(query):
            first, last = _days(int(english[4]), _MONTHS.index(english[2]) + 1, int(english[1] or english[3] or 0))
        elif named := [
            dated.day
            for dated in dates_in(query, today)
            if dated.day <= today and "." not in query[dated.start : dated.end]
        ]:
            first, last = min(named), max(named)
        elif month := _CHINESE_MONTH.search(query):
            first, last = _days(int(month[1] or today.year - (int(month[2]) > today.month)), int(month[2]), 0)
        elif re.search("上个?(?:周|星期)|last week", query):
            first, last = today - timedelta(today.weekday() + 7), today - timedelta(today.weekday() + 1)
        else:
            return None
        end = last + timedelta(1 if (today - last).days < 7 else 5)
        return int(datetime.combine(first, time(), zone).timestamp()), int(
            datetime.combine(end, time(), zone).timestamp()
        )
    except (ValueError, OverflowError):
        return None


def _days(year: int, month: int, day: int) -> tuple[date, date]:
    return date(year, month, day or 1), date(year, month, day or calendar.monthrange(year, month)[1])
