"""The small rows that a group keeps beside its facts. `Reader.load` and `Transaction.save` take them."""

from hashlib import blake2b
from typing import ClassVar, Literal, cast

from msgspec import Struct

from ..journal.records import LAST_SECOND
from ..system.deferred import sa
from . import tables
from .runs import Origin

PostKind = Literal["reminder", "due", "digest", "welcome", "alert", "note", "answer", "nudge"]


class Row(Struct):
    table_name: ClassVar[str]

    @classmethod
    def table(cls) -> "sa.Table":
        return cast("sa.Table", getattr(tables, cls.table_name))


class Cursor(Row):
    """The arrival numbers up to which an updater has read a journal. `ReadState` works with it."""

    table_name = "cursors"
    journal: str
    updater: str
    live: int = 0
    imported: int = 0
    ahead: str = ""
    """Later arrivals that it has read too, as in `12-40 52-52`."""
    again: str = ""
    """Those that are to be read afresh."""


class Attempt(Row):
    """A run that failed, or left messages unread."""

    table_name = "unfinished"
    job: str
    """`new`, `all`, `review`, `tidy`, or the digest of another window."""
    started_at: int = 0
    origin: Origin = "nightly"
    since: int = 0
    until: int = 0
    shards: str = ""
    last_seq: int = 0
    """The journal's last arrival at its start, if it got as far as to look."""
    unread: int = 0
    error: str = ""
    """Why it stopped, unless it was the cap."""
    failures: int = 0
    """In a row. Reaching a ceiling is none."""


class MarkProgress(Row):
    """How many of a journal's marks one step of forgetting has dealt with."""

    table_name = "mark_progress"
    journal: str
    step: str
    marks: int = 0


class GroupSettings(Row):
    """What admins have set. Recording is not here: it must work while the database does not."""

    table_name = "settings"
    card: bool = False
    digest_since: int = 0
    """When the digest was switched on or last served; 0 while it is off."""
    remind_since: int = 0
    """When reminders were switched on; 0 while they are off."""
    account: str = ""
    """The account that an admin last spoke to, which posts if it can."""
    focus: str = ""
    """What the group cares about, in an admin's words."""
    never: str = ""
    """Topics that are not to be remembered, joined by 、."""
    digest_at: str = ""
    """HH:MM in the bot's zone; empty for the operator's schedule. Likewise for reminders."""
    remind_at: str = ""
    pictures: Literal["admins", "all", "none"] = "admins"
    """Whose pictures are read."""
    daily_tokens: int | None = None
    """It counts only while it is below the operator's ceiling for a group."""
    welcome: bool = False
    answers: bool = False
    """The FAQ answers a question that nobody else does."""


class SentReminder(Row):
    table_name = "reminders"
    fact: int
    due: str
    """The date, with the time of day if it has one."""
    sent_at: int = 0


class Post(Row):
    """A message in the outbox: one that the bot sends later, or unasked."""

    table_name = "outbox"
    id: str
    kind: PostKind
    at: int = 0
    """It goes no sooner. 0 for a reminder that follows its fact's date."""
    lasts: int = 3600
    """For so many seconds after that, it is still worth sending."""
    rule: str = ""
    """For a reminder that repeats: its first time and an RRULE, as `Timing.written` gives them."""
    recipient: str = ""
    """Who gets it in private. Empty for the group."""
    text: str = ""
    mentions: str = ""
    """QQ numbers, with spaces between."""
    reply_to: str = ""
    account: str = ""
    """It sends if it can, and `reply_to` is an id of its own."""
    fact: int = 0
    """The post ends with this fact, and with the request that the next four fields name."""
    member: str = ""
    said_at: int = 0
    record: str = ""
    message_id: str = ""
    number: int = 0
    """By which a member cancels their reminder."""
    is_private: bool = False
    """It was asked for in private, so the group learns nothing of it."""
    state: Literal["waiting", "sending", "sent", "failed", "unconfirmed"] = "waiting"
    tries: int = 0
    refusals: int = 0
    timeouts: int = 0
    tried_at: int = 0
    retry_at: int = 0
    """LAST_SECOND once it is closed."""

    @property
    def is_open(self) -> bool:
        return self.retry_at < LAST_SECOND

    @property
    def last_event(self) -> int:
        return max(self.at, self.tried_at)


class Asker(Row):
    """The tokens that a member's questions have used, on the last day on which they asked."""

    table_name = "askers"
    member: str
    day: str = ""
    tokens: int = 0
    is_admin: bool = False


class SentAlert(Row):
    table_name = "alerts"
    cause: str
    told_at: int = 0
    reason: str = ""


class Moderated(Row):
    """A fact or a file name that a provider's moderation refused. One whose text changes gets a new chance."""

    table_name = "moderated"
    digest: str

    @classmethod
    def of(cls, text: str) -> "Moderated":
        return cls(blake2b(text.encode(), digest_size=6).hexdigest())


class PendingRepair(Row):
    """Left by a migration for work that needs the journal."""

    table_name = "pending_repairs"
    name: str


class Tick(Row):
    """A member's last word on their own share of a task for everyone."""

    table_name = "ticks"
    fact: int
    member: str
    is_done: bool = False
    """One that was taken back is kept, so that an older message cannot set it again."""
    said_at: int = 0
    record: str = ""
    """The message from which a run took it. Recalling that, or undoing the run's packet, takes it back."""
    packet: str = ""
