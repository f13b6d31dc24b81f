"""Facts as people read them: Markdown profiles with real names, and their diffs."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import structs

from ..journal.roster import Roster
from ..language.kinds import FACT_KINDS
from ..language.text import inert, stamp
from .facts import GROUP, OPERATOR, WORDLESS_OPS, Change, Fact, Statement, replay, standing_evidence
from .lifetimes import last_day_of
from .store import Reader

STATE_NAMES = {
    "current": "有效",
    "done": "已完成",
    "superseded": "已不成立",
    "merged": "已合并",
    "expired": "已过期",
    "withdrawn": "已撤回",
}


def subject_name(subject: str, roster: Roster) -> str:
    return "本群" if subject == GROUP else roster.name_of(subject)


def author_name(author: str, roster: Roster) -> str:
    return "机器人的主人" if author == OPERATOR else roster.name_of(author)


def describe(fact: Statement, roster: Roster, today: date | None = None) -> str:
    """The text with real names, then its date, who said it, and how far to trust it."""
    notes = []
    if fact.due and fact.due not in fact.text:
        due = f"{fact.due} {fact.due_time}".strip()
        notes.append(f"{due} 到期" if fact.kind == "待办" else due)
    if today and isinstance(fact, Fact) and fact.is_overdue(today):
        notes.append("已逾期")
    if fact.author != fact.subject:
        notes.append(f"{author_name(fact.author, roster)} {fact.attribution}")
    if fact.source == "builtin":
        notes.append("未确认")
    return roster.with_names(fact.text) + (f"（{'，'.join(notes)}）" if notes else "")


def by_subject(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    """The group first, then members; within each, by kind and number."""
    profiles = defaultdict(list)
    for fact in sorted(facts, key=lambda f: (f.subject != GROUP, f.subject, FACT_KINDS.index(f.kind), f.number)):
        profiles[fact.subject].append(fact)
    return dict(profiles)


def profile_lines(subject: str, facts: list[Fact], roster: Roster, today: date | None = None) -> list[str]:
    lines = [f"# {inert(subject_name(subject, roster))}"]
    return lines + [f"- #{fact.number} 〔{fact.kind}〕{inert(describe(fact, roster, today))}" for fact in facts]


def markdown(facts: Iterable[Fact], roster: Roster, today: date) -> str:
    sections = (profile_lines(subject, own, roster, today) for subject, own in by_subject(facts).items())
    return "\n".join("\n".join(lines) + "\n" for lines in sections)


def markdown_with_quotes(reader: Reader, facts: list[Fact], roster: Roster, zone: ZoneInfo) -> str:
    histories, lines = reader.histories("fact", [fact.number for fact in facts]), []
    for subject, own in by_subject(facts).items():
        heading, *items = profile_lines(subject, own, roster)
        lines += [heading, ""]
        for fact, item in zip(own, items, strict=True):
            lines.append(item + ("" if fact.state == "current" else f"（{STATE_NAMES[fact.state]}）"))
            for words in standing_evidence(histories[fact.number], fact):
                said = f"{author_name(words.member, roster)}：{roster.as_said(words.quote)}"
                lines.append(f"  - {stamp(words.said_at, zone)} {inert(said)}")
        lines.append("")
    return "\n".join(lines)


def as_data(reader: Reader, facts: list[Fact], roster: Roster) -> list[dict[str, Any]]:
    """Facts with their evidence, ready for JSON. `docs/formats.md` lists the fields."""
    histories = reader.histories("fact", [fact.number for fact in facts])
    return [
        {
            "id": fact.number,
            "subject": fact.subject,
            "name": subject_name(fact.subject, roster.unmarked()),
            "kind": fact.kind,
            "text": roster.with_names(fact.text),
            "due": fact.due or None,
            "due_time": fact.due_time or None,
            "state": fact.state,
            "author": fact.author,
            "source": fact.source,
            "confirmed": fact.source != "builtin",
            "said_at": fact.said_at,
            "evidence": [
                {"record": e.record, "user": e.member, "time": e.said_at, "quote": roster.as_said(e.quote)}
                for e in standing_evidence(histories.get(fact.number, ()), fact)
            ],
            "has_left": roster.has_left(fact.subject),
        }
        for fact in facts
    ]


def before_and_after(reader: Reader, changes: list[Change]) -> tuple[list[Fact], list[Fact]]:
    """The profiles that one packet's changes touched, from the history alone."""
    if not changes:
        return [], []
    histories = reader.histories("subject", {change.subject for change in changes}).values()
    touched, day = {change.fact for change in changes}, stamp(changes[0].made_at, ZoneInfo("UTC"), "%Y-%m-%d")

    def as_it_was(change: Change) -> Change:
        is_undone_since = change.is_undone and (
            change.packet == changes[0].packet or change.revoked_at > changes[0].made_at
        )
        has_its_words = change.text or change.op in WORDLESS_OPS
        return structs.replace(change, revoked="") if is_undone_since and has_its_words else change

    def facts_up_to(last_id: int) -> list[Fact]:
        facts = (replay(as_it_was(change) for change in history if change.id <= last_id) for history in histories)
        standing = [fact for fact in facts if fact and fact.state == "current"]
        return [fact for fact in standing if fact.number in touched or not "" < last_day_of(fact) < day]

    return facts_up_to(changes[0].id - 1), facts_up_to(changes[-1].id)


def diff_between(old_facts: Iterable[Fact], new_facts: Iterable[Fact], roster: Roster) -> str:
    before, after = by_subject(old_facts), by_subject(new_facts)
    lines: list[str] = []
    for subject in sorted({*before, *after}, key=lambda subject: (subject != GROUP, subject)):
        path = "group.md" if subject == GROUP else f"members/{roster.alias_of(subject)}.md"
        old, new = (
            profile_lines(subject, side[subject], roster) if subject in side else [] for side in (before, after)
        )
        lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    return "".join(line + "\n" for line in lines)
