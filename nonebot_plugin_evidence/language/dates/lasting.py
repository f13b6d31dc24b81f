"""Facts that outlast a day: those that come round, and those whose date is only their start."""

import re
from contextlib import suppress
from datetime import date, timedelta

from .clause import MOVED_TO
from .hours import BLANK, PART
from .reader import Dated, folded, times_in
from .spoken import weekday_of

# 每天, 每两周, 每个工作日, 隔周, 逢周五, weekly, but not 每人50
_COMES_ROUND = re.compile(
    r"每隔?[\d一二两三四半]?个?(?:[天日晚早周月年季次逢]|星期|礼拜|学期|工作日)|[隔单双逢]周"
    r"|\b(?:every|daily|weekly|monthly|(?:mon|tues|wednes|thurs|fri|satur|sun)days)\b",
    re.ASCII,
)
# A date with all that restates it: 周一(2027-01-04), 2027-01-04 那周
_DAY = rf"{BLANK}[{BLANK} ()]*(?:那[天周])?"
_HOUR = rf"(?:{PART.pattern})? ?(?:[\d:零一二两三四五六七八九十]+[点时]半?|\d+:\d\d)? ?"
_STARTS = re.compile(
    # 1月1日起, 周六9点起, but not 6点起床
    rf"{_DAY}{_HOUR}起(?![床飞程跑草来身])"
    # 周一开始改用飞书, 从周六9点开始, but not 周六9点开始比赛 or 比赛周六开始
    rf"|{_DAY}开始[^\W\d]|[从自] ?{_DAY}{_HOUR}(?:开始|一起)"
    # 周一以后, 1月4日后不再受理, 1月1日正式生效, but not 周五后端评审
    rf"|{_DAY}(?:[以之往]后|后[,不再就都改禁]|{_HOUR}(?:正式)?(?:生效|[实施执]行|实施|启用))"
    # 周一起 and 下周一起改用飞书, whose 一起 is not "together"
    rf"|(?:周|星期|礼拜)一起|{_DAY}一起(?:[改禁不停,]|恢复)"
    # 即日起 and 以后都, but not 即日起至1月5日 or 下课以后
    r"|(?:即日|现在)起(?![至到])|今后|(?:^|[,。;:])以后"
    rf"|\b(?:from|starting|as of|effective|after)(?: on)? {BLANK}"
)

_SET_FOR = re.compile(rf"(?:{MOVED_TO}|[在于是])$")
_ISO = r"\d{4}-\d\d-\d\d"
_BESIDE_ITS_WORD = re.compile(rf"（{_ISO}）")
# 每 2026-09-04 下午 and 每月 2026-09-30 结账, and the second day of 每周二和 2026-09-03
_FOR_ITS_WORD = re.compile(
    rf"(?P<lead>每逢?|逢|(?:每[隔两]?|[隔单双])周的?|每个?[月年]的?|\b[Ee]very(?: other)?|每周[^，。；\d]{{1,9}}[和、到至或])"
    rf" ?(?P<day>{_ISO})(?!\d| ?(?:起|开始|那周))(?: (?=[^\x00-\x7f]))?"
)


def is_routine(text: str, said: date) -> bool:
    """Whether it comes round and has no day of its own, as 周五前交每月的报表 has. A first day does not count."""
    dates, words = times_in(text, said, "future"), folded(text)
    if not (_COMES_ROUND.search(words) or any(dated.repeats for dated in dates)):
        return False
    days = [dated for dated in dates if not (dated.is_doubtful or dated.is_period)]
    return not days or (len(days) == 1 and _starts(words, dates))


def goes_on(text: str, said: date) -> bool:
    """Whether a decision still holds after its date. In doubt it does: ending a standing rule is the worse mistake."""
    dates, words = times_in(text, said), folded(text)
    return bool(_COMES_ROUND.search(words)) or any(dated.repeats for dated in dates) or _starts(words, dates)


def may_be_weekly(text: str, said: date) -> bool:
    """Whether only a bare weekday dates it, and in a way that a timetable would too: 组会改到周四, but not 周六8点集合."""
    words = folded(_BESIDE_ITS_WORD.sub("", text))
    dates = times_in(words, said)
    is_set = (dated.is_doubtful or _SET_FOR.search(words, 0, dated.start) for dated in dates)
    return all(dated.is_weekday for dated in dates) and any(is_set)


def _starts(rest: str, dates: list[Dated]) -> bool:
    for dated in dates:
        rest = rest[: dated.start] + BLANK * (dated.end - dated.start) + rest[dated.end :]
    return bool(_STARTS.search(rest))


def without_pinned_day(text: str) -> str:
    """每周五（2026-09-04）下午 and 每 2026-09-04 下午, as earlier releases stored them, become 每周五下午."""
    for pattern, mend in ((_BESIDE_ITS_WORD, _without_bracket), (_FOR_ITS_WORD, _as_a_word)):
        at = 0
        while found := pattern.search(text, at):
            at = found.end()
            with suppress(ValueError):
                if (words := mend(found)) is not None:
                    text, at = text[: found.start()] + words + text[found.end() :], found.start()
    return text


def _without_bracket(found: re.Match[str]) -> str | None:
    before = folded(found.string[: found.start()])
    dates = times_in(before, date.fromisoformat(found[0][1:-1]))
    if not dates or dates[-1].end != len(before) or folded(found.string).startswith(("起", "开始"), found.end()):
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
