"""The connected accounts: what each knows of its groups, members and friends, and how it sends."""

import asyncio
import logging
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from nonebot import get_driver
from nonebot.adapters import Bot

from ...gateway.protocol import ChatEvent, Gateway, JoinedGroup, Outgoing
from ...gateway.results import GatewayError
from ...journal.member_list import GroupMember
from ...journal.records import ADMIN_ROLES
from ...memory.workspace import PRIVATE
from ...outbox.posts import Standing
from ...outbox.sender import Pacing
from ...service.limits import Allowance
from .credentials import MILKY, ONEBOT, is_trusted, is_trusted_event

T = TypeVar("T")
LIST_SECONDS = 6 * 3600
_MINUTE = 60
_DOWNLOADS, _DOWNLOAD_SECONDS = 20, 600
"""Calls that pass the gateway's cache by. QQ has banned an account for a thousand in an hour."""
_UNRECORDED_KEPT = 500
log = logging.getLogger(__name__)


def superusers() -> set[str]:
    """A QQ number is the same person on either protocol."""
    names = (name.removeprefix("onebot:").removeprefix("milky:") for name in get_driver().config.superusers)
    return {name for name in names if name.isdecimal()}


class Account:
    """One connection. Its lists are cached, and corrected by what it hears."""

    def __init__(self, gateway: Gateway, pacing: Pacing, downloads: Allowance) -> None:
        self.gateway, self.id = gateway, gateway.account
        self._pacing, self._downloads = pacing, downloads
        self._group_downloads = Allowance(1, _MINUTE)
        self._lists: dict[str, tuple[float, Any]] = {}
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._heard_in: set[str] = set()
        self._left: dict[tuple[str, str], float] = {}
        """By group, who was heard to leave, and when. A gateway's cache may still list them."""
        self._unrecorded: deque[tuple[str, str]] = deque(maxlen=_UNRECORDED_KEPT)
        self._sending_unrecorded: Counter[str] = Counter()

    def hear(self, event: ChatEvent) -> None:
        """Runs for every event."""
        if event.kind not in ("message", "join", "leave") or event.scope.startswith(PRIVATE):
            return
        self._heard_in.add(event.scope)
        key, listed = (event.scope, event.user), self._lists.get(event.scope, (0, None))[1]
        if event.kind == "leave":
            self._left[key] = time.monotonic()
            (listed or {}).pop(event.user, None)
        elif event.kind == "join" or time.monotonic() - self._left.get(key, -math.inf) > _MINUTE:
            self._left.pop(key, None)  # A message that is handled sooner may have been said before.
            if listed and event.user not in listed:
                listed[event.user] = GroupMember(event.user)

    async def groups(self) -> dict[str, JoinedGroup] | None:
        """None if the gateway will not say."""
        listed = await self._cached("groups", self.gateway.groups, _MINUTE)
        return None if listed is None else dict.fromkeys(self._heard_in, JoinedGroup()) | listed

    async def is_in(self, group_id: str) -> bool | None:
        if group_id in self._heard_in:
            return True
        return None if (groups := await self.groups()) is None else group_id in groups

    async def is_friend(self, user: str) -> bool | None:
        """A no is never taken from the cache, since they may just have been told to add the bot."""
        for age in (LIST_SECONDS, 0):
            if (friends := await self._cached("friends", self.gateway.friends, age)) is None or user in friends:
                return None if friends is None else True
        return False

    async def members(
        self, group_id: str, age: float = LIST_SECONDS, *, fresh: bool = False
    ) -> dict[str, GroupMember] | None:
        """The list as it was at most `age` seconds ago. None if there is none to be had."""

        async def fetch() -> dict[str, GroupMember] | None:
            listed = await self.gateway.members(group_id, fresh=fresh)
            # The bot itself is a member, so an empty list is a failure.
            return {member.user: member for member in listed if (group_id, member.user) not in self._left} or None

        return await self._cached(group_id, fetch, age)

    async def member(self, group_id: str, user: str) -> GroupMember | None:
        """For a name or a role, which may be hours old. Raises if the gateway does not answer, as it may know them."""
        if listed := await self.members(group_id):
            return listed.get(user)
        try:
            return await self.gateway.member(group_id, user, fresh=False)
        except GatewayError as error:
            if error.reason == "unanswered":
                raise
            return None

    async def standing(self, group_id: str, user: str) -> Standing:
        """As it is now. A lookup that finds nobody proves nothing, so then the member list decides."""
        if group_id.startswith(PRIVATE) or (group_id, user) in self._left:
            return "admin" if group_id == PRIVATE + user else "absent"
        # Only someone who was a member can make the gateway download anything.
        was_listed = user in (await self.members(group_id) or ())
        fresh = was_listed and self._group_downloads.spend(group_id) and self._downloads.spend(self.id)
        try:
            member, is_denied = await self.gateway.member(group_id, user, fresh=fresh), True
        except GatewayError:
            member, is_denied = None, False
        if not member:
            if not (listed := await self.members(group_id, 0 if was_listed else _MINUTE, fresh=fresh)):
                # A gateway also denies everyone in a group that its account is not in.
                is_sure = is_denied and not was_listed and await self.is_in(group_id) is not False
                return "absent" if is_sure else "unknown"
            if not (member := listed.get(user)):
                return "absent"
        return "admin" if member.role in ADMIN_ROLES or user in superusers() else "member"

    async def reply(self, event: ChatEvent, message: Outgoing, *, is_recorded: bool = True) -> str | None:
        """The message's id. None if it failed; it is never repeated, since one that timed out has usually arrived."""
        await self._pacing.chats.wait(event.scope)
        await self._pacing.accounts.wait(self.id)
        try:
            return await self.send_now(event.scope, message, event, is_recorded=is_recorded)
        except GatewayError as error:
            log.warning("A reply in %s could not be sent: %s", event.scope, error)
            return None

    async def send_now(
        self, scope: str, message: Outgoing, answering: ChatEvent | None = None, *, is_recorded: bool
    ) -> str:
        """What a private chat is told about a group stays out of that chat's own journal."""
        if is_recorded:
            return await self.gateway.send(scope, message, answering)
        self._sending_unrecorded[scope] += 1  # A gateway may report the message before it has given its id.
        try:
            message_id = await self.gateway.send(scope, message, answering)
            self.leave_unrecorded(scope, message_id)
            return message_id
        finally:
            self._sending_unrecorded -= Counter([scope])

    def leave_unrecorded(self, scope: str, message_id: str) -> None:
        self._unrecorded.append((scope, message_id))

    def is_unrecorded(self, event: ChatEvent) -> bool:
        is_sending = event.user == self.id and event.scope in self._sending_unrecorded
        return event.scope.startswith(PRIVATE) and (is_sending or (event.scope, event.message_id) in self._unrecorded)

    async def _cached(self, key: str, fetch: Callable[[], Awaitable[T]], age: float) -> T | None:
        """A failure, or an empty answer, is asked about again after a minute at most."""
        async with self._fetching[key]:
            value: T | None
            fetched_at, value = self._lists.get(key, (-math.inf, None))
            if time.monotonic() - fetched_at >= (age if value else min(age, _MINUTE)):
                try:
                    value = await fetch()
                except GatewayError as error:
                    log.debug("A list (%s) could not be fetched: %s", key, error)
                    value = None
                self._lists[key] = time.monotonic(), value
            return value


class Accounts:
    """Use this instead of `get_bots`, in which a stranger can register any number."""

    def __init__(self, pacing: Pacing) -> None:
        self._pacing = pacing
        self._downloads = Allowance(_DOWNLOADS, _DOWNLOAD_SECONDS)
        self._latest: dict[str, Account] = {}
        self._open: dict[Bot, Gateway] = {}

    def of(self, bot: Bot) -> Account | None:
        """None for a stranger, and for another protocol."""
        if (known := self._latest.get(bot.self_id)) and known.gateway.bot is bot:
            return known if is_trusted(bot) else None
        if not is_trusted_event(bot) or not (gateway := _gateway_of(bot)):
            return None
        account = Account(gateway, self._pacing, self._downloads)
        if gateway.is_connected:
            self._latest[bot.self_id], self._open[bot] = account, gateway
        return account

    def close(self, bot: Bot) -> None:
        if gateway := self._open.pop(bot, None):
            gateway.closed.set_result(None)

    def get(self, account_id: str) -> Account | None:
        known = self._latest.get(account_id)
        return known if known and known.gateway.is_connected and is_trusted(known.gateway.bot) else None

    def connected(self) -> list[Account]:
        return list(filter(None, map(self.get, self._latest)))

    def is_own(self, user: str) -> bool:
        return self.get(user) is not None


def _gateway_of(bot: Bot) -> Gateway | None:
    """Each is imported only where its adapter is in use."""
    if bot.type == ONEBOT:
        from ...gateway.onebot.calls import OneBotGateway

        return OneBotGateway(bot)
    if bot.type == MILKY:
        from ...gateway.milky.calls import MilkyGateway

        return MilkyGateway(bot)
    return None
