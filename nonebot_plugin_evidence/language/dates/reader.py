"""Read the dates that people write, from the day on which they wrote them."""

import calendar
import re
from datetime import date, timedelta
from typing import Literal, NamedTuple

from .forms import PERIODS, Form, days_of, form_of, is_festival
from .tokens import SENTENCE_END, Clause, Tense, Token, pattern, phrases_of, scannable, tokens_in

Preference = Literal["past", "future"] | None
"""Which way a date lies when its sentence does not say: past in a query, and future in a typed to-do."""

BARE_NUMBERS = re.compile(r"(\d\d?)([-/.])(\d\d?)")
_NEAR = 8
"""So many tokens back, one can still bear on another. It keeps a text that is full of dates cheap."""
_BESIDE = re.compile(r"[ (),]{0,2}")


class Dated(NamedTuple):
    start: int
    end: int
    day: date
    form: Form
    token: Token
    is_doubtful: bool = False
    """The words around it suggest a habit, a number or another week, so `day` is only a possibility."""
    is_past: bool = False
    """Its sentence tells of something that has happened."""
    repeats: bool = False
    """It comes round, as in 每周五, and so is doubtful too."""
    is_weekday: bool = False
    """It is a bare 周五 or 周末, with no word for which week."""
    is_unmarked: bool = False
    """A weekday with nothing for or against its being one day. It is doubtful, except in a to-do or a query."""
    is_unread: bool = False
    """It is only a piece of a date, as in 第十周周四 or 中秋节前一天. So it is doubtful, and `day` is not even possible."""

    @property
    def is_weekend(self) -> bool:
        """`day` is the Sunday."""
        return self.token.parts.get("weekday") == "末"

    @property
    def relative(self) -> bool:
        return self.form not in ("explicit", "named month", "named year")

    @property
    def is_period(self) -> bool:
        return self.form in PERIODS

    @property
    def span(self) -> tuple[date, date]:
        """The first and the last day that it covers."""
        if self.form == "week":
            return self.day, self.day + timedelta(6)
        if self.form in ("month", "named month"):
            return self.day, self.day.replace(day=calendar.monthrange(self.day.year, self.day.month)[1])
        if self.form in ("year", "named year"):
            return self.day, self.day.replace(month=12, day=31)
        return self.day - timedelta(1 if self.is_weekend else 0), self.day


def dates_in(text: str, today: date, prefer: Preference = None) -> list[Dated]:
    """The days in a text, and the weeks and months that count from today."""
    return [dated for dated in times_in(text, today, prefer) if dated.form not in ("year", "named month", "named year")]


def times_in(text: str, today: date, prefer: Preference = None) -> list[Dated]:
    """As `dates_in`, with years and named months."""
    if not pattern("may name a day").search(text := scannable(text)):
        return []  # As for most messages, at a tenth of the cost.
    tokens = tokens_in(text)
    unknown_weeks = [token for token in tokens if token.how == ("week",)][:_NEAR]
    found: list[Dated] = []
    for phrase in phrases_of(text, tokens):
        for place, token in enumerate(phrase):
            if token.kind != "day" or not (days := days_of(token, today)):
                continue
            dated = _read(text, token, days, today, prefer)
            if found:
                found[-1], dated = _read_together(text, found[-1], dated, today)
            if _is_a_piece(token, days, phrase[max(place - _NEAR, 0) : place], phrase[place + 1 : place + 2]):
                dated = _doubted(dated)._replace(is_unread=True)
            elif (
                prefer != "past"
                and dated.is_weekday
                and _follows_another_week(text, unknown_weeks, found, dated, today)
            ):
                dated = _doubted(dated)
            found.append(dated)
    return [dated._replace(is_doubtful=True) if dated.is_unmarked and not prefer else dated for dated in found]


def _read(text: str, token: Token, days: list[date], today: date, prefer: Preference) -> Dated:
    form, clause = form_of(token), Clause.around(text, token.start, token.end)
    is_open, is_loose, is_weekday = len(days) > 1, form == "loose", _cycle(days) == 7
    plain = clause.plain_tense() if is_weekday else None
    tense = plain or clause.tense()
    day = _choose(days, is_loose, today, tense if tense in ("past", "future") else prefer)
    is_past = tense == "past" and day <= today

    repeats = is_open and (clause.follows("every") or (is_loose and not is_past and clause.sets_a_routine()))
    repeats = repeats or (is_weekday and clause.is_in_a_round())
    numbers = BARE_NUMBERS.fullmatch(text, token.start, token.end)
    # 正月十五吃汤圆, said just after that day, may be about any year.
    is_any_year = token.how[1] == "lunar" and day < today and not is_past
    is_doubtful = bool(
        repeats
        or (is_open and not prefer and _is_torn(days, today, tense))
        or (is_loose and not is_past and prefer != "future" and clause.suggests_habit())
        or (is_festival(token) and prefer != "past" and (is_any_year or clause.precedes("around a festival")))
        or (numbers and not _are_date(numbers, clause, prefer))
        or (is_weekday and is_past and not plain and prefer != "past")
    )
    is_unmarked = is_weekday and not is_doubtful and not is_past and (not plain or clause.suggests_habit())
    if is_loose and is_past and not (is_weekday and is_doubtful):
        form = "day"  # What has happened is no habit.
    return Dated(token.start, token.end, day, form, token, is_doubtful, is_past, repeats, is_weekday, is_unmarked)


def _is_a_piece(token: Token, days: list[date], before: list[Token], after: list[Token]) -> bool:
    """Whether the rest of its phrase says which of its days is meant, or counts on from it."""
    if after and after[0].how == ("shift",):
        return True
    if is_festival(token):  # 今年除夕
        return any(other.how[:1] in (("year",), ("named year",)) for other in before)
    frames = (o.how != ("same",) if o.kind == "anchor" else o.kind == "day" and form_of(o) in PERIODS for o in before)
    return 0 < _cycle(days) <= 62 and any(frames)


def _follows_another_week(text: str, unknown: list[Token], earlier: list[Dated], dated: Dated, today: date) -> bool:
    """In 下周出差，周三回来 the weekday may count from that week. In 下周答辩，周五前交稿 it does not."""
    if text.startswith(("前", "之前"), dated.end):
        return False
    monday = today - timedelta(today.weekday())
    weeks = [
        (other.day - monday).days // 7
        for other in earlier[-_NEAR:]
        if (other.token.how[1] == "week" or other.token.parts.get("unit") in ("周", "星期", "礼拜", "week"))
        and not other.is_weekday
        and not pattern("move").fullmatch(text, other.end, dated.start)
    ]
    # 第十周考试，周四下午, but not 第三周的作业周五交
    ends = (t.end for t in unknown if t.end < dated.start and text[t.end] != "的")
    is_unknown = any(not SENTENCE_END.search(text, end, dated.start) for end in ends)
    return is_unknown or any(week < 0 if dated.is_past else week > 0 for week in weeks)


def _doubted(dated: Dated) -> Dated:
    return dated._replace(is_doubtful=True, is_unmarked=False)


def _cycle(days: list[date]) -> int:
    """How often it comes round: 7 for 周五, about 30 for 20号, about 365 for 6月1日, and 0 for 明天."""
    return (days[1] - days[0]).days if len(days) > 1 else 0


def _is_torn(days: list[date], today: date, tense: Tense | None) -> bool:
    """Whether the last day of this name and the next are both likely."""
    if _cycle(days) <= 31:
        return tense == "unclear"
    # 我1月5日回家了, said in December, is hardly eleven months ago.
    return tense == "past" and any(0 < (day - today).days <= 31 for day in days)


def _choose(days: list[date], is_loose: bool, today: date, tense: Tense | None) -> date:
    if tense == "past":
        return max((day for day in days if day <= today), default=days[0])
    # A date that has only just gone by is that one, rather than the next of its name.
    is_ahead = tense == "future" or is_loose
    grace = (30 if is_ahead else 92) if _cycle(days) > 300 else (0 if is_ahead else 7)
    return min((day for day in days if (today - day).days <= grace), default=days[-1])


def _are_date(numbers: re.Match[str], clause: Clause, prefer: Preference) -> bool:
    if clause.follows("number before") or clause.precedes("number after"):
        return False
    if clause.follows("date before") or clause.precedes("date after"):
        return True
    if prefer != "future":
        return False
    # In a to-do, 1/15 and 1.15 are dates. 写完2/3 and 复习3.2 are not, though 3.2 交报告 is.
    month, mark, day = numbers.groups()
    if mark == "-":  # 09-18 is as often a range of hours.
        return len(day) == 2 and not clause.before.strip()
    if mark == "/":
        return not (clause.before and int(month) < int(day) <= 5)
    return len(day) == 2 or not clause.before.strip()


def _read_together(text: str, first: Dated, second: Dated, today: date) -> tuple[Dated, Dated]:
    """Two neighbouring dates, each corrected by the other."""
    between = text[first.end : second.start]
    if _BESIDE.fullmatch(between) and not first.is_period and not second.is_period:
        if second.form == "loose" and first.form != "loose":  # 6月12日(周五)
            return first, _doubted(second)
        if first.form == "loose" and second.form != "loose" and first.day != second.day:  # 周五(6月12日)
            return _doubted(first), second
        return first, second
    is_range = bool(pattern("range").fullmatch(between))
    if is_range and first.form == second.form == "loose":  # 周一到周五
        return _doubted(first), _doubted(second)
    if first.is_unmarked and second.is_weekday and not second.is_doubtful and pattern("list").fullmatch(between):
        second = second._replace(is_unmarked=True)  # 周三或周五交

    if first.is_doubtful:
        return first, second
    if first.form in ("year", "named year"):
        return first, _in_year_of(first, second, between, today)
    if not first.is_period and (is_range or pattern("list").fullmatch(between) or pattern("move").fullmatch(between)):
        return first, _counted_from(first, second, between, today)
    return first, second


def _in_year_of(year: Dated, dated: Dated, between: str, today: date) -> Dated:
    """明年答辩，大概6月1日 and 去年我3月5日来的, but not 去年的发票1月5日前交."""
    is_near = len(between) <= 12 and "。" not in between and not between.startswith(("的", "度"))
    agrees = dated.is_past if year.day.year <= today.year else not dated.is_past
    days = days_of(dated.token, year.day)
    if is_near and agrees and len({day.year for day in days}) == 3:
        return dated._replace(day=days[1])
    return dated


def _counted_from(first: Dated, second: Dated, between: str, today: date) -> Dated:
    """下周一到周三, 下周二或周四, 1月8日推迟到15号, 下周五提前到周三."""
    if len(days := days_of(second.token, first.day)) < 2:
        return second
    if not pattern("move").fullmatch(between):
        days = [day for day in days if day >= first.day]
    elif first.day < today:
        return second
    elif "提前" in between:
        days = [day for day in days if today <= day < first.day]
    elif "推" in between or "延" in between:
        days = [day for day in days if day > first.day]
    elif first.form == "loose":
        return second
    else:
        days = [day for day in days if day >= today]
    if not days:
        return second
    nearest = min(days, key=lambda day: abs(day - first.day))
    if second.form == "loose" and first.form != "loose":
        return second._replace(day=nearest, form="day", is_doubtful=False, is_weekday=False, is_unmarked=False)
    return second._replace(day=nearest)
