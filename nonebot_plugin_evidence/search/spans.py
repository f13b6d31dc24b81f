"""The stretch of time that a query names."""

import re
from datetime import datetime, time, timedelta

from ..language.dates import times_in

Span = tuple[int, int]
_JUST_NOW = re.compile("刚才|刚刚|just now", re.IGNORECASE)
_JUST_NOW_SECONDS = 3600
_TOLD_WITHIN_DAYS = 4
_EARLIEST_YEAR = 1971


def span_of(query: str, now: datetime) -> Span | None:
    """When the query's event may have been spoken of: its date or month and, if long past, the days just after."""
    if _JUST_NOW.search(query):
        return int(now.timestamp()) - _JUST_NOW_SECONDS, int(now.timestamp()) + _JUST_NOW_SECONDS
    today = now.date()
    spans = [dated.span for dated in times_in(query, today, "past") if not dated.is_doubtful]
    spans = [(first, last) for first, last in spans if first.year >= _EARLIEST_YEAR and first <= today]
    if not spans:
        return None
    first = min(first for first, _ in spans)
    last = min(max(last for _, last in spans), today)
    if (today - last).days >= 7:
        last += timedelta(_TOLD_WITHIN_DAYS)
    start = datetime.combine(first, time(), now.tzinfo)
    end = datetime.combine(last + timedelta(1), time(), now.tzinfo)
    return int(start.timestamp()), int(end.timestamp()) - 1
