"""The stretch of time that a query names."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from ..language.dates.reader import times_in

Span = tuple[int, int]
_JUST_NOW = re.compile("刚才|刚刚|just now", re.IGNORECASE)
AS_PRINTED = re.compile(r"(?<!\S)\d\d-\d\d(?!\S)")
_JUST_NOW_SECONDS = 3600
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2100, 1, 1)


class NamedSpan(NamedTuple):
    start: int
    end: int
    """Where it stands in the query."""
    span: Span


def periods_in(query: str, now: datetime, *, doubtful: bool = False) -> list[NamedSpan]:
    """With `doubtful`, also what may be no date, such as 3.12. The 12-20 of a result's heading always counts."""
    just_now = int(now.timestamp()) - _JUST_NOW_SECONDS, int(now.timestamp()) + _JUST_NOW_SECONDS
    dates = times_in(query, now.date(), "past")
    dates = [d for d in dates if doubtful or not d.is_doubtful or AS_PRINTED.match(query, d.start)]
    periods = [NamedSpan(dated.start, dated.end, span_of(*dated.span, now.tzinfo)) for dated in dates]
    return periods + [NamedSpan(*found.span(), just_now) for found in _JUST_NOW.finditer(query)]


def span_of(first: date | None, last: date | None, zone: tzinfo | None) -> Span:
    """From the start of one day to the end of another. Either end may be open."""
    first, last = sorted(min(max(day, _FIRST_DAY), _LAST_DAY) for day in (first or _FIRST_DAY, last or _LAST_DAY))
    start, end = datetime.combine(first, time(), zone), datetime.combine(last + timedelta(1), time(), zone)
    return int(start.timestamp()), int(end.timestamp()) - 1


def covering(periods: list[NamedSpan]) -> Span | None:
    return (min(p.span[0] for p in periods), max(p.span[1] for p in periods)) if periods else None


def is_within(moment: int, span: Span | None) -> bool:
    return not span or span[0] <= moment <= span[1]
