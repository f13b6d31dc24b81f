"""Recaps for the fronts. Each member's last one is remembered, for its next page and its items' original lines."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ..answers.recap.contents import Recap, compose, originals_of, talk_in
from ..answers.recap.indexing import Indexer
from ..answers.recap.wording import originals_text
from ..errors import InputError
from ..journal.audience import Audience
from ..journal.records import time_of
from ..journal.window import Window
from ..memory.workspace import Group
from ..system.threads import in_thread

_RECAPS_KEPT, _ANYONE = 2000, ""


class _Told(NamedTuple):
    window: Window
    items: list[tuple[str, ...]]
    """The record ids of each item so far, in the order of their numbers."""


class Recaps:
    def __init__(self, flush: Callable[[], Awaitable[None]]) -> None:
        self._indexer = Indexer(flush)
        self._told: dict[tuple[str, str], _Told] = {}

    async def of(self, group: Group, audience: Audience, window: Window, now: int, pages: int = 1) -> Recap:
        unkept, failure = await self._indexer.cover(group, window, now)
        recap = await in_thread(compose, group, audience, window, unkept, pages=pages)
        return self._noted(group, audience, recap._replace(failure=failure), [])

    async def next_page(self, group: Group, audience: Audience) -> Recap:
        """It calls no model."""
        last = self._last(group, audience)
        recap = await in_thread(compose, group, audience, last.window, told=last.items)
        if not recap.items:
            raise InputError("No more pages.", "上一次回顾已经列完了，没有下一页")
        return self._noted(group, audience, recap, last.items)

    def originals(self, group: Group, audience: Audience, number: int) -> str:
        """It blocks."""
        items = self._last(group, audience).items
        if not 1 <= number <= len(items):
            raise InputError("No such item.", f"上一次回顾只有 {len(items)} 条，这样看原文：§recap 原文 1")
        times, snapshot = [time_of(record) for record in items[number - 1]], group.snapshot(audience)
        records = (r for r in Window(min(times), max(times)).read(group.journal) if r.id in items[number - 1])
        return originals_text(number, list(talk_in(records, snapshot)), snapshot.roster, snapshot.zone)

    def _last(self, group: Group, audience: Audience) -> _Told:
        """A member who asked for no recap means the one that they saw in the group."""
        if not (last := self._told.get((group.id, audience.member)) or self._told.get((group.id, _ANYONE))):
            raise InputError("No recap yet.", "先发 §recap 看回顾，再翻页或按里面的序号看原文")
        return last

    def _noted(self, group: Group, audience: Audience, recap: Recap, earlier: list[tuple[str, ...]]) -> Recap:
        readers = [audience.member] if audience.is_alone else [audience.member, _ANYONE]
        for key in [(group.id, reader) for reader in readers if audience.member and recap.items]:
            self._told.pop(key, None)
            self._told[key] = _Told(recap.window, [*earlier, *map(originals_of, recap.items)])
        while len(self._told) > _RECAPS_KEPT:
            del self._told[next(iter(self._told))]
        return recap
