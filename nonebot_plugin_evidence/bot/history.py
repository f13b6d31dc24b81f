"""Walk a group's history backwards. Each gateway pages it differently."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from nonebot import get_bots
from nonebot.adapters.onebot.v11 import ActionFailed, Bot, NetworkError

from ..journal.marks import CLOCK_SLACK
from ..journal.records import Record
from .events import Fields
from .gateway import API_ERRORS, attempt

NAPCAT, LAGRANGE, GO_CQHTTP = "NapCat.Onebot", "Lagrange.OneBot", "go-cqhttp"
PAUSE_SECONDS = 0.3
_PAGE = 50
_LARGEST_PAGE = 5000
"""A reply above 16 MiB would close the connection."""
log = logging.getLogger(__name__)
_Item = tuple[Record, Fields]
Ending = Literal["reached", "exhausted", "capped", "broken"]


class Walk(NamedTuple):
    records: list[Record]
    """Oldest first."""
    oldest: int | None
    """The earliest time that was reached. None if the gateway gave nothing."""
    ending: Ending
    emptied: list[Record]
    """Messages that came back without content, as a recalled one does."""
    intact: set[tuple[str, int]]
    """The sender and second of all the others, wanted or not."""


class History:
    def __init__(self, bot: Bot, read: Callable[[Fields], Record]) -> None:
        self.bot = bot
        self._read = read
        self._gateway = ""

    @property
    def is_connected(self) -> bool:
        """After a reconnection, calls through the old object would go to the new connection."""
        return get_bots().get(self.bot.self_id) is self.bot

    async def gateway(self) -> str:
        if not self._gateway:
            version = await attempt(self.bot, "get_version_info")
            self._gateway = str(version.get("app_name")) if isinstance(version, dict) else ""
        return self._gateway

    async def walk(self, group_id: str, since: int, cap: int) -> Walk:
        """The newest `cap` messages from `since` on."""
        gateway = await self.gateway()
        found: list[_Item] = []
        ending: Ending = "reached"
        try:
            while not found or (found[0][0].time >= since - CLOCK_SLACK and len(found) <= cap):
                if not (older := await self._older(group_id, gateway, found, cap)):
                    ending = "exhausted"
                    break
                found[:0] = older
        except API_ERRORS as error:
            log.debug("The history of group %s broke off: %r", group_id, error)
            ending = "broken"
        intact = {(record.user, record.time) for record, fields in found if fields.get("message")}
        emptied = [record for record, fields in found if not fields.get("message")]
        wanted = [item for item in found if item[0].time >= since]
        if len(wanted) > cap:
            found, wanted, ending = wanted[-cap:], wanted[-cap:], "capped"
        records = [record for record, fields in wanted if fields.get("message")]
        return Walk(records, found[0][0].time if found else None, ending, emptied, intact)

    async def _older(self, group_id: str, gateway: str, found: list[_Item], cap: int) -> list[_Item]:
        """Nothing once the gateway has no more. NapCat says so with an error, so one error gets a second try."""
        seen = {_key(record) for record, _ in found}
        for params in _requests(gateway, found, cap):
            if not self.is_connected:
                raise NetworkError("the connection was closed")
            try:
                result = await self.bot.call_api("get_group_msg_history", group_id=int(group_id), **params)
            except ActionFailed:
                if not found:
                    raise
                await asyncio.sleep(PAUSE_SECONDS)
                continue
            await asyncio.sleep(PAUSE_SECONDS)
            page = await asyncio.to_thread(self._page, group_id, gateway, result)
            return [
                item for item in page if _key(item[0]) not in seen and (not found or item[0].time <= found[0][0].time)
            ]
        return []

    def _page(self, group_id: str, gateway: str, result: object) -> list[_Item]:
        messages = result.get("messages") if isinstance(result, dict) else None
        page = []
        for fields in messages if isinstance(messages, list) else ():
            try:
                if str(fields.get("group_id", group_id)) == group_id:
                    page.append((self._read({**fields, "self_id": self.bot.self_id}), fields))
            except (ValueError, TypeError, AttributeError, LookupError) as error:
                log.warning("A message in the history of group %s could not be read: %r", group_id, error)
        if page and page[0][0].time > page[-1][0].time:
            page.reverse()
        return sorted(page, key=lambda item: (item[0].time, _sequence(item[1], gateway)))


def _requests(gateway: str, found: list[_Item], cap: int) -> list[dict[str, Any]]:
    """How to ask for what precedes `found`, and how to ask if that is refused."""
    first: dict[str, Any] = {} if gateway == GO_CQHTTP else {"count": _PAGE}
    if gateway == NAPCAT:
        first["parse_mult_msg"] = False
    if not found:
        return [first]
    oldest = found[0][1]
    if gateway == NAPCAT:
        return 2 * [{**first, "message_seq": oldest.get("message_id"), "reverseOrder": True}]
    if gateway == LAGRANGE:
        # It knows only the anchors that it stored while running. The rest takes a larger count from the newest.
        wider = min(max(4 * len(found), 4 * _PAGE), cap + 1, _LARGEST_PAGE)
        return [{**first, "message_id": oldest.get("message_id")}, {"count": wider}]
    return 2 * [{**first, "message_seq": oldest.get("message_seq")}]


def _key(record: Record) -> tuple[str, int, str]:
    return record.message_id, record.time, record.user


def _sequence(fields: Fields, gateway: str) -> int:
    """Orders messages within a second, where the gateway gives a real sequence number."""
    given = str(fields.get("real_seq" if gateway == NAPCAT else "message_seq"))
    return int(given) if given.isdecimal() else 0
