"""Facts as people read them: Markdown profiles with real names, and their diffs."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any

from ..journal.roster import Roster
from ..packet.rows import FACT_KINDS
from .facts import GROUP, Change, Fact, Statement, replay, standing_evidence
from .store import Reader


def subject_name(subject: str, roster: Roster) -> str:
    return "本群" if subject == GROUP else roster.name_of(subject)


def describe(fact: Statement, roster: Roster, today: date | None = None) -> str:
    """The text with real names, then its date, who said it, and how far to trust it."""
    notes = []
    if fact.due and fact.due not in fact.text:
        notes.append(f"{fact.due} 到期" if fact.kind == "待办" else fact.due)
    if today and isinstance(fact, Fact) and fact.is_overdue(today):
        notes.append("已逾期")
    if fact.author != fact.subject:
        notes.append(roster.name_of(fact.author) + (" 记的" if fact.source == "person" else " 说的"))
    if fact.source == "builtin":
        notes.append("未确认")
    return roster.with_names(fact.text) + (f"（{'，'.join(notes)}）" if notes else "")


def by_subject(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    """The group first, then members; within each, by kind and number."""
    profiles = defaultdict(list)
    for fact in sorted(facts, key=lambda f: (f.subject != GROUP, f.subject, FACT_KINDS.index(f.kind), f.number)):
        profiles[fact.subject].append(fact)
    return dict(profiles)


def inert(text: str) -> str:
    """Text that a Markdown viewer shows as it is, rather than as a tag, a link or an image."""
    return re.sub(r"<(?=[A-Za-z/!?])|(?<=\])[(\[:]|\\(?=[<(\[:\\])", r"\\\g<0>", text)


def profile_lines(subject: str, facts: list[Fact], roster: Roster, today: date | None = None) -> list[str]:
    lines = [f"# {inert(subject_name(subject, roster))}"]
    return lines + [f"- #{fact.number} 〔{fact.kind}〕{inert(describe(fact, roster, today))}" for fact in facts]


def markdown(facts: Iterable[Fact], roster: Roster, today: date) -> str:
    sections = (profile_lines(subject, own, roster, today) for subject, own in by_subject(facts).items())
    return "\n".join("\n".join(lines) + "\n" for lines in sections)


def as_data(reader: Reader, facts: list[Fact], roster: Roster) -> list[dict[str, Any]]:
    """Facts with their evidence, ready for JSON. `docs/formats.md` lists the fields."""
    histories = reader.histories("fact", [fact.number for fact in facts])
    return [
        {
            "id": fact.number,
            "subject": fact.subject,
            "name": subject_name(fact.subject, roster),
            "kind": fact.kind,
            "text": roster.with_names(fact.text),
            "due": fact.due or None,
            "state": fact.state,
            "author": fact.author,
            "source": fact.source,
            "confirmed": fact.source != "builtin",
            "said_at": fact.said_at,
            "evidence": [
                {"record": e.record, "user": e.member, "time": e.said_at, "quote": roster.with_names(e.quote)}
                for e in standing_evidence(histories.get(fact.number, ()), fact)
            ],
        }
        for fact in facts
    ]


def diff_of(reader: Reader, changes: list[Change], roster: Roster) -> str:
    """A unified diff of the profiles just before and just after one packet's changes, from the history alone."""
    if not changes:
        return ""
    histories = reader.histories("subject", {change.subject for change in changes}).values()

    def profiles_up_to(last_id: int) -> dict[str, list[Fact]]:
        facts = (replay(change for change in history if change.id <= last_id) for history in histories)
        return by_subject(fact for fact in facts if fact and fact.state == "current")

    before, after = profiles_up_to(changes[0].id - 1), profiles_up_to(changes[-1].id)
    lines: list[str] = []
    for subject in sorted({*before, *after}, key=lambda subject: (subject != GROUP, subject)):
        path = "group.md" if subject == GROUP else f"members/{roster.alias_of(subject)}.md"
        old, new = (
            profile_lines(subject, side[subject], roster) if subject in side else [] for side in (before, after)
        )
        lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    return "".join(line + "\n" for line in lines)
