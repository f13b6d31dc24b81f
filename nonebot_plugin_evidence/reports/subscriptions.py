"""What each group has opted in to, and what it is owed each morning.

A post is booked in the database before it is sent. A crash may lose one, and nothing can repeat one.
"""

from datetime import timedelta
from typing import Literal, NamedTuple

from msgspec import structs

from ..journal.window import Window
from ..memory.facts import GROUP
from ..memory.rows import GroupSettings, SentReminder
from ..memory.store import every_group_settings
from ..recap.contents import Recap
from ..settings import Settings, next_fire
from ..workspace import Group, Workspace
from .contents import Card, Item, digest_card, todo_item, with_topics

Option = Literal["card", "digest", "remind"]
LATE_HOURS = 4
"""A bot that was away makes up a morning for this long."""
_OVERDUE_DAYS = 3
"""A to-do that was learnt too late for its own morning still gets a reminder, up to this long after its date."""
_DAY = 86_400


class Owed(NamedTuple):
    settings: GroupSettings
    digest: int | None
    """The scheduled time that has not been served, if there is one. Likewise for reminders."""
    reminders: int | None


def switch(group: Group, option: Option, on: bool, now: int, account: str = "") -> None:
    with group.bookkeeping.writing() as transaction:
        settings = transaction.load(GroupSettings())
        if option == "card":
            settings.card = on
        elif option == "digest":
            settings.digest_since = (settings.digest_since or now) if on else 0
        else:
            settings.remind_since = (settings.remind_since or now) if on else 0
        settings.account = account or settings.account
        transaction.save(settings)


def next_morning(settings: Settings, after: int, at: str = "") -> int | None:
    """`at` is a group's own HH:MM, which stands in for the operator's schedule."""
    hour, _, minute = at.partition(":")
    return next_fire(f"{int(minute)} {int(hour)} * * *" if at else settings.digest_cron, settings.zone, after)


def this_morning(settings: Settings, now: int, at: str = "") -> int | None:
    """The latest scheduled time, unless it is too long ago."""
    latest = None
    while (morning := next_morning(settings, latest or now - LATE_HOURS * 3600, at)) and morning <= now:
        latest = morning
    return latest


def groups_owed(workspace: Workspace, now: int, after: int = 0) -> list[str]:
    """Those with a post that was scheduled later than `after`. It opens no group, so it can be asked every minute."""
    if not workspace.has_database:
        return []
    with workspace.database.reading() as connection:
        everyones = every_group_settings(connection)
    owing = ((group_id, _owed(workspace.settings, own, now)) for group_id, own in sorted(everyones.items()))
    return [group_id for group_id, due in owing if max(due.digest or 0, due.reminders or 0) > after]


def owed(group: Group, now: int) -> Owed | None:
    due = _owed(group.settings, group.own_settings(), now)
    is_owed = due.digest or due.reminders
    return due if is_owed and group.workspace.serves(group.id) and group.journal.state().recording else None


def _owed(settings: Settings, own: GroupSettings, now: int) -> Owed:
    def unserved(since: int, at: str) -> int | None:
        morning = this_morning(settings, now, at) if since else None
        return morning if morning and _is_owed(since, morning) else None

    return Owed(own, unserved(own.digest_since, own.digest_at), unserved(own.remind_since, own.remind_at))


def digest_window(settings: GroupSettings, morning: int, now: int) -> Window | None:
    """What this morning's digest covers, if one is owed."""
    if not _is_owed(since := settings.digest_since, morning):
        return None
    return Window(max(since, now - 7 * _DAY) if since <= now else now - _DAY, now)


def take_digest(group: Group, morning: int, now: int, recap: Recap | None = None) -> Card | None:
    """Book this morning's digest. None if it is not owed, or nothing has happened."""
    with group.store.writing() as transaction:
        settings = transaction.load(GroupSettings())
        if not (window := digest_window(settings, morning, now)):
            return None
        transaction.save(structs.replace(settings, digest_since=now))
    card = digest_card(group, window.since, now)
    card = with_topics(card, recap, group.settings.zone) if recap else card
    return card if card.scanned or card.changes or card.topics else None


def take_reminders(group: Group, morning: int, now: int) -> list[Item]:
    """Book the group's own to-dos that have come due. Each is announced once per date."""
    today = group.workspace.today(now)
    oldest = (today - timedelta(_OVERDUE_DAYS)).isoformat()
    with group.store.writing() as transaction:
        settings, sent = transaction.load(GroupSettings()), transaction.load_all(SentReminder)
        if not _is_owed(settings.remind_since, morning):
            return []
        transaction.save(structs.replace(settings, remind_since=now))
        todos = [
            fact for fact in transaction.facts([GROUP]) if fact.kind == "待办" and oldest <= fact.due <= str(today)
        ]
        due = [fact for fact in todos if SentReminder(fact.number, fact.due) not in sent]
        for fact in due:
            transaction.save(SentReminder(fact.number, fact.due))
    roster = group.journal.roster()
    return [todo_item(fact, roster, today) for fact in due]


def _is_owed(since: int, morning: int) -> bool:
    """A time well after the morning comes from a clock that was wrong."""
    return since > 0 and not morning <= since <= morning + _DAY
