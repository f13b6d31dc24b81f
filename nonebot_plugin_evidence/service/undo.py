"""Take back a run, and bring it back. Its evidence stays counted, so the next run cannot repeat the changes."""

from dataclasses import dataclass, field

from msgspec import structs

from ..audience import THE_OPERATOR
from ..dream.attempts import run_lock
from ..dream.folders import render_pending
from ..errors import InputError
from ..journal.marks import Marks
from ..language.subjects import Forbidden
from ..memory.facts import WORDLESS_OPS, Change, Fact, replay
from ..memory.rows import GroupSettings
from ..memory.runs import PacketRun
from ..memory.store import Reader, Transaction
from ..memory.ticks import ticks_from
from ..workspace import Group

_BURST_SECONDS = 600


@dataclass(frozen=True)
class Undone:
    run: str
    """Empty when the changes are not one run's."""
    changes: int
    """Members' ticks count too."""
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
            undone = _take_back(transaction, name, undo_time(transaction, now))
        render_pending(group)
    return undone


def preview_undo(group: Group, name: str = "") -> Undone:
    """What `undo` would do. It changes nothing."""
    with group.store.rehearsing() as transaction:
        return _take_back(transaction, name, 0)


def _take_back(transaction: Transaction, name: str, time: int) -> Undone:
    packets, changes = _run_to_undo(transaction, name)
    touched, ticks = {change.fact for change in changes}, ticks_from(transaction, packets)
    before = [fact for fact in transaction.facts(THE_OPERATOR) if fact.number in touched]
    transaction.revoke(changes, "undo", time)
    for packet in packets:
        details = structs.replace(packet.details, undone_at=time)
        transaction.save_packet(structs.replace(packet, status="undone", details=details, rendered=False))
    after = [fact for fact in transaction.facts(THE_OPERATOR) if fact.number in touched]
    return Undone(packets[0].run, len(changes) + len(ticks), before, after, staying=staying(transaction, changes))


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
            (undone, ticked), marks = _to_redo(transaction, name), group.journal.marks()
            changes = [change for change in undone if can_return(transaction, change, marks)]
            if not (changes or ticked):
                raise words_are_gone()
            touched = {change.fact for change in changes}
            before = [fact for fact in transaction.facts(THE_OPERATOR) if fact.number in touched]
            transaction.revoke(changes, "", 0)
            packets = transaction.packets()
            runs = {packet.run for packet in packets if any(change.packet == packet.name for change in undone)}
            runs |= {packet.run for packet in ticked}
            ticks = ticks_from(transaction, ticked)
            for packet in (packet for packet in packets if packet.run in runs and packet.status == "undone"):
                transaction.save_packet(structs.replace(packet, status="done", rendered=False))
            after = [fact for fact in transaction.facts(THE_OPERATOR) if fact.number in touched]
        render_pending(group)
    run = runs.pop() if len(runs) == 1 else ""
    return Undone(run, len(changes) + len(ticks), before, after, len(undone) - len(changes))


def undo_time(reader: Reader, now: int) -> int:
    """Each undo gets a second of its own, by which a redo knows its changes and their order."""
    times = [change.revoked_at for change in reader.changes("revoked", ["undo", "retract"])]
    times += [packet.details.undone_at for packet in reader.packets(status="undone")]
    return max([now, *(time + 1 for time in times if time < now + _BURST_SECONDS)])


def can_return(reader: Reader, change: Change, marks: Marks) -> bool:
    """Whether an undone change still has its words, and may still use them."""
    gone = [e for e in change.evidence if e.recalled or e.record in marks.recalled or e.record in marks.confidences]
    if gone and not any(words.suffices for words in change.evidence if words not in gone):
        return False
    return (bool(change.text) or change.op in WORDLESS_OPS) and not is_forbidden(reader, change.text)


def is_forbidden(reader: Reader, text: str) -> bool:
    return bool(Forbidden(reader.load(GroupSettings()).never).named_in(text))


def words_are_gone() -> InputError:
    return InputError(
        "Its words have since been recalled, erased or ruled out.", "原话已经撤回、删除或不能再记，恢复不了"
    )


def _to_redo(reader: Reader, name: str) -> tuple[list[Change], list[PacketRun]]:
    """The changes, and the packets whose ticks come back."""
    undone, ticked = reader.changes("revoked", ["undo"]), _with_ticks(reader, reader.packets(status="undone"))
    if name:
        runs = _runs_named(reader.packets(), name)
        names = {packet.name for packet in reader.packets() if packet.run in runs}
        undone = [change for change in undone if change.packet in names]
        ticked = [packet for packet in ticked if packet.name in names]
    if not (undone or ticked):
        raise InputError("Nothing is left to redo.", "没有可以恢复的改动")
    if name:
        return undone, ticked
    last = max([change.revoked_at for change in undone] + [packet.details.undone_at for packet in ticked])
    return [c for c in undone if c.revoked_at == last], [p for p in ticked if p.details.undone_at == last]


def _with_ticks(reader: Reader, packets: list[PacketRun]) -> list[PacketRun]:
    names = {tick.packet for tick in ticks_from(reader, packets)}
    return [packet for packet in packets if packet.name in names]


def _runs_named(packets: list[PacketRun], name: str) -> set[str]:
    if not (runs := {packet.run for packet in packets if packet.name == name}):
        raise InputError(
            f"There is no run {name}. Runs are named as their folders under runs/.",
            "没有这一次整理",
            operator=f"没有叫 {name} 的整理。整理的名字就是 runs/ 下的目录名。",
        )
    return runs


def _run_to_undo(reader: Reader, name: str) -> tuple[list[PacketRun], list[Change]]:
    """A run whose changes were all recalled or erased since has nothing left to undo."""
    packets = reader.packets()
    runs = _runs_named(packets, name) if name else {packet.run for packet in packets}
    done = [packet for packet in packets if packet.run in runs and packet.status == "done"]
    in_force = [change for change in reader.changes("packet", [p.name for p in done]) if not change.revoked]
    # Changes are numbered in the order they were made, whatever the clock showed.
    latest = [packet for packet in done if in_force and packet.name == in_force[-1].packet]
    changing = {change.packet for change in in_force}
    latest += [packet for packet in _with_ticks(reader, done) if packet.name not in changing]
    if latest:
        last = max(latest, key=lambda packet: (packet.started_at, packet.name)).run
        own = [packet for packet in done if packet.run == last]
        names = {packet.name for packet in own}
        return own, [change for change in in_force if change.packet in names]
    if name:
        raise InputError(
            f"Run {name} has no changes left to undo.",
            "这一次整理没有可以撤销的改动",
            operator=f"整理 {name} 已经没有可以撤销的改动。",
        )
    raise InputError("No run has changes left to undo.", "没有可以撤销的整理")
