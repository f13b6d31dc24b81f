"""Profiles, to-dos, solved problems and exports, as one person may see them."""

import json
import unicodedata
from dataclasses import replace
from datetime import datetime
from itertools import compress
from typing import NamedTuple

from ..errors import InputError
from ..journal.audience import Audience
from ..journal.roster import Roster
from ..language.kinds import FactKind
from ..memory.facts import GROUP, Evidence, Fact, standing_evidence
from ..memory.profiles import as_data, markdown_with_quotes
from ..memory.ticks import tickers
from ..memory.view import subject_name
from ..memory.workspace import Group
from . import agenda
from .edits import Person


def profile(group: Group, person: Person, subject: str, *, ended: bool = False) -> list[Fact]:
    """The current facts of a member or the group, oldest first, or those that have ended."""
    if subject not in (GROUP, person.id) and not person.is_admin:
        raise InputError("Not an admin.", "只有管理员能看别人的记忆")
    return _ended(group, person.audience, [subject]) if ended else group.facts(person.audience, [subject])


def private_ones(group: Group, person: Person) -> list[Fact]:
    """Their own facts that cannot be shown where they ask. A reply may only say that there are some."""
    own = [] if person.is_alone else group.facts(replace(person.audience, is_alone=True), [person.id])
    return [fact for fact in own if fact.is_private]


def is_called(subject: str, roster: Roster, query: str) -> bool:
    """Whether the query is part of a member's number, alias, card or nickname, present or former."""
    member = roster.members.get(subject)
    names = (subject_name(subject, roster.unmarked()), *((subject, member.alias, *member.names) if member else ()))
    return any(_comparable_name(query.strip().lstrip("@＠")) in _comparable_name(name) for name in names)


def _comparable_name(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def todos(group: Group, audience: Audience, now: int, *, ended: bool = False) -> list[Fact]:
    """Everyone's open to-dos and coming events, in the order of the chat's list, or those that have ended."""
    entries = agenda.entries(group, audience, None, now)
    # A task for everyone leaves the members' lists when its time has passed, but is overdue until someone closes it.
    is_open = [agenda.is_open(replace(e, is_past=e.is_past and e.fact.kind != FactKind.TODO)) for e in entries]
    if not ended:
        return [entry.fact for entry in compress(entries, is_open)]
    left = [entry.fact for entry, stays in zip(entries, is_open, strict=True) if not stays][::-1]
    return left + [fact for fact in _ended(group, audience, None) if fact.kind == FactKind.TODO]


def ticks(group: Group) -> dict[int, list[str]]:
    with group.store.reading() as reader:
        return tickers(reader)


def sources(group: Group, facts: list[Fact]) -> dict[int, tuple[str, Evidence]]:
    """For each fact that came from a run, the packet and the words that last stated it."""
    with group.store.reading() as reader:
        histories = reader.histories("fact", [fact.number for fact in facts])
    return {
        fact.number: (change.packet, words)
        for fact in facts
        for change in histories.get(fact.number, ())
        for words in standing_evidence([change], fact)
        if change.packet and words.authorises and change.op != "absorb"
    }


def export(group: Group, audience: Audience, member: str, *, as_json: bool, with_ended: bool) -> tuple[str, int]:
    """A member's facts or everyone's, with the words behind them, and how many they are."""
    roster, now = group.journal.roster(), datetime.fromtimestamp(group.workspace.clock(), group.settings.zone)
    with group.store.reading() as reader:
        stored = reader.facts(audience, [member] if member else None, ended=with_ended)
        facts = [fact for fact in stored if fact.state != "withdrawn"]
        if as_json:
            return json.dumps(as_data(reader, facts, roster), ensure_ascii=False, indent=2) + "\n", len(facts)
        return markdown_with_quotes(reader, facts, roster, now), len(facts)


def _ended(group: Group, audience: Audience, subjects: list[str] | None) -> list[Fact]:
    """Newest first. A fact that was recalled or undone has no words left to list."""
    with group.store.reading() as reader:
        facts = reader.facts(audience, subjects, ended=True)
    return sorted((fact for fact in facts if fact.state != "current" and fact.text), key=lambda fact: -fact.said_at)


class Solution(NamedTuple):
    fact: Fact
    times: int


def solutions(group: Group, audience: Audience) -> list[Solution]:
    """Most asked first. What one member says of it on one day counts once."""
    facts = [fact for fact in group.facts(audience, [GROUP]) if fact.is_solution]
    if not facts:
        return []
    with group.store.reading() as reader:
        histories = reader.histories("fact", [fact.number for fact in facts])

    def times(fact: Fact) -> int:
        # A person's edit is no occasion, and nor is what a review writes about the fact itself.
        changes = (c for c in histories[fact.number] if not c.revoked and (c.source != "person" or c.op == "add"))
        said = (words for change in changes for words in change.evidence if words.authorises)
        return max(len({(words.member, group.workspace.today(words.said_at)) for words in said}), 1)

    return sorted(
        (Solution(fact, times(fact)) for fact in facts), key=lambda found: (-found.times, -found.fact.said_at)
    )
