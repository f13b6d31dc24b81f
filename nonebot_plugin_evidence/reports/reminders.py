"""The group's to-dos and events that are to be announced now. Each is announced once for each date and time."""

from collections.abc import Collection
from datetime import datetime, time, timedelta

from ..audience import ANYONE
from ..language.dates.moments import Due
from ..memory.facts import GROUP, Fact
from ..memory.rows import GroupSettings, SentReminder
from ..memory.store import Reader, Transaction
from ..settings import Settings
from ..workspace import Group
from .posts import next_morning
from .timing import HOUR, Slot, slot_of

SHOWN = 12
"""In one message. The rest follow in the next."""
_FRESH = HOUR / 2
"""The bot does not repeat what has only just been said, while there is time."""
_GATHERED = HOUR / 2


def usual_time(settings: Settings, own: GroupSettings, now: datetime) -> time:
    midnight = datetime.combine(now.date(), time(), now.tzinfo)
    first = next_morning(settings, int(midnight.timestamp()) - 1, own.remind_at)
    return datetime.fromtimestamp(first, settings.zone).time() if first else time(8, 30)


def to_announce(reader: Reader, settings: Settings, own: GroupSettings, now: int) -> list[Fact]:
    """Soonest first. Those that would follow within half an hour come along."""
    local = datetime.fromtimestamp(now, settings.zone)
    waiting = _unannounced(reader, settings, own, local)
    if not any(slot.is_open(local) and not _is_fresh(fact, slot, local) for fact, slot in waiting):
        return []
    return [fact for fact, slot in waiting if slot.opens <= local + _GATHERED][:SHOWN]


def take_reminders(group: Group, now: int) -> list[Fact]:
    """Books them before they are sent, so that nothing can repeat one."""
    with group.store.writing() as transaction:
        facts = to_announce(transaction, group.settings, transaction.load(GroupSettings()), now)
        _book(transaction, facts, now)
    return facts


def count_as_announced(group: Group, listed: Collection[int], now: int) -> None:
    """A digest has listed these facts, and stands in for the reminders that would soon follow it."""
    local = datetime.fromtimestamp(now, group.settings.zone)
    with group.store.writing() as transaction:
        waiting = _unannounced(transaction, group.settings, transaction.load(GroupSettings()), local)
        soon = [fact for fact, slot in waiting if slot.opens <= local + (HOUR if slot.is_timed else 4 * HOUR)]
        _book(transaction, [fact for fact in soon if fact.number in listed], now)


def give_back(group: Group, facts: Collection[Fact]) -> None:
    """Their message was refused."""
    with group.store.writing() as transaction:
        for fact in facts:
            transaction.remove(SentReminder(fact.number, _when(fact)))


def _unannounced(reader: Reader, settings: Settings, own: GroupSettings, now: datetime) -> list[tuple[Fact, Slot]]:
    days = (str(now.date()), str(now.date() + timedelta(1)))
    if not own.remind_since or not (near := [fact for fact in reader.facts(ANYONE, [GROUP]) if fact.due in days]):
        return []
    # One that is dated ahead went out under a wrong clock, too early to be of use.
    latest = (now + HOUR).timestamp()
    sent = {(row.fact, row.due) for row in reader.load_all(SentReminder) if row.sent_at <= latest}
    usual = usual_time(settings, own, now)
    slots = [(fact, slot_of(Due(fact.due, fact.due_time), fact.text, usual, now)) for fact in near]
    waiting = [(fact, slot) for fact, slot in slots if now < slot.closes and (fact.number, _when(fact)) not in sent]
    return sorted(waiting, key=lambda pair: pair[1].closes)


def _is_fresh(fact: Fact, slot: Slot, now: datetime) -> bool:
    said = datetime.fromtimestamp(fact.said_at, now.tzinfo)
    until = said + min(_FRESH, (slot.closes - said) / 2)
    return said - HOUR <= now < until and slot.is_open(until + timedelta(minutes=1))


def _book(transaction: Transaction, facts: Collection[Fact], now: int) -> None:
    """Only the latest date is kept, so that a move back to an earlier one is announced too."""
    numbers = {fact.number for fact in facts}
    for row in transaction.load_all(SentReminder):
        if row.fact in numbers:
            transaction.remove(row)
    transaction.save(*(SentReminder(fact.number, _when(fact), now) for fact in facts))


def _when(fact: Fact) -> str:
    return f"{fact.due} {fact.due_time}".strip()
