"""Read a time of day or an amount that someone typed as a whole value."""

import re
import unicodedata
from datetime import time
from decimal import Decimal

from .cues import folded
from .dates.hours import hours_in
from .text import chinese_number

_EVERY_DAY = re.compile(r"^(?:每[天日]|每(?=[早晚]))")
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
    clock = _EVERY_DAY.sub("", squeezed(text)).replace(".", ":")
    clock += "点" * clock.isdecimal()
    hours = hours_in(f"今天{clock}")  # After a day, even 一点 is an hour.
    minutes = hours[0].minutes if hours and hours[0][:2] == (2, 2 + len(clock)) else None
    return None if minutes is None else time(minutes // 60 % 24, minutes % 60)


def amount(text: str) -> int | None:
    if not (found := _AMOUNT.fullmatch(squeezed(text))):
        return None
    if found["words"]:
        return chinese_number(found["words"])
    value = Decimal(found["digits"].replace(",", "")) * _SCALES[found["scale"]]
    return int(value) if value == int(value) else None
