"""Read the dates that people write, from the day on which they wrote them."""

import calendar
import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

ANNOTATION = re.compile(r"\((?:\d{4}-)?\d\d-\d\d\)")
_N = r"(\d{1,2}|[一二两三四五六七八九十]{1,3})"
_DAY_WORDS = {"大前": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "後": 2, "大后": 3, "大後": 3}
_ENGLISH_DAYS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "day after tomorrow": 2}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SHIFT = r"(上上|上|下下|下|这|這|本)?[个個]?"
_Reader = Callable[[re.Match[str], date], date]


class Dated(NamedTuple):
    start: int
    end: int
    day: date
    relative: bool


def _number(text: str) -> int:
    if text.isdigit():
        return int(text)
    from cn2an import cn2an

    return int(cn2an(text, "smart"))


def _steps(word: str | None) -> int:
    return (word or "").count("下") - (word or "").count("上")


def _weekday(today: date, weekday: int, weeks: int | None) -> date:
    """Without 这, 上 or 下, a weekday is the next one, today included."""
    ahead = weekday - today.weekday()
    return today + timedelta(ahead % 7 if weeks is None else ahead + 7 * weeks)


def _chinese_weekday(found: re.Match[str], today: date) -> date:
    weekday = "一二三四五六日".index(found[2].translate(str.maketrans("123456天7末", "一二三四五六日日日")))
    return _weekday(today, weekday, _steps(found[1]) if found[1] else None)


def _english_weekday(found: re.Match[str], today: date) -> date:
    weeks = {"next": 1, "last": -1}.get((found[1] or "").lower())
    return _weekday(today, _WEEKDAYS.index(found[2].lower()), weeks)


def _in_month(today: date, months: int, day: int | None) -> date:
    year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
    return date(year, month + 1, day or calendar.monthrange(year, month + 1)[1])


def _nearest(today: date, month: int, day: int) -> date:
    """A date without a year lies at most three months back."""
    year = today.year + ((month - today.month + 3) % 12 - 3 + today.month - 1) // 12
    return date(year, month, day)


def _day_of_month(found: re.Match[str], today: date) -> date:
    day = _number(found[1])
    return _in_month(today, int(day < today.day - 7), day)


# Earlier forms win where two overlap. The look-arounds keep 说明天气, 目前天气, 每周五 and 3号楼 out.
_FORMS: list[tuple[re.Pattern[str], bool, _Reader]] = [
    (re.compile(pattern, re.IGNORECASE), relative, reader)
    for pattern, relative, reader in (
        (
            r"(?<!\d)(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)(?!\d)[日号號]?",
            False,
            lambda m, _: date(int(m[1]), int(m[2]), int(m[3])),
        ),
        (
            rf"{_N}\s?月\s?{_N}(?:\s?[日号號]|(?![\d点个]))",
            False,
            lambda m, t: _nearest(t, _number(m[1]), _number(m[2])),
        ),
        (r"(?<![\d./-])(\d\d?)[-/.](\d\d?)(?![\d./-])", False, lambda m, t: _nearest(t, int(m[1]), int(m[2]))),
        (
            rf"\b({'|'.join(_MONTHS)})[a-z]*\.? (\d\d?)(?:st|nd|rd|th)?\b",
            False,
            lambda m, t: _nearest(t, _MONTHS.index(m[1].lower()) + 1, int(m[2])),
        ),
        (rf"{_N}月底", False, lambda m, t: _in_month(_nearest(t, _number(m[1]), 1), 0, None)),
        (rf"(上|下下|下|这|這|本)[个個]?月{_N}[日号號]", True, lambda m, t: _in_month(t, _steps(m[1]), _number(m[2]))),
        (rf"(?<![每个個]){_SHIFT}月底", True, lambda m, t: _in_month(t, _steps(m[1]), None)),
        (rf"(?<![\d月]){_N}[号號](?![楼樓线線门門机機位房厅馆床口店桌场窗])", False, _day_of_month),
        (
            rf"(?<![每逢个個一两]){_SHIFT}(?:周|週|星期|礼拜|禮拜)([一二三四五六日天1-7]|末)(?![次起直些样般定下\d])",
            True,
            _chinese_weekday,
        ),
        (
            r"(?<![说說证證表声聪文发])(明)(?:天|日(?!方舟)|早|晚|儿)|(?<![如至当迄])(今)(?:天|日(?!头条)|早|晚|儿)|(昨)(?:天|日|晚)"
            r"|(?<![以之然最目提先从此午饭])(大?[前后後])天(?![性的])",
            True,
            lambda m, t: t + timedelta(_DAY_WORDS[m[m.lastindex or 0]]),
        ),
        (
            rf"{_N}[个個]?(天|周|週|星期)[之以]?[后後内內]",
            True,
            lambda m, t: t + timedelta(_number(m[1]) * (1 if m[2] == "天" else 7)),
        ),
        (rf"\b({'|'.join(_ENGLISH_DAYS)})\b", True, lambda m, t: t + timedelta(_ENGLISH_DAYS[m[1].lower()])),
        (rf"(?<!every )\b(?:(next|last|this) )?({'|'.join(_WEEKDAYS)})\b", True, _english_weekday),
        (r"\bin (\d\d?) (day|week)s?\b", True, lambda m, t: t + timedelta(int(m[1]) * (1 if len(m[2]) == 3 else 7))),
    )
]
_NO_ONE_DAY = re.compile(r"每|逢|固定|一般|平时|通常|以后|上回|上次|那次|那个")
"""After one of these, a bare 周五 is a habit or a memory, and not the coming Friday."""


def dates_in(text: str, today: date) -> list[Dated]:
    found: list[Dated] = []
    for dated in _readings(text, today):
        if all(dated.end <= other.start or other.end <= dated.start for other in found):
            found.append(dated)
    return sorted(found)


def _readings(text: str, today: date) -> Iterator[Dated]:
    for pattern, relative, reader in _FORMS:
        for match in pattern.finditer(text):
            if reader is _chinese_weekday and not match[1] and _NO_ONE_DAY.search(text[: match.start()]):
                continue
            try:
                yield Dated(*match.span(), reader(match, today), relative)
            except ValueError:
                continue  # 13/45 is no date.


def annotate(text: str, today: date) -> str:
    """明天 becomes 明天(05-25). The year is written where it is not the message's own."""
    for dated in reversed(dates_in(text, today)):
        if dated.relative and not ANNOTATION.match(text, dated.end):
            written = dated.day.isoformat().removeprefix(f"{today.year}-")
            text = f"{text[: dated.end]}({written}){text[dated.end :]}"
    return text
