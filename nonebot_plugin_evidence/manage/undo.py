"""Take back a run. Its evidence stays counted, so the next run cannot bring the changes back."""

from dataclasses import dataclass

from msgspec import structs

from ..dream.folders import render_pending
from ..dream.run import run_lock
from ..errors import InputError
from ..memory.facts import Fact
from ..memory.runs import PacketRun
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
        group.settle(now)
        with group.store.writing() as ledger:
            packets = _of_run(ledger.packets(), name)
            changes = [change for change in ledger.changes("packet", [p.name for p in packets]) if not change.revoked]
            touched = {change.fact for change in changes}
            before = [fact for fact in ledger.facts() if fact.number in touched]
            ledger.revoke(changes, "undo", now)
            for packet in packets:
                ledger.save_packet(structs.replace(packet, status="undone", rendered=False))
            after = [fact for fact in ledger.facts() if fact.number in touched]
        render_pending(group)
    return Undone(packets[0].run, len(changes), before, after)


def _of_run(packets: list[PacketRun], name: str) -> list[PacketRun]:
    if name and not any(name == packet.name for packet in packets):
        raise InputError(f"There is no run {name}. Runs are named as their folders under runs/.", "没有这一次整理")
    standing = [packet for packet in packets if packet.status == "done" and packet.applied]
    run = next((p.run for p in (packets if name else standing) if name in ("", p.name)), None)
    if not (chosen := [packet for packet in standing if packet.run == run]):
        raise InputError(
            "No run has changes left to undo." if not name else f"Run {name} has no changes to undo.",
            "没有可以撤销的整理",
        )
    return chosen
