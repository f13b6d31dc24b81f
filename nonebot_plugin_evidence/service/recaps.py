"""Recaps for the fronts, and the numbers by which a member asks for an item's original lines."""

import asyncio
from collections.abc import Awaitable, Callable

from ..audience import Audience
from ..errors import InputError
from ..journal.window import Window
from ..recap import contents, wording
from ..recap.contents import Recap
from ..recap.indexing import Indexer
from ..workspace import Group

_LISTS_KEPT = 2000
_ANYONE = ""


class Recaps:
    def __init__(self, flush: Callable[[], Awaitable[None]]) -> None:
        self._indexer = Indexer(flush)
        self._numbered: dict[tuple[str, str], list[tuple[str, ...]]] = {}
        """The record ids of each item in a member's last recap, and in the group's."""

    async def of(self, group: Group, audience: Audience, window: Window, now: int) -> Recap:
        unkept, failure = await self._indexer.cover(group, window, now)
        recap = await asyncio.to_thread(contents.compose, group, audience, window, unkept, failure)
        member = audience.member
        readers = [member] if audience.is_alone else [member, _ANYONE]
        for key in [(group.id, reader) for reader in readers if member and recap.items]:
            self._numbered.pop(key, None)
            self._numbered[key] = [topic.records for topic in recap.items]
        while len(self._numbered) > _LISTS_KEPT:
            del self._numbered[next(iter(self._numbered))]
        return recap

    def originals(self, group: Group, audience: Audience, number: int) -> str:
        """A member who asked for no recap means the one that they saw in the group. It blocks."""
        items = self._numbered.get((group.id, audience.member)) or self._numbered.get((group.id, _ANYONE))
        if not items:
            raise InputError("No recap yet.", "先发 §recap 看回顾，再按里面的序号看原文")
        if not 1 <= number <= len(items):
            raise InputError("No such item.", f"上一次回顾只有 {len(items)} 条，这样看原文：§recap 原文 1")
        records = contents.originals(group, audience, set(items[number - 1]))
        return wording.originals_text(number, records, group.journal.roster(), group.settings.zone)
