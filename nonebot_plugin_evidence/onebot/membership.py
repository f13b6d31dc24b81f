"""Ask the gateway which groups someone is in now, in a bounded number of calls."""

import asyncio
import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from nonebot.adapters.onebot.v11 import ActionFailed, Bot

from ..chat.group_choice import Place
from ..errors import InputError
from ..journal.records import ADMIN_ROLES
from ..service.limits import Allowance
from ..workspace import PRIVATE, Workspace
from .gateway import API_ERRORS, attempt

Standing = Literal["admin", "member", "absent", "unknown"]
MAX_ASKED = 20
"""Groups in one search. A bot that is in more asks only about those where it has seen the person."""
_CALLS_PER_PERSON, _GUESSES_IN_ALL = 100, 600
WINDOW_SECONDS = 600
_AT_ONCE = 5
# 群(1)成员2不存在, 群员不存在, MEMBER_NOT_FOUND, Group member not found; but not 获取群成员失败 or 群不存在
_NO_SUCH_MEMBER = re.compile(
    r"[成群]员[\s\d()]{0,24}不存在|不是群成员|不在群[里内中]|member[\s\d_]{1,24}not[ _]found|not a member|no such member",
    re.IGNORECASE,
)


class Search(NamedTuple):
    standings: dict[Place, Standing]
    """The groups that the gateway says the person is in."""
    unconfirmed: list[Place]
    """The others that hold something of theirs."""
    has_failed: bool
    """A group that they may well be in could not be checked."""


async def standing_in(bot: Bot, group_id: str, user: str) -> Standing:
    """One call, or two where a refusal does not say whether the member is missing or the lookup failed."""
    try:
        member = await bot.get_group_member_info(group_id=int(group_id), user_id=int(user), no_cache=True)
    except ActionFailed as error:
        if _NO_SUCH_MEMBER.search(" ".join(map(str, error.info.values()))):
            return "absent"
    except API_ERRORS:
        return "unknown"
    else:
        if (standing := _standing_of(member, user)) != "unknown":
            return standing
    members = await attempt(bot, "get_group_member_list", group_id=int(group_id), no_cache=True)
    if not members or not isinstance(members, list):  # The bot itself is a member, so an empty list is a failure.
        return "unknown"
    listed = (member for member in members if isinstance(member, dict) and str(member.get("user_id")) == user)
    return next((_standing_of(member, user) for member in listed), "absent")


def _standing_of(member: object, user: str) -> Standing:
    if not isinstance(member, dict) or str(member.get("user_id", user)) != user:
        return "unknown"
    if member.get("join_time") == 0 and not member.get("nickname"):  # SnowLuma's answer for a stranger.
        return "unknown"
    return "admin" if member.get("role") in ADMIN_ROLES else "member" if member.get("role") == "member" else "unknown"


class GroupFinder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._calls = Allowance(_CALLS_PER_PERSON, WINDOW_SECONDS)
        self._guesses = Allowance(_GUESSES_IN_ALL, WINDOW_SECONDS)

    async def search(self, bot: Bot, user: str, hints: Collection[str] = (), named: str = "") -> Search:
        """`hints` are groups that they are likely in. `named` is a number or a name that they gave."""
        self._charge(user, 2)
        seen_in = await asyncio.to_thread(self._groups_knowing, user)
        joined = await self._joined(bot)
        likely = [group for group in dict.fromkeys([*hints, *seen_in]) if group in joined]
        wanted = [group for group, place in joined.items() if named and place.is_called(named)]
        asked = list(dict.fromkeys([*wanted[: MAX_ASKED // 2], *likely]))[:MAX_ASKED]
        guesses = [group for group in joined if group not in asked] if len(joined) <= MAX_ASKED else []
        # Many strangers at once use up the guesses, and never the calls of those who are known.
        asked += guesses if self._guesses.spend(amount=len(guesses)) else []
        self._charge(user, len(asked))
        turn = asyncio.Semaphore(_AT_ONCE)

        async def check(group: str) -> Standing:
            async with turn:
                return await standing_in(bot, group, user)

        found = dict(zip(asked, await asyncio.gather(*map(check, asked)), strict=True))
        standings = {joined[group]: found[group] for group in sorted(found) if found[group] in ("admin", "member")}
        # How the check of a named group went must not tell a stranger that the bot is in it.
        telling = likely if standings or named else asked
        return Search(
            standings,
            [Place(group, is_confirmed=False) for group in seen_in if joined.get(group) not in standings],
            any(found.get(group) == "unknown" for group in telling),
        )

    def _charge(self, user: str, calls: int) -> None:
        if not self._calls.spend(user, calls):
            raise InputError("Too many searches.", "查得太频繁了，请过 10 分钟再试")

    async def _joined(self, bot: Bot) -> dict[str, Place]:
        listed = await attempt(bot, "get_group_list")
        if isinstance(listed, list) and listed:
            entries = (entry for entry in listed if isinstance(entry, dict))
            places = [Place(str(entry.get("group_id")), str(entry.get("group_name") or "")) for entry in entries]
        else:
            places = [Place(group) for group in await asyncio.to_thread(self._workspace.group_ids)]
        return {place.id: place for place in places if place.id.isdecimal() and self._workspace.serves(place.id)}

    def _groups_knowing(self, user: str) -> list[str]:
        groups = (group for group in self._workspace.group_ids() if not group.startswith(PRIVATE))
        return [group for group in groups if self._workspace.has_seen(group, user)]
