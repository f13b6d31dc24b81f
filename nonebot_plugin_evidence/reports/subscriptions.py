"""What each group has opted in to, and what it is owed each morning.

A post is booked in the database before it is sent. A crash may lose one, and nothing can repeat one.
"""

from datetime import timedelta
from typing import Literal

import msgspec

from ..memory.facts import GROUP
from ..memory.store import Reader, Transaction
from ..settings import Settings, next_fire
from ..workspace import Group
from .contents import Card, Item, digest_card, todo_item

Option = Literal["card", "digest", "remind"]
LATE_HOURS = 4
"""A bot that was away makes up a morning for this long."""
_OVERDUE_DAYS = 3
"""A to-do that was learnt too late for its own morning still gets a reminder, up to this long after its date."""
_DAY = 86_400
_PLACE = "reports", "subscription"


class Subscription(msgspec.Struct):
    since: dict[Option, int] = {}
    """For each option that is on, when it was switched on or last served."""
    account: str = ""
    """The account that an admin last spoke to, which posts if it can."""
    reminded: set[tuple[int, str]] = set()
    """To-dos by number and date."""

    def owes(self, option: Option, morning: int) -> bool:
        """A time well after the morning comes from a clock that was wrong."""
        return not morning <= self.since.get(option, morning) <= morning + _DAY


def subscription_of(group: Group) -> Subscription:
    with group.store.reading() as reader:
        return _load(reader)


def switch(group: Group, option: Option, on: bool, now: int, account: str = "") -> None:
    with group.store.writing() as transaction:
        subscription = _load(transaction)
        if on:
            subscription.since.setdefault(option, now)
        else:
            subscription.since.pop(option, None)
        subscription.account = account or subscription.account
        _save(transaction, subscription)


def next_morning(settings: Settings, after: int) -> int | None:
    return next_fire(settings.digest_cron, settings.zone, after)


def this_morning(settings: Settings, now: int) -> int | None:
    """The latest scheduled time, unless it is too long ago."""
    latest = None
    while (morning := next_morning(settings, latest or now - LATE_HOURS * 3600)) and morning <= now:
        latest = morning
    return latest


def owed(group: Group, morning: int) -> Subscription | None:
    subscription = subscription_of(group)
    is_owed = subscription.owes("digest", morning) or subscription.owes("remind", morning)
    return subscription if is_owed and group.workspace.serves(group.id) and group.journal.state().recording else None


def take_digest(group: Group, morning: int, now: int) -> Card | None:
    """Book this morning's digest. None if it is not owed, or nothing has happened."""
    with group.store.writing() as transaction:
        subscription = _load(transaction)
        if not subscription.owes("digest", morning):
            return None
        since, subscription.since["digest"] = subscription.since["digest"], now
        _save(transaction, subscription)
    card = digest_card(group, max(since, now - 7 * _DAY) if since <= now else now - _DAY, now)
    return card if card.scanned or card.changes else None


def take_reminders(group: Group, morning: int, now: int) -> list[Item]:
    """Book the group's own to-dos that have come due. Each is announced once per date."""
    today = group.workspace.today(now)
    oldest = (today - timedelta(_OVERDUE_DAYS)).isoformat()
    group.settle(now)
    with group.store.writing() as transaction:
        subscription = _load(transaction)
        if not subscription.owes("remind", morning):
            return []
        todos = {(fact.number, fact.due): fact for fact in transaction.facts([GROUP]) if fact.kind == "待办"}
        due = [
            fact
            for key, fact in todos.items()
            if oldest <= fact.due <= today.isoformat() and key not in subscription.reminded
        ]
        subscription.since["remind"] = now
        subscription.reminded = {key for key in subscription.reminded if key[1] >= oldest or key in todos}
        subscription.reminded.update((fact.number, fact.due) for fact in due)
        _save(transaction, subscription)
    roster = group.journal.roster()
    return [todo_item(fact, roster, today) for fact in due]


def _load(reader: Reader) -> Subscription:
    return msgspec.json.decode(reader.position(*_PLACE) or "{}", type=Subscription)


def _save(transaction: Transaction, subscription: Subscription) -> None:
    transaction.set_position(*_PLACE, msgspec.json.encode(subscription).decode())
