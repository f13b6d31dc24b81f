"""Walk a group's history backwards. Each gateway pages it differently, and some refuse or repeat a page."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from ...journal.gaps import Walk, WalkEnding
from ...journal.marks import CLOCK_SLACK
from ...journal.records import LAST_SECOND, Record
from ...system.threads import in_thread
from .. import protocol
from ..protocol import Gateway
from ..results import MALFORMED, GatewayError, Json, seconds_of
from .events import record_of

NAPCAT, LAGRANGE, GO_CQHTTP = "NapCat.Onebot", "Lagrange.OneBot", "go-cqhttp"
LLONEBOT, SNOWLUMA = "LLOneBot", "SnowLuma"
_SIZES = (50, 25, 12, 6, 3, 2)
"""Lagrange refuses a whole page for one recalled message or departed member, so a refused page is asked for smaller."""
_LARGEST_PAGE = 5000
"""A reply above 16 MiB would close the connection."""
log = logging.getLogger(__name__)

_Anchor = Callable[[Json], dict[str, Any]]


def _by_sequence(oldest: Json) -> dict[str, Any]:
    return {"message_seq": oldest.get("message_seq") or oldest.get("message_id")}


def _by_reversed_sequence(oldest: Json) -> dict[str, Any]:
    return {**_by_sequence(oldest), "reverseOrder": True}


def _by_id(oldest: Json) -> dict[str, Any]:
    return {"message_id": oldest.get("message_id"), "reverse_order": True}


_ANCHORS: dict[str, _Anchor] = {
    LAGRANGE: _by_id,
    SNOWLUMA: _by_id,
    LLONEBOT: _by_sequence,
    GO_CQHTTP: _by_sequence,
    NAPCAT: _by_reversed_sequence,
}


class _Item(NamedTuple):
    fields: Json
    record: Record | None
    """None for an entry that is no message. It can still anchor the next page."""
    time: int

    @property
    def key(self) -> tuple[object, ...]:
        return str(self.fields.get("message_id")), self.record and (self.record.time, self.record.user)


class Pager:
    """One walk. It takes the latest page, then pages back from an anchor, then asks for more of the latest."""

    def __init__(self, gateway: Gateway, name: str, group_id: str, since: int, cap: int) -> None:
        self.found: list[_Item] = []
        self._gateway, self._name, self._group_id = gateway, name, group_id
        self._since, self._cap = since, cap
        self._seen: set[tuple[object, ...]] = set()
        self._was_short = False
        """Whether the last page that brought something held less than was asked for."""

    async def walk(self) -> Walk:
        try:
            ending = await self._run()
        except GatewayError as error:
            log.debug("The history of group %s broke off: %s", self._group_id, error)
            ending = "refused"
        found = [(item.record, bool(item.fields.get("message"))) for item in self.found if item.record]
        return Walk.of(found, self._since, self._cap, ending)._replace(lags=self._name == LAGRANGE)

    async def _run(self) -> WalkEnding:
        # These gateways never refuse a page for what it holds, so a refusal of the first means no history.
        is_tolerant = self._name in (NAPCAT, LLONEBOT, GO_CQHTTP)
        page, size = await self._ask_smaller({}, _SIZES[:1] if is_tolerant else _SIZES)
        if not page or not self._add(page, size):
            return "refused"
        own = _ANCHORS.get(self._name)
        endings = set()
        for anchor in sorted(dict.fromkeys(_ANCHORS.values()), key=lambda anchor: anchor is not own):
            ending = await self._page_back(anchor)
            if ending not in ("stalled", "refused"):
                return ending
            endings.add(ending)
            if anchor is own and ending == "refused":
                break
        return await self._widen("stalled" if "stalled" in endings else "refused")

    def _goal(self) -> WalkEnding | None:
        if self.found[0].time < self._since - CLOCK_SLACK:
            return "reached"
        return "capped" if len(self.found) > self._cap else None

    async def _page_back(self, anchor: _Anchor) -> WalkEnding:
        while not (goal := self._goal()):
            oldest = self.found[0]
            page, size = await self._ask_smaller(anchor(oldest.fields), _SIZES)
            if page is None:
                # NapCat reports the end of its history with an error.
                return "exhausted" if self._name == NAPCAT and self._was_short else "refused"
            if not self._add(page, size):
                is_own = anchor is _ANCHORS.get(self._name)
                is_end = [item.key for item in page] == [oldest.key] or (not page and is_own and self._was_short)
                return "exhausted" if is_end else "stalled"
        return goal

    async def _widen(self, ending: WalkEnding) -> WalkEnding:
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
                is_end = ending == "refused" and self._name in (NAPCAT, LAGRANGE) and len(page) >= granted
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
        params = {"group_id": int(self._group_id), "count": size, **anchor}
        if self._name == NAPCAT:
            params["parse_mult_msg"] = False
        try:
            result = await self._gateway.call("get_group_msg_history", **params)
        except GatewayError as error:
            if error.reason != "failed":
                raise
            log.debug("A page of the history of group %s was refused: %r", self._group_id, error)
            result = None
        await asyncio.sleep(protocol.PAUSE_SECONDS)
        entries = result.get("messages") if isinstance(result, dict) else result
        return await in_thread(self._in_order, entries) if isinstance(entries, list) else None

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

    def _record(self, fields: Json) -> Record | None:
        try:
            # History stands in for what QQ has deleted with an entry whose sender or time is 0.
            user = fields.get("user_id") or (fields.get("sender") or {}).get("user_id")
            is_real = str(user or 0) != "0" and seconds_of(fields.get("time"))
            if is_real and str(fields.get("group_id", self._group_id)) == self._group_id:
                record = record_of({**fields, "self_id": self._gateway.account}, 0)
                record.origin = "backfill"
                return record
        except MALFORMED as error:
            log.warning("A message in the history of group %s could not be read: %r", self._group_id, error)
        return None


def _sequence(fields: Json) -> int:
    """Orders messages within a second, where the gateway gives a real sequence number and not the id again."""
    given = str(fields.get("real_seq") or fields.get("message_seq"))
    return int(given) if given.isdecimal() and given != str(fields.get("message_id")) else 0
