"""Take back a run, and bring it back. Its evidence stays counted, so the next run cannot repeat the changes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import structs

from ..dream.attempts import run_lock
from ..dream.folders import render_pending
from ..errors import InputError
from ..journal.audience import THE_OPERATOR
from ..journal.marks import Marks
from ..language.overlap import comparable
from ..language.subjects import Forbidden
from ..memory.facts import WORDLESS_OPS, Change, Fact, Revocation, replay
from ..memory.rows import GroupSettings
from ..memory.runs import PacketRun
from ..memory.store import Reader, Transaction
from ..memory.ticks import ticks_from
from ..memory.workspace import Group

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
    twins: list[Fact] = field(default_factory=list)
    """What was said again after the undo. A redo leaves out the facts that would repeat these."""

    @property
    def back(self) -> list[Fact]:
        """The facts that returned, or got other words or another date."""
        before = {(fact.number, fact.text, fact.due) for fact in self.before}
        return [fact for fact in self.after if (fact.number, fact.text, fact.due) not in before]

    @property
    def gone(self) -> list[Fact]:
        left = {fact.number for fact in self.after}
        return [fact for fact in self.before if fact.number not in left]


def undo(group: Group, now: int, name: str = "") -> Undone:
    """The named run, or the last one that changed something. Later changes, by people or by runs, stay."""
    return _committed(group, lambda transaction: _take_back(transaction, name, undo_time(transaction, now)))


def redo(group: Group, name: str = "") -> Undone:
    """What the last undo took, or the last undo of the named run. A fact that was undone on its own stays undone."""
    return _committed(group, lambda transaction: _bring_back(transaction, name, group.journal.marks()))


def preview_undo(group: Group, name: str = "") -> Undone:
    with group.store.rehearsing() as transaction:
        return _take_back(transaction, name, 0)


def preview_redo(group: Group, name: str = "") -> Undone:
    with group.store.rehearsing() as transaction:
        return _bring_back(transaction, name, group.journal.marks())


def _committed(group: Group, work: Callable[[Transaction], Undone]) -> Undone:
    with run_lock(group):
        with group.store.writing() as transaction:
            outcome = work(transaction)
        render_pending(group)
    return outcome


def _take_back(transaction: Transaction, name: str, time: int) -> Undone:
    packets, changes = _run_to_undo(transaction, name)
    count = len(changes) + len(ticks_from(transaction, packets))
    before, after = _revoke(transaction, changes, "undo", time)
    for packet in packets:
        details = structs.replace(packet.details, undone_at=time)
        transaction.save_packet(structs.replace(packet, status="undone", details=details, rendered=False))
    return Undone(packets[0].run, count, before, after, staying=_staying(transaction, changes))


def _bring_back(transaction: Transaction, name: str, marks: Marks) -> Undone:
    undone, packets = _to_redo(transaction, name)
    usable = [change for change in undone if can_return(transaction, change, marks)]
    twins = twins_of(transaction, usable, "")
    changes, ticks = [change for change in usable if change.fact not in twins], ticks_from(transaction, packets)
    if not (changes or ticks):
        raise stands_already(*twins.values()) if twins else words_are_gone()
    before, after = _revoke(transaction, changes, "", 0)
    for packet in packets:
        transaction.save_packet(structs.replace(packet, status="done", rendered=False))
    run, lost = packets[0].run if packets else "", len(undone) - len(usable)
    return Undone(run, len(changes) + len(ticks), before, after, lost, twins=list(twins.values()))


def _revoke(transaction: Transaction, changes: list[Change], reason: Revocation, time: int) -> tuple[list[Fact], ...]:
    """Returns the touched facts that were current before, and those that are now."""
    touched = {change.fact for change in changes}
    before = [fact for fact in transaction.facts(THE_OPERATOR) if fact.number in touched]
    transaction.revoke(changes, reason, time)
    return before, [fact for fact in transaction.facts(THE_OPERATOR) if fact.number in touched]


def _if_revoked(reader: Reader, changes: list[Change], reason: Revocation) -> dict[int, Fact | None]:
    """How the touched facts would read."""
    ids = {change.id for change in changes}
    return {
        number: replay(structs.replace(change, revoked=reason) if change.id in ids else change for change in history)
        for number, history in reader.histories("fact", {change.fact for change in changes}).items()
    }


def _staying(reader: Reader, changes: list[Change]) -> list[Fact]:
    """After an undo, the facts that its changes wrote and that read the same without them, being stated again later."""
    written = {change.fact for change in changes if change.op in ("add", "update")}
    with_run = _if_revoked(reader, changes, "")
    return [f for f in reader.facts(THE_OPERATOR) if f.number in written and _gist(with_run[f.number]) == _gist(f)]


def twins_of(reader: Reader, changes: list[Change], reason: Revocation) -> dict[int, Fact]:
    """For each fact that would come back, another that stands and says the same. A review merges other wordings."""
    would_be, current = _if_revoked(reader, changes, reason), reader.facts(THE_OPERATOR)
    others = {_gist(fact): fact for fact in current if fact.number not in would_be and not fact.is_private}
    absent = would_be.keys() - {fact.number for fact in current}
    return {number: twin for number in sorted(absent) if (twin := others.get(_gist(would_be[number])))}


def _gist(fact: Fact | None) -> tuple[str, ...]:
    if not fact or fact.state != "current":
        return ()
    return fact.subject, comparable(fact.text).removeprefix("我"), fact.due, fact.due_time


def stands_already(*twins: Fact) -> InputError:
    numbers = "、".join(f"#{fact.number}" for fact in twins)
    return InputError(f"It was said again, and stands as {numbers}.", f"后来又记过一遍，就是 {numbers}，不用恢复")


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
    """The changes and the packets that one undo took. Of a named run, the undo of the whole goes first."""
    undone, packets = reader.changes("revoked", ["undo"]), _packets_of(reader, name)
    names, packets = {packet.name for packet in packets}, [p for p in packets if p.status == "undone"]
    undone = [change for change in undone if not name or change.packet in names]
    times = {change.revoked_at for change in undone} | {p.details.undone_at for p in _with_ticks(reader, packets)}
    if not times:
        raise InputError("Nothing is left to redo.", "没有可以恢复的改动")
    last = max(times & {packet.details.undone_at for packet in packets if name} or times)
    changes = [change for change in undone if change.revoked_at == last]
    # Release 0.1.0 did not note when it undid a packet.
    runs = {packet.run for packet in packets if any(change.packet == packet.name for change in changes)}
    return changes, [p for p in packets if p.details.undone_at == last or (not p.details.undone_at and p.run in runs)]


def _with_ticks(reader: Reader, packets: list[PacketRun]) -> list[PacketRun]:
    names = {tick.packet for tick in ticks_from(reader, packets)}
    return [packet for packet in packets if packet.name in names]


def _packets_of(reader: Reader, name: str) -> list[PacketRun]:
    """Those of the run that has a packet of this name. Without a name, all."""
    if not name:
        return reader.packets()
    if not (named := reader.packets(name=name)):
        raise InputError(
            "There is no run {name}. Runs are named as their folders under runs/.", "没有这一次整理", name=name
        )
    return reader.packets(run=named[0].run)


def _run_to_undo(reader: Reader, name: str) -> tuple[list[PacketRun], list[Change]]:
    """A run whose changes were all recalled or erased since has nothing left to undo."""
    done = [packet for packet in _packets_of(reader, name) if packet.status == "done"]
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
        raise InputError("Run {name} has no changes left to undo.", "这一次整理没有可以撤销的改动", name=name)
    raise InputError("No run has changes left to undo.", "没有可以撤销的整理")
