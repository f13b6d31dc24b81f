"""The times of day that people write, alone or in a sentence. Text is folded, as by `reader.folded`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import chinese_number
from .clause import MOVED_TO

DAY = 24 * 60
BLANK = "□"
"""Stands for each character of a date, so that the 五 of 周五三点 is no part of the hour."""
_REACH = 12
_NUMBER = r"[0-9]{1,2}|[零〇一二两三四五六七八九十]{1,3}"
PART = re.compile(rf"凌晨|清晨|早[上晨]|上午|中午|下午|傍晚|晚[上间]|夜[里间]|半夜|(?<={BLANK})[早晚夜](?!一?[点些])")
# 8:30, 8.30, 21点, 早上7点半, 下午三点一刻, 八点零五分, 差十分八点, 9pm, and the 2 of 2到4点
CLOCK = re.compile(
    rf"(?:(?P<part>{PART.pattern}|[早晚])的? ?)?(?:差(?P<short>{_NUMBER})分)?(?<![0-9.a-z])(?P<hour>{_NUMBER})"
    rf"(?:(?P<mark>[:.])(?P<digits>[0-9]{{2}})(?::[0-9]{{2}})?"
    rf"| ?(?P<unit>[点點时時])(?:(?P<word>半|一刻|三刻|[整钟])|(?P<minute>(?=.分|十|[0-9零〇二三四五]十|[0-9零〇][0-9一二三四五六七八九])(?:{_NUMBER}))(?![个人号楼班])(?P<fen>分)?)?)?"
    r"(?: ?(?P<half>[ap]m)(?![a-z]))?(?![0-9])"
)
_MINUTES = {"半": 30, "一刻": 15, "三刻": 45}
_UNTIL = re.compile(rf" ?[-~到至] ?(?:{_NUMBER})[点时]")
# 第3点, 以下两点, 比例1:50, 绩点3点5
_COUNT_BEFORE = re.compile(r"(?:[第这那哪共]|[这那][场局]|[以如]下|比[例分]|绩点|版本)[是为:]? ?$")
# 3点建议, 两点要求, 三点五折, 21:19的比分
_COUNT_AFTER = re.compile(
    r"的?(?:建议|意见|要求|说明|想法|看法|原因|理由|感想|体会|心得|问题|注意事项|内容|不足|收获|比[分例]|[折倍%])"
)
# 一点点, 一点儿, 一点一点, 一点都不困, but not 一点点名
_A_LITTLE = re.compile(r"点(?![名到])|儿|一点|[都也][不没]")
# A bare 3点 is an hour after a date or a preposition, at the head of a clause, or before a word such as 前.
_HOUR_BEFORE = re.compile(rf"(?:^|[{BLANK},。;:!()\s在于从到至是我们家]|截止|{MOVED_TO})的? ?$")
_HOUR_AFTER = re.compile(
    r" ?(?:[之以]?前|左右|准时|开始|截止|集合|出发|开[会始]|[-~到至] ?[0-9一二两三四五六七八九十])"
)
# 半小时后, 10分钟以后, 一个半小时后, 1小时20分钟后, in 20 minutes
_COUNT = r"[0-9]{1,3}(?:\.[0-9])?|[一二两三四五六七八九十]{1,3}"
_DELAY = re.compile(
    rf"(?<![0-9.点])(?=[0-9一二两三四五六七八九十半])(?:(?P<hours>{_COUNT})?个?(?P<half>半)?个? ?(?:小时|钟头))?"
    rf"(?:(?P<minutes>{_COUNT}) ?分钟?|(?P<quarter>一刻钟))?(?<=[时头分钟])[之以]?后"
    r"|\bin (?:(?P<en_hours>[0-9]{1,2}) hours?|(?P<en_minutes>[0-9]{1,3}) min(?:ute)?s?)\b"
)


class Hour(NamedTuple):
    start: int
    end: int
    minutes: int
    """From the start of its day. 晚上12点 and 今晚1点 lie beyond that day's end."""
    is_bare: bool = False
    """Nothing says which half of the day is meant."""


def minutes_of(found: re.Match[str], part: str = "") -> int | None:
    """A match of CLOCK. `part` is the part of the day, where the match names none."""
    hour, short = _number(found["hour"]), _number(found["short"] or "0")
    minute = _MINUTES.get(found["word"]) or _number(found["digits"] or found["minute"] or "0")
    if hour is None or minute is None or short is None or hour > 24 or minute > 59:
        return None
    hour = _on_the_day(hour, found["part"] or found["half"] or part)
    return None if hour is None else max(hour * 60 + minute - short, 0)


def hours_in(text: str) -> list[Hour]:
    """In order. Of 2点到4点, only the start. The text's dates are BLANK."""
    hours: list[Hour] = []
    parts, part, last_end = list(PART.finditer(text))[::-1], "", -1
    for found in (found for found in CLOCK.finditer(text) if _is_an_hour(text, found)):
        while parts and parts[-1].start() < found.end():
            part = parts.pop()[0]  # 周五晚上聚餐，7点集合
        ends_a_range = found.start() - last_end <= 3 and text[last_end : found.start()].strip() in tuple("-~到至")
        last_end = found.end()
        minutes = minutes_of(found, part) or minutes_of(found)
        if minutes is not None and not ends_a_range:
            is_bare = not (part or found["part"] or found["half"] or found["hour"][0] == "0") and 60 <= minutes < 720
            hours.append(Hour(*found.span(), minutes, is_bare))
    return hours or [Hour(*noon.span(), 720) for noon in re.finditer(r"中午|正午|\bnoon\b", text)]


def delays_in(text: str) -> Iterator[Hour]:
    """半小时后 and the like, with minutes that count from when it was said."""
    for found in _DELAY.finditer(text):
        hours = _amount(found["hours"] or found["en_hours"]) + 0.5 * bool(found["half"])
        minutes = _amount(found["minutes"] or found["en_minutes"]) + 15 * bool(found["quarter"])
        if total := round(60 * hours + minutes):
            yield Hour(*found.span(), total)


def _is_an_hour(text: str, found: re.Match[str]) -> bool:
    before, after = text[max(found.start() - _REACH, 0) : found.start()], text[found.end() : found.end() + _REACH]
    if found["half"]:
        return True
    if not (found["unit"] or found["mark"]):
        return bool(_UNTIL.match(after)) and not _COUNT_BEFORE.search(before)
    if found[0].endswith("一点") and found["hour"] == "一" and (_A_LITTLE.match(after) or before.endswith("一点")):
        return False
    if found["part"] and (len(found["part"]) > 1 or found["hour"] != "一"):  # Not 早一点.
        return True
    if found["mark"] == "." or _COUNT_BEFORE.search(before) or _COUNT_AFTER.match(after):
        return False
    if found["mark"] or found["word"] or found["fen"]:
        return True
    if found["hour"] == "一" and not found["minute"]:  # Mostly "a little".
        return not found["part"] and before.endswith(BLANK) and not after.startswith(("点", "都", "也"))
    return bool(_HOUR_BEFORE.search(before) or _HOUR_AFTER.match(after))


def _number(written: str) -> int | None:
    return int(written) if written.isdecimal() else chinese_number(written.lstrip("零〇") or "零")


def _amount(written: str | None) -> float:
    return 0 if not written else float(written) if written.isascii() else chinese_number(written) or 0


def _on_the_day(hour: int, part: str) -> int | None:
    """None where the two contradict each other, as in 早上19点."""
    if not part:
        return hour
    if part in ("下午", "傍晚", "pm"):
        return hour % 12 + 12 if 0 < hour < 24 else None
    if part == "中午":
        return hour % 12 + 12 if hour in (1, 2) else hour if 10 < hour < 15 else None
    if part[0] in "晚夜半":
        return hour + 24 if hour < 5 else hour + 12 if hour <= 12 else hour
    if hour == 12 and part in ("凌晨", "am"):
        return 0
    return hour if hour <= 12 else None
