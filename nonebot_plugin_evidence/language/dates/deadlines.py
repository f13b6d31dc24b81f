"""The day on which a to-do is due."""

import re
from datetime import date

from .clause import MOVED_TO
from .reader import Dated, folded, times_in

_REACH = 12
_NEW = re.compile(rf"{MOVED_TO}$")
# 原定周五, 不是周五, 周五不行
_OLD_BEFORE = re.compile(r"(?:原定|原计划|原来|原本|本来|不是)[是在于]? ?$")
_OLD_AFTER = re.compile(r" ?(?:不行|来不及)")
# 时间待定, 日期另行通知, 改为待定, 无限期推迟, but not 地点待定, or 具体时间待定, which leaves only the hour open
_UNDECIDED = re.compile(
    r"(?:(?<!具体)(?:时间|日期)|期限|截止|ddl|改[为成]|^|[,( ]):? ?还?(?:待定|未定|没定|另定|再定|不确定|不限|[另再]行?通知|[待等]通知)"
    r"|\btb[ad]\b|无限期|(?:没有|不设|取消)(?:截止|期限)"
)


def deadline(text: str, today: date, *, is_to_do: bool = False) -> date | None:
    """The one day, today or later, that a message sets. Of a date that was moved, it is the new one.

    Any weekday will do in a message that is known to give a to-do. In others, it must plainly be one day.
    """
    due = _due(text, _candidates(text, times_in(text, today), today), is_to_do)
    return due if due and due >= today else None


def typed_deadline(text: str, today: date) -> date | None:
    """As `deadline`, for text that was typed as a fact: 1/15 and 1.15 are read, and it may be overdue."""
    return _due(text, _typed_dates(text, today), takes_any_weekday=True)


def corrected_deadline(old_text: str, old_due: date | None, new_text: str, today: date) -> date | None:
    """The due day after a correction. Unchanged date words keep their day, as 明天 may have been typed days ago."""
    old_words = [old_text[dated.start : dated.end] for dated in _typed_dates(old_text, today)]
    new_words = [new_text[dated.start : dated.end] for dated in _typed_dates(new_text, today)]
    if new_words == old_words and _is_undecided(new_text) == _is_undecided(old_text):
        return old_due
    return typed_deadline(new_text, today)


def _typed_dates(text: str, today: date) -> list[Dated]:
    return _candidates(text, times_in(text, today, "future"), today)


def _is_undecided(text: str) -> bool:
    return bool(_UNDECIDED.search(folded(text)))


def _before(text: str, dated: Dated) -> str:
    return folded(text[max(dated.start - _REACH, 0) : dated.start])


def _candidates(text: str, dates: list[Dated], today: date) -> list[Dated]:
    """Without habits, past events, words such as 昨天, and dates that no longer hold."""
    kept: list[Dated] = []
    for dated in dates:
        has_passed = dated.is_past or (dated.relative and dated.span[1] < today)
        is_old = _OLD_BEFORE.search(_before(text, dated)) or _OLD_AFTER.match(text, dated.end)
        if (dated.is_doubtful and not dated.is_unmarked) or has_passed or is_old:
            continue
        if _NEW.search(_before(text, dated)):
            kept.clear()
        kept.append(dated)
    return kept


def _due(text: str, dates: list[Dated], takes_any_weekday: bool) -> date | None:
    dates = [dated for dated in dates if not dated.is_period]
    if len({dated.day for dated in dates}) != 1 or _is_undecided(text[dates[-1].end :]):
        return None
    return dates[0].day if takes_any_weekday or not all(dated.is_unmarked for dated in dates) else None
