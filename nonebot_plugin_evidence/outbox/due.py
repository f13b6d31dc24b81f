"""The group's to-dos and events that are to be announced now. Each is announced once for each date and time."""

from collections.abc import Collection
from datetime import datetime, timedelta, timezone

from msgspec import structs

from ..journal.audience import ANYONE
from ..journal.clocks import DAY
from ..language.dates.moments import Due
from ..memory.facts import GROUP, Fact, routine_of
from ..memory.rows import GroupSettings, Post, SentReminder
from ..memory.store import Reader, Transaction
from ..memory.workspace import Group
from ..settings import Settings
from .posts import Composed, Occasion, open_posts
from .timing import HOUR, Slot, slot_of, usual_time
from .wording import due_text

SHOWN = 12
"""In one message. The rest follow in the next."""
_MOST_DAYS = 4
_FRESH = HOUR / 2
"""The bot does not repeat what has only just been said, while there is time."""
_GATHERED = HOUR / 2


def owed(reader: Reader, settings: Settings, own: GroupSettings, now: int) -> Post | None:
    if not to_announce(reader, settings, own, now) or open_posts(reader, "due", now):
        return None
    return Post(f"due-{now // 60}", "due", at=now, lasts=DAY, account=own.account)


def compose(group: Group, _post: Post, occasion: Occasion) -> Composed | None:
    with group.store.reading() as reader:
        facts = to_announce(reader, group.settings, reader.load(GroupSettings()), occasion.now)
    if not facts or not group.journal.state().recording:
        return None
    text = due_text(group, facts, occasion.now, occasion.prefix)
    return Composed(text, conclude=lambda transaction: _book(transaction, facts, occasion.now))


def to_announce(reader: Reader, settings: Settings, own: GroupSettings, now: int) -> list[Fact]:
    """Soonest first. Those that would follow within half an hour come along."""
    local = datetime.fromtimestamp(now, settings.zone)
    waiting = _unannounced(reader, settings, own, local)
    if not any(slot.is_open(local) and not _is_fresh(fact, slot, local) for fact, slot in waiting):
        return []
    return [fact for fact, slot in waiting if slot.opens <= local + _GATHERED][:SHOWN]


def count_as_announced(transaction: Transaction, settings: Settings, listed: Collection[int], now: int) -> None:
    """A digest has listed these facts, and stands in for the reminders that would soon follow it."""
    local = datetime.fromtimestamp(now, settings.zone)
    waiting = _unannounced(transaction, settings, transaction.load(GroupSettings()), local)
    soon = [fact for fact, slot in waiting if slot.opens <= local + (HOUR if slot.is_timed else 4 * HOUR)]
    _book(transaction, [fact for fact in soon if fact.number in listed], now)


def _unannounced(reader: Reader, settings: Settings, own: GroupSettings, now: datetime) -> list[tuple[Fact, Slot]]:
    days = (str(now.date()), str(now.date() + timedelta(1)))
    facts = (_next_time(fact, now) for fact in reader.facts(ANYONE, [GROUP])) if own.remind_since else ()
    if not (near := [fact for fact in facts if fact.due in days]):
        return []
    sent = {(row.fact, row.due) for row in reader.load_all(SentReminder)}
    usual = usual_time(settings, own, now)
    slots = [(fact, slot_of(Due(fact.due, fact.due_time), fact.text, usual, now)) for fact in near]
    waiting = [(fact, slot) for fact, slot in slots if now < slot.closes and (fact.number, _when(fact)) not in sent]
    return sorted(waiting, key=lambda pair: pair[1].closes)


def _next_time(fact: Fact, now: datetime) -> Fact:
    """Something weekly or monthly, dated to its next time. What happens on most days is no news."""
    routine = routine_of(fact, now.tzinfo or timezone.utc)
    if not routine or routine[1].rule.count(",") >= _MOST_DAYS:
        return fact
    due, repeat = routine
    first = datetime.fromisoformat(f"{due.day} {due.time or '23:59'}").replace(tzinfo=now.tzinfo)
    coming = repeat.after(first, now)
    return structs.replace(fact, due=str(coming[0].date()), due_time=due.time) if coming else fact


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
