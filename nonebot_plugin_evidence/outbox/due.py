"""When the group's to-dos and events are announced: once for each date and time. Datetimes are in the bot's zone."""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta, timezone
from typing import NamedTuple

from msgspec import structs

from ..journal.audience import ANYONE
from ..journal.clocks import DAY
from ..language.dates.moments import Due, part_of_day
from ..memory.facts import GROUP, Fact, routine_of
from ..memory.rows import GroupSettings, Post, SentReminder
from ..memory.store import Reader, Transaction
from ..memory.workspace import Group
from ..settings import Settings, next_fire
from .contents import due_text
from .posts import Composed, Occasion, open_posts

LATE_SECONDS = 4 * 3600
"""A bot that was away makes up a digest for this long."""
HOUR = timedelta(hours=1)
_NIGHT_BEGINS, _NIGHT_ENDS = time(23), time(7)
_EARLY = time(9)
"""What is due before this is announced on the evening before."""
_EVENING_BEGINS, _EVENING = time(17), time(20)
_MORNING_WORDS = ("凌晨", "清晨", "早", "早上", "早晨", "上午")
SHOWN = 12
"""In one message. The rest follow in the next."""
_MOST_DAYS = 4
_FRESH = HOUR / 2
"""The bot does not repeat what has only just been said, while there is time."""
_GATHERED = HOUR / 2


class Slot(NamedTuple):
    """The stretch in which a reminder is of use."""

    opens: datetime
    closes: datetime
    is_timed: bool

    def is_open(self, now: datetime) -> bool:
        return self.opens <= now < self.closes and not self._would_wake(now)

    def _would_wake(self, now: datetime) -> bool:
        if not is_night(now) or now < self.opens + HOUR / 2:
            return False
        if not self.is_timed:
            return True
        # Something in the small hours that was learnt late is told before midnight, or else an hour ahead.
        is_tonight = is_night(self.closes - HOUR) and now.time() >= _NIGHT_BEGINS
        return now < self.closes - HOUR and not is_tonight


def next_post_time(settings: Settings, after: int, at: str = "") -> int | None:
    """`at` is a group's own HH:MM, which stands in for the operator's schedule."""
    hour, _, minute = at.partition(":")
    return next_fire(f"{int(minute)} {int(hour)} * * *" if at else settings.digest_cron, settings.zone, after)


def this_morning(settings: Settings, now: int, at: str = "") -> int | None:
    """The latest scheduled time, unless it is too long ago."""
    latest = None
    while (morning := next_post_time(settings, latest or now - LATE_SECONDS, at)) and morning <= now:
        latest = morning
    return latest


def usual_time(settings: Settings, own: GroupSettings, now: datetime) -> time:
    midnight = datetime.combine(now.date(), time(), now.tzinfo)
    first = next_post_time(settings, int(midnight.timestamp()) - 1, own.remind_at)
    return datetime.fromtimestamp(first, settings.zone).time() if first else time(8, 30)


def is_night(moment: datetime) -> bool:
    return not _NIGHT_ENDS <= moment.time() < _NIGHT_BEGINS


def slot_of(due: Due, text: str, usual: time, now: datetime) -> Slot:
    """`usual` is the group's reminder time."""

    def on(day: date, clock: time) -> datetime:
        return datetime.combine(day, clock, now.tzinfo)

    day, speaks_of_tomorrow = date.fromisoformat(due.day), usual >= _EVENING_BEGINS
    eve = on(day - timedelta(1), usual if speaks_of_tomorrow else _EVENING)
    if due.time:
        moment = on(day, time.fromisoformat(due.time))
        return Slot(min(eve, moment - HOUR) if moment.time() < _EARLY else moment - HOUR, moment, True)
    part = part_of_day(text)
    if part in _MORNING_WORDS:
        return Slot(eve, on(day, time(12) if part == "上午" else _EARLY), False)
    closes = on(day, time(18) if part == "下午" else time.max)
    return Slot(eve if speaks_of_tomorrow else on(day, usual), closes, False)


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
