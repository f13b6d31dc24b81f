"""The one interface to QQ. A protocol implements it, and decides nothing."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from nonebot import get_bots
from nonebot.adapters import Bot, Event

from ..journal.announcements import AnnouncementList
from ..journal.essence import Essence
from ..journal.gaps import Walk
from ..journal.member_list import GroupMember
from ..journal.records import Record, Upload
from ..journal.segments import Segment
from ..journal.unread import NotRead

PAUSE_SECONDS = 0.3
"""Between two calls that make a gateway fetch a list from QQ."""
MAX_ESSENCE = 200
FORWARD_AUTHOR = "群记忆"
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
"""What reading an answer of an unexpected shape raises."""
Json = Mapping[str, Any]


class GatewayError(NotRead):
    """A call failed. Its text never quotes the gateway, which may quote the chat."""

    def __init__(
        self,
        reason: Literal["unsupported", "failed", "unanswered", "malformed"],
        detail: str = "",
        *,
        may_have_acted: bool = False,
    ) -> None:
        super().__init__(reason)
        self.args = (f"{self} ({detail})",) if detail else self.args
        self.may_have_acted = may_have_acted
        """A message may have gone out all the same."""


class Replied(NamedTuple):
    """The message that another replies to, as the gateway gives it."""

    user: str
    time: int
    segments: Sequence[Segment]


class ChatEvent(NamedTuple):
    """An event that belongs in a journal, as far as it is read on the event path."""

    scope: str
    """A group's number, or `private-` and the other person's."""
    kind: Literal["message", "recall", "join", "leave", "other"]
    """Only a `message` can be a command, and only it has the fields from `time` on."""
    user: str
    message_id: str
    read: Callable[[int], Record]
    """It takes the time to use where the event gives none, and may raise."""
    time: int = 0
    role: str = ""
    segments: Sequence[Segment] = ()
    """As the adapter leaves them: without a leading reply, mention of the bot, or nickname."""
    is_addressed: bool = False
    """To the bot: by any of those three, or in private."""
    mentions_bot: bool = False
    reply_to: str = ""
    replied: Replied | None = None
    via_group: str = ""
    """The group from which a temporary session was opened."""


class Outgoing(NamedTuple):
    text: str = ""
    image: bytes = b""
    mentions: Sequence[str] = ()
    reply_to: str = ""
    pages: Sequence[str] = ()
    """In place of all the above, a merged forward. Only a group takes one."""


class JoinedGroup(NamedTuple):
    name: str = ""
    size: int = 0


class ForwardNode(NamedTuple):
    """A part of a merged forward. A forward that is inlined in it is a `forward` segment with `nodes`."""

    segments: Sequence[Segment]
    author: str = ""
    name: str = ""
    """Where the protocol gives no number."""


class Gateway(ABC):
    """One connection of one account. Every call may raise GatewayError, and what a gateway lacks is `unsupported`."""

    def __init__(self, bot: Bot) -> None:
        self.bot = bot
        self.account = bot.self_id
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._missing: set[str] = set()
        self._turn = asyncio.Lock()
        self._free_at = 0.0

    @property
    def is_connected(self) -> bool:
        """NoneBot makes a new bot for each connection."""
        return get_bots().get(self.account) is self.bot

    @abstractmethod
    def heard(self, event: Event) -> ChatEvent | None: ...

    @abstractmethod
    def sent(self, api: str, data: Json, result: Any, began: int) -> ChatEvent | None:
        """Any plugin's call, if it sends a message."""

    @abstractmethod
    async def send(self, scope: str, message: Outgoing, answering: ChatEvent | None = None) -> str:
        """Returns the message's id, which may be empty. It never opens a temporary session."""

    @abstractmethod
    async def implementation(self) -> str:
        """The gateway's name for itself. The call is cheap, and shows that it answers."""

    @abstractmethod
    async def groups(self) -> dict[str, JoinedGroup]: ...

    @abstractmethod
    async def friends(self) -> set[str]: ...

    @abstractmethod
    async def members(self, group: str, *, fresh: bool) -> list[GroupMember]:
        """`fresh` passes the gateway's cache by. QQ bans an account that downloads too many lists."""

    @abstractmethod
    async def member(self, group: str, user: str, *, fresh: bool) -> GroupMember | None:
        """None if it knows no such member, which proves little. With `fresh`, some download the whole list."""

    @abstractmethod
    async def history(self, group: str, since: int, cap: int) -> Walk:
        """The newest `cap` messages from `since` on. A failure is the walk's ending."""

    @abstractmethod
    async def announcements(self, group: str) -> AnnouncementList: ...

    @abstractmethod
    async def essence(self, group: str) -> list[Essence | None]:
        """None for an entry that cannot be read."""

    @abstractmethod
    async def file_link(self, scope: str, upload: Upload) -> str: ...

    @abstractmethod
    async def picture_link(self, file: str) -> str:
        """A fresh one, for the `file` of a picture's segment."""

    @abstractmethod
    async def forward(self, forward_id: str) -> list[ForwardNode]: ...

    async def revive_files(self, group: str, since: int, cap: int) -> None:  # noqa: B027 (most need nothing)
        """Make the gateway know again the ids of the files from `since` on."""

    async def transcribe(self, message_id: str) -> str:
        raise GatewayError("unsupported")

    @property
    def may_have_ocr(self) -> bool:
        return False

    async def recognise(self, link: str) -> str:
        """The text in a picture."""
        raise NotRead("no-engine")

    @abstractmethod
    async def _request(self, api: str, params: dict[str, Any]) -> Any:
        """Turns the adapter's errors into ours."""

    async def call(self, api: str, **params: Any) -> Any:
        if api in self._missing:
            raise GatewayError("unsupported", api)
        if not self.is_connected:
            raise GatewayError("unanswered", api)
        try:
            return await self._request(api, params)
        except GatewayError as error:
            if error.reason == "unsupported":
                self._missing.add(api)
            raise

    async def call_gently(self, api: str, **params: Any) -> Any:
        """For lists: one at a time, with a pause between them."""
        async with self._turn:
            await asyncio.sleep(self._free_at - time.monotonic())
            try:
                return await self.call(api, **params)
            finally:
                self._free_at = time.monotonic() + (0 if api in self._missing else PAUSE_SECONDS)


@contextmanager
def expecting_shape() -> Iterator[None]:
    """Around the reading of an answer."""
    try:
        yield
    except MALFORMED as error:
        raise GatewayError("malformed") from error
