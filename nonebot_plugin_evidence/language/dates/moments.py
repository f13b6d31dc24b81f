"""The day and the time of a to-do or an event, put together. Every datetime is in the bot's zone."""

import re
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from .clause import MOVED_TO, Clause
from .deadlines import corrected_deadline, deadline, typed_deadline
from .hours import BLANK, DAY, PART, Hour, delays_in, hours_in
from .reader import Dated, folded, times_in

_MOVED = re.compile(MOVED_TO)
_OLD = re.compile(r"(?:原定|原计划|原来|原本|本来|不是)[^,。;]{0,6}$")
_AT_DAWN = re.compile(r"起床|早[饭餐操读]|晨|跑操|出操|升旗|日出|叫醒")
# 11点后禁止刷屏 and 宿舍11点熄灯 hold every day. Without a date, only a call such as 下午3点集合 is an event.
_GATHERING = re.compile(r"集合|开个?.?会|签到|出发|开始|截止|见[^,。;]?(?:$|[,。;!])")


class Due(NamedTuple):
    """As a fact stores them: YYYY-MM-DD and HH:MM. Either may be empty."""

    day: str = ""
    time: str = ""

    @classmethod
    def at(cls, moment: datetime) -> "Due":
        return cls(f"{moment:%Y-%m-%d}", f"{moment:%H:%M}")


def typed_due(text: str, now: datetime, *, is_event: bool = False) -> Due:
    """For text that is known to be a to-do or a decision."""
    if is_event and _states_a_timetable(text, now.date()):
        return Due()
    day = typed_deadline(text, now.date()) or _day_kept(text, now, True)
    return due_on(day, text, now) if day else _undated(text, now, is_event)


def _states_a_timetable(text: str, today: date) -> bool:
    """组会在周四 and 周五不发版, but not 周六爬山."""
    dates = times_in(text, today)
    is_stated = (text.endswith(("在", "是"), 0, d.start) or text.startswith(("不", "禁", "别"), d.end) for d in dates)
    return all(dated.is_unmarked for dated in dates) and any(is_stated)


def said_due(text: str, said: datetime, *, is_event: bool = False, is_to_do: bool = False) -> Due:
    """For a message, in which a date may as well be past or a habit. `is_to_do` is as for `deadline`."""
    day = deadline(text, said.date(), is_to_do=is_to_do) or _day_kept(text, said, is_to_do)
    return due_on(day, text, said) if day else _undated(text, said, is_event)


def corrected_due(old_text: str, old: Due, new_text: str, now: datetime, *, is_event: bool = False) -> Due:
    """Unchanged words keep their meaning, as 明天 may have been typed days ago."""
    old_day = date.fromisoformat(old.day) if old.day else None
    day = corrected_deadline(old_text, old_day, new_text, now.date())
    if not day:
        return _undated(new_text, now, is_event)
    if day == old_day and old.time:
        before, after = ([hour.minutes for hour in _hours_on(None, text, now)] for text in (old_text, new_text))
        if before == after:
            return old
        if before and before[0] > DAY:
            day -= timedelta(1)  # The stored day is the one after that of 今晚1点.
    return due_on(day, new_text, now)


def due_on(day: date, text: str, said: datetime, about: str = "") -> Due:
    """With the time that the text gives for that day. Of several, the one that `about` repeats, or the first."""
    hours = _hours_on(day, text, said)
    if not hours:
        return Due(day.isoformat())
    repeated = {hour.minutes % 720 for hour in _hours_on(day, about, said)}
    hour = next((hour for hour in hours if hour.minutes % 720 in repeated), hours[0])
    return _due(day, _settled(hour, day, text, said))


def without_moment(text: str, now: datetime) -> str:
    """What is left of 明天下午3点取快递 once the time is taken out."""
    dates, rest = dates_and_rest(text, now)
    spans = [(dated.start, dated.end) for dated in dates]
    spans += [(hour.start, hour.end) for hour in (*hours_in(rest), *delays_in(rest))]
    spans += [part.span() for part in PART.finditer(rest)]
    taken = {index for start, end in spans for index in range(start, end)}
    return "".join(character for index, character in enumerate(text) if index not in taken)


def part_of_day(text: str, now: datetime) -> str:
    """The last word such as 早上 or 下午, or the 晚 of 明晚. Empty if there is none."""
    return str(["", *PART.findall(dates_and_rest(text, now)[1])][-1])


def _day_kept(text: str, said: datetime, takes_any_weekday: bool) -> date | None:
    """In 原定明天9点，推迟到10点半 only the hour moves."""
    dates, rest = dates_and_rest(text, said)
    if len(dates) != 1 or dates[0].is_period or dates[0].day < said.date():
        return None
    if dates[0].is_doubtful and not (takes_any_weekday and dates[0].is_unmarked):
        return None
    move = _MOVED.search(rest, dates[0].end)
    return dates[0].day if move and any(hour.start == move.end() for hour in hours_in(rest)) else None


def _undated(text: str, said: datetime, is_event: bool) -> Due:
    """A time without any date is the next that the clock will show."""
    dates, rest = dates_and_rest(text, said)
    if dates or (is_event and not _GATHERING.search(rest)):
        return Due()
    delay = next(delays_in(rest), None)
    if not (hour := delay or next(iter(_hours_on(None, text, said)), None)):
        return Due()
    clause = Clause.around(rest, hour.start, hour.end)
    if clause.suggests_habit() or clause.tense() == "past" or "天天" in clause.lead_in:
        return Due()
    if delay:
        return Due.at(datetime.fromtimestamp(said.timestamp() + 60 * delay.minutes, said.tzinfo))
    today, clock = said.date(), said.hour * 60 + said.minute
    if (minutes := _settled(hour, today, text, said)) > clock:
        return _due(today, minutes - DAY if minutes - DAY > clock else minutes)
    tomorrow = today + timedelta(1)
    return _due(tomorrow, _settled(hour, tomorrow, text, said))


def dates_and_rest(text: str, said: datetime) -> tuple[list[Dated], str]:
    """The dates, and the folded text with each of them BLANK."""
    rest = list(folded(text))
    dates = [d for d in times_in(text, said.date()) if not (d.is_doubtful and d.form == "explicit")]
    for dated in dates:
        end = dated.end - (rest[dated.end - 1] in "早晚夜")
        rest[dated.start : end] = BLANK * (end - dated.start)
    return dates, "".join(rest)


def _hours_on(day: date | None, text: str, said: datetime) -> list[Hour]:
    """Those that still hold, and do not belong to another day that the text names."""
    dates, rest = dates_and_rest(text, said)
    hours = [hour for hour in hours_in(rest) if not _OLD.search(rest, max(hour.start - 12, 0), hour.start)]
    if moves := [move.end() for move in _MOVED.finditer(rest)]:
        moved = [hour for hour in hours if hour.start >= moves[-1]]
        # Where only the day moves, the hour stays.
        return moved if moved or PART.search(rest, moves[-1]) else hours
    # The 周五 of 1月8日（周五） is no other day.
    dates = dates[:1] + [
        d for before, d in pairwise(dates) if d.is_unmarked or not (d.is_doubtful and d.start - before.end <= 2)
    ]
    if len({dated.day for dated in dates}) < 2 or not day:
        return hours
    return [hour for hour in hours if next((d for d in reversed(dates) if d.start <= hour.start), dates[0]).day == day]


def _settled(hour: Hour, day: date, text: str, said: datetime) -> int:
    """A bare 3点 is in the afternoon, and a bare 8点 in the morning unless that is over."""
    if not hour.is_bare:
        return hour.minutes
    if day == said.date() and hour.minutes <= said.hour * 60 + said.minute:
        return hour.minutes + 720
    return hour.minutes + 720 if hour.minutes < 7 * 60 and not _AT_DAWN.search(text) else hour.minutes


def _due(day: date, minutes: int) -> Due:
    days, minutes = divmod(DAY - 1 if minutes == DAY else minutes, DAY)
    return Due((day + timedelta(days)).isoformat(), f"{minutes // 60:02}:{minutes % 60:02}")
