"""A fact's text for a place that shows its day already."""

import re
from datetime import date

from .forms import is_festival
from .reader import dates_in
from .tokens import pattern

# The rest of 周五之前, but not the 前 of 前往.
_TAIL = re.compile(r"\s*(?:[之以]?前(?![往台端面去]))?[\s，,：:]*")
_PART_OF_DAY = {"早": "早上", "晚": "晚上", "夜": "晚上"}


def without_day(text: str, day: date, said_on: date) -> str:
    """2027-01-08 前交报告 becomes 交报告, and 班会改到周五 班会改到这天. A text with other days too stays whole."""
    weekday = ("一", "二", "三", "四", "五", "六", "日天")[day.weekday()]
    short = re.sub(rf"(?<=[\d日号天])\s?[（(](?:周|星期)[{weekday}][）)]", "", text)
    found = dates_in(short, said_on, "future")
    if any(dated.day != day or dated.form in ("week", "month") for dated in found):
        return text
    for dated in reversed(found):
        before, word, after = short[: dated.start], short[dated.start : dated.end], short[dated.end :]
        if is_festival(dated.token) or dated.is_doubtful or dated.is_weekend or re.match("[A-Za-z]", word):
            continue
        part = _PART_OF_DAY.get(word[-1], "")
        if before.endswith(("（", "(")) and after.startswith(("）", ")")):
            short = before[:-1] + after[1:]
        elif pattern("needs a day").search(before) or after.lstrip().startswith(
            ("起", "开始", "后", "之后", "以后", "的", "那")
        ):
            short = f"{before.rstrip()}这天{part}{after.lstrip()}"
        else:
            short = before.rstrip() + part + (after if part else _TAIL.sub("", after, count=1))
    return short.strip(" ，,：:") or text
