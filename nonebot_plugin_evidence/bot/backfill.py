"""Fetch what a group said while the bot was away. Each gateway pages its history differently."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from nonebot.adapters.onebot.v11 import Bot

from ..journal.gaps import Gap, set_gap
from ..journal.marks import CLOCK_SLACK
from ..journal.records import Record
from ..workspace import Group
from .events import Fields
from .gateway import attempt

PAUSE_SECONDS = 0.3
_PAGE = 50
_LAGRANGE = "Lagrange.OneBot"
log = logging.getLogger(__name__)


def _anchor(gateway: str, oldest: Fields) -> dict[str, Any]:
    if gateway == "NapCat.Onebot":
        return {"message_seq": oldest.get("message_id"), "reverseOrder": True}
    if gateway == _LAGRANGE:
        return {"message_id": oldest.get("message_id")}
    return {"message_seq": oldest.get("message_seq")}


def _sequence(fields: Fields, gateway: str) -> int:
    """Orders messages within a second, where the gateway gives a real sequence number."""
    given = str(fields.get("real_seq" if gateway == "NapCat.Onebot" else "message_seq"))
    return int(given) if given.isdecimal() else 0


class History:
    """One account's view of its groups' history. It fetches one page at a time."""

    def __init__(self, bot: Bot, read: Callable[[Fields], Record]) -> None:
        self._bot = bot
        self._read = read
        self._gateway: str | None = None
        self._turn = asyncio.Lock()
        self.waiting: dict[str, Gap] = {}
        """Gaps that Lagrange can reach only once the group speaks again."""

    async def fill(self, group: Group, gap: Gap) -> list[Record]:
        """Fetch a gap, and note what remains of it."""
        records, oldest = await self._walk(group, gap.since)
        stored = await asyncio.to_thread(group.record, records)
        is_stale = self._gateway == _LAGRANGE and (not records or records[-1].time < gap.until - CLOCK_SLACK)
        if is_stale:
            self.waiting[group.id] = gap
        elif oldest is not None:
            rest = Gap(gap.since, min(oldest, gap.until), given_up=True) if oldest > gap.since else None
            await asyncio.to_thread(set_gap, group.journal, rest)
        return stored

    async def recent(self, group: Group, since: int) -> list[Record] | None:
        """None if the gateway gives no history."""
        records, oldest = await self._walk(group, since)
        return None if oldest is None else await asyncio.to_thread(group.record, records)

    async def _walk(self, group: Group, since: int) -> tuple[list[Record], int | None]:
        """The messages from `since` on, oldest first, and the earliest time that was reached."""
        async with self._turn:
            gateway = await self._name()
            found: list[tuple[Record, Fields]] = []
            seen: set[tuple[str, int, str]] = set()
            anchor: dict[str, Any] = {}
            while len(found) < group.settings.backfill_messages and not (found and found[0][0].time < since):
                page = await self._page(group, gateway, anchor)
                fresh = [(r, fields) for r, fields in page if (r.message_id, r.time, r.user) not in seen]
                if not fresh:
                    break
                seen.update((record.message_id, record.time, record.user) for record, _ in fresh)
                found[:0] = fresh
                anchor = _anchor(gateway, fresh[0][1])
                await asyncio.sleep(PAUSE_SECONDS)
        del found[: -group.settings.backfill_messages]
        # A recalled message comes back without content.
        records = [record for record, fields in found if record.time >= since and fields.get("message")]
        return records, found[0][0].time if found else None

    async def _page(self, group: Group, gateway: str, anchor: dict[str, Any]) -> list[tuple[Record, Fields]]:
        options = {
            "NapCat.Onebot": {"count": _PAGE, "parse_mult_msg": False},
            _LAGRANGE: {"count": 4 * _PAGE},
            "go-cqhttp": {},
        }
        params = {"group_id": int(group.id), **options.get(gateway, {"count": _PAGE}), **anchor}
        result = await attempt(self._bot, "get_group_msg_history", **params)
        messages = result.get("messages") if isinstance(result, dict) else None
        page = []
        for fields in messages if isinstance(messages, list) else ():
            try:
                if str(fields.get("group_id", group.id)) == group.id:
                    page.append((self._read({**fields, "self_id": self._bot.self_id}), fields))
            except (ValueError, TypeError, AttributeError, LookupError) as error:
                log.warning("A message in the history of group %s could not be read: %r", group.id, error)
        if page and page[0][0].time > page[-1][0].time:
            page.reverse()
        return sorted(page, key=lambda item: (item[0].time, _sequence(item[1], gateway)))

    async def _name(self) -> str:
        if self._gateway is None:
            version = await attempt(self._bot, "get_version_info")
            self._gateway = str(version.get("app_name")) if isinstance(version, dict) else ""
        return self._gateway
