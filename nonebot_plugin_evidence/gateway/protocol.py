"""The one interface to QQ, with the calls that the protocols share. A protocol adds the rest, and decides nothing."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from nonebot import get_bots
from nonebot.adapters import Bot, Event

from ..journal.announcements import AnnouncementList
from ..journal.essence import Essence
from ..journal.gaps import Walk
from ..journal.member_list import GroupMember
from ..journal.records import ADMIN_ROLES, Record, Upload
from ..journal.segments import Segment
from ..journal.unread import NotRead
from ..system.threads import in_thread
from .results import GatewayError, Json, expecting_shape, listed, member_of, number_of, read_each, text_of

PAUSE_SECONDS = 0.3
"""Between two calls that make a gateway fetch a list from QQ."""
MAX_ESSENCE = 200
FORWARD_AUTHOR = "群记忆"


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
        self._name = ""
        self._missing: set[str] = set()
        self._turn = asyncio.Lock()
        self._free_at = 0.0

    @property
    def is_connected(self) -> bool:
        """NoneBot makes a new bot for each connection."""
        return get_bots().get(self.account) is self.bot

    @staticmethod
    @abstractmethod
    def heard(event: Event) -> ChatEvent | None: ...

    @abstractmethod
    def sent(self, api: str, data: Json, result: Any, began: int) -> ChatEvent | None:
        """Any plugin's call, if it sends a message."""

    @abstractmethod
    async def send(self, scope: str, message: Outgoing, answering: ChatEvent | None = None) -> str:
        """Returns the message's id, which may be empty. It never opens a temporary session."""

    @abstractmethod
    async def implementation(self) -> str:
        """The gateway's name for itself. The call is cheap, and shows that it answers."""

    async def known_as(self) -> str:
        """That name, asked for once. Empty while the gateway will not say."""
        with suppress(GatewayError):
            self._name = self._name or await self.implementation()
        return self._name

    async def groups(self) -> dict[str, JoinedGroup]:
        def read(entry: Json) -> tuple[str, JoinedGroup]:
            group = JoinedGroup(text_of(entry.get("group_name")), int(entry.get("member_count") or 0))
            return number_of(entry["group_id"]), group

        return dict(filter(None, read_each(read, listed(await self.call("get_group_list"), "groups"))))

    async def friends(self) -> set[str]:
        entries = listed(await self.call("get_friend_list"), "friends")
        return set(filter(None, read_each(lambda entry: number_of(entry["user_id"]), entries)))

    async def members(self, group: str, *, fresh: bool) -> list[GroupMember]:
        """`fresh` passes the gateway's cache by. QQ bans an account that downloads too many lists."""
        result = await self.call_gently("get_group_member_list", group_id=int(group), no_cache=fresh)
        return list(filter(None, await in_thread(read_each, member_of, listed(result, "members"))))

    async def member(self, group: str, user: str, *, fresh: bool) -> GroupMember | None:
        """None if it knows no such member, which proves little. With `fresh`, some download the whole list."""
        try:
            result = await self.call("get_group_member_info", group_id=int(group), user_id=int(user), no_cache=fresh)
        except GatewayError as error:
            if await self._means_no_member(getattr(error.__cause__, "info", {})):
                return None
            raise
        with expecting_shape():
            entry = result.get("member", result)
            member = member_of({"user_id": user, **entry})
        if entry.get("join_time") in (0, "0") and not member.nickname:  # SnowLuma makes one up for a stranger.
            return None
        if member.user != user or member.role not in (*ADMIN_ROLES, "member"):
            raise GatewayError("malformed")
        return member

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
    async def _means_no_member(self, refusal: Json) -> bool: ...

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

    async def _field(self, name: str, api: str, **params: Any) -> str:
        with expecting_shape():
            return str((await self.call(api, **params))[name] or "")

    async def call_gently(self, api: str, **params: Any) -> Any:
        """For lists: one at a time, with a pause between them."""
        async with self._turn:
            await asyncio.sleep(self._free_at - time.monotonic())
            try:
                return await self.call(api, **params)
            finally:
                self._free_at = time.monotonic() + (0 if api in self._missing else PAUSE_SECONDS)
