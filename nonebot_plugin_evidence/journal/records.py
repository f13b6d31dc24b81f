"""One line of the journal. `docs/formats.md` describes the fields."""

from typing import Literal

from msgspec import Raw, Struct

FORMAT_VERSION = 1
ANONYMOUS = "80000000"
ADMIN_ROLES = ("owner", "admin")
LAST_SECOND = 4_102_444_800  # 2100-01-01; anything later is a unit mistake
NO_SEGMENTS = Raw()

Kind = Literal["message", "self", "file", "recalled", "echo", "recall", "essence", "error", "reading", "join", "leave"]
Medium = Literal["", "announcement", "card", "voice", "picture", "forward", "chain"]
"""A chain is a re-posted 接龙. Only the messages before it show that, so it is never stored."""
Origin = Literal["live", "backfill", "import", "listed"]
"""What is listed comes from the announcements or the essence list. It shows nothing of when the bot was listening."""
HEARD: frozenset[Origin] = frozenset({"live", "backfill"})
SPOKEN: frozenset[Kind] = frozenset({"message", "self", "file", "recalled"})
"""The kinds that stand for one message in the chat window."""
READABLE: frozenset[Kind] = SPOKEN | {"reading"}
"""With the text that was read from their voice, pictures and forwards."""
PRESENT: frozenset[Kind] = SPOKEN | {"join"}
"""The kinds that show that their sender was in the group at the time."""


class Upload(Struct, omit_defaults=True, frozen=True, gc=False):
    name: str
    size: int = 0
    id: str = ""
    busid: int = 0
    url: str = ""


class Record(Struct, omit_defaults=True, kw_only=True, gc=False):
    v: int = 0
    id: str = ""
    seq: int = 0
    kind: Kind
    time: int
    user: str = ""
    card: str = ""
    nickname: str = ""
    role: str = ""
    text: str = ""
    medium: Medium = ""
    authors: tuple[str, ...] = ()
    message_id: str = ""
    reply_to: str = ""
    target: str = ""
    file: Upload | None = None
    bot: str = ""
    to_me: bool = False
    command: bool = False
    origin: Origin = "live"
    error: str = ""
    segments: Raw = NO_SEGMENTS

    @property
    def by_admin(self) -> bool:
        return self.role in ADMIN_ROLES


def time_of(record_id: str) -> int:
    """An id starts with its record's time, so the record is found without an index."""
    return int(record_id.partition("-")[0])


def reading_id(record_id: str) -> str:
    """A message has one reading at most. Its id follows from the message's, so that one mark covers both."""
    return f"{record_id}0"
