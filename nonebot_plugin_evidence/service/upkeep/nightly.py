"""Dream, review and tidy every group whose night has come. Tidying deletes what has outlived its time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec import structs

from ...dream import attempts
from ...dream.batches import read_state
from ...dream.review.run import review
from ...dream.run import Report, conclude, dream, explained
from ...errors import BusyError, EvidenceError, StorageError
from ...journal.announcements import standing_since
from ...journal.audience import THE_OPERATOR
from ...journal.clocks import DAY, believed_time, clock_error, is_behind
from ...journal.records import READABLE, Record, time_of
from ...journal.shards import lines_of, parse
from ...memory.rows import Attempt
from ...memory.runs import RunStatus
from ...memory.store import every_run_status
from ...memory.workspace import Group, Workspace
from ...settings import Settings, next_fire
from ...system.threads import in_thread
from .derived import STORES
from .erasure import scrub

log = logging.getLogger(__name__)
_BEARABLE_LEAP = 31 * DAY
"""For packets, which only explain a run. The journal waits after a smaller one."""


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
) -> bool:
    """`served` hears how each group fared. One group's failure never stops the rest. False if a night is still owed."""
    if not (group_ids := await in_thread(workspace.group_ids)):
        return True
    try:
        waiting = iter(await in_thread(due_groups, workspace, clock()))
    except EvidenceError as error:
        await in_thread(_note_outage, workspace, clock(), error)
        await served(workspace.group(group_ids[0]), Report(error=error))
        return False
    settled = []

    async def work() -> None:
        for group in map(workspace.group, waiting):
            if prepare:
                await prepare(group)
            report, is_served = await _serve(group, clock)
            settled.append(is_served)
            try:
                await served(group, report)
            except Exception:
                log.exception("The nightly run of group %s could not be reported", group.id)

    await asyncio.gather(*(work() for _ in range(workspace.settings.dream_concurrency)))
    return all(settled)


async def _serve(group: Group, clock: Callable[[], int]) -> tuple[Report, bool]:
    now, report, is_served = clock(), Report(), True
    try:
        if await in_thread(_is_recorded, group):
            report = await dream(group, now, "nightly")
        if report.is_noted and not (report.error or report.left) and group.settings.llm_model:
            reviewed = await review(group, clock(), at_night=True)
            report.error, report.failures = reviewed.error, reviewed.failures
    except BusyError:
        is_served = report.is_noted  # What holds the group may not be reading its new messages.
    except Exception as error:  # noqa: BLE001 (`explained` logs it)
        report.error = explained(group, error)
        await in_thread(conclude, group, Attempt(attempts.NEW, now), report)
    is_served = is_served and not isinstance(report.error, StorageError)  # An outage or a lock may soon pass.
    try:
        await in_thread(_tidy, group, now, is_served)
    except Exception as error:  # noqa: BLE001 (`explained` logs it)
        is_served = False
        if not report.error:  # Or it would be the same trouble twice.
            report.error, report.is_noted = explained(group, error), False
            await in_thread(conclude, group, Attempt(attempts.TIDY, now), report)
    return report, is_served


def _is_recorded(group: Group) -> bool:
    return group.workspace.serves(group.id) and group.journal.state().recording


def _note_outage(workspace: Workspace, now: int, error: EvidenceError) -> None:
    for group in map(workspace.group, workspace.group_ids()):
        with suppress(EvidenceError, OSError):
            if _is_recorded(group):
                attempts.save_file(group, Attempt(attempts.NEW, now, error=error.chinese, failures=1))


def _tidy(group: Group, now: int, is_served: bool) -> None:
    """Lifetimes apply even to a group that is no longer recorded."""
    scrub(group, now)
    apply_retention(group, now)
    if is_served:
        _tell_of_lapses(group)
    with group.bookkeeping.writing() as transaction:
        transaction.remove(Attempt(attempts.TIDY))
        # Another process that shares the database may serve this group, and its night is still to come.
        if is_served and group.workspace.serves(group.id):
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


def apply_retention(group: Group, now: int) -> None:
    _redate_runs(group, now)
    believed = believed_time(group.journal, now, partial(next_fire, group.settings.dream_cron, group.settings.zone))
    if days := group.settings.journal_days:
        _trim_journal(group, believed - days * DAY)
    if now - believed <= _BEARABLE_LEAP and not clock_error(group.journal.state(), now):
        believed = now
    for store in STORES:
        store(group).catch_up(now, believed)


def _trim_journal(group: Group, before: int) -> None:
    """Delete the shards that are wholly old and wholly read, but for the announcements that still stand."""
    journal, read = group.journal, read_state(group)
    kept = standing_since(journal, before)

    def may_go(record: Record) -> bool:
        return record.time < before and (record.kind not in READABLE or read.has_read(record))

    for shard in journal.shards(0, before):
        with journal.locked():
            # The last arrival is the likeliest to be unread. A shard that nothing can parse has not been read either.
            verdicts = map(may_go, parse(reversed(lines_of(journal.content(shard)))))
            if not (next(verdicts, False) and all(verdicts)):
                continue
            if not (records := {record.id for record in journal.read(shard)} - kept):
                continue
            journal.rewrite(shard, lambda record: record if record.id in kept else None, keep_damaged=False)
        for store in STORES:
            store(group).trim(records)


def _redate_runs(group: Group, now: int) -> None:
    """A run that is dated in the future would stay the newest. It gets the time of the last message that it read."""
    with group.store.reading() as reader:
        ahead = any(packet.started_at > now + DAY for packet in reader.packets(1))
    if ahead and not is_behind(group.journal, now):
        with group.store.writing() as transaction:
            for packet in (packet for packet in transaction.packets() if packet.started_at > now + DAY):
                times = (time_of(record) for row in packet.details.rows for record in row)
                read = max((time for time in times if time < now), default=now - 1)
                transaction.save_packet(structs.replace(packet, started_at=read, rendered=False))
