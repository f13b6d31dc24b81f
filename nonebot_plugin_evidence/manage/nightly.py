"""Dream and tidy every group whose night has come."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import datetime

from ..dream.run import Report, dream
from ..errors import BusyError, EvidenceError
from ..search.index import Index
from ..settings import Settings, cron_trigger
from ..workspace import Group, Workspace
from .erasure import scrub
from .lifetimes import apply_retention, expire_facts

log = logging.getLogger(__name__)


def next_night(settings: Settings, after: int) -> int | None:
    moment = datetime.fromtimestamp(after + 1, settings.zone)
    fire = cron_trigger(settings.dream_cron, settings.zone).get_next_fire_time(None, moment)
    return int(fire.timestamp()) if fire else None


def due_groups(workspace: Workspace, now: int) -> list[str]:
    """The groups for which a scheduled time has passed unserved, longest without a success first."""
    waiting = []
    for group_id in workspace.group_ids():
        group = workspace.group(group_id)
        try:
            with group.store.reading() as reader:
                standing = reader.standing()
            since = standing.last_nightly or _first_time(group, now)
        except EvidenceError as error:
            log.error("Group %s is left out of the nightly run: %s", group_id, error)
            continue
        if (night := next_night(workspace.settings, since)) and night <= now:
            waiting.append((standing.last_success, group_id))
    return [group_id for _, group_id in sorted(waiting)]


def _first_time(group: Group, now: int) -> int:
    shards = group.journal.shards()[:1]
    return min((record.time - 1 for shard in shards for record in group.journal.read(shard)), default=now)


async def run_night(
    workspace: Workspace, clock: Callable[[], int], served: Callable[[Group, Report], Awaitable[None]]
) -> None:
    """`served` hears how each group fared. One group's failure never stops the rest."""
    waiting = iter(await asyncio.to_thread(due_groups, workspace, clock()))

    async def work() -> None:
        for group_id in waiting:
            try:
                report = await _serve(workspace.group(group_id), clock())
            except EvidenceError as error:
                report = Report(error=error)
            except Exception as error:
                log.exception("The nightly run of group %s crashed", group_id)
                report = Report(error=EvidenceError(repr(error)))
            await served(workspace.group(group_id), report)

    await asyncio.gather(*(work() for _ in range(workspace.settings.dream_concurrency)))


async def _serve(group: Group, now: int) -> Report:
    is_dreamt = group.workspace.serves(group.id) and (await asyncio.to_thread(group.journal.state)).recording
    try:
        report = await dream(group, now, "nightly") if is_dreamt else Report()
    except BusyError:
        report = Report()  # The run that holds the group reads the same messages.
    await asyncio.to_thread(_tidy, group, now)
    return report


def _tidy(group: Group, now: int) -> None:
    """Lifetimes apply even to a group that is no longer recorded."""
    index = Index(group.journal)
    was_searched = index.exists
    scrub(group, now)
    expire_facts(group, now)
    apply_retention(group, now)
    if was_searched:
        with index.opened():
            pass  # Catching up now spares the first search of the day.
    with group.store.writing() as ledger:
        ledger.set_standing(last_nightly=now)
