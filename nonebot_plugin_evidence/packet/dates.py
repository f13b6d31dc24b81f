"""Read the dates that people write, from the day on which they wrote them."""

import calendar
import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import Literal, NamedTuple

from ..text import chinese_number

Form = Literal["explicit", "day", "loose", "week", "month"]
"""A `loose` form, such as 周五 or 三天内, may also be a habit or a rule. A `week` or a `month` is given by its first day."""

_N = r"(\d{1,2}|[二三]?十[一二三四五六七八九]?|[一二两三四五六七八九])"
_SHIFT = r"(上上|上|下下|下|这|這|本)"
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_DAY_WORDS = {"大前": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "後": 2, "大后": 3, "大後": 3}
_ENGLISH_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
    "tmr": 1,
}
_ENGLISH_SHIFTS = {"next": 1, "this": 0, "last": -1}
_ENGLISH_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = r"((?:mon|tues|wednes|thurs|fri|satur|sun)day(?!\.\w)|(?<=by )(?:mon|tue|wed|thu|fri|sat|sun))"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_Reader = Callable[[re.Match[str], date], date]


class Dated(NamedTuple):
    start: int
    end: int
    day: date
    form: Form
    is_doubtful: bool = False
    """The words around it suggest a habit, a memory or another week, so `day` is only a possibility."""

    @property
    def relative(self) -> bool:
        return self.form != "explicit"


def _number(text: str) -> int:
    return int(text) if text.isdigit() else chinese_number(text) or 0


def _steps(word: str | None) -> int:
    return _ENGLISH_SHIFTS.get((word or "").lower(), (word or "").count("下") - (word or "").count("上"))


def _monday(today: date, weeks: int) -> date:
    return today + timedelta(7 * weeks - today.weekday())


def _weekday(found: re.Match[str], today: date) -> date:
    """Without 这, 上 or 下, a weekday is the next one, today included."""
    shift, name = found.groups() if len(found.groups()) == 2 else (None, found[1])
    if name.isascii() and name.isalpha():
        weekday = _WEEKDAYS.index(name[:3].lower())
    else:
        weekday = "一二三四五六日".index(name.translate(str.maketrans("123456天7末", "一二三四五六日日日")))
    return (
        _monday(today, _steps(shift)) + timedelta(weekday)
        if shift
        else today + timedelta((weekday - today.weekday()) % 7)
    )


def _in_month(today: date, months: int, day: int | None) -> date:
    year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
    return date(year, month + 1, calendar.monthrange(year, month + 1)[1] if day is None else day)


def _nearest(today: date, month: int, day: int) -> date:
    """A date without a year lies at most three months back."""
    year = today.year + ((month - today.month + 3) % 12 - 3 + today.month - 1) // 12
    return date(year, month, day)


def _day_of_month(found: re.Match[str], today: date) -> date:
    day = _number(found[1])
    return _in_month(today, int(day < today.day - 7), day)


def _after(found: re.Match[str], today: date) -> date:
    count = _ENGLISH_COUNTS.get(found[1].lower()) or _number(found[1])
    return today + timedelta(count * (1 if found[2].lower() in ("天", "day") else 7))


_DAY_OF_WEEK = (
    r"(一(?![次般些样直]|定(?!稿)|起(?![执实生开]))|[二三四五六](?!次)|日(?![报志记])|天(?![气氣宇])|[1-7](?!\d)|末)"
)
# Earlier forms win where two overlap. The look-arounds keep 说明天气, 目前天气, 每周五 and 3号楼 out.
_PATTERNS: list[tuple[str, Form, _Reader]] = [
    (
        r"(?<!\d)(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)(?!\d)[日号號]?",
        "explicit",
        lambda m, _: date(int(m[1]), int(m[2]), int(m[3])),
    ),
    (
        rf"{_N}\s?月\s?{_N}(?:\s?[日号號]|(?![\d点个]))",
        "explicit",
        lambda m, t: _nearest(t, _number(m[1]), _number(m[2])),
    ),
    (r"(?<![\d./-])(\d\d?)[-/.](\d\d?)(?![\d./-])", "explicit", lambda m, t: _nearest(t, int(m[1]), int(m[2]))),
    (
        rf"\b({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.? (\d\d?)(?:st|nd|rd|th)?\b",
        "explicit",
        lambda m, t: _nearest(t, _MONTHS.index(m[1].lower()) + 1, int(m[2])),
    ),
    (rf"{_N}月(?:的月)?底", "explicit", lambda m, t: _in_month(_nearest(t, _number(m[1]), 1), 0, None)),
    (rf"{_SHIFT}[个個]?月{_N}[日号號]", "day", lambda m, t: _in_month(t, _steps(m[1]), _number(m[2]))),
    (rf"{_SHIFT}[个個]?月月?底", "day", lambda m, t: _in_month(t, _steps(m[1]), None)),
    (r"(?<![每个個月])月底|\bend of (?:the )?month\b", "loose", lambda _, t: _in_month(t, 0, None)),
    (rf"(?<![\d月]){_N}[号號](?![楼樓线線门門机機位房厅馆床口店桌场窗])", "explicit", _day_of_month),
    (rf"(?<![晚早马线网]){_SHIFT}[个個]?{_WEEK}[,，]?(?:{_WEEK})?{_DAY_OF_WEEK}", "day", _weekday),
    (rf"(?<![每逢个個一两]){_WEEK}{_DAY_OF_WEEK}", "loose", _weekday),
    (
        r"(?<![说說证證表声聪文发小清李黎光])(明)(?:天|日(?!方舟)|早|晚|儿)|(?<![如至当迄])(今)(?:天|日(?!头条)|早|晚|儿)|(昨)(?:天|日|晚)"
        r"|(?<![以之然最目提先从此午饭])(大?[前后後])天(?![性的])",
        "day",
        lambda m, t: t + timedelta(_DAY_WORDS[m[m.lastindex or 0]]),
    ),
    (rf"{_N}[个個]?(天|周|週|星期)[之以]?[后後内內]", "loose", _after),
    (rf"{_SHIFT}[个個]?{_WEEK}[之以]?[内內]", "day", lambda m, t: _monday(t, _steps(m[1])) + timedelta(6)),
    (rf"(?<![晚早马线网一]){_SHIFT}[个個]?{_WEEK}(?![报期边末会])", "week", lambda m, t: _monday(t, _steps(m[1]))),
    (rf"(?<![晚早马线网一]){_SHIFT}[个個]?月(?![饼亮球卡票租])", "month", lambda m, t: _in_month(t, _steps(m[1]), 1)),
    (rf"\b({'|'.join(_ENGLISH_DAYS)})\b", "day", lambda m, t: t + timedelta(_ENGLISH_DAYS[m[1].lower()])),
    (rf"\b(next|last|this) {_WEEKDAY}\b", "day", _weekday),
    (rf"(?<!black )\b{_WEEKDAY}\b", "loose", _weekday),
    (rf"\bin (\d\d?|{'|'.join(_ENGLISH_COUNTS)}) (day|week)s?\b", "loose", _after),
    (r"\b(next|last|this) week\b", "week", lambda m, t: _monday(t, _steps(m[1]))),
    (r"\b(next|last|this) month\b", "month", lambda m, t: _in_month(t, _steps(m[1]), 1)),
]
_FORMS = [(re.compile(pattern, re.IGNORECASE | re.ASCII), form, reader) for pattern, form, reader in _PATTERNS]
_HABIT_BEFORE = re.compile(
    r"每(?!个?[人位组])|逢|固定|一般|平时|通常|以后|今后|[周例]会|喜欢|上回|上次|那次|入群|进群|收到货"
    r"|\b(?:every|each|never|always|usually|finished|was|went|did)\b",
    re.IGNORECASE,
)
_HABIT_AFTER = re.compile(
    r"[^，。,;；]{0,5}(?:都|喜欢|一般|通常|从不|不[接上动]|才能|已经|[去交做发到]了)| (?:morning|night|evening)s"
)
_BESIDE = re.compile(r"[\s(（)）,，]{0,2}")
_LINKED = re.compile(r"\s?(?:到|至|和|或者?|跟|、|-|~|and|or|to)\s?")


def dates_in(text: str, today: date) -> list[Dated]:
    found: list[Dated] = []
    for dated in _readings(text, today):
        if all(dated.end <= other.start or other.end <= dated.start for other in found):
            found.append(dated)
    found.sort()
    for at, dated in enumerate(found):
        if dated.form == "loose":
            found[at] = _in_context(text, dated, found[at - 1] if at else None, next(iter(found[at + 1 :]), None))
    return found


def _readings(text: str, today: date) -> Iterator[Dated]:
    for pattern, form, reader in _FORMS:
        for match in pattern.finditer(text):
            try:
                yield Dated(*match.span(), reader(match, today), form)
            except (ValueError, OverflowError):
                continue  # 13/45 is no date.


def _in_context(text: str, dated: Dated, before: Dated | None, after: Dated | None) -> Dated:
    """下周一到周三 stays in its week. 周一到周五, and a weekday beside its own date, name no new day."""
    left = text[before.end : dated.start] if before else "?"
    right = text[dated.end : after.start] if after else "?"
    if before and before.form == "day" and _LINKED.fullmatch(left) and re.match(_WEEK, text[dated.start :]):
        return dated._replace(day=_monday(before.day, 0) + timedelta(dated.day.weekday()), form="day")
    sides = [(other, between) for other, between in ((before, left), (after, right)) if other]
    is_doubtful = (
        any(other.form != "loose" and _BESIDE.fullmatch(between) for other, between in sides)
        or any(other.form == "loose" and between.strip() in ("到", "至", "-", "~", "to") for other, between in sides)
        or bool(
            _HABIT_BEFORE.search(text, max(dated.start - 40, 0), dated.start) or _HABIT_AFTER.match(text, dated.end)
        )
    )
    return dated._replace(is_doubtful=is_doubtful)
