"""A fact's text once its date is set by hand. The old day and hour, however worded, would contradict the new."""

import re
from datetime import date, datetime

from ..markup import MARKUP
from .hours import CLOCK, PART, delays_in, hours_in, minutes_of
from .moments import Due, dates_and_rest
from .reader import Dated, names_holiday
from .shortening import without_day

Edit = tuple[int, int, str]
"""The start and end of some words, and what takes their place."""
_UNTIL = re.compile(r" ?[-~到至] ?")
# The brackets of 1月8日（周五） and 周五（2027-01-08） say the same day again.
_REPEATED = re.compile(r"(\d{4}-\d\d-\d\d) ?[（(](?:\1|(?:周|星期).)[）)]")


def redated(text: str, old: Due, new: Due, said: datetime) -> str:
    """明天下午3点交表 becomes 2027-01-15 10:00 交表. Other days and hours that the text names stay."""
    if not old.day:
        return text
    dates, rest = dates_and_rest(MARKUP.sub(lambda markup: "某" * len(markup[0]), text), said)
    edits: list[Edit] = []
    for dated in dates:
        if _is_the_day(dated, dates, old.day) and not names_holiday(text[dated.start : dated.end]):
            end = dated.end - (rest[dated.end - 1] in "早晚夜")
            edits.append((dated.start, end, new.day or old.day))
            part = PART.match(rest, end + (rest[end : end + 1] == " "))
            if part and new.time and not _is_in(new.time, part[0]):
                edits.append((*part.span(), ""))
    edits += _hour_edits(rest, old, new)
    written = _REPEATED.sub(r"\1 ", _edited(text, edits))
    written = " ".join(written.split())
    return (written if new.day else without_day(written, date.fromisoformat(old.day), said.date())) or text


def _is_the_day(dated: Dated, dates: list[Dated], day: str) -> bool:
    """A lone 明天 is the day even if it now reads as another: a correction keeps what unchanged words meant."""
    if dated.repeats:
        return False
    is_doubtful = dated.is_doubtful and not dated.is_unmarked
    is_lone = len(dates) == 1 and dated.relative and not (dated.is_past or is_doubtful or dated.is_period)
    return is_lone or dated.day.isoformat() == day


def _hour_edits(rest: str, old: Due, new: Due) -> list[Edit]:
    if not old.time:
        return []
    edits = [(delay.start, delay.end, " ".join(new).strip()) for delay in delays_in(rest)][:1]
    for hour in hours_in(rest) if new.time != old.time else []:
        # 晚上12点 is stored as 23:59, and a bare 3点 as 15:00.
        if (hour.minutes - _minutes(old.time)) % 720 <= 1:
            until = _UNTIL.match(rest, hour.end)
            closing = CLOCK.match(rest, until.end()) if until else None
            return [(hour.start, closing.end() if closing else hour.end, new.time)]
    return edits


def _is_in(time: str, part: str) -> bool:
    clock = CLOCK.match(time)
    return bool(clock and minutes_of(clock, part) == _minutes(time))


def _minutes(time: str) -> int:
    return int(time[:2]) * 60 + int(time[3:])


def _edited(text: str, edits: list[Edit]) -> str:
    """With a space wherever new digits would touch a word."""
    written, at = "", 0
    for start, end, words in sorted(edits):
        written += text[at:start]
        written += " " * bool(words and written[-1:].isalnum()) + words
        at = max(at, end)
        written += " " * bool(words and text[at : at + 1].isalnum())
    return written + text[at:]
