"""Dream, review and tidy every group whose night has come."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ..audience import THE_OPERATOR
from ..dream.review.run import review
from ..dream.run import Report, dream
from ..errors import BusyError, EvidenceError
from ..journal.clocks import DAY
from ..memory.runs import RunStatus
from ..memory.store import every_run_status
from ..settings import Settings, next_fire
from ..workspace import Group, Workspace
from .erasure import scrub
from .retention import apply_retention

log = logging.getLogger(__name__)


def next_night(settings: Settings, after: int) -> int | None:
    return next_fire(settings.dream_cron, settings.zone, after)


def due_groups(workspace: Workspace, now: int) -> list[str]:
    """The groups for which a scheduled time has passed unserved, longest without a success first."""
    with workspace.database.reading() as connection:
        standings = every_run_status(connection)
    waiting = []
    for group_id in workspace.group_ids():
        status = standings.get(group_id, RunStatus())
        since = status.last_nightly or _first_time(workspace.group(group_id), now)
        # A night that lies in the future was dated by a wrong clock, and says nothing about this one.
        night = next_night(workspace.settings, since if since <= now + DAY else now - 366 * DAY)
        if night and night <= now:
            waiting.append((status.last_success, group_id))
    return [group_id for _, group_id in sorted(waiting)]


def _first_time(group: Group, now: int) -> int:
    try:
        shards = group.journal.shards()[:1]
        return min((record.time - 1 for shard in shards for record in group.journal.read(shard)), default=now)
    except EvidenceError:
        return now - 366 * DAY  # Due at once, so that its run reports the trouble.


async def run_night(
    workspace: Workspace,
    clock: Callable[[], int],
    served: Callable[[Group, Report], Awaitable[None]],
    prepare: Callable[[Group], Awaitable[None]] | None = None,
) -> None:
    """`served` hears how each group fared. One group's failure never stops the rest."""
    if not (group_ids := await asyncio.to_thread(workspace.group_ids)):
        return
    try:
        waiting = iter(await asyncio.to_thread(due_groups, workspace, clock()))
    except EvidenceError as error:
        await served(workspace.group(group_ids[0]), Report(error=error))
        return

    async def work() -> None:
        for group_id in waiting:
            group, now = workspace.group(group_id), clock()
            if prepare:
                await prepare(group)
            report = await _reported(group, _dream_if_recorded(group, now)) or Report()
            if report.is_noted and not (report.error or report.left) and group.settings.llm_model:
                reviewed = await _reported(group, review(group, clock(), at_night=True))
                report = replace(report, error=reviewed.error if reviewed else None)
            if tidying := await _reported(group, asyncio.to_thread(_tidy, group, now)):
                report = replace(report, error=report.error or tidying.error)
            try:
                await served(group, report)
            except Exception:
                log.exception("The nightly run of group %s could not be reported", group_id)

    await asyncio.gather(*(work() for _ in range(workspace.settings.dream_concurrency)))


async def _reported(group: Group, work: Awaitable[Report | None]) -> Report | None:
    try:
        return await work
    except BusyError:
        return None  # The run that holds the group reads the same messages.
    except EvidenceError as error:
        return Report(error=error)
    except Exception as error:
        log.exception("The nightly run of group %s crashed", group.id)
        return Report(error=EvidenceError(repr(error), operator=f"程序出错：{error!r}"))


async def _dream_if_recorded(group: Group, now: int) -> Report:
    if group.workspace.serves(group.id) and (await asyncio.to_thread(group.journal.state)).recording:
        return await dream(group, now, "nightly")
    return Report()


def _tidy(group: Group, now: int) -> None:
    """Lifetimes apply even to a group that is no longer recorded."""
    scrub(group, now)
    apply_retention(group, now)
    _tell_of_lapses(group)
    # Another process that shares the database may serve this group, and its night is still to come.
    if group.workspace.serves(group.id):
        with group.bookkeeping.writing() as transaction:
            transaction.set_run_status(last_nightly=now)


def _tell_of_lapses(group: Group) -> None:
    """No change is written when a fact runs out, but other plugins' hooks are to hear of it."""
    if not (on_change := group.workspace.on_change):
        return
    with group.store.reading() as reader:
        last_night = str(group.workspace.today(reader.run_status().last_nightly))
        stood = reader.seen_by(THE_OPERATOR, reader.as_of(last_night).facts(THE_OPERATOR))
    if lapsed := [fact for fact in stood if fact.state == "expired"]:
        on_change(group.id, lapsed)
