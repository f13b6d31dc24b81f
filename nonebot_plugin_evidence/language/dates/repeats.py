"""What comes round or outlasts its day. A rule is in the part of iCalendar's that the bot can also say in words."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from ..text import spliced
from .forms import WEEKDAY_NUMBERS
from .reader import Dated, times_in
from .tokens import Token, number, pattern, scannable
from .writing import PINNED, weekday_of

_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_NAMES = dict(zip(_CODES, "一二三四五六日", strict=True))
_UNITS = {"DAILY": "天", "WEEKLY": "周", "MONTHLY": "个月", "YEARLY": "年"}
_DAY, _OF_MONTH = f"(?:{'|'.join(_CODES)})", "(?:-1|[12][0-9]?|3[01]?|[4-9])"
_WORKDAYS = "MO,TU,WE,TH,FR"
_EVERY = "(?:;INTERVAL=[1-9][0-9]?)?"
_RULE = re.compile(
    rf"FREQ=(?:(?:DAILY|YEARLY){_EVERY}|WEEKLY{_EVERY};BYDAY={_DAY}(?:,{_DAY}){{0,6}}"
    rf"|MONTHLY{_EVERY};(?:BYDAY=(?:-1|[1-4]){_DAY}|BYDAY={_WORKDAYS};BYSETPOS=-?1|BYMONTHDAY={_OF_MONTH}(?:,{_OF_MONTH}){{0,5}}))"
)


class Repeat(NamedTuple):
    rule: str
    """Such as FREQ=WEEKLY;BYDAY=MO,WE. The time of day is that of the first occurrence."""
    until: date | None = None

    @classmethod
    def checked(cls, rule: str, until: date | None = None) -> "Repeat":
        if not _RULE.fullmatch(rule):
            raise ValueError(rule)
        return cls(rule, until)

    @classmethod
    def parsed(cls, written: str, first: datetime) -> "Repeat":
        """From an RRULE in any of the spellings that a model uses. Raises ValueError for one that cannot be said."""
        parts = dict(part.split("=") for part in written.upper().removeprefix("RRULE:").strip(";").split(";"))
        unit, until, count = parts.pop("FREQ", ""), parts.pop("UNTIL", "").replace("-", ""), parts.pop("COUNT", "")
        if unit == "DAILY" and "BYDAY" in parts and parts.get("INTERVAL", "1") == "1":
            unit = "WEEKLY"
        if "BYSETPOS" in parts and parts.get("BYDAY") in _CODES:
            parts["BYDAY"] = parts.pop("BYSETPOS") + parts["BYDAY"]
        # What the first time says already.
        same = {"INTERVAL": 1, "BYHOUR": first.hour, "BYMINUTE": first.minute, "BYSECOND": 0, "WKST": "MO"}
        same |= {"BYMONTH": first.month, "BYMONTHDAY": first.day} if unit == "YEARLY" else {}
        parts = {name: value.lstrip("+") for name, value in parts.items() if value != str(same.get(name))}
        if not parts.keys() & {"BYDAY", "BYMONTHDAY"}:
            parts |= {"WEEKLY": {"BYDAY": _CODES[first.weekday()]}, "MONTHLY": {"BYMONTHDAY": str(first.day)}}.get(
                unit, {}
            )
        ordered = sorted(parts.items(), key=lambda part: (part[0] != "INTERVAL", part[0]))
        end = date(int(until[:4]), int(until[4:6]), int(until[6:8])) if until else None
        repeat = cls.checked(";".join([f"FREQ={unit}", *map("=".join, ordered)]), end)
        return repeat.times(int(count), first) if count else repeat

    @classmethod
    def of(cls, token: Token) -> "Repeat | None":
        """None for one that says too little, such as 每周 or 隔天."""
        parts, days = token.parts, ""
        with suppress(ValueError, IndexError):
            if "weekdays" in parts or "workdays" in parts:
                nth = "-1" if "last" in parts else str(number(parts["nth"])) if "nth" in parts else ""
                days = ";BYDAY=" + ",".join(nth + _CODES[day] for day in _weekdays(parts.get("weekdays", "一到五")))
            elif "days" in parts or "last" in parts:
                named = re.findall(r"[\d一二三四五六七八九十两]+", parts.get("days", ""))
                days = ";BYMONTHDAY=" + (",".join(str(number(day)) for day in named) or "-1")
            return cls.checked(f"FREQ={token.how[0]}{days}")
        return None

    def times(self, count: int, first: datetime) -> "Repeat":
        """It ends after so many occurrences."""
        if not 0 < count <= 1000 or not (coming := self.after(first, first - timedelta(seconds=1), count)):
            raise ValueError(count)
        return self._replace(until=coming[-1].date())

    def after(self, first: datetime, moment: datetime, count: int = 1) -> list[datetime]:
        """The next occurrences of a series that starts no earlier than `first`. Fewer once it ends."""
        from dateutil.rrule import rrulestr

        coming = rrulestr(self.rule, dtstart=first).xafter(moment, count)
        return [at for at in coming if not self.until or at.date() <= self.until]

    def spoken(self) -> str:
        """每天, 每周一、三, 每2周的周五, 每月最后一天"""
        parts = dict(part.split("=") for part in self.rule.split(";"))
        every, unit = parts.get("INTERVAL", "1"), _UNITS[parts["FREQ"]]
        head = f"每{unit[-1]}" if every == "1" else f"每{every}{unit}"
        if days := parts.get("BYMONTHDAY"):
            return head + "、".join("最后一天" if day == "-1" else f"{day}号" for day in days.split(","))
        if not (days := parts.get("BYDAY", "")):
            return head
        if place := parts.get("BYSETPOS"):
            return f"{head}{'第一' if place == '1' else '最后一'}个工作日"
        if unit == "个月":
            return f"{head}{'最后一' if days[0] == '-' else f'第{days[0]}'}个周{_NAMES[days[-2:]]}"
        names = "、".join(_NAMES[day] for day in _CODES if day in days).replace("一、二、三、四、五", "一至周五")
        return head + ("" if every == "1" else "的周") + names


def _weekdays(written: str) -> list[int]:
    """一三五, 二和周四, 一到五, 末"""
    days: list[int] = []
    for to, name in re.findall(r"([到至~-]?)(?:周|星期|礼拜)?([一二三四五六日天末1-7]|[a-z]+day)", written):
        day = WEEKDAY_NUMBERS[name[:3]]
        days += range(days[-1], day + 7 * (day < days[-1]) + 1) if to else (5, 6) if name == "末" else (day,)
    return sorted({day % 7 for day in days})


def comes_round(text: str, said: date) -> bool:
    return bool(pattern("comes round").search(scannable(text))) or any(one.repeats for one in times_in(text, said))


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
    return comes_round(text, said) or _starts(scannable(text), times_in(text, said))


def may_be_weekly(text: str, said: date) -> bool:
    """Whether only a bare weekday dates it, and in a way that a timetable would too: 组会改到周四, but not 周六8点集合."""
    words = scannable(PINNED.sub("", text))
    dates = times_in(words, said)
    is_set = (dated.is_doubtful or pattern("set for").search(words, 0, dated.start) for dated in dates)
    return all(dated.is_weekday for dated in dates) and any(is_set)


def _starts(words: str, dates: list[Dated]) -> bool:
    return bool(pattern("starts").search(spliced(words, ((d.start, d.end, "□" * (d.end - d.start)) for d in dates))))


def without_pinned_day(text: str) -> str:
    """每周五（2026-09-04）下午 and 每 2026-09-04 下午, as earlier releases stored them, become 每周五下午."""
    for stored, mend in ((PINNED, _without_bracket), (pattern("day for its word"), _as_a_word)):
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
