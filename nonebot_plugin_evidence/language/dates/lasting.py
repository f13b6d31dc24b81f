"""Facts that outlast a day: those that come round, and those whose date is only their start."""

import re
from contextlib import suppress
from datetime import date, timedelta

from .reader import Dated, times_in
from .spoken import weekday_of
from .tokens import pattern, scannable

_BESIDE_ITS_WORD = re.compile(r"（\d{4}-\d\d-\d\d）")


def is_routine(text: str, said: date) -> bool:
    """Whether it comes round and has no day of its own, as 周五前交每月的报表 has. A first or last day does not count."""
    dates, words = times_in(text, said, "future"), scannable(text)
    if not (pattern("comes round").search(words) or any(dated.repeats for dated in dates)):
        return False
    days = [dated for dated in dates if not (dated.is_doubtful or dated.is_period)]
    days = [dated for dated in days if not pattern("end before").search(words, 0, dated.start)]
    return not days or (len(days) == 1 and _starts(words, dates))


def goes_on(text: str, said: date) -> bool:
    """Whether a decision still holds after its date. In doubt it does: ending a standing rule is the worse mistake."""
    dates, words = times_in(text, said), scannable(text)
    return bool(pattern("comes round").search(words)) or any(dated.repeats for dated in dates) or _starts(words, dates)


def may_be_weekly(text: str, said: date) -> bool:
    """Whether only a bare weekday dates it, and in a way that a timetable would too: 组会改到周四, but not 周六8点集合."""
    words = scannable(_BESIDE_ITS_WORD.sub("", text))
    dates = times_in(words, said)
    is_set = (dated.is_doubtful or pattern("set for").search(words, 0, dated.start) for dated in dates)
    return all(dated.is_weekday for dated in dates) and any(is_set)


def _starts(rest: str, dates: list[Dated]) -> bool:
    for dated in dates:
        rest = rest[: dated.start] + "□" * (dated.end - dated.start) + rest[dated.end :]
    return bool(pattern("starts").search(rest))


def without_pinned_day(text: str) -> str:
    """每周五（2026-09-04）下午 and 每 2026-09-04 下午, as earlier releases stored them, become 每周五下午."""
    for stored, mend in ((_BESIDE_ITS_WORD, _without_bracket), (pattern("day for its word"), _as_a_word)):
        at = 0
        while found := stored.search(text, at):
            at = found.end()
            with suppress(ValueError):
                if (words := mend(found)) is not None:
                    text, at = text[: found.start()] + words + text[found.end() :], found.start()
    return text


def _without_bracket(found: re.Match[str]) -> str | None:
    before = scannable(found.string[: found.start()])
    dates = times_in(before, date.fromisoformat(found[0][1:-1]))
    if not dates or dates[-1].end != len(before) or scannable(found.string).startswith(("起", "开始"), found.end()):
        return None
    return "" if dates[-1].repeats else None


def _as_a_word(found: re.Match[str]) -> str | None:
    lead, day = found["lead"], date.fromisoformat(found["day"])
    ends_month = (day + timedelta(1)).day == 1
    if lead.isascii():
        return f"{lead} {day:%A}"
    if "周" in lead:
        return lead + weekday_of(day)
    if "年" in lead:
        return f"{lead}年底" if ends_month and day.month == 12 else None
    if "月" in lead:
        return f"{lead}月底" if ends_month else None
    return None if ends_month else lead + weekday_of(day)  # 每月底 and 每周三 both gave 每 2026-09-30.
