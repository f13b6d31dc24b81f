"""Facts as people read them: Markdown profiles with real names, and their diffs."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import structs

from ..journal.roster import Roster
from ..language.kinds import FACT_KINDS
from ..language.text import inert, stamp
from .facts import GROUP, WORDLESS_OPS, Change, Evidence, Fact, last_day_of, replay, standing_evidence
from .sections import Section, needs_headings, sections_of
from .store import Reader
from .view import STATE_NAMES, author_name, describe, subject_name, topic_name


def by_subject(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    """The group first, then members; within each, by kind and number."""
    profiles = defaultdict(list)
    for fact in sorted(facts, key=lambda f: (f.subject != GROUP, f.subject, FACT_KINDS.index(f.kind), f.number)):
        profiles[fact.subject].append(fact)
    return dict(profiles)


def _title(subject: str, roster: Roster) -> str:
    return f"# {inert(subject_name(subject, roster))}"


def _item(fact: Fact, roster: Roster, today: date | None = None) -> str:
    ended = "" if fact.state == "current" else f"（{STATE_NAMES[fact.state]}）"
    return f"- #{fact.number} 〔{fact.kind}〕{inert(describe(fact, roster, today))}{ended}"


def markdown(
    facts: Iterable[Fact], roster: Roster, today: date, below: Callable[[Fact], list[str]] = lambda _fact: []
) -> str:
    """`below` gives the lines that follow a fact's own. Facts that have ended come last."""
    lines = []
    for subject, own in by_subject(facts).items():
        sections = sections_of(fact for fact in own if fact.state == "current")
        is_headed = needs_headings(sections)
        ended = [fact for fact in own if fact.state != "current"]
        lines.append(_title(subject, roster))
        for heading, listed in [*sections, Section("已结束", ended)]:
            lines += ["", f"## {inert(topic_name(heading, roster))}"] if is_headed and listed else []
            lines += [line for fact in listed for line in (_item(fact, roster, today), *below(fact))]
        lines.append("")
    return "\n".join(lines)


def markdown_with_quotes(reader: Reader, facts: list[Fact], roster: Roster, now: datetime) -> str:
    histories = reader.histories("fact", [fact.number for fact in facts])

    def quote(words: Evidence) -> str:
        said = f"{author_name(words.member, roster)}：{roster.as_said(words.quote)}"
        return f"  - {datetime.fromtimestamp(words.said_at, now.tzinfo):%Y-%m-%d %H:%M} {inert(said)}"

    return markdown(facts, roster, now, lambda fact: list(map(quote, standing_evidence(histories[fact.number], fact))))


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
            "topic": topic_name(fact.topic, roster) or None,
            "until": fact.until or None,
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
            [_title(subject, roster), *(_item(fact, roster) for fact in side[subject])] if subject in side else []
            for side in (before, after)
        )
        lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    return "".join(line + "\n" for line in lines)
