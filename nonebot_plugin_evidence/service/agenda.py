"""What is coming for a member or the group, and members' ticks on the tasks that they share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import structs

from ..errors import InputError
from ..journal.audience import ANYONE, Audience
from ..journal.records import ANONYMOUS
from ..language.kinds import DATED_KINDS, FactKind
from ..memory.facts import GROUP, Fact
from ..memory.rows import Tick
from ..memory.runs import PacketRun
from ..memory.ticks import doers, is_for, is_shared, tickers, ticks_from
from ..memory.workspace import Group
from ..packet.clean import is_bot
from . import edits
from .edits import Person


@dataclass(frozen=True)
class Entry:
    fact: Fact
    is_past: bool
    ticked: list[str]
    """The members who have done their share."""


def entries(group: Group, audience: Audience, subjects: list[str] | None, now: int) -> list[Entry]:
    """Every open to-do and dated decision: what is coming by time, then what is past, then the undated."""
    facts = [
        fact
        for fact in group.facts(audience, subjects)
        if fact.kind == FactKind.TODO or (fact.kind in DATED_KINDS and fact.due)
    ]
    if not facts:
        return []
    with group.store.reading() as reader:
        ticked = tickers(reader)
    moment = datetime.fromtimestamp(now, group.settings.zone)
    found = [Entry(fact, _has_passed(fact, moment), ticked.get(fact.number, [])) for fact in facts]
    return sorted(found, key=lambda e: (not e.fact.due, e.is_past, e.fact.due, e.fact.due_time or "24:00"))


def _has_passed(fact: Fact, moment: datetime) -> bool:
    """An event passes when a to-do of the same time would fall overdue."""
    return structs.replace(fact, kind=FactKind.TODO).is_overdue(moment)


def is_open(entry: Entry) -> bool:
    """An event or a task for everyone leaves when its time has passed. One for named members, when all have done it."""
    named = doers(entry.fact) if entry.fact.kind == FactKind.TODO else set()
    return not named.issubset(entry.ticked) if named else not entry.is_past


def concerns(entry: Entry, person: Person) -> bool:
    """Besides their own, people keep an eye on the tasks that they may close."""
    fact = entry.fact
    if not is_open(entry) or person.id in entry.ticked or fact.subject not in (GROUP, person.id):
        return False
    return fact.kind != FactKind.TODO or is_for(fact, person.id) or person.owns(fact)


def listed(group: Group, audience: Audience, now: int) -> list[Fact]:
    """Its member's list, or without one the group's."""
    found = entries(group, audience, [GROUP, member := audience.member], now)
    return [entry.fact for entry in found if (concerns(entry, Person(member, False)) if member else is_open(entry))]


def finish(group: Group, person: Person, number: int, now: int, *, for_all: bool = False) -> Fact:
    """Tick off the person's share of a shared task, which stays current, or else close the fact."""
    fact, _ = edits.explain(group, person, number, now)
    if is_shared(fact) and fact.state == "current":
        if not for_all and is_for(fact, person.id):
            if person.id in group.journal.marks().opted_out:
                raise InputError("You have asked not to be recorded.", "你要求过不被记录，所以没有记")
            with group.store.writing() as transaction:
                transaction.save(Tick(number, person.id, True, now))
            return fact
        if not person.owns(fact):
            why = "只有布置的人或管理员能替大家结束" if for_all else "不是给你的任务"
            raise InputError(f"Fact {number} is others' too.", f"第 {number} 条{why}")
    return edits.finish(group, person, number, now)


def progress(group: Group, person: Person, number: int, now: int) -> tuple[Fact, list[str]]:
    """A shared task, open or not, and who has ticked it."""
    fact, _ = edits.explain(group, person, number, now)
    if not is_shared(fact):
        raise InputError(f"Fact {number} is not a shared task.", f"第 {number} 条不是几个人各自完成的任务")
    if not person.owns(fact):
        raise InputError("Not an admin.", "只有布置的人或管理员能看谁完成了")
    with group.store.reading() as reader:
        return fact, tickers(reader).get(number, [])


def waiting(group: Group, fact: Fact, ticked: Collection[str], members: Collection[str] | None) -> list[str]:
    """Who has not ticked a shared task. One for everyone is for `members`, or else the roster, but not for its author."""
    snapshot = group.snapshot(ANYONE)
    roster = snapshot.roster
    present = set(roster.members if members is None else members) - roster.left.keys()
    users = (doers(fact) or present - {fact.author}) & present
    users -= {*ticked, *snapshot.marks.opted_out, ANONYMOUS}
    return sorted(user for user in users if not (roster.is_erased(user) or is_bot(user, snapshot)))


def count_ticks(group: Group, packets: Sequence[PacketRun]) -> int:
    with group.store.reading() as reader:
        return len(ticks_from(reader, packets))
