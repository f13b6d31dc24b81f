"""The stretch of time that a query names."""

import calendar
import re
from datetime import date, datetime, time, timedelta

from ..packet.dates import dates_in

Span = tuple[int, int]
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_ENGLISH_DATE = re.compile(rf"(?:\b(\d\d?)(?:st|nd|rd|th)? )?\b({_MONTHS})(?: (\d\d?)(?:st|nd|rd|th)?)?,? (\d{{4}})")
_CHINESE_MONTH = re.compile(r"(?:(\d{4})年)?(?<!\d)(\d\d?)月(?!\d)")
_JUST_NOW_SECONDS = 3600
_TOLD_WITHIN_DAYS = 4


def span_of(query: str, now: datetime) -> Span | None:
    """When the query's event may have been spoken of: its date or month and, if long past, the days just after."""
    query, today = query.lower(), now.date()
    if re.search("刚才|刚刚|just now", query):
        return int(now.timestamp()) - _JUST_NOW_SECONDS, int(now.timestamp()) + _JUST_NOW_SECONDS
    try:
        if not (days := _days_in(query, today)):
            return None
        end = days[1] + timedelta(1 + _TOLD_WITHIN_DAYS * ((today - days[1]).days >= 7))
        first, last = (int(datetime.combine(day, time(), now.tzinfo).timestamp()) for day in (days[0], end))
    except (ValueError, OverflowError):
        return None  # 13月 and 31 June name no time.
    return first, last - 1


def _days_in(query: str, today: date) -> tuple[date, date] | None:
    if english := _ENGLISH_DATE.search(query):
        month = _MONTHS.split("|").index(english[2]) + 1
        return _days(int(english[4]), month, int(english[1] or english[3] or 0))
    # 3.12 is more often a version than a date.
    days = (found for found in dates_in(query, today) if found.form not in ("week", "month"))
    dated = [found for found in days if "." not in query[found.start : found.end]]
    if past := [found.day for found in dated if found.day <= today]:
        return min(past), max(past)
    if named := _CHINESE_MONTH.search(query):
        return _days(int(named[1] or today.year - (int(named[2]) > today.month)), int(named[2]))
    monday, month_end = today - timedelta(today.weekday()), today - timedelta(today.day)
    periods = {
        "上个?(?:周|星期|礼拜)|last week": (monday - timedelta(7), monday - timedelta(1)),
        "上个?月|last month": (month_end.replace(day=1), month_end),
        "[这本]个?(?:周|星期|礼拜)|this week": (monday, today),
    }
    return None if dated else next((days for words, days in periods.items() if re.search(words, query)), None)


def _days(year: int, month: int, day: int = 0) -> tuple[date, date]:
    return date(year, month, day or 1), date(year, month, day or calendar.monthrange(year, month)[1])
