"""When a group's posts are scheduled, and how the last of each kind went."""

from ..journal.clocks import DAY
from ..memory.rows import Post, PostKind
from ..settings import Settings, next_fire
from ..workspace import Group

LATE_HOURS = 4
"""A bot that was away makes up a digest for this long."""
_RETRY_MINUTES = (1, 5, 15, 30, 60)
"""QQ punishes an account that keeps sending messages which it refuses."""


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


def may_retry(failures: int, failed_at: int, now: int) -> bool:
    pause = 60 * _RETRY_MINUTES[min(failures, len(_RETRY_MINUTES)) - 1]
    return not failures or not failed_at <= now < failed_at + pause - 5  # The job's minutes are not exact.


def note_outcome(group: Group, kind: PostKind, now: int, *, is_refused: bool) -> None:
    with group.bookkeeping.writing() as transaction:
        post = transaction.load(Post(kind))
        earlier = post.failures if now - post.failed_at < DAY // 2 else 0
        post.failures, post.failed_at = (earlier + 1, now) if is_refused else (0, 0)
        transaction.save(post)
