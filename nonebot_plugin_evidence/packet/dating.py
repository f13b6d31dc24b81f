"""Write absolute dates into text: beside a relative one in a packet, and in its place in a fact."""

import re
from collections.abc import Mapping
from datetime import date

from .dates import Dated, dates_in
from .rows import FactKind

ANNOTATION = re.compile(r"\((?:(?:\d{4}-)?\d\d-\d\d起?|\d{4}-\d\d)\)")
_PARTS_OF_DAY = {"早": "早上", "晚": "晚上"}


def annotate(text: str, today: date) -> str:
    """明天 becomes 明天(05-25). The year is written where it is not the message's own."""
    for dated in reversed(dates_in(text, today)):
        if dated.relative and not dated.is_doubtful and not ANNOTATION.match(text, dated.end):
            day = dated.day.isoformat()
            written = (
                day[:7] if dated.form == "month" else day.removeprefix(f"{today.year}-") + "起" * (dated.form == "week")
            )
            text = f"{text[: dated.end]}({written}){text[dated.end :]}"
    return text


def pin(text: str, today: date, kind: FactKind, readings: Mapping[str, Dated] | None = None) -> str:
    """Text that still reads right in a month. `readings` are what its words meant in the messages that it comes from.

    A loose form is one day only in a to-do. A decision keeps the word beside the date, and elsewhere it is a habit.
    """
    text = ANNOTATION.sub("", text)
    for dated in reversed(dates_in(text, today)):
        word = text[dated.start : dated.end]
        meant = (readings or {}).get(word, dated)
        if not meant.relative or meant.is_doubtful or (meant.form == "loose" and kind not in ("待办", "决策", "错误")):
            continue
        if meant.form == "loose" and kind != "待办":
            written = f"{word}（{meant.day}）"
        elif meant.form == "month":
            written = f" {meant.day:%Y-%m} " if word.isascii() else f" {meant.day.year}年{meant.day.month}月"
        elif meant.form == "week":
            written = f"the week of {meant.day}" if word.isascii() else f" {meant.day} 那周"
        else:
            written = f" {meant.day} " + _PARTS_OF_DAY.get(word[-1], "前" * word.endswith("内"))
        text = text[: dated.start] + written + text[dated.end :]
    return re.sub(r" (?=[，。；、）])|(?<=[，。；、（：]) ", "", " ".join(text.split()))


def deadline(text: str, today: date) -> date | None:
    """The one day that a to-do's words name, leaving out words such as 昨天."""
    days = {
        dated.day
        for dated in dates_in(text, today)
        if dated.form not in ("week", "month") and not dated.is_doubtful and (dated.day >= today or not dated.relative)
        if not re.fullmatch(r"\d\d?[./-]\d\d?", text[dated.start : dated.end])  # 3.5 and 1-2 are seldom dates.
    }
    return days.pop() if len(days) == 1 else None
