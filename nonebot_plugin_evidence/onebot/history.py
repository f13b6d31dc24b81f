"""Walk a group's history backwards. Each gateway pages it differently, and some refuse or repeat a page."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from nonebot import get_bots
from nonebot.adapters.onebot.v11 import ActionFailed, Bot, NetworkError

from ..journal.marks import CLOCK_SLACK
from ..journal.records import LAST_SECOND, Record
from ..service.recorder import Ending
from .events import Fields, is_placeholder
from .gateway import API_ERRORS, UNKNOWN_ACTION, attempt

NAPCAT, LAGRANGE, GO_CQHTTP = "NapCat.Onebot", "Lagrange.OneBot", "go-cqhttp"
LLONEBOT, SNOWLUMA = "LLOneBot", "SnowLuma"
PAUSE_SECONDS = 0.3
_SIZES = (50, 25, 12, 6, 3, 2)
"""Lagrange refuses a whole page for one recalled message or departed member, so a refused page is asked for smaller."""
_LARGEST_PAGE = 5000
"""A reply above 16 MiB would close the connection."""
log = logging.getLogger(__name__)

_Anchor = Callable[[Fields], dict[str, Any]]


def _by_sequence(oldest: Fields) -> dict[str, Any]:
    return {"message_seq": oldest.get("message_seq") or oldest.get("message_id")}


def _by_reversed_sequence(oldest: Fields) -> dict[str, Any]:
    return {**_by_sequence(oldest), "reverseOrder": True}


def _by_id(oldest: Fields) -> dict[str, Any]:
    return {"message_id": oldest.get("message_id"), "reverse_order": True}


_ANCHORS: dict[str, _Anchor] = {
    LAGRANGE: _by_id,
    SNOWLUMA: _by_id,
    LLONEBOT: _by_sequence,
    GO_CQHTTP: _by_sequence,
    NAPCAT: _by_reversed_sequence,
}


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


class _Item(NamedTuple):
    fields: Fields
    record: Record | None
    """None for an entry that is no message. It can still anchor the next page."""
    time: int

    @property
    def key(self) -> tuple[object, ...]:
        return str(self.fields.get("message_id")), self.record and (self.record.time, self.record.user)


class History:
    def __init__(self, bot: Bot, read: Callable[[Fields], Record]) -> None:
        self.bot = bot
        self.read = read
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
        pager = _Pager(self, await self.gateway(), group_id, since, cap)
        try:
            ending = await pager.run()
        except API_ERRORS as error:
            log.debug("The history of group %s broke off: %r", group_id, error)
            ending = "refused"
        found = [(item.record, bool(item.fields.get("message"))) for item in pager.found if item.record]
        intact = {(record.user, record.time) for record, has_content in found if has_content}
        emptied = [record for record, has_content in found if not has_content]
        wanted = [item for item in found if item[0].time >= since]
        if len(wanted) > cap:
            found = wanted = wanted[-cap:]
            ending = "capped"
        elif found and found[0][0].time < since:
            ending = "reached"
        records = [record for record, has_content in wanted if has_content]
        return Walk(records, found[0][0].time if found else None, ending, emptied, intact)


class _Pager:
    """One walk. It takes the latest page, then pages back from an anchor, then asks for more of the latest."""

    def __init__(self, history: History, gateway: str, group_id: str, since: int, cap: int) -> None:
        self.found: list[_Item] = []
        self._history, self._gateway, self._group_id = history, gateway, group_id
        self._since, self._cap = since, cap
        self._seen: set[tuple[object, ...]] = set()
        self._was_short = False
        """Whether the last page that brought something held less than was asked for."""

    async def run(self) -> Ending:
        # These gateways never refuse a page for what it holds, so a refusal of the first means no history.
        is_tolerant = self._gateway in (NAPCAT, LLONEBOT, GO_CQHTTP)
        page, size = await self._ask_smaller({}, _SIZES[:1] if is_tolerant else _SIZES)
        if not page or not self._add(page, size):
            return "refused"
        own = _ANCHORS.get(self._gateway)
        endings = set()
        for anchor in sorted(dict.fromkeys(_ANCHORS.values()), key=lambda anchor: anchor is not own):
            ending = await self._page_back(anchor)
            if ending not in ("stalled", "refused"):
                return ending
            endings.add(ending)
            if anchor is own and ending == "refused":
                break
        return await self._widen("stalled" if "stalled" in endings else "refused")

    def _goal(self) -> Ending | None:
        if self.found[0].time < self._since - CLOCK_SLACK:
            return "reached"
        return "capped" if len(self.found) > self._cap else None

    async def _page_back(self, anchor: _Anchor) -> Ending:
        while not (goal := self._goal()):
            oldest = self.found[0]
            page, size = await self._ask_smaller(anchor(oldest.fields), _SIZES)
            if page is None:
                # NapCat reports the end of its history with an error.
                return "exhausted" if self._gateway == NAPCAT and self._was_short else "refused"
            if not self._add(page, size):
                is_own = anchor is _ANCHORS.get(self._gateway)
                is_end = [item.key for item in page] == [oldest.key] or (not page and is_own and self._was_short)
                return "exhausted" if is_end else "stalled"
        return goal

    async def _widen(self, ending: Ending) -> Ending:
        """Find the largest page of the latest messages that is granted. `ending` is how paging back ended.

        Lagrange needs this for every gap: it knows only the anchors that it stored while running.
        """
        granted = len(self.found)
        too_many = limit = min(self._cap + 1, _LARGEST_PAGE) + 1
        while not (goal := self._goal()) and granted + 1 < too_many:
            size = min(4 * max(granted, _SIZES[0]), limit - 1) if too_many == limit else (granted + too_many) // 2
            page = await self._ask({}, size)
            if not page:
                too_many, ending = size, "refused"
                continue
            self._add(page, size)
            if len(page) < size:
                # Others limit the size of a page, so from them a short one proves nothing.
                is_end = ending == "refused" and self._gateway in (NAPCAT, LAGRANGE) and len(page) >= granted
                return self._goal() or ("exhausted" if is_end else ending)
            granted = size
        return goal or ending

    def _add(self, page: list[_Item], size: int) -> bool:
        """Returns whether the page reached further back."""
        limit = self.found[0].time if self.found else LAST_SECOND
        older = [item for item in page if item.key not in self._seen and item.time <= limit]
        if older:
            self.found[:0] = older
            self._seen.update(item.key for item in older)
            self._was_short = len(page) < size
        return bool(older)

    async def _ask_smaller(self, anchor: dict[str, Any], sizes: tuple[int, ...]) -> tuple[list[_Item] | None, int]:
        for size in sizes:
            if (page := await self._ask(anchor, size)) is not None:
                return page, size
        return None, 0

    async def _ask(self, anchor: dict[str, Any], size: int) -> list[_Item] | None:
        """One page, oldest first. None if it is refused."""
        if not self._history.is_connected:
            raise NetworkError("the connection was closed")
        params = {"group_id": int(self._group_id), "count": size, **anchor}
        if self._gateway == NAPCAT:
            params["parse_mult_msg"] = False
        try:
            result = await self._history.bot.call_api("get_group_msg_history", **params)
        except ActionFailed as error:
            if error.info.get("retcode") in UNKNOWN_ACTION:
                raise
            log.debug("A page of the history of group %s was refused: %r", self._group_id, error)
            result = None
        await asyncio.sleep(PAUSE_SECONDS)
        entries = result.get("messages") if isinstance(result, dict) else result
        return await asyncio.to_thread(self._in_order, entries) if isinstance(entries, list) else None

    def _in_order(self, entries: list[Any]) -> list[_Item]:
        read = [(fields, self._record(fields)) for fields in entries if isinstance(fields, dict)]
        times = [record.time for _, record in read if record]
        if times and times[0] > times[-1]:
            read.reverse()
        # An entry without a time keeps its place by taking that of the message after it.
        page, time = [], self.found[0].time if self.found else LAST_SECOND
        for fields, record in reversed(read):
            time = record.time if record else time
            page.append(_Item(fields, record, time))
        page.reverse()
        return sorted(page, key=lambda item: (item.time, _sequence(item.fields)))

    def _record(self, fields: Fields) -> Record | None:
        try:
            if str(fields.get("group_id", self._group_id)) == self._group_id and not is_placeholder(fields):
                return self._history.read({**fields, "self_id": self._history.bot.self_id})
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            log.warning("A message in the history of group %s could not be read: %r", self._group_id, error)
        return None


def _sequence(fields: Fields) -> int:
    """Orders messages within a second, where the gateway gives a real sequence number and not the id again."""
    given = str(fields.get("real_seq") or fields.get("message_seq"))
    return int(given) if given.isdecimal() and given != str(fields.get("message_id")) else 0
