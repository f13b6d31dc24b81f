"""Write days into text: beside a relative one in a packet, in its place in a fact, and as a person would in chat."""

import re
from collections.abc import Mapping
from datetime import date

from ..kinds import FactKind
from ..text import spliced
from .forms import is_festival
from .reader import Dated, dates_in, times_in
from .tokens import pattern

# (05-25), (2027-01-01), (05-25起), (2026-06)
ANNOTATION = re.compile(r"\((?:(?:\d{4}-)?\d\d-\d\d起?|\d{4}-\d\d)\)")
PINNED = re.compile(r"（\d{4}-\d\d-\d\d）")
_PART_OF_DAY = {"早": "早上", "晚": "晚上", "夜": "晚上"}
_ENDINGS = _PART_OF_DAY | {"内": "前"}
_NEAR = {-1: "昨天", 1: "明天", 2: "后天"}
_DAYS_WITHOUT_YEAR = 180
"""A reader takes 1月8日 for the nearest such day, even across New Year."""
# The rest of 周五之前, but not the 前 of 前往.
_TAIL = re.compile(r"\s*(?:[之以]?前(?![往台端面去]))?[\s，,：:]*")


def annotate(text: str, today: date) -> str:
    """明天 becomes 明天(05-25). The year is written where it is not the message's own."""
    plain = (d for d in dates_in(text, today) if d.relative and not (d.is_doubtful or ANNOTATION.match(text, d.end)))
    return spliced(text, ((dated.end, dated.end, _annotation(dated, today.year)) for dated in plain))


def _annotation(dated: Dated, year: int) -> str:
    if dated.form == "month":
        return f"({dated.day:%Y-%m})"
    day = dated.day.isoformat().removeprefix(f"{year}-")
    return f"({day}起)" if dated.form == "week" else f"({day})"


def pin(text: str, today: date, kind: FactKind, readings: Mapping[str, Dated] | None = None) -> str:
    """Text that still reads right in a month. `readings` are what its words meant in the messages that it comes from.

    A loose form is one day only in a to-do. A decision keeps the word beside the date, and elsewhere it is a habit.
    What the text itself makes a routine, such as 每周五, stays whatever the message said.
    Nothing changes but relative dates, and an annotation that a model copied with one.
    """
    for dated in reversed(times_in(text, today, "future" if kind == FactKind.TODO else None)):
        before, word, after = text[: dated.start], text[dated.start : dated.end], text[dated.end :]
        meant = (readings or {}).get(word, dated)
        if not meant.relative or PINNED.match(after):
            continue
        is_doubtful = meant.is_doubtful and not (meant.is_unmarked and kind == FactKind.TODO)
        stays = (
            dated.repeats
            or is_doubtful
            or (meant.form == "loose" and kind not in (FactKind.TODO, FactKind.DECISION, FactKind.ERROR))
        )
        if bracket := ANNOTATION.match(after):
            agrees = bracket[0] in (_annotation(meant, meant.day.year), _annotation(meant, 0))
            if not dated.repeats and (not agrees or (stays and readings is None)):
                continue
            after = after[bracket.end() :]
        if stays:
            text = before + word + after
        elif is_festival(dated.token) or (meant.form == "loose" and kind != FactKind.TODO):
            text = f"{before}{word}（{meant.day}）{after}"
        else:
            text = _joined(before, _absolute(word, meant), after)
    return text


def _absolute(word: str, dated: Dated) -> str:
    day = dated.day
    if dated.form == "year":
        return f"in {day.year}" if word.isascii() else f"{day.year}年"
    if dated.form == "month":
        return f"{day:%Y-%m}" if word.isascii() else f"{day.year}年{day.month}月"
    if dated.form == "week":
        return f"the week of {day}" if word.isascii() else f"{day} 那周"
    return f"{day} {_ENDINGS.get(word[-1], '')}".rstrip()


def _joined(before: str, written: str, after: str) -> str:
    """With a space wherever the date's digits would touch a word."""
    if before[-1:].isalnum():
        written = " " + written
    if after[:1].isalnum() and written[-1].isdigit():
        written += " "
    return before + written + after


def spoken_day(day: date, today: date, time: str = "") -> str:
    """今天 18:00, 明天（周五）, 1月8日（周五）17:00, 2028年1月8日（周六）. `time` is HH:MM or empty."""
    ahead = (day - today).days
    if not ahead:
        return f"今天 {time}".strip()
    year = f"{day.year}年" if abs(ahead) > _DAYS_WITHOUT_YEAR else ""
    name = _NEAR.get(ahead) or f"{year}{day.month}月{day.day}日"
    return f"{name}（{weekday_of(day)}）{time}"


def weekday_of(day: date) -> str:
    return f"周{'一二三四五六日'[day.weekday()]}"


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
