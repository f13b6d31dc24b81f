"""The one place where a fact is worded: `FactView` for chat and posts, `describe` for files, `for_model` for prompts."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from ..journal.roster import LEFT, Roster
from ..language.dates.reader import dates_in
from ..language.dates.writing import pin, spoken_day, without_day
from ..language.kinds import FactKind
from ..language.markup import MARKUP, MENTION
from ..language.masking import one_line
from .facts import GROUP, OPERATOR, Fact

_FRESH_DAYS = 60
STATE_NAMES = {
    "current": "有效",
    "done": "已完成",
    "superseded": "已不成立",
    "merged": "已合并",
    "expired": "已过期",
    "withdrawn": "已撤回",
}
# 2027-01-01, and 周五（2027-01-01） or 2027-01-01（周五）, whose weekday is about to be written again.
_WEEKDAY = r"(?:周|星期|礼拜)[一二三四五六日天]"
_ISO = re.compile(
    rf"(?:[本这下]?{_WEEKDAY})?（(\d{{4}}-\d\d-\d\d)）|(?<![\w/.=-])(\d{{4}}-\d\d-\d\d)(?![\w/-]|\.\w)", re.ASCII
)
_REPEATED_WEEKDAY = re.compile(rf"(（{_WEEKDAY}）|今天(?=（)) ?(?:[（(]{_WEEKDAY}[)）]|{_WEEKDAY})(?: (?=\d))?")
CLOCK = re.compile(r"\d[:：]\d\d|[\d一二两三四五六七八九十] ?[点时]|\d ?[ap]m", re.IGNORECASE)
_BETWEEN_NAMES = re.compile(r"(?<=⟧) *(?=⟦@)")
_EDGE = "\0"
"""Marks each end of a name or a day, until the spaces around it are settled."""
# The spaces in 交给 思雨 保管 and 截止 1月8日（周五） 17:00, but not that in 思雨 1月8日.
_STRAY_SPACE = re.compile(
    r"(?<=[^\x00-\x7f])(?:\x00 \x00?(?=[^\x00-\x7f])| \x00(?=[^\x00-\x7f]|\d+[年月]))|(?<=）)\x00 "
)


@dataclass(frozen=True)
class FactView:
    roster: Roster
    now: datetime

    def text(self, fact: Fact) -> str:
        """With names, and with its days as one would say them now."""
        return with_names(_with_days(fact, self.now)[0], self.roster)

    def dated(self, fact: Fact) -> str:
        text, hour = _dated(fact, self.now)
        return with_names(text, self.roster) + bracketed([hour])

    def full(self, fact: Fact) -> str:
        """The text with its date once, then what it leaves out: when, on whose word, and how far to trust it."""
        text, hour = _dated(fact, self.now)
        return with_names(text, self.roster) + bracketed([hour, *notes_on(fact, self.roster, self.now)])

    def line(self, fact: Fact, *, named: bool = False, tag: str | None = None) -> str:
        """#3 〔待办〕白鹭：明天（周二）交报告. The tag is its kind unless one is given."""
        tag = fact.kind if tag is None else topic_name(tag, self.roster)
        owner = f"{subject_name(fact.subject, self.roster)}：" if named else ""
        return f"#{fact.number} " + f"〔{tag}〕" * bool(tag) + owner + self.full(fact)

    def when(self, fact: Fact) -> str:
        return fact.due and spoken_day(date.fromisoformat(fact.due), self.now.date(), fact.due_time)

    def search_note(self, fact: Fact, is_ticked: bool) -> str:
        """What follows its stored text among search results, which a model may read too."""
        state = "已过期" if fact.state == "expired" else "已逾期" * fact.is_overdue(self.now)
        due = "" if fact.due in fact.text else fact.due
        return bracketed([due, until_note(fact, self.now), "本人已完成" if is_ticked else state])

    def under_its_day(self, fact: Fact) -> tuple[str, str]:
        """For a list that is headed by days: the hour if the text lacks it, and the text without its day."""
        said_on = datetime.fromtimestamp(fact.said_at, self.now.tzinfo).date()
        text = without_day(fact.text, date.fromisoformat(fact.due), said_on) if fact.due else fact.text
        return "" if CLOCK.search(MARKUP.sub("", text)) else fact.due_time, with_names(text, self.roster)


def subject_name(subject: str, roster: Roster) -> str:
    return "本群" if subject == GROUP else roster.name_of(subject)


def author_name(author: str, roster: Roster) -> str:
    return "机器人的主人" if author == OPERATOR else roster.name_of(author)


def until_note(fact: Fact, now: date | None) -> str:
    """到6月30日. Without `now`, a form that never changes."""
    if fact.until <= fact.due:
        return ""
    day = date.fromisoformat(fact.until)
    return f"到{_month(day, now)}{day.day}日" if now else f"到 {day}"


def notes_on(fact: Fact, roster: Roster, now: date | None, gap: str = "") -> list[str]:
    """What a fact's text leaves out: how long it holds, on whose word and from when, and how far to trust it."""
    who = "" if fact.author == fact.subject else author_name(fact.author, roster)
    said = datetime.fromtimestamp(fact.said_at, now.tzinfo if isinstance(now, datetime) else None)
    is_current = fact.state == "current"  # An ended fact bears the time of its end.
    when = _month(said, now) if now and is_current and now.toordinal() - said.toordinal() > _FRESH_DAYS else ""
    gap = "" if not who or who.endswith(LEFT) else " " if when else gap
    return [
        until_note(fact, now),
        "已逾期" if now and fact.is_overdue(now) else "",
        who + gap + when + fact.attribution if who or when else "",
        "未确认" if fact.source == "builtin" and is_current else "",
    ]


def bracketed(notes: Iterable[str]) -> str:
    joined = "，".join(filter(None, notes))
    return f"（{joined}）" if joined else ""


def _month(day: date, now: date) -> str:
    return f"{day.month}月" if day.year == now.year else f"{day.year}年{day.month}月"


def topic_name(topic: str, roster: Roster) -> str:
    """A topic or a heading, which a model may have written, on one line."""
    return roster.with_names(one_line(topic))


def describe(fact: Fact, roster: Roster, today: date | None = None) -> str:
    """The text with real names and its notes. Without `today`, as a diff needs it: every field, and nothing that ages."""
    due = (
        f"{fact.due} {fact.due_time}".strip() + " 到期" * (fact.kind == FactKind.TODO)
        if fact.due not in fact.text
        else ""
    )
    topic = f"归在「{topic_name(fact.topic, roster)}」" if fact.topic and not today else ""
    return roster.with_names(fact.text) + bracketed([due, *notes_on(fact, roster, today, " "), topic])


def for_model(masked: str, due: str, until: str = "", *notes: str) -> str:
    """The form in which a model that writes or judges facts reads one: dates that never age, then the caller's notes."""
    return masked + bracketed(["" if due in masked else f"日期 {due}", until and f"到 {until} 为止", *notes])


def _dated(fact: Fact, now: datetime) -> tuple[str, str]:
    """The text with its due date, and the hour as a note if the text lacks only that."""
    text, has_due = _with_days(fact, now)
    if fact.due and not has_due:
        day = spoken_day(date.fromisoformat(fact.due), now.date(), fact.due_time)
        return f"{text}，{day}" + ("到期" if fact.kind == FactKind.TODO else ""), ""
    return text, "" if CLOCK.search(MARKUP.sub("", fact.text)) else fact.due_time


def as_of_now(text: str, said_at: int, roster: Roster, now: datetime) -> str:
    """Words of another day, with their 今晚 or 明天 as one would say it now."""
    said_on = datetime.fromtimestamp(said_at, now.tzinfo).date()
    if said_on != now.date():
        text = _worded_days(pin(text, said_on, FactKind.BACKGROUND), now.date())  # 周六 and 周末 still read right.
    return with_names(text, roster)


def spoken_moment(time: int, now: datetime) -> str:
    moment = datetime.fromtimestamp(time, now.tzinfo)
    return spoken_day(moment.date(), now.date(), f"{moment:%H:%M}")


def _with_days(fact: Fact, now: datetime) -> tuple[str, bool]:
    """The text with its days worded, and whether the due date is among them."""
    text, today = fact.text, now.date()
    has_due = fact.due in text
    if not has_due:  # As typed, 明天交 would still say 明天 next week.
        said = datetime.fromtimestamp(fact.said_at, now.tzinfo).date()
        for dated in dates_in(text, said, "future"):
            is_only_a_day = text[dated.end - 1] in "0123456789一二三四五六日号天"  # Unlike 今晚, 月底 and 元旦.
            if str(dated.day) == fact.due and is_only_a_day and not (dated.is_period or dated.repeats):
                day = spoken_day(dated.day, today)
                is_still_right = text[dated.end - 1] == "天" and day.startswith(text[dated.start : dated.end])
                text = text if is_still_right else text[: dated.start] + _marked(day) + text[dated.end :]
                has_due = True
                break
    text = _worded_days(text, today)
    return (text if has_due else text.rstrip("。")), has_due


def _worded_days(text: str, today: date) -> str:
    def worded(found: re.Match[str]) -> str:
        with suppress(ValueError):
            day = spoken_day(date.fromisoformat(found[1] or found[2]), today)
            is_aside = found[0].startswith("（")  # 元旦（2027-01-01）
            return f"（{day.replace('（', '，').replace('）', '')}）" if is_aside else _marked(day)
        return found[0]

    return re.sub(f"今天{_EDGE} ?之?前(?![往去])", "今天之内", _ISO.sub(worded, text))


def with_names(text: str, roster: Roster) -> str:
    """Without the spaces that only set a name or a date apart from Chinese."""
    named = roster.with_names(MENTION.sub(lambda found: _marked(found[0]), _BETWEEN_NAMES.sub("、", text)))
    return _REPEATED_WEEKDAY.sub(r"\1", _STRAY_SPACE.sub("", named).replace(_EDGE, ""))


def _marked(words: str) -> str:
    return _EDGE + words + _EDGE
