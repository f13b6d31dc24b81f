"""The ways of writing a date, and the days that each can mean. The sentence around it is not looked at here."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal, NamedTuple

from ..text import chinese_number

Form = Literal["explicit", "day", "loose", "week", "month", "year", "named month", "named year"]
"""`explicit` is 5月3日 and `day` is 明天. A `loose` form, such as 周五 or 三天内, may also be a habit or a rule.
`month` is 下个月 and `named month` is 4月. A week, a month or a year is given by its first day."""

HOLIDAYS = {
    "元旦": (1, 1),
    "情人节": (2, 14),
    "妇女节": (3, 8),
    "五一": (5, 1),
    "劳动节": (5, 1),
    "六一": (6, 1),
    "儿童节": (6, 1),
    "教师节": (9, 10),
    "国庆": (10, 1),
    "双十一": (11, 11),
    "双十二": (12, 12),
    "平安夜": (12, 24),
    "圣诞": (12, 25),
}
_DAYS_AHEAD = {"大前": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_DAYS_AHEAD |= {"day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0}
_DAYS_AHEAD |= {"tomorrow": 1, "tmr": 1, "day after tomorrow": 2}
_YEARS_AHEAD = {"大前": -3, "前": -2, "去": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_SHIFTS = {"上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2, "last": -1, "this": 0, "next": 1}
_ENGLISH_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_ENGLISH_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("一 1 mon", "二 2 tue", "三 3 wed", "四 4 thu", "五 5 fri", "六 6 sat", "日 天 末 7 sun")
_WEEKDAY_NUMBERS = {name: number for number, names in enumerate(_WEEKDAYS) for name in names.split()}
_YEAR_DIGITS = str.maketrans("零〇一二三四五六七八九", "00123456789")


class Written(NamedTuple):
    start: int
    end: int
    form: Form
    days: list[date]
    """What it can mean, in order: one day for 明天, and one in each nearby week for 周五."""


_Parts = dict[str, str]
"""The named groups of a pattern that matched."""


def _number(text: str) -> int:
    return int(text) if text.isdigit() else _ENGLISH_COUNTS.get(text) or chinese_number(text) or 0


def _years(parts: _Parts, today: date) -> list[int]:
    if "years_ahead" in parts:
        return [today.year + _YEARS_AHEAD[parts["years_ahead"]]]
    if "year" not in parts:
        return [today.year - 1, today.year, today.year + 1]
    year = int(parts["year"].translate(_YEAR_DIGITS))
    if len(parts["year"]) == 2:
        year += 2000 if 2000 + year <= today.year + 20 else 1900
    return [year]


def _days_of(months: list[tuple[int, int]], parts: _Parts) -> list[date]:
    """The stated day in each (year, month) that has it: the last for 月底, and the first if none is stated."""
    days = []
    for year, month in months:
        with suppress(ValueError):
            day = calendar.monthrange(year, month)[1] if "last" in parts else _number(parts.get("day", "1"))
            days.append(date(year, month, day))
    return days


def _month_after(today: date, months: int) -> tuple[int, int]:
    year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
    return year, month + 1


def _in_year(parts: _Parts, today: date) -> list[date]:
    if "month_name" in parts:
        month = _ENGLISH_MONTHS.index(parts["month_name"][:3]) + 1
    else:
        month = _number(parts.get("month", "12" if "last" in parts else "1"))
    return _days_of([(year, month) for year in _years(parts, today)], parts)


def _in_month(parts: _Parts, today: date) -> list[date]:
    shifts = [_SHIFTS[parts["shift"]]] if "shift" in parts else [-1, 0, 1]
    return _days_of([_month_after(today, shift) for shift in shifts], parts)


def _in_week(parts: _Parts, today: date) -> list[date]:
    shifts = [_SHIFTS[parts["shift"]]] if "shift" in parts else [-1, 0, 1]
    weekday = 6 if "last" in parts else _WEEKDAY_NUMBERS[parts.get("weekday", "mon")[:3]]
    return [today + timedelta(7 * shift + weekday - today.weekday()) for shift in shifts]


def _holiday(parts: _Parts, today: date) -> list[date]:
    return [date(year, *HOLIDAYS[parts["holiday"]]) for year in _years(parts, today)]


def _near_today(parts: _Parts, today: date) -> list[date]:
    return [today + timedelta(_DAYS_AHEAD[parts["word"]])]


def _shifted_year(parts: _Parts, today: date) -> list[date]:
    return [date(today.year + _SHIFTS[parts["shift"]], 1, 1)]


def _counted(parts: _Parts, today: date) -> list[date]:
    count = _number(parts["count"]) * (-1 if "ago" in parts else 1)
    if parts["unit"] in ("个月", "month"):
        year, month = _month_after(today, count)
        return [date(year, month, min(today.day, calendar.monthrange(year, month)[1]))]
    return [today + timedelta(count if parts["unit"] in ("天", "日", "day") else 7 * count)]


_NUMERALS = r"\d零〇一二两三四五六七八九十百"
# 5, 15, 五, 二十五
_NUMBER = r"\d\d?|[二三]?十[一二三四五六七八九]?|[一二两三四五六七八九]"
_MONTH = rf"(?P<month>{_NUMBER}) ?月份?"
_DAY = rf"(?P<day>{_NUMBER})"
_SHIFT = r"(?<![晚早马线网一])(?P<shift>上上|上|下下|下|这|本)一?个?"  # Not 晚上周五 or 看一下周报.
_WEEK = "(?:周|星期|礼拜)"
# Not the 一 of 下周一起吃饭, the 三 of 这周三次 or the 日 of 下周日报.
_WEEKDAY = r"(?P<weekday>一(?![次般些样直]|定(?!稿)|起(?![执实生开]))|[二三四五六](?!次)|日(?![报志记])|天(?![气宇])|[1-7](?!\d)|末)"
_YEAR_WORD = r"(?P<years_ahead>大?[前后]|[去今明])年"
# 2027年, 二〇二七年, 27年, 明年
_YEAR = (
    rf"(?:(?<![{_NUMERALS}])(?P<year>(?:19|20)?\d\d|(?:二[零〇])?[零〇一二][零〇一二三四五六七八九]) ?年|{_YEAR_WORD})"
)
_MAYBE_YEAR = rf"(?:{_YEAR}的? ?|(?<![{_NUMERALS}]))"
_HOLIDAY = rf"(?P<holiday>{'|'.join(HOLIDAYS)})(?:劳动|儿童)?节?"
# Latin letters end a word and Chinese ones do not, as the patterns are compiled with re.ASCII.
_MONTH_NAME = (
    r"\b(?P<month_name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?<!you )(?<!\bi )may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_ORDINAL = r"\b(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_ENGLISH_SHIFT = r"\b(?P<shift>next|last|this)"
_ENGLISH_WEEKDAY = (
    r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?<=by )(?:mon|tue|wed|thu|fri|sat|sun))\b(?!\.\w)"
)
_ENGLISH_COUNT = rf"(?P<count>\d\d?|{'|'.join(_ENGLISH_COUNTS)}) (?P<unit>day|week|month)s?\b"
_NUMBERED_THINGS = (
    "[楼线门机位房厅馆床口店桌场窗院栋车柜球字]|[工车座]位|电池|选手|同学|教[室学]|宿舍|公寓|食堂|会议室|嘉宾|技师"
)

# Where two overlap, the earlier one wins.
_FORMS: list[tuple[str, Form, Callable[[_Parts, date], list[date]]]] = [
    # 农历八月十五, 腊月二十号: lunar dates are not read.
    (rf"(?:[农阴旧]历的?[{_NUMERALS}]{{1,2}}|[正腊])月初?[{_NUMERALS}]{{0,3}}[日号]?", "explicit", lambda *_: []),
    # 2027-01-08, 2027/1/8, 2027年1.8
    (r"(?<!\d)(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.] ?(?P<day>\d\d?)(?!\d)[日号]?", "explicit", _in_year),
    # 明年1.8
    (rf"{_YEAR} ?(?P<month>\d\d?)[-/.](?P<day>\d\d?)(?![\d万倍%月])[日号]?", "explicit", _in_year),
    # 6月1日, 明年六月一号, 27年6月1, 三月十五, but not 6月1个 or the name 三月七
    (
        rf"{_MAYBE_YEAR}{_MONTH}的? ?{_DAY}(?: ?[日号]|(?<=[\d十])(?![{_NUMERALS}点个天次人元块万k])|(?<=十.))",
        "explicit",
        _in_year,
    ),
    # 3月底, 2027年3月末
    (rf"{_MAYBE_YEAR}{_MONTH}的?月?(?P<last>[底末])(?!薪)", "explicit", _in_year),
    # 明年底, 2027年年底
    (rf"{_YEAR}年?(?P<last>[底末])(?!薪)", "explicit", _in_year),
    # 明年五一, 2027年元旦
    (rf"{_YEAR}的?{_HOLIDAY}", "explicit", _holiday),
    # 15 January 2027, 3rd of May
    (rf"{_ORDINAL} (?:of )?{_MONTH_NAME}(?:,? (?P<year>\d{{4}})\b)?", "explicit", _in_year),
    # Jan 15, June 1st, 2027
    (rf"{_MONTH_NAME}\.? {_ORDINAL}(?:,? (?P<year>\d{{4}})\b)?", "explicit", _in_year),
    # 1/15, 1.15号, 01-15, but not part of 192.168.1.15
    (r"(?<![\w./:-])(?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d|[./:-]\d)[日号]?", "explicit", _in_year),
    # 下个月3号
    (rf"{_SHIFT}月的?{_DAY}[日号]", "day", _in_month),
    # 下月底, 这个月月末
    (rf"{_SHIFT}月的?月?(?P<last>[底末])(?!薪)", "day", _in_month),
    # 月底
    (r"(?P<last>月[底末](?!薪)|\bend of (?:the )?month\b)", "loose", _in_month),
    # 年底
    (r"(?P<last>年[底末](?!薪)|\bend of (?:the )?year\b)", "loose", _in_year),
    # 下周三, 下个星期的周三
    (rf"{_SHIFT}{_WEEK}(?:[,的]?{_WEEK})?{_WEEKDAY}", "day", _in_week),
    # 周五, but not 一周三次
    (rf"(?<![个一两]){_WEEK}{_WEEKDAY}", "loose", _in_week),
    # 三天后, 两周内, 3天前, 一个月以后
    (
        rf"(?<![{_NUMERALS}月第])(?P<count>{_NUMBER}) ?个?(?P<unit>天|日(?=内)|{_WEEK}|个月)[之以]?(?:[后内]|(?P<ago>前))",
        "loose",
        _counted,
    ),
    # 再过三天
    (rf"再过(?P<count>{_NUMBER})个?(?P<unit>天|{_WEEK}|个月)", "loose", _counted),
    # 20号, 20日, but not 3号楼, 第3号 or 三日游
    (
        rf"(?<![{_NUMERALS}月第路街a-z]){_DAY} ?(?:号(?!{_NUMBERED_THINGS})|(?<=\d)日(?![游元均]))",
        "explicit",
        _in_month,
    ),
    # 元旦, 国庆节, but not the name 王国庆, 五一广场 or 圣诞树
    (rf"(?<![{_NUMERALS}王李张刘陈杨赵黄周吴]){_HOLIDAY}(?![{_NUMERALS}路树帽]|广场|老人)", "loose", _holiday),
    # 说明天气, 证明日期, 发明早就: here 明 ends a word, as it does not in 老师说明天交 or 签证明天到期.
    (r"[说证表声聪文发光]明(?:天[气才空赋]|日[期志本常]|早[就已上]|晚[上了点]|儿[子童])", "day", lambda *_: []),
    # 明天, 明早, but not 小明天天 or 明日方舟
    (r"(?<![小清李黎])(?P<word>明)(?:天|日(?!方舟)|早|晚|儿)", "day", _near_today),
    # 今晚, 昨天, but not 如今天气, 今日头条 or 去年的今天
    (r"(?<![如至当迄年])(?<![年前后]的)(?P<word>[今昨])(?:天|日(?!头条)|早|晚|夜|儿)", "day", _near_today),
    # 后天, 大前天, but not 目前天气 or 后天性
    (r"(?<![以之然最目提先从此午饭])(?P<word>大?[前后])天(?!性|的努力)", "day", _near_today),
    # 这周内, 本月内
    (rf"{_SHIFT}{_WEEK}[之以]?(?P<last>内)(?!容)", "day", _in_week),
    (rf"{_SHIFT}月[之以]?(?P<last>内)(?!容)", "day", _in_month),
    # 下周, but not 上周报
    (rf"{_SHIFT}{_WEEK}(?![报期边末会])", "week", _in_week),
    # 下个月, but not 这个月饼
    (rf"{_SHIFT}月(?![饼亮球卡票租])", "month", _in_month),
    # 4月, 2027年3月, 明年三月份
    (rf"{_MAYBE_YEAR}{_MONTH}(?![{_NUMERALS}])", "named month", _in_year),
    # May 2026
    (rf"{_MONTH_NAME},? (?P<year>\d{{4}})\b", "named month", _in_year),
    # 去年, but not 说明年龄, 目前年薪 or 失去年终奖
    (rf"(?<![目之以提当过失如至然最]){_YEAR_WORD}(?![级龄纪轻薪份])", "year", _in_year),
    # 2027年. Alone, 27年 is as often a length of time.
    (r"(?<!\d)(?P<year>(?:19|20)\d\d) ?年", "named year", _in_year),
    # tomorrow
    (rf"\b(?P<word>{'|'.join(filter(str.isascii, _DAYS_AHEAD))})\b", "day", _near_today),
    # next Tuesday
    (rf"{_ENGLISH_SHIFT} {_ENGLISH_WEEKDAY}", "day", _in_week),
    # Friday, by Fri, but not Black Friday or Monday.com
    (rf"(?<!black )\b{_ENGLISH_WEEKDAY}", "loose", _in_week),
    # in two days, 3 weeks ago
    (rf"\bin {_ENGLISH_COUNT}", "loose", _counted),
    (rf"\b{_ENGLISH_COUNT} (?P<ago>ago)\b", "loose", _counted),
    # next week, this month, last year
    (rf"{_ENGLISH_SHIFT} week\b", "week", _in_week),
    (rf"{_ENGLISH_SHIFT} month\b", "month", _in_month),
    (rf"{_ENGLISH_SHIFT} year\b", "year", _shifted_year),
]
_PATTERNS = [(re.compile(pattern, re.ASCII), form, read) for pattern, form, read in _FORMS]
_WITH_YEAR_WORD: dict[Form, Form] = {"explicit": "day", "named month": "month"}


def written_dates(text: str, today: date) -> list[Written]:
    """In order and apart. `text` is in lower case, half width and simplified characters."""
    found = []
    taken: set[int] = set()
    for pattern, form, read in _PATTERNS:
        for match in pattern.finditer(text):
            if not taken.isdisjoint(range(*match.span())):
                continue
            # 2月30日 is no date, and takes its place all the same, so that 30日 is not read alone.
            taken.update(range(*match.span()))
            parts = {name: part for name, part in match.groupdict().items() if part}
            its_form = _WITH_YEAR_WORD.get(form, form) if "years_ahead" in parts else form
            with suppress(ValueError, OverflowError):
                if days := read(parts, today):
                    found.append(Written(match.start(), match.end(), its_form, days))
    return sorted(found)
