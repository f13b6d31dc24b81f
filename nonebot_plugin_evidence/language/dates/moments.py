"""The day and the time of a to-do or an event. Every datetime is in the bot's zone."""

from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from .hours import DAY, Hour, hours_in, length_of, part_of, settled
from .reader import Dated, times_in
from .tokens import Clause, pattern, phrases_of, scannable, tokens_in


class Due(NamedTuple):
    """As a fact stores them: YYYY-MM-DD and HH:MM. Either may be empty."""

    day: str = ""
    time: str = ""

    @classmethod
    def at(cls, moment: datetime) -> "Due":
        return cls(f"{moment:%Y-%m-%d}", f"{moment:%H:%M}")

    @property
    def minutes(self) -> int:
        return int(self.time[:2]) * 60 + int(self.time[3:])


def deadline(text: str, today: date, *, is_to_do: bool = False) -> date | None:
    """The one day, today or later, that a message sets. Of a date that was moved, it is the new one.

    Any weekday will do in a message that is known to give a to-do. In others, it must plainly be one day.
    """
    day = _one_day(text, _standing(text, times_in(text, today), today), is_to_do)
    return day if day and day >= today else None


def typed_due(text: str, now: datetime, *, is_event: bool = False) -> Due:
    """For text that is known to be a to-do or a decision: 1/15 and 1.15 are read, and it may be overdue."""
    if is_event and _states_a_timetable(text, now.date()):
        return Due()
    day = _one_day(text, _typed_dates(text, now.date()), True) or _day_kept(text, now, True)
    return due_on(day, text, now) if day else _undated(text, now, is_event)


def said_due(text: str, said: datetime, *, is_event: bool = False, is_to_do: bool = False) -> Due:
    """For a message, in which a date may as well be past or a habit. `is_to_do` is as for `deadline`."""
    day = deadline(text, said.date(), is_to_do=is_to_do) or _day_kept(text, said, is_to_do)
    return due_on(day, text, said) if day else _undated(text, said, is_event)


def corrected_due(old_text: str, old: Due, text: str, now: datetime, *, is_event: bool = False) -> Due:
    """The day stays unless the new words give another, or none. Unchanged words keep theirs: 明天 may be days old."""
    today = now.date()
    known = {old_text[dated.start : dated.end] for dated in _typed_dates(old_text, today)}
    dates = _typed_dates(text, today)
    new = [dated for dated in dates if text[dated.start : dated.end] not in known and str(dated.day) != old.day]
    is_open, was_open = (_leaves_day_open(words, today) for words in (text, old_text))
    day = _one_day(text, dates, True)
    if not old.day or (is_open and not was_open) or (new and (day or len(new) == len(dates))):
        return due_on(day, text, now) if day else _undated(text, now, is_event)
    before, after = ([hour.minutes for hour in _hours_on(None, words, now)] for words in (old_text, text))
    if before == after or not (after or dates or part_of_day(text)):
        return old
    is_day_after = old.time and before and (before[0] or 0) > DAY  # As 今晚1点 is stored.
    return due_on(date.fromisoformat(old.day) - timedelta(bool(is_day_after)), text, now, moved_from=old)


def due_on(day: date, text: str, said: datetime, about: str = "", moved_from: Due | None = None) -> Due:
    """With the time that the text gives for that day, unless it is in doubt. Of several, that of `about`, or the first."""
    hours = _hours_on(day, text, said)
    repeated = {hour.minutes % 720 for hour in _hours_on(day, about, said) if hour.minutes is not None}
    hour = next(
        (h for h in hours if h.minutes is not None and h.minutes % 720 in repeated), hours[0] if hours else None
    )
    minutes = settled(hour, day, scannable(text), said) if hour else None
    if hour and hour.minutes and hour.is_bare and moved_from and moved_from.time:  # 改到8点, of something at 19:00
        near = (m for m in (hour.minutes, hour.minutes + 720) if -120 <= m - moved_from.minutes <= 240)
        minutes = next(near, minutes)
    return Due(day.isoformat()) if minutes is None else _due(day, minutes)


def part_of_day(text: str) -> str:
    """The last word such as 早上 or 下午, or the 晚 of 明晚. Empty if there is none."""
    return ["", *filter(None, map(part_of, tokens_in(text)))][-1]


def names_unknown_day(text: str) -> bool:
    """As 开学那天下午2点 and 改到第十周 do, and 交第十周的作业 does not."""
    text = scannable(text)
    phrases = (phrase for phrase in phrases_of(text, tokens_in(text)) if any(t.kind == "anchor" for t in phrase))
    return any(len(phrase) > 1 or pattern("moved here").search(text, 0, phrase[0].start) for phrase in phrases)


def _leaves_day_open(text: str, today: date) -> bool:
    repeats = any(dated.repeats for dated in times_in(text, today, "future")) or "每天" in text
    return repeats or names_unknown_day(text) or bool(pattern("undecided").search(scannable(text)))


def _states_a_timetable(text: str, today: date) -> bool:
    """组会在周四 and 周五不发版, but not 周六爬山."""
    dates = times_in(text, today)
    is_stated = (text.endswith(("在", "是"), 0, d.start) or text.startswith(("不", "禁", "别"), d.end) for d in dates)
    return all(dated.is_unmarked for dated in dates) and any(is_stated)


def _typed_dates(text: str, today: date) -> list[Dated]:
    return _standing(text, times_in(text, today, "future"), today)


def _standing(text: str, dates: list[Dated], today: date) -> list[Dated]:
    """Without habits, past events, words such as 昨天, and dates that no longer hold."""
    kept: list[Dated] = []
    text = scannable(text)
    for dated in dates:
        clause = Clause.around(text, dated.start, dated.end)
        if (clause.follows("end before") or clause.precedes("start after")) and pattern("comes round").search(text):
            continue  # It only starts or ends a routine.
        has_passed = dated.is_past or (dated.relative and dated.span[1] < today)
        is_old = clause.follows("old day before") or clause.precedes("old day after")
        if not ((dated.is_doubtful and not dated.is_unmarked) or has_passed or is_old):
            kept = [dated] if clause.follows("moved here") else [*kept, dated]
    return kept


def _one_day(text: str, dates: list[Dated], takes_any_weekday: bool) -> date | None:
    dates = [dated for dated in dates if not dated.is_period]
    if len({dated.day for dated in dates}) != 1:
        return None
    rest = scannable(text[dates[-1].end :])
    move = pattern("MOVED_TO").search(rest)
    if pattern("undecided").search(rest) or (move and names_unknown_day(rest[move.start() :])):
        return None
    return dates[0].day if takes_any_weekday or not all(dated.is_unmarked for dated in dates) else None


def _dates(text: str, said: datetime) -> list[Dated]:
    """Without what is more likely a number."""
    return [d for d in times_in(text, said.date()) if d.is_unread or not (d.is_doubtful and d.form == "explicit")]


def _day_kept(text: str, said: datetime, takes_any_weekday: bool) -> date | None:
    """In 原定明天9点，推迟到10点半 only the hour moves."""
    dates = _dates(text, said)
    if len(dates) != 1 or dates[0].is_period or dates[0].day < said.date():
        return None
    if dates[0].is_doubtful and not (takes_any_weekday and dates[0].is_unmarked):
        return None
    move = pattern("MOVED_TO").search(scannable(text), dates[0].end)
    return dates[0].day if move and any(hour.start == move.end() for hour in hours_in(text)) else None


def _undated(text: str, said: datetime, is_event: bool) -> Due:
    """A time is the next that the clock will show, if no other word may name its day."""
    text, tokens = scannable(text), tokens_in(text)
    if _dates(text, said) or names_unknown_day(text) or (is_event and not pattern("gathering").search(text)):
        return Due()
    delay = next((token for token in tokens if token.kind == "delay"), None)
    if not (found := delay or next(iter(_hours_on(None, text, said)), None)):
        return Due()
    clause = Clause.around(text, found.start, found.end)
    is_anchored = any(t.kind == "anchor" and t.end <= found.start and text[t.end] != "的" for t in tokens)
    is_habit = clause.suggests_habit() or "天天" in clause.lead_in
    is_from_now = clause.follows("counts from now") or (not delay and clause.follows("a meeting"))
    if is_anchored or is_habit or clause.tense() == "past" or not is_from_now:
        return Due()
    if isinstance(found, Hour):
        minutes = settled(found, None, text, said)
        return Due() if minutes is None else _due(said.date(), minutes)
    minutes = length_of(found)
    return Due.at(datetime.fromtimestamp(said.timestamp() + 60 * minutes, said.tzinfo)) if minutes else Due()


def _hours_on(day: date | None, text: str, said: datetime) -> list[Hour]:
    """Those that still hold, and do not belong to another day that the text names."""
    text, dates = scannable(text), _dates(text, said)
    hours = [h for h in hours_in(text) if not pattern("old hour before").search(text, max(h.start - 12, 0), h.start)]
    if moves := [move.end() for move in pattern("MOVED_TO").finditer(text)]:
        moved = [hour for hour in hours if hour.start >= moves[-1]]
        # Where only the day moves, the hour stays.
        return moved if moved or part_of_day(text[moves[-1] :]) else hours
    # The 周五 of 1月8日（周五） is no other day.
    dates = dates[:1] + [
        d for before, d in pairwise(dates) if d.is_unmarked or not (d.is_doubtful and d.start - before.end <= 2)
    ]
    if len({dated.day for dated in dates}) < 2 or not day:
        return hours
    return [hour for hour in hours if next((d for d in reversed(dates) if d.start <= hour.start), dates[0]).day == day]


def _due(day: date, minutes: int) -> Due:
    days, minutes = divmod(DAY - 1 if minutes == DAY else minutes, DAY)
    return Due((day + timedelta(days)).isoformat(), f"{minutes // 60:02}:{minutes % 60:02}")
