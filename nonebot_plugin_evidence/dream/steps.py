"""One batch of a dream: prepare, propose, check, commit, outcome."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

from msgspec import structs

from ..errors import EvidenceError, StorageError
from ..memory.facts import Change
from ..memory.runs import Details, PacketRun
from ..memory.ticks import ticks_from
from ..memory.tombstones import without_hidden_words, without_words
from ..memory.usage import Meter
from ..memory.workspace import Group
from ..system.threads import in_thread
from . import folders
from .batches import Batch
from .guards.rules import Guards
from .preparing import Prepared, prepare
from .prompt import Proposed
from .updaters import updater_for


class Outcome(NamedTuple):
    packet: PacketRun | None = None
    """None if the batch held nothing but commands and the bot's own talk."""
    changes: Sequence[Change] = ()
    diff: str = ""
    error: EvidenceError | None = None
    """It may have come after the commit."""


async def dream_batch(group: Group, batch: Batch, blank: PacketRun) -> Outcome:
    """`blank` says which run the packet belongs to, and when that began."""
    began = time.monotonic()
    if not (opened := await in_thread(_open, group, batch, blank)):
        return Outcome()
    prepared, started = opened
    updater = updater_for(group, blank.started_at)
    updater.meter.packet = started.name

    def spent() -> PacketRun:
        return with_cost(started, updater.meter, began, updater.warnings)

    async def work() -> tuple[PacketRun, list[Change]]:
        checked = await updater.check(prepared, await updater.propose(prepared))
        return await in_thread(_commit, group, batch, prepared, checked, spent())

    return await outcome_of(group, work(), spent)


async def outcome_of(
    group: Group, work: Awaitable[tuple[PacketRun, list[Change]]], spent: Callable[[], PacketRun]
) -> Outcome:
    """End a dream's or a review's packet. `work` commits it, and `spent` gives it with its cost so far."""
    try:
        done, changes = await work
    except EvidenceError as error:
        failed = structs.replace(spent(), status="failed", error=error.chinese)
        await in_thread(_note_failure, group, failed)
        return Outcome(failed, error=error)
    try:
        return Outcome(done, changes, await in_thread(folders.render, group, done.name))
    except EvidenceError as error:
        return Outcome(done, changes, error=error)


def _open(group: Group, batch: Batch, blank: PacketRun) -> tuple[Prepared, PacketRun] | None:
    """Prepare the packet, and put it on disk and in the database before any call is paid for."""
    while True:
        marks_before = group.journal.mark_count()
        prepared = prepare(group, batch, blank.started_at)
        packet, tally = prepared.packet, prepared.packet.tally
        if tally.scanned == tally.dropped["空命令"] + tally.dropped["机器人"]:
            with group.store.writing() as transaction:
                transaction.save(*batch.progress)
            return None
        name = folders.fresh_name(group, blank.started_at)
        with group.journal.locked():
            # Something recalled or erased while the packet was built must reach neither the disk nor the model.
            if group.journal.mark_count() == marks_before:
                folders.write_packet(group, name, packet, prepared.layout)
                break
    details = Details(
        {str(reason): count for reason, count in (+tally.dropped).items()},
        [[part.record.id for part in row.parts] for row in packet.rows],
        warnings=[f"聊天记录里有{batch.damage.lines}行损坏，已跳过"] if batch.damage.lines else [],
    )
    started = structs.replace(
        blank, name=name, run=blank.run or name, scanned=tally.scanned, kept=len(packet.rows), details=details
    )
    with group.store.writing() as transaction:
        transaction.save_packet(started)
    return prepared, started


def _commit(
    group: Group, batch: Batch, prepared: Prepared, checked: Proposed, packet: PacketRun
) -> tuple[PacketRun, list[Change]]:
    """The changes, their evidence and the cursor, in one transaction. The guards run again, as facts may have changed."""
    with group.store.writing() as transaction:
        # Read inside the transaction: a later tombstone is applied only after it, and so sees these changes.
        marks = group.journal.marks()
        guards = Guards(
            transaction, prepared, marks, "model" if packet.model else "builtin", packet.started_at, packet.name
        )
        guards.apply(checked.proposals)
        details = structs.replace(packet.details, refusals=[*checked.refusals, *guards.refusals])
        applied = len(transaction.written) + len(ticks_from(transaction, [packet]))
        done = structs.replace(packet, status="done", applied=applied, note=checked.note, details=details)
        erased_meanwhile = marks.erased != prepared.snapshot.marks.erased
        done = without_words(done) if erased_meanwhile else without_hidden_words(done, marks)
        transaction.save_packet(done)
        transaction.save(*batch.progress)
    return done, transaction.written


def _note_failure(group: Group, failed: PacketRun) -> None:
    # The first error is the one to report. The next run finishes whatever cannot be written now.
    with suppress(StorageError):
        with group.bookkeeping.writing() as transaction:
            transaction.save_packet(failed)
        folders.render(group, failed.name)


def with_cost(packet: PacketRun, meter: Meter, began: float, warnings: Sequence[str] = ()) -> PacketRun:
    return structs.replace(
        packet,
        seconds=time.monotonic() - began,
        calls=meter.calls,
        **asdict(meter.used),
        details=structs.replace(packet.details, warnings=[*packet.details.warnings, *warnings]),
    )
