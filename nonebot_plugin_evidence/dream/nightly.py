"""Dream every group whose night has come."""

import asyncio
import logging
from collections.abc import Callable
from datetime import datetime

from ..errors import BusyError, EvidenceError
from ..settings import Settings, cron_trigger
from ..workspace import Group, Workspace
from .run import Report, dream

log = logging.getLogger(__name__)


def next_night(settings: Settings, after: int) -> int | None:
    moment = datetime.fromtimestamp(after + 1, settings.zone)
    fire = cron_trigger(settings.dream_cron, settings.zone).get_next_fire_time(None, moment)
    return int(fire.timestamp()) if fire else None


def due_groups(workspace: Workspace, now: int) -> list[str]:
    """The groups for which a scheduled time has passed unserved, longest without a success first."""
    waiting = []
    for group_id in filter(workspace.serves, workspace.group_ids()):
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


async def run_night(workspace: Workspace, clock: Callable[[], int]) -> dict[str, Report]:
    """One group's failure is logged and reported, and never stops the rest."""
    waiting = iter(await asyncio.to_thread(due_groups, workspace, clock()))
    reports: dict[str, Report] = {}

    async def work() -> None:
        for group_id in waiting:
            try:
                report = await _serve(workspace.group(group_id), clock())
            except BusyError:
                continue  # The run that holds the group reads the same messages.
            except EvidenceError as error:
                report = Report(error=error)
            except Exception as error:
                log.exception("The nightly run of group %s crashed", group_id)
                report = Report(error=EvidenceError(repr(error)))
            if report.error:
                log.error("The nightly run of group %s failed: %s", group_id, report.error)
            reports[group_id] = Report(left=report.left, error=report.error)

    await asyncio.gather(*(work() for _ in range(workspace.settings.dream_concurrency)))
    return reports


async def _serve(group: Group, now: int) -> Report:
    if (await asyncio.to_thread(group.journal.state)).recording:
        return await dream(group, now, "nightly")
    return Report()
