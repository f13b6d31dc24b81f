"""Read the dates that people write, from the day on which they wrote them."""

import calendar
import re
import string
from datetime import date, timedelta
from typing import Literal, NamedTuple

from .clause import MOVED_TO, Clause, Tense
from .forms import HOLIDAYS, Form, Written, written_dates
from .weekdays import plain_tense

Preference = Literal["past", "future"] | None
"""Which way a date lies when its sentence does not say: past in a query, and future in a typed to-do."""

# One character for one, so that positions hold in the original text.
_FOLDING = str.maketrans(
    string.ascii_uppercase
    + "０１２３４５６７８９，；！？：（）／．－～　"
    + "這個週禮後內號兩國慶節聖誕過來著剛經遲說氣農曆樓線",
    string.ascii_lowercase + "0123456789,;!?:()/.-~ " + "这个周礼后内号两国庆节圣诞过来着刚经迟说气农历楼线",
)
# Two numbers, which may as well be a version, a score or a fraction.
_BARE_NUMBERS = re.compile(r"(\d\d?)([-/.])(\d\d?)")
# Between the two dates of 下周一到周三, of 1月8日的会推迟到15号, and of 6月12日(周五).
_RANGE = re.compile(r" ?(?:到|至|-|~|to) ?")
_LIST = re.compile(r" ?(?:和|或者?|跟|、|and|or) ?")
_MOVE = re.compile(rf"[^。;\n]{{0,12}}{MOVED_TO}")
_BESIDE = re.compile(r"[ (),]{0,2}")
# 国庆后 and 元旦晚会 are not on the day itself.
_AROUND_HOLIDAY = re.compile(r"[之以过]?后|前后|期间|假|长假|晚会|快乐|的")
_WEEK = re.compile(r"周|星期|礼拜|week")
_PERIODS = ("week", "month", "year", "named month", "named year")


class Dated(NamedTuple):
    start: int
    end: int
    day: date
    form: Form
    is_doubtful: bool = False
    """The words around it suggest a habit, a number or another week, so `day` is only a possibility."""
    is_past: bool = False
    """Its sentence tells of something that has happened."""
    is_weekend: bool = False
    """`day` is the Sunday."""
    repeats: bool = False
    """It comes round, as in 每周五, and so is doubtful too."""
    is_weekday: bool = False
    """It is a bare 周五 or 周末, with no word for which week."""
    is_unmarked: bool = False
    """A weekday with nothing for or against its being one day. It is doubtful, except in a to-do or a query."""

    @property
    def relative(self) -> bool:
        return self.form not in ("explicit", "named month", "named year")

    @property
    def is_period(self) -> bool:
        return self.form in _PERIODS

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


def folded(text: str) -> str:
    return text.translate(_FOLDING)


def names_holiday(words: str) -> bool:
    return any(holiday in folded(words) for holiday in HOLIDAYS)


def dates_in(text: str, today: date, prefer: Preference = None) -> list[Dated]:
    """The days in a text, and the weeks and months that count from today."""
    return [dated for dated in times_in(text, today, prefer) if dated.form not in ("year", "named month", "named year")]


def times_in(text: str, today: date, prefer: Preference = None) -> list[Dated]:
    """As `dates_in`, with years and named months."""
    text = folded(text)
    found: list[Dated] = []
    for written in written_dates(text, today):
        dated = _read(text, written, today, prefer)
        if found:
            found[-1], dated = _read_together(text, found[-1], dated, today)
        found.append(_after_another_week(text, found, dated, today) if prefer != "past" else dated)
    return [dated._replace(is_doubtful=True) if dated.is_unmarked and not prefer else dated for dated in found]


def _read(text: str, written: Written, today: date, prefer: Preference) -> Dated:
    words, clause = text[written.start : written.end], Clause.around(text, written.start, written.end)
    is_weekday = written.form == "loose" and len(written.days) > 1 and _period_days(written) == 7
    plain = plain_tense(clause) if is_weekday else None
    tense = plain or clause.tense()
    day = _choose(written, today, tense if tense in ("past", "future") else prefer)
    is_past = tense == "past" and day <= today

    is_open = len(written.days) > 1
    repeats = is_open and (clause.repeats() or (written.form == "loose" and not is_past and clause.sets_a_routine()))
    repeats = repeats or (is_weekday and clause.is_in_a_round())
    is_doubtful = repeats or (is_open and not prefer and _is_torn(written, today, tense))
    if written.form == "loose" and not is_past and prefer != "future" and clause.suggests_habit():
        is_doubtful = True
    if names_holiday(words) and prefer != "past" and _AROUND_HOLIDAY.match(clause.after):
        is_doubtful = True
    if numbers := _BARE_NUMBERS.fullmatch(words):
        is_doubtful = is_doubtful or not _are_date(numbers, clause, prefer)

    if is_weekday and is_past and not plain and prefer != "past":
        is_doubtful = True
    is_unmarked = is_weekday and not is_doubtful and not is_past and (not plain or clause.suggests_habit())

    # What has happened is no habit.
    form = "day" if written.form == "loose" and is_past and not (is_weekday and is_doubtful) else written.form
    is_weekend = words.endswith(("周末", "星期末", "礼拜末"))
    return Dated(
        written.start, written.end, day, form, is_doubtful, is_past, is_weekend, repeats, is_weekday, is_unmarked
    )


def _after_another_week(text: str, earlier: list[Dated], dated: Dated, today: date) -> Dated:
    """In 下周出差，周三回来 the weekday may count from that week. In 下周答辩，周五前交稿 it does not."""
    if not dated.is_weekday or text.startswith(("前", "之前"), dated.end):
        return dated
    monday = today - timedelta(today.weekday())
    weeks = [
        (other.day - monday).days // 7
        for other in earlier
        if _WEEK.search(text, other.start, other.end)
        and not other.is_weekday
        and not _MOVE.fullmatch(text, other.end, dated.start)
    ]
    return _doubted(dated) if any(week < 0 if dated.is_past else week > 0 for week in weeks) else dated


def _doubted(dated: Dated) -> Dated:
    return dated._replace(is_doubtful=True, is_unmarked=False)


def _period_days(written: Written) -> int:
    """How often it comes round: 7 for 周五, about 30 for 20号, and about 365 for 6月1日."""
    return (written.days[1] - written.days[0]).days


def _is_torn(written: Written, today: date, tense: Tense | None) -> bool:
    """Whether the last day of this name and the next are both likely."""
    if _period_days(written) <= 31:
        return tense == "unclear"
    # 我1月5日回家了, said in December, is hardly eleven months ago.
    return tense == "past" and any(0 < (day - today).days <= 31 for day in written.days)


def _choose(written: Written, today: date, tense: Tense | None) -> date:
    days = written.days
    if len(days) == 1:
        return days[0]
    if tense == "past":
        return max((day for day in days if day <= today), default=days[0])
    # A date that has only just gone by is that one, rather than the next of its name.
    if _period_days(written) > 300:
        grace = 30 if tense == "future" or written.form == "loose" else 92
    else:
        grace = 0 if tense == "future" or written.form == "loose" else 7
    return min((day for day in days if (today - day).days <= grace), default=days[-1])


def _are_date(numbers: re.Match[str], clause: Clause, prefer: Preference) -> bool:
    if clause.suggests_number():
        return False
    if clause.suggests_date():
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
    between, words = text[first.end : second.start], text[second.start : second.end]
    if _BESIDE.fullmatch(between) and not first.is_period and not second.is_period:
        if second.form == "loose" and first.form != "loose":  # 6月12日(周五)
            return first, _doubted(second)
        if first.form == "loose" and second.form != "loose" and first.day != second.day:  # 周五(6月12日)
            return _doubted(first), second
        return first, second
    is_range = bool(_RANGE.fullmatch(between))
    if is_range and first.form == second.form == "loose":  # 周一到周五
        return _doubted(first), _doubted(second)
    if first.is_unmarked and second.is_weekday and not second.is_doubtful and _LIST.fullmatch(between):
        second = second._replace(is_unmarked=True)  # 周三或周五交

    if first.is_doubtful:
        return first, second
    if first.form in ("year", "named year"):
        return first, _in_year_of(first, second, words, between, today)
    if not first.is_period and (is_range or _LIST.fullmatch(between) or _MOVE.fullmatch(between)):
        return first, _counted_from(first, second, words, between, today)
    return first, second


def _open_days(words: str, today: date) -> list[date]:
    """The days that the words leave to choose from, or none if they name just one."""
    return [day for written in written_dates(words, today) if len(written.days) > 1 for day in written.days]


def _in_year_of(year: Dated, dated: Dated, words: str, between: str, today: date) -> Dated:
    """明年答辩，大概6月1日 and 去年我3月5日来的, but not 去年的发票1月5日前交."""
    is_near = len(between) <= 12 and "。" not in between and not between.startswith(("的", "度"))
    agrees = dated.is_past if year.day.year <= today.year else not dated.is_past
    days = _open_days(words, year.day)
    if is_near and agrees and len({day.year for day in days}) == 3:
        return dated._replace(day=days[1])
    return dated


def _counted_from(first: Dated, second: Dated, words: str, between: str, today: date) -> Dated:
    """下周一到周三, 下周二或周四, 1月8日推迟到15号, 下周五提前到周三."""
    days = _open_days(words, first.day)
    if not _MOVE.fullmatch(between):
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
