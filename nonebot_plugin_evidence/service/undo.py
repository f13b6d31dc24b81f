"""Take back a run. Its evidence stays counted, so the next run cannot bring the changes back."""

from dataclasses import dataclass

from msgspec import structs

from ..dream.folders import render_pending
from ..dream.run import run_lock
from ..errors import InputError
from ..memory.facts import Change, Fact
from ..memory.runs import PacketRun
from ..memory.store import Reader
from ..workspace import Group


@dataclass(frozen=True)
class Undone:
    run: str
    changes: int
    before: list[Fact]
    after: list[Fact]
    """The touched facts that were current before, and that are now."""


def undo(group: Group, now: int, name: str = "") -> Undone:
    """The named run, or the last one that changed something. Later changes, by people or by runs, stay."""
    with run_lock(group):
        with group.store.writing() as transaction:
            packets, changes = _run_to_undo(transaction, name)
            touched = {change.fact for change in changes}
            before = [fact for fact in transaction.facts() if fact.number in touched]
            transaction.revoke(changes, "undo", now)
            for packet in packets:
                transaction.save_packet(structs.replace(packet, status="undone", rendered=False))
            after = [fact for fact in transaction.facts() if fact.number in touched]
        render_pending(group)
    return Undone(packets[0].run, len(changes), before, after)


def _run_to_undo(reader: Reader, name: str) -> tuple[list[PacketRun], list[Change]]:
    """A run whose changes were all recalled or erased since has nothing left to undo."""
    packets = reader.packets()
    runs = {packet.run for packet in packets if (packet.name == name if name else packet.applied)}
    if name and not runs:
        raise InputError(f"There is no run {name}. Runs are named as their folders under runs/.", "没有这一次整理")
    done = [packet for packet in packets if packet.run in runs and packet.status == "done"]
    if in_force := [change for change in reader.changes("packet", [p.name for p in done]) if not change.revoked]:
        # Changes are numbered in the order they were made, whatever the clock showed.
        last = next(packet.run for packet in done if packet.name == in_force[-1].packet)
        own = [packet for packet in done if packet.run == last]
        names = {packet.name for packet in own}
        return own, [change for change in in_force if change.packet in names]
    if name:
        raise InputError(f"Run {name} has no changes left to undo.", "这一次整理没有可以撤销的改动")
    raise InputError("No run has changes left to undo.", "没有可以撤销的整理")
