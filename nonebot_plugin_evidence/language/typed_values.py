"""Read a time of day or an amount that someone typed as a whole value."""

import re
import unicodedata
from datetime import time
from decimal import Decimal

from .cues import folded
from .text import chinese_number

_NUMBER = r"[0-9]{1,2}|[零〇一二两三四五六七八九十]{1,3}"
# 8:30, 8.30, 21点, 每天早上7点半, 下午三点一刻, 八点零五分, 9pm
_TIME = re.compile(
    r"(?:每[天日]|每(?=[早晚]))?(?P<part>凌晨|清晨|早[上晨]?|上午|中午|下午|傍晚|晚[上间]?|夜[里间]|半夜)?"
    rf"(?P<hour>{_NUMBER})(?:[:.](?P<digits>[0-9]{{2}})(?::00)?|[点时](?:[整钟]|(?P<word>半|一刻|三刻)|(?P<minute>{_NUMBER})分?)?)?"
    r"(?P<half>[ap]m)?"
)
_MINUTES = {"半": 30, "一刻": 15, "三刻": 45}
# 50000, 50,000, 5万, 1.5w, 80k, 十万 tokens
_AMOUNT = re.compile(
    r"(?:(?P<digits>[0-9]{1,12}(?:,[0-9]{3}){0,3}(?:\.[0-9]{1,3})?)(?P<scale>[kwm千万])?|(?P<words>[零一二两三四五六七八九十百千万]{1,12}))"
    r"个?(?:tokens?)?"
)
_SCALES = {None: 1, "k": 1000, "千": 1000, "w": 10_000, "万": 10_000, "m": 1_000_000}


def squeezed(text: str) -> str:
    """Lower case, simplified, half width, and without spaces or a closing stop."""
    return "".join(folded(unicodedata.normalize("NFKC", text)).split()).rstrip("。.!")


def time_of_day(text: str) -> time | None:
    if not (found := _TIME.fullmatch(squeezed(text))):
        return None
    hour = _number(found["hour"])
    minute = _MINUTES.get(found["word"]) or _number(found["digits"] or found["minute"] or "0")
    if hour is None or minute is None or hour > 24 or minute > 59:
        return None
    hour = _on_the_day(hour, found["part"] or found["half"] or "")
    return None if hour is None else time(hour % 24, minute)


def amount(text: str) -> int | None:
    if not (found := _AMOUNT.fullmatch(squeezed(text))):
        return None
    if found["words"]:
        return chinese_number(found["words"])
    value = Decimal(found["digits"].replace(",", "")) * _SCALES[found["scale"]]
    return int(value) if value == int(value) else None


def _number(written: str) -> int | None:
    return int(written) if written.isdecimal() else chinese_number(written.lstrip("零〇") or "零")


def _on_the_day(hour: int, part: str) -> int | None:
    """None where the two contradict each other, as in 早上19点."""
    if not part:
        return hour
    if part in ("下午", "傍晚", "pm"):
        return hour % 12 + 12 if 0 < hour < 24 else None
    if part == "中午":
        return hour % 12 + 12 if hour in (1, 2) else hour if 10 < hour < 15 else None
    if part[0] in "晚夜半":
        return hour + 12 if 5 <= hour <= 12 else hour
    if hour == 12 and part in ("凌晨", "am"):
        return 0
    return hour if hour <= 12 else None
