"""What each group has opted in to, and what it is owed.

A post is booked in the database before it is sent, and given back if QQ refuses it. A crash may lose one, and nothing
can repeat one.
"""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import structs

from ..journal.window import Window
from ..memory.rows import GroupSettings, Post
from ..memory.store import Reader, every_group_settings
from ..recap.contents import Recap
from ..settings import Settings
from ..workspace import Group, Workspace
from .contents import TODOS_SHOWN, Card, digest_card, with_topics
from .posts import may_retry, this_morning
from .posts import next_morning as next_morning
from .reminders import count_as_announced, to_announce

Option = Literal["card", "digest", "remind"]
_DAY = 86_400


class Owed(NamedTuple):
    settings: GroupSettings
    digest: int | None
    """The scheduled time that has not been served, if there is one."""
    reminders: bool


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


def groups_with_reminders(workspace: Workspace) -> list[str]:
    return [group_id for group_id, own in _subscribers(workspace).items() if own.remind_since]


def groups_owed(workspace: Workspace, now: int) -> list[str]:
    """It opens no group, so it can be asked every minute."""
    owing = []
    for group_id, own in _subscribers(workspace).items():
        with workspace.database.reading() as connection:
            if _owed(Reader(connection, group_id, str(workspace.today(now))), workspace.settings, own, now):
                owing.append(group_id)
    return owing


def owed(group: Group, now: int) -> Owed | None:
    own = group.own_settings()
    if not (_is_subscribed(own) and group.workspace.serves(group.id) and group.journal.state().recording):
        return None
    with group.store.reading() as reader:
        return _owed(reader, group.settings, own, now)


def _is_subscribed(own: GroupSettings) -> bool:
    return bool(own.digest_since or own.remind_since)


def _subscribers(workspace: Workspace) -> dict[str, GroupSettings]:
    if not workspace.has_database:
        return {}
    with workspace.database.reading() as connection:
        everyones = sorted(every_group_settings(connection).items())
    return {group_id: own for group_id, own in everyones if _is_subscribed(own) and workspace.serves(group_id)}


def _owed(reader: Reader, settings: Settings, own: GroupSettings, now: int) -> Owed | None:
    digest, reminder = _digest_owed(reader, settings, own, now), reader.load(Post("remind"))
    reminds = may_retry(reminder.failures, reminder.failed_at, now) and bool(to_announce(reader, settings, own, now))
    return Owed(own, digest, reminds) if digest or reminds else None


def _digest_owed(reader: Reader, settings: Settings, own: GroupSettings, now: int) -> int | None:
    morning = this_morning(settings, now, own.digest_at) if own.digest_since else None
    if not morning or not _is_owed(own.digest_since, morning):
        return None
    last = reader.load(Post("digest"))
    days = {datetime.fromtimestamp(moment, settings.zone).date() for moment in (morning, last.scheduled)}
    is_second = len(days) == 1 and last.schedule != (own.digest_at or settings.digest_cron)[:100]
    return None if is_second or not may_retry(last.failures, last.failed_at, now) else morning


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
    card = with_topics(group, card, recap, now) if recap else card
    is_news = card.changes or card.has_news or card.topics
    return card if is_news or (card.scanned and (card.todos or card.topics_note)) else None


def note_digest(group: Group, card: Card, morning: int, now: int) -> None:
    """It has gone out."""
    count_as_announced(group, [item.number for item in card.todos[:TODOS_SHOWN]], now)
    with group.store.writing() as transaction:
        schedule = (transaction.load(GroupSettings()).digest_at or group.settings.digest_cron)[:100]
        transaction.save(Post("digest", scheduled=morning, schedule=schedule))


def give_back_digest(group: Group, before: GroupSettings) -> None:
    with group.store.writing() as transaction:
        if (own := transaction.load(GroupSettings())).digest_since:
            transaction.save(structs.replace(own, digest_since=before.digest_since))


def _is_owed(since: int, morning: int) -> bool:
    """A time well after the morning comes from a clock that was wrong."""
    return since > 0 and not morning <= since <= morning + _DAY
