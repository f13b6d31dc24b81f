"""The morning digest, and the switches by which a group opts in to posts."""

from datetime import datetime
from typing import Literal

from msgspec import structs

from ..journal.clocks import DAY, believable
from ..journal.window import Window
from ..memory.rows import GroupSettings, Post
from ..memory.store import Reader, Transaction, every_group_settings
from ..memory.workspace import Group, Workspace
from ..settings import Settings
from .card import image_of
from .contents import TODOS_SHOWN, digest_card, digest_text, with_topics
from .due import LATE_SECONDS, count_as_announced, this_morning
from .posts import Composed, Occasion

Option = Literal["card", "digest", "remind"]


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


def subscribers(workspace: Workspace) -> dict[str, GroupSettings]:
    """The served groups that have the digest or reminders on."""
    if not workspace.has_database:
        return {}
    with workspace.database.reading() as connection:
        everyones = sorted(every_group_settings(connection).items())
    return {
        group: own for group, own in everyones if (own.digest_since or own.remind_since) and workspace.serves(group)
    }


def owed(reader: Reader, settings: Settings, own: GroupSettings, now: int) -> Post | None:
    morning = this_morning(settings, now, own.digest_at) if own.digest_since else None
    if not morning or not _window(own, morning, now):
        return None
    midnight = datetime.fromtimestamp(morning, settings.zone).replace(hour=0, minute=0).timestamp()
    for post in reader.load_all(Post):
        if post.kind == "digest" and midnight <= post.at <= morning:
            # One whose time the schedule no longer gives was posted before that was moved, and serves for the day.
            if post.at == morning or (not post.is_open and this_morning(settings, post.at, own.digest_at) != post.at):
                return None
    return Post(f"digest-{morning}", "digest", at=morning, lasts=LATE_SECONDS, account=own.account)


def window_of(group: Group, post: Post, now: int) -> Window | None:
    """What the digest covers, if it is still owed."""
    return _window(group.own_settings(), post.at, now) if group.journal.state().recording else None


def compose(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    now = occasion.now
    if not (window := window_of(group, post, now)):
        return None
    card = digest_card(group, window.since, now)
    card = with_topics(group, card, occasion.recap, now) if occasion.recap else card

    def serve(transaction: Transaction) -> None:
        if (own := transaction.load(GroupSettings())).digest_since:
            transaction.save(structs.replace(own, digest_since=now))

    def conclude(transaction: Transaction) -> None:
        serve(transaction)
        count_as_announced(transaction, group.settings, [item.number for item in card.todos[:TODOS_SHOWN]], now)

    if not (card.changes or card.has_news or card.topics or (card.scanned and (card.todos or card.topics_note))):
        with group.bookkeeping.writing() as transaction:
            serve(transaction)
        return None
    image = image_of(group, card) or b""
    return Composed("" if image else digest_text(card, occasion.prefix), image, conclude)


def _window(own: GroupSettings, morning: int, now: int) -> Window | None:
    since = believable(own.digest_since, now) or now - DAY
    return Window(max(since, now - 7 * DAY), now) if own.digest_since and since < morning else None
