"""The days that a date's token can mean. The sentence around it is not looked at here."""

from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import Any, Literal, cast

from dateutil.relativedelta import relativedelta

from .tokens import Token, number

Form = Literal["explicit", "day", "loose", "week", "month", "year", "named month", "named year"]
"""`explicit` is 5月3日 and `day` is 明天. A `loose` form, such as 周五 or 三天内, may also be a habit or a rule.
`month` is 下个月 and `named month` is 4月. A week, a month or a year is given by its first day."""
PERIODS = ("week", "month", "year", "named month", "named year")

# Each further 大, 上 or 下 is one more step.
_STEPS = {"前": -2, "昨": -1, "去": -1, "上": -1, "今": 0, "这": 0, "本": 0, "明": 1, "下": 1, "后": 2}
_STEPS |= {"day before yesterday": -2, "yesterday": -1, "last night": -1, "last": -1, "today": 0, "tonight": 0}
_STEPS |= {"this": 0, "tomorrow": 1, "tmr": 1, "next": 1, "day after tomorrow": 2}
_ENGLISH_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("一 1 mon", "二 2 tue", "三 3 wed", "四 4 thu", "五 5 fri", "六 6 sat", "日 天 末 7 sun")
WEEKDAY_NUMBERS = {name: index for index, names in enumerate(_WEEKDAYS) for name in names.split()}
_YEAR_DIGITS = str.maketrans("零〇一二三四五六七八九", "00123456789")
_LUNAR_MONTHS = {"正月": "1", "大年": "1", "冬月": "11", "腊月": "12"}
_OTHER_NAMES = {"五一": "劳动节", "六一": "儿童节", "年三十": "除夕", "大年三十": "除夕"}
_Parts = dict[str, str]


def days_of(token: Token, today: date) -> list[date]:
    """In order: one day for 明天, one in each nearby week for 周五, and none for 2月30日."""
    with suppress(ValueError, OverflowError):
        return _READERS[token.how[1]](token.parts, today)
    return []


def form_of(token: Token) -> Form:
    """明年6月1日 counts from today, as 6月1日 does not."""
    relative = {"explicit": "day", "named month": "month"} if "years_ahead" in token.parts else {}
    return cast(Form, relative.get(token.how[0], token.how[0]))


def is_festival(token: Token) -> bool:
    return token.how[1:] in (("festival",), ("lunar",))


def _steps(word: str) -> int:
    if word in _STEPS:
        return _STEPS[word]
    return _STEPS[word[-1]] + (len(word) - 1) * (1 if _STEPS[word[-1]] > 0 else -1)


def _shifts(parts: _Parts) -> list[int]:
    word = parts.get("shift") or parts.get("years_ahead")
    return [_steps(word)] if word else [-1, 0, 1]


def _years(parts: _Parts, today: date) -> list[int]:
    if "year" not in parts:
        return [today.year + shift for shift in _shifts(parts)]
    year = int(parts["year"].translate(_YEAR_DIGITS))
    if len(parts["year"]) == 2:
        year += 2000 if 2000 + year <= today.year + 20 else 1900
    return [year]


def _in_months(months: list[date], parts: _Parts) -> list[date]:
    """The stated day in each month that has it: the last for 月底, and the first if none is stated."""
    if "last" in parts:
        return [month + relativedelta(day=31) for month in months]
    day = number(parts.get("day", "1"))
    return [found for month in months if (found := month + relativedelta(day=day)).day == day]


def _in_year(parts: _Parts, today: date) -> list[date]:
    if "month_name" in parts:
        month = _ENGLISH_MONTHS.index(parts["month_name"][:3]) + 1
    else:
        month = number(parts.get("month", "12" if "last" in parts else "1"))
    return _in_months([date(year, month, 1) for year in _years(parts, today)], parts)


def _in_week(parts: _Parts, today: date) -> list[date]:
    weekday = 6 if "last" in parts else WEEKDAY_NUMBERS[parts.get("weekday", "mon")[:3]]
    return [today + timedelta(7 * shift + weekday - today.weekday()) for shift in _shifts(parts)]


def _counted(parts: _Parts, today: date) -> list[date]:
    count = number(parts["count"]) * (-1 if "ago" in parts else 1)
    if parts["unit"] in ("个月", "month"):
        return [today + relativedelta(months=count)]
    return [today + timedelta(count if parts["unit"] in ("天", "日", "day") else 7 * count)]


def _lunar(parts: _Parts, today: date) -> list[date]:
    from borax.calendars.lunardate import LunarDate

    month, days = number(_LUNAR_MONTHS.get(parts["month"], parts["month"][:-1])), []
    for year in range(today.year - 2, today.year + 2):
        with suppress(ValueError):  # Not every month has a thirtieth.
            days.append(LunarDate(year, month, number(parts["day"])).to_solar_date())
    return [day for day in days if abs((day - today).days) < 400]


def _festival(parts: _Parts, today: date) -> list[date]:
    name, years = _OTHER_NAMES.get(parts["festival"], parts["festival"]), _years(parts, today)
    if name.startswith("双"):
        return [date(year, number(name[1:]), number(name[1:])) for year in years]
    return [day for year in years for day in _festival_in(name, year)]


@cache
def _festival_in(name: str, year: int) -> list[date]:
    festival = _festivals().get_festival(name) or _festivals().get_festival(f"{name}节")
    return [day.solar for day in festival.list_days(date(year, 1, 1), date(year, 12, 31))]


@cache
def _festivals() -> Any:
    from borax.calendars.festivals2 import FestivalLibrary

    library = FestivalLibrary.load_builtin()
    library.extend_term_festivals()
    return library


_READERS = {
    "year": _in_year,
    "month": lambda parts, today: _in_months([today + relativedelta(months=n) for n in _shifts(parts)], parts),
    "week": _in_week,
    "near": lambda parts, today: [today + timedelta(_steps(parts["word"]))],
    "counted": _counted,
    "lunar": _lunar,
    "festival": _festival,
}
