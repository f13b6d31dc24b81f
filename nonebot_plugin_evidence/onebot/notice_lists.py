"""Ask a gateway for a group's announcements, its essence list and its members."""

import asyncio
import re
import time
from collections.abc import Mapping
from operator import attrgetter
from typing import Any
from urllib.parse import quote

from ..journal.announcements import Listed, Listing
from ..journal.cards import decoded
from ..journal.essence import Essence
from ..journal.readings import MAX_READING_CHARACTERS, shortened
from ..journal.records import LAST_SECOND, Record
from ..journal.unread import NotRead
from . import history
from .events import Fields, seconds_of
from .history import LAGRANGE, LLONEBOT, History
from .media.calls import Calls

PICTURE_LINK = "https://gdynamic.qpic.cn/gdynamic/{}/0"
MAX_ESSENCE = 200
_PAGE = 20
"""QQ's web API is asked for this many announcements, and no gateway turns the page."""
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError)
_USER = re.compile(r"[1-9][0-9]{0,19}")


class NoticeLists:
    """One connection's. Its calls go one at a time, with a pause between them. Fetching a list raises NotRead."""

    def __init__(self, source: History) -> None:
        self.history = source
        self._calls = Calls(source.bot)
        self._turn = asyncio.Lock()
        self._free_at = 0.0

    async def announcements(self, group_id: str) -> tuple[Listing, int]:
        """With the number of entries that could not be read."""
        entries = await self._list("_get_group_notice", group_id)
        gateway, found = await self.history.gateway(), list(filter(None, map(self._announcement, entries)))
        if unreadable := len(entries) - len(found):
            complete_after = LAST_SECOND
        else:
            # Pinned ones come first, so the last of a full page is where it was cut.
            complete_after = found[_PAGE - 1].record.time if len(found) >= _PAGE else 0
        # LLOneBot and Lagrange join two lists, and one announcement may be in both.
        distinct = sorted({listed.notice: listed for listed in found}.values(), key=attrgetter("record.time"))
        return Listing(distinct, gateway, gateway in (LLONEBOT, LAGRANGE), complete_after), unreadable

    async def essence(self, group_id: str) -> tuple[list[Essence], int]:
        """With the number of entries that could not be read."""
        entries = (await self._list("get_essence_msg_list", group_id))[:MAX_ESSENCE]
        members: dict[str, Fields] = {}
        found = []
        for entry in entries:
            try:
                found.append(await self._essence(group_id, entry, members))
            except _MALFORMED:
                continue
        found.sort(key=attrgetter("record.time"))
        return found, len(entries) - sum(bool(item.record.text) for item in found)

    async def names(self, group_id: str) -> dict[str, list[str]]:
        """The other members' cards and nicknames. The gateway's cache will do: QQ bans those who download too many."""
        entries = await self._list("get_group_member_list", group_id)
        return await asyncio.to_thread(_names_in, entries, self.history.bot.self_id)

    async def member(self, group_id: str, user: str) -> Fields:
        """Empty for one who has left."""
        return await self._details("get_group_member_info", group_id=int(group_id), user_id=int(user))

    def _announcement(self, entry: Any) -> Listed | None:
        try:
            user, posted_at = str(entry["sender_id"]), seconds_of(entry["publish_time"], now=0)
            message = entry["message"]
            images = message.get("images") or message.get("image") or ()
            pictures = tuple(PICTURE_LINK.format(quote(str(image["id"]), safe="")) for image in images)
            words = shortened(decoded(message.get("text")).replace("\xa0", " "), MAX_READING_CHARACTERS)
            text = f"{words}\n{'[图片]' * len(pictures)}".strip()
        except _MALFORMED:
            return None
        if not (posted_at and text and _USER.fullmatch(user)):
            return None
        # Only an admin can post one, whatever they are today.
        record = Record(kind="message", time=posted_at, user=user, role="admin", text=text, medium="announcement")
        record.bot, record.origin = self.history.bot.self_id, "listed"
        return Listed(decoded(str(entry.get("notice_id") or f"{user}-{posted_at}")), record, pictures)

    async def _essence(self, group_id: str, entry: Fields, members: dict[str, Fields]) -> Essence:
        """NapCat gives no time, and LLOneBot no content. The message itself has both, while the gateway knows it."""
        user, message_id = str(entry["sender_id"]), entry["message_id"]
        content, said_at = entry.get("content"), seconds_of(entry.get("sender_time"), now=0)
        if not _USER.fullmatch(user):
            raise ValueError("the entry names no sender")
        if not (content and said_at):
            message = await self._details("get_msg", message_id=message_id)
            sender = message.get("user_id") or (message.get("sender") or {}).get("user_id")
            # A made-up id may be that of another message.
            if str(sender) == user and str(message.get("group_id") or group_id) == group_id:
                content, said_at = content or message.get("message"), said_at or seconds_of(message.get("time"), now=0)
        if not (when := said_at or seconds_of(entry.get("operator_time"), now=0)):
            raise ValueError("the entry has no time")
        if user not in members:
            members[user] = await self.member(group_id, user)
        fields = {
            "self_id": self.history.bot.self_id,
            "group_id": group_id,
            "user_id": user,
            "time": when,
            "message_id": message_id,
            "message": content,
            "sender": {"nickname": entry.get("sender_nick"), "role": "member", **members[user]},
        }
        record = await asyncio.to_thread(self.history.read, fields)
        record.origin = "listed"
        return Essence(record, bool(said_at))

    async def _list(self, api: str, group_id: str) -> list[Any]:
        entries = await self._call(api, group_id=int(group_id))
        if not isinstance(entries, list):
            raise NotRead("malformed")
        return entries

    async def _details(self, api: str, **params: Any) -> Fields:
        """Empty if the gateway does not know. One that does not answer may know, so that ends the whole attempt."""
        try:
            result = await self._call(api, **params)
        except NotRead as error:
            if error.reason == "unanswered":
                raise
            return {}
        return result if isinstance(result, Mapping) else {}

    async def _call(self, api: str, **params: Any) -> Any:
        async with self._turn:
            await asyncio.sleep(self._free_at - time.monotonic())
            if not self.history.is_connected:
                raise NotRead("unanswered")
            pause = history.PAUSE_SECONDS
            try:
                return await self._calls.call(api, **params)
            except NotRead as error:
                pause = 0 if error.reason == "unsupported" else pause  # That never reached QQ.
                raise
            finally:
                self._free_at = time.monotonic() + pause


def _names_in(members: list[Any], account: str) -> dict[str, list[str]]:
    found = {}
    for member in members:
        if isinstance(member, Mapping) and _USER.fullmatch(user := str(member.get("user_id"))) and user != account:
            found[user] = list(filter(None, (decoded(member.get(key))[:200] for key in ("card", "nickname"))))
    return found
