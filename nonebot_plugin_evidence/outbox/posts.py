"""The outbox's rows: how one is queued, claimed and settled. Everything here blocks."""

import uuid
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from msgspec import structs

from ..answers.recap.contents import Recap
from ..journal.audience import Audience
from ..journal.clocks import DAY
from ..journal.marks import Marks
from ..journal.records import LAST_SECOND
from ..memory.rows import Post
from ..memory.store import Reader, Transaction
from ..memory.ticks import tickers
from ..memory.workspace import Group

Standing = Literal["admin", "member", "absent", "unknown"]
Delivery = Literal["sent", "refused", "timeout", "interrupted"]
"""After a time-out the message has usually arrived. After a kill or a lost connection, nobody knows."""
KEPT_SECONDS = 7 * DAY
_RETRY_MINUTES = (1, 5, 15, 30, 60, 60, 120, 240, 480, 1440)
"""QQ punishes an account that keeps sending messages which it refuses."""
_REPEATED = ("reminder", "due")
_MOST_TIMEOUTS, _MOST_IN_DOUBT = 2, 4
"""Past either, a reminder is not sent again. It stays in its member's list and in the status."""
_OVERDUE_SECONDS = 3600


class Occasion(NamedTuple):
    """What is known as a post is about to go."""

    now: int
    prefix: str = "/"
    standing: Standing = "unknown"
    """The recipient's, for a private post about a fact."""
    recap: Recap | None = None
    """For a digest."""


class Composed(NamedTuple):
    """A post's content. It is made just before it is sent, so that whatever was taken back meanwhile stays out."""

    text: str = ""
    image: bytes = b""
    conclude: Callable[[Transaction], object] = lambda _transaction: None
    """Runs in the transaction that closes the post."""


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def queue(group: Group, post: Post) -> None:
    """Unless a post with its id is there already."""
    with group.bookkeeping.writing() as transaction:
        transaction.save(transaction.load(post))
    group.workspace.on_post()


def open_posts(reader: Reader, kind: str, now: int) -> list[Post]:
    return [post for post in reader.load_all(Post) if post.kind == kind and post.is_open and now < post.at + post.lasts]


def reader_of(post: Post, standing: Standing = "unknown") -> Audience:
    """Only an admin could have followed another's fact."""
    return (
        Audience(member=post.recipient, is_admin=standing != "member", is_alone=True) if post.recipient else Audience()
    )


def is_wanted(reader: Reader, post: Post, marks: Marks) -> bool:
    """Not once its request is taken back, or its fact has ended or been ticked off by the recipient."""
    if post.member and reader_of(post).kept_from(marks, post.record, post.member, post.said_at):
        return False
    if not post.fact:
        return True
    fact = reader.fact(reader_of(post), post.fact)
    return bool(fact and fact.state == "current") and post.recipient not in tickers(reader).get(post.fact, ())


def in_doubt(post: Post) -> int:
    """How many copies may have arrived."""
    return post.tries - post.refusals


def pause_after(failures: int) -> int:
    return 60 * _RETRY_MINUTES[min(failures, len(_RETRY_MINUTES)) - 1] - 5  # The minute's job is not exact.


def reloaded(group: Group, post: Post) -> Post | None:
    """While it waited its turn, a newcomer may have been added to it, or a member erased from it."""
    with group.bookkeeping.reading() as reader:
        row = _unchanged(reader, post)
    return row and structs.replace(row, at=post.at)


def claim(group: Group, post: Post, account: str, now: int) -> Post | None:
    """Note that it is going out, before it does. None if it was cancelled, or another process was first."""
    with group.bookkeeping.writing() as transaction:
        if not (row := _unchanged(transaction, post)):
            return None
        row = structs.replace(row, state="sending", account=account, tries=row.tries + 1, tried_at=now)
        transaction.save(row)
    return structs.replace(row, at=post.at)


def settle(group: Group, post: Post, delivery: Delivery, now: int, composed: Composed | None = None) -> Post:
    """Note how a claimed post went. A reminder in doubt goes again; any other is not worth a repeat."""
    with group.bookkeeping.writing() as transaction:
        row = _unchanged(transaction, post)
        done = structs.replace(row or post, state="sent" if delivery == "sent" else "unconfirmed", retry_at=0)
        done.timeouts += delivery == "timeout"
        may_repeat = done.kind in _REPEATED and done.timeouts < _MOST_TIMEOUTS and in_doubt(done) < _MOST_IN_DOUBT
        if delivery == "refused":
            done.state, done.refusals = "failed", done.refusals + 1
            done.retry_at = now + pause_after(done.refusals)
        elif delivery == "sent" or not may_repeat:
            done.retry_at, done.text = LAST_SECOND, "" if delivery == "sent" else done.text
            if composed:
                composed.conclude(transaction)
        elif delivery == "timeout":
            done.retry_at = now + pause_after(1)
        if row:
            transaction.save(done)
    return structs.replace(done, at=post.at)


def drop(group: Group, post: Post) -> None:
    """It has nothing to say any more. One that was tried stays on record, for the status."""
    with group.bookkeeping.writing() as transaction:
        if row := _unchanged(transaction, post):
            transaction.remove(row)
            if row.tries and not row.recipient:
                transaction.save(structs.replace(row, retry_at=LAST_SECOND, text=""))


def undelivered(posts: Iterable[Post], now: int) -> list[Post]:
    """Of each kind and state, the latest that did not go well. A later post to the same chat mends all but a doubt."""
    latest: dict[tuple[str, str], Post] = {}
    mended: set[tuple[str, str]] = set()
    for post in sorted(posts, key=lambda post: -post.last_event):
        is_overdue = post.state == "waiting" and 0 < post.at < now - _OVERDUE_SECONDS
        is_refused = post.state == "failed" and (post.is_open or (post.kind, post.recipient) not in mended)
        if post.state == "sent":
            mended.add((post.kind, post.recipient))
        elif (is_overdue or is_refused or post.state == "unconfirmed") and now - post.last_event < KEPT_SECONDS:
            latest.setdefault((post.kind, post.state), post)
    return list(latest.values())


def _unchanged(reader: Reader, post: Post) -> Post | None:
    row = reader.load(Post(post.id, post.kind, tries=-1))
    return row if (row.tries, row.state) == (post.tries, post.state) and row.is_open else None
