"""Take back a run, and bring it back. Its evidence stays counted, so the next run cannot repeat the changes."""

from dataclasses import dataclass, field

from msgspec import structs

from ..dream.folders import render_pending
from ..dream.run import run_lock
from ..errors import InputError
from ..journal.marks import Marks
from ..language.subjects import Forbidden
from ..memory.facts import ENDINGS, Change, Fact, replay
from ..memory.rows import GroupSettings
from ..memory.runs import PacketRun
from ..memory.store import Reader
from ..workspace import Group

_BURST_SECONDS = 600


@dataclass(frozen=True)
class Undone:
    run: str
    """Empty when the changes are not one run's."""
    changes: int
    before: list[Fact]
    after: list[Fact]
    """The touched facts that were current before, and that are now."""
    lost: int = 0
    """The changes that a redo left out, since their words may no longer be used."""
    staying: list[Fact] = field(default_factory=list)
    """What the run wrote and an undo leaves standing."""


def undo(group: Group, now: int, name: str = "") -> Undone:
    """The named run, or the last one that changed something. Later changes, by people or by runs, stay."""
    with run_lock(group):
        with group.store.writing() as transaction:
            packets, changes = _run_to_undo(transaction, name)
            touched = {change.fact for change in changes}
            before = [fact for fact in transaction.facts() if fact.number in touched]
            transaction.revoke(changes, "undo", undo_time(transaction, now))
            for packet in packets:
                transaction.save_packet(structs.replace(packet, status="undone", rendered=False))
            after = [fact for fact in transaction.facts() if fact.number in touched]
            kept = staying(transaction, changes)
        render_pending(group)
    return Undone(packets[0].run, len(changes), before, after, staying=kept)


def staying(reader: Reader, changes: list[Change]) -> list[Fact]:
    """The facts that read the same with and without a run's changes, since a later run or a person stated them again.

    The answer is the same before and after the undo.
    """
    own = {change.id for change in changes if change.revoked in ("", "undo")}
    written = {change.fact for change in changes if change.id in own and change.op in ("add", "update")}
    found = []
    for _, history in sorted(reader.histories("fact", written).items()):
        with_run = replay(structs.replace(change, revoked="") if change.id in own else change for change in history)
        without = replay(change for change in history if change.id not in own)
        if with_run and without and without.state == "current":
            if (with_run.text, with_run.due, with_run.due_time) == (without.text, without.due, without.due_time):
                found.append(without)
    return found


def redo(group: Group, name: str = "") -> Undone:
    """What admins have undone of the named run, or else all that the last such undo took."""
    with run_lock(group):
        with group.store.writing() as transaction:
            undone, marks = _to_redo(transaction, name), group.journal.marks()
            changes = [change for change in undone if can_return(transaction, change, marks)]
            if not changes:
                raise words_are_gone()
            touched = {change.fact for change in changes}
            before = [fact for fact in transaction.facts() if fact.number in touched]
            transaction.revoke(changes, "", 0)
            packets = transaction.packets()
            runs = {packet.run for packet in packets if any(change.packet == packet.name for change in undone)}
            for packet in (packet for packet in packets if packet.run in runs and packet.status == "undone"):
                transaction.save_packet(structs.replace(packet, status="done", rendered=False))
            after = [fact for fact in transaction.facts() if fact.number in touched]
        render_pending(group)
    return Undone(runs.pop() if len(runs) == 1 else "", len(changes), before, after, len(undone) - len(changes))


def undo_time(reader: Reader, now: int) -> int:
    """Each undo gets a second of its own, by which a redo knows its changes and their order."""
    times = (change.revoked_at for change in reader.changes("revoked", ["undo", "retract"]))
    return max([now, *(time + 1 for time in times if time < now + _BURST_SECONDS)])


def can_return(reader: Reader, change: Change, marks: Marks) -> bool:
    """Whether an undone change still has its words, and may still use them."""
    gone = [e for e in change.evidence if e.recalled or e.record in marks.recalled or e.record in marks.confidences]
    if gone and not any(words.suffices for words in change.evidence if words not in gone):
        return False
    return (bool(change.text) or change.op in ENDINGS) and not is_forbidden(reader, change.text)


def is_forbidden(reader: Reader, text: str) -> bool:
    return bool(Forbidden(reader.load(GroupSettings()).never).named_in(text))


def words_are_gone() -> InputError:
    return InputError(
        "Its words have since been recalled, erased or ruled out.", "原话已经撤回、删除或不能再记，恢复不了"
    )


def _to_redo(reader: Reader, name: str) -> list[Change]:
    undone = reader.changes("revoked", ["undo"])
    if name:
        runs = _runs_named(reader.packets(), name)
        names = {packet.name for packet in reader.packets() if packet.run in runs}
        undone = [change for change in undone if change.packet in names]
    if not undone:
        raise InputError("Nothing is left to redo.", "没有可以恢复的改动")
    last = max(change.revoked_at for change in undone)
    return [change for change in undone if name or change.revoked_at == last]


def _runs_named(packets: list[PacketRun], name: str) -> set[str]:
    if not (runs := {packet.run for packet in packets if packet.name == name}):
        raise InputError(f"There is no run {name}. Runs are named as their folders under runs/.", "没有这一次整理")
    return runs


def _run_to_undo(reader: Reader, name: str) -> tuple[list[PacketRun], list[Change]]:
    """A run whose changes were all recalled or erased since has nothing left to undo."""
    packets = reader.packets()
    runs = _runs_named(packets, name) if name else {packet.run for packet in packets if packet.applied}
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
