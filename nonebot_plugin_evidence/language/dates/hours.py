"""The times of day that people write, and lengths of time."""

from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from .tokens import Clause, Token, number, pattern, phrases_of, scannable, tokens_in

DAY, _HALF = 24 * 60, 12 * 60
_MINUTES = {"半": 30, "一": 15, "1": 15, "三": 45, "3": 45}
_PARTS = {"一早": "早上", "一大早": "早上", "清早": "清晨", "正午": "中午", "深夜": "半夜", "am": "凌晨", "pm": "下午"}
_PARTS |= {"morning": "早上", "noon": "中午", "afternoon": "下午", "evening": "晚上", "night": "晚上", "tonight": "晚"}
_CUES = {"morning": (range(4, 12), 0), "dusk": (range(5, 9), _HALF), "night": (range(8, 13), _HALF)}
"""The bare hours that each of these patterns settles, and what it adds."""


class Hour(NamedTuple):
    start: int
    end: int
    minutes: int | None
    """From the start of its day: 晚上12点 and 今晚1点 lie beyond that day's end. None for 五六点, 3点多 or 早上19点."""
    is_bare: bool = False
    """Nothing says which half of the day is meant."""


def part_of(token: Token) -> str:
    """Such as 早上 or 下午, or the 晚 of 明晚. Empty if it names none."""
    part = token.parts.get("part", "")
    return _PARTS.get(part, part)


def hours_in(text: str) -> list[Hour]:
    """In order, each with the part of the day that stands before it. Of 2点到4点, the start counts."""
    text, hours, part = scannable(text), [], ""
    phrases = phrases_of(text, tokens_in(text))
    for phrase in phrases:
        for before, token, after in zip([None, *phrase], phrase, [*phrase[1:], None], strict=False):
            own = before and part_of(before)
            if token.kind != "clock":
                # 周五晚上聚餐，7点集合 goes on in the evening, and so does 今晚凌晨1点.
                is_later = own and part_of(token) == "凌晨"
                part = part if is_later else part_of(token) or ("" if token.kind == "day" else part)
            elif "now" not in token.parts and (before or _is_an_hour(text, token)):
                hour = hour_of(token, part)
                hour = hour if own or hour.minutes is not None else hour_of(token, "")
                hour = hour._replace(start=before.end - len(before.parts["part"])) if before and own else hour
                hours.append(hour._replace(minutes=None) if after and after.kind == "unread" else hour)
    noons = (token for phrase in phrases for token in phrase if part_of(token) == "中午")
    return hours or [Hour(noon.start, noon.end, _HALF) for noon in noons]


def hour_of(clock: Token, part: str) -> Hour:
    """`part` is the part of the day, where the token names none."""
    parts, part = clock.parts, part_of(clock) or part
    with suppress(ValueError, KeyError):
        hour, written = number(parts["hour"]), parts.get("digits") or parts.get("counted") or parts.get("minute")
        minute = number(written) if written else _MINUTES.get(parts.get("word", " ")[0], 0)
        if hour <= 24 and minute < 60 and (on_the_day := _on_the_day(hour, part)) is not None:
            minutes = max(on_the_day * 60 + minute - number(parts.get("short", "0")), 0)
            return Hour(clock.start, clock.end, minutes, not part and 0 < hour <= 12 and parts["hour"][0] != "0")
    return Hour(clock.start, clock.end, None)


def length_of(token: Token) -> int | None:
    """The minutes of 半小时后 or 提前一天. None for 两三个小时后."""
    units = {"days": DAY, "hours": 60, "quarters": 15, "minutes": 1}
    with suppress(ValueError):
        counts = ((token.parts.get(unit, "0"), minutes) for unit, minutes in units.items())
        total = sum((float(count) if "." in count else number(count)) * minutes for count, minutes in counts)
        return round(total + 30 * ("half" in token.parts)) or None
    return None


def settled(hour: Hour, day: date | None, text: str, now: datetime) -> int | None:
    """Its minutes, or None if it may be in either half of the day. Without a `day`, they count from today's start."""
    early, clock = hour.minutes, now.hour * 60 + now.minute
    if early is None or not hour.is_bare:
        return early if day or early is None else min(m for m in (early - DAY, early, early + DAY) if m > clock)
    cues = {add for name, (hours, add) in _CUES.items() if early // 60 in hours and pattern(name).search(text)}
    meant = early + min(cues) if len(cues) == 1 else None
    coming = min(m for m in range(early - _HALF, 2 * DAY, _HALF) if m > clock)
    if not day:
        is_soon = coming - clock <= 180
        if meant is not None:  # 4点叫我起床, said at three in the afternoon, may be about a nap.
            return coming if coming % DAY == meant % DAY else None if is_soon else coming + _HALF
        return coming if is_soon or coming % DAY >= 7 * 60 or coming // 60 == 24 else None
    if meant is not None or (day == now.date() and early <= clock):
        return early + _HALF if meant is None else meant
    is_either = cues or pattern("either half").search(text) or (early < 5 * 60 and pattern("morning").search(text))
    return None if is_either or 5 * 60 <= early < 7 * 60 + 50 else early + _HALF * (early < 5 * 60)


def _is_an_hour(text: str, clock: Token) -> bool:
    if clock.parts.keys() - {"hour"}:
        return True
    clause = Clause.around(text, clock.start, clock.end)
    return clock.parts.get("hour") != "一" and (clause.follows("hour before") or clause.precedes("hour after"))


def _on_the_day(hour: int, part: str) -> int | None:
    """None where the two contradict each other, as in 早上19点."""
    if not part:
        return hour
    if part in ("下午", "傍晚"):
        return hour % 12 + 12 if 0 < hour < 24 else None
    if part == "中午":
        return hour % 12 + 12 if hour in (1, 2) else hour if 10 < hour < 15 else None
    if part[0] in "晚夜半":
        return hour + 24 if hour < 5 else hour + 12 if hour <= 12 else hour
    if part == "凌晨":
        return hour % 12 if hour <= 12 else None
    return hour if (5 if part == "上午" else 3) <= hour <= 12 else None
