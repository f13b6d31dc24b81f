"""Bring the topic index up to date for a window, at the least cost."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from itertools import groupby

from ...errors import CeilingError, EvidenceError, ModelError
from ...journal.audience import WRITING_MODEL
from ...journal.clocks import DAY
from ...journal.records import Record, time_of
from ...journal.window import Window
from ...memory.workspace import Group
from ...search import topic_index
from ...search.topic_index import Period
from ...system.threads import in_thread
from .contents import FEW_MESSAGES, talk_in
from .spans import MAX_DAYS, start_of
from .summaries import Summary
from .topic_packet import TOKENS_PER_MESSAGE, topic_budget

RECAP_TOKENS = 20_000
"""The most that one recap's packets hold together."""
_SHARED_CALL_TOKENS = 4000
"""Quiet days share a call, up to this size."""
_TAIL_MESSAGES, _TAIL_SECONDS = 50, 1800
"""So few messages, so soon after the last call, wait for the next and are shown as key lines."""
log = logging.getLogger(__name__)


class Indexer:
    """Members who ask at once take turns, and so find the first one's work done."""

    def __init__(self, flush: Callable[[], Awaitable[None]]) -> None:
        """`flush` writes out the events that came meanwhile, since one may be a recall."""
        self._flush = flush
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures: dict[str, tuple[float, EvidenceError]] = {}

    async def cover(self, group: Group, window: Window, now: int) -> tuple[list[Period], EvidenceError | None]:
        """Returns the periods that were made but not kept, and the failure that left a part undone."""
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
