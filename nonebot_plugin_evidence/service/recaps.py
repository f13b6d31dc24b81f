"""Recaps for the fronts. Each member's last one is remembered, for its next page and its items' original lines."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from itertools import groupby
from typing import NamedTuple

from ..answers.recap.contents import FEW_MESSAGES, Recap, compose, originals_of, talk_in
from ..answers.recap.spans import MAX_DAYS, start_of
from ..answers.recap.summaries import Summary
from ..answers.recap.topic_packet import TOKENS_PER_MESSAGE, topic_budget
from ..answers.recap.wording import originals_text
from ..errors import CeilingError, EvidenceError, InputError, ModelError
from ..journal.audience import WRITING_MODEL, Audience
from ..journal.clocks import DAY
from ..journal.records import Record, time_of
from ..journal.window import Window
from ..memory.workspace import Group
from ..search import topic_index
from ..search.topic_index import Period
from ..system.threads import in_thread

RECAP_TOKENS = 20_000
"""The most that one recap's packets hold together."""
_SHARED_CALL_TOKENS = 4000
"""Quiet days share a call, up to this size."""
_TAIL_MESSAGES, _TAIL_SECONDS = 50, 1800
"""So few messages, so soon after the last call, wait for the next and are shown as key lines."""
log = logging.getLogger(__name__)
_RECAPS_KEPT, _ANYONE = 2000, ""


class _Told(NamedTuple):
    window: Window
    items: list[tuple[str, ...]]
    """The record ids of each item so far, in the order of their numbers."""


class Recaps:
    def __init__(self, flush: Callable[[], Awaitable[None]]) -> None:
        """`flush` writes out the events that came meanwhile, since one may be a recall."""
        self._flush = flush
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[str, tuple[float, EvidenceError]] = {}
        self._told: dict[tuple[str, str], _Told] = {}

    async def of(self, group: Group, audience: Audience, window: Window, now: int, pages: int = 1) -> Recap:
        unkept, failure = await self._cover(group, window, now)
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

    async def _cover(self, group: Group, window: Window, now: int) -> tuple[list[Period], EvidenceError | None]:
        """Bring the topic index up to date. Members who ask at once take turns, and so find the first one's work done.

        Returns the periods that were made but not kept, and the failure that left a part undone.
        """
        if not group.settings.llm_model:
            return [], None
        asked_at = time.monotonic()
        async with self._turns[group.id]:
            failed_at, failure = self._failures.get(group.id, (asked_at, None))
            if failed_at > asked_at:  # Each of those who waited would otherwise wait for a failure of their own.
                return [], failure
            await self._flush()
            summaries, is_kept = await in_thread(_plan, group, window, now)
            results = await asyncio.gather(*(_written(summary, now) for summary in summaries))
            await self._flush()
            made = [result for result in results if isinstance(result, Period)]
            for period in made if is_kept else ():
                await in_thread(topic_index.save, group, period)
            if failure := next((result for result in results if isinstance(result, EvidenceError)), None):
                log.warning("The topics of group %s could not be summarised: %s", group.id, failure)
                self._failures[group.id] = time.monotonic(), failure
            return [] if is_kept else made, failure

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


async def _written(summary: Summary, now: int) -> Period | EvidenceError:
    try:
        return await summary.write(now)
    except (ModelError, CeilingError) as error:
        return error


def _plan(group: Group, window: Window, now: int) -> tuple[list[Summary], bool]:
    """Whole days are summarised, so that the next member's window is covered too, wherever it begins."""
    zone, day_of = group.settings.zone, group.workspace.today
    days = Window(start_of(day_of(window.since), zone), start_of(day_of(window.until), zone, 24) - 1)
    snapshot, kept = group.snapshot(WRITING_MODEL), topic_index.periods(group, days.since, days.until)
    covered = {record for period in kept for record in period.covered}
    new = [record for record in talk_in(days.read(group.journal), snapshot) if record.id not in covered]
    wanted = [record for record in new if window.holds(record)]
    if len(wanted) < FEW_MESSAGES or _is_tail(wanted, kept, now):
        return [], True
    share = min(RECAP_TOKENS / (TOKENS_PER_MESSAGE * len(new)), 1)
    batches: list[list[Record]] = []
    for day in (list(records) for _, records in groupby(new, lambda record: day_of(record.time))):
        if batches and share * TOKENS_PER_MESSAGE * (len(batches[-1]) + len(day)) <= _SHARED_CALL_TOKENS:
            batches[-1] += day
        else:
            batches.append(day)
    budgets = [topic_budget(len(batch)) for batch in batches]
    scale = min(RECAP_TOKENS / sum(budgets), 1)
    summaries = [Summary(group, b, snapshot, int(scale * size)) for b, size in zip(batches, budgets, strict=True)]
    # Months in a few calls are too coarse to stand for their days ever after.
    is_kept = new[-1].time - new[0].time <= (MAX_DAYS + 1) * DAY
    return [summary for summary in summaries if summary.packet.lines], is_kept


def _is_tail(records: list[Record], kept: list[Period], now: int) -> bool:
    fresh = (period for period in kept if abs(now - period.made_at) < _TAIL_SECONDS)
    return len(records) < _TAIL_MESSAGES and any(max(map(time_of, p.covered)) <= records[0].time for p in fresh)
