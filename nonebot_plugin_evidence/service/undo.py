"""Take back a run or a fact's last change, and bring it back. Members act on their own facts, admins on any.

An undone run's evidence stays counted, so the next run cannot repeat the changes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from msgspec import structs

from ..dream.attempts import run_lock
from ..dream.folders import render_pending
from ..errors import InputError
from ..journal.audience import THE_OPERATOR
from ..journal.marks import Marks
from ..language.dates.reader import times_in
from ..language.kinds import FactKind
from ..language.overlap import comparable
from ..language.subjects import Forbidden
from ..memory.facts import GROUP, MINOR_OPS, WORDLESS_OPS, Change, Fact, Op, Revocation, replay
from ..memory.rows import GroupSettings, Tick
from ..memory.runs import PacketRun
from ..memory.store import Reader, Transaction
from ..memory.ticks import tickers, ticks_from
from ..memory.workspace import Group
from .edits import Person, set_due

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
    text = fact.text
    # A typed fact keeps its 明天, where a learnt one has the date. `due` compares the days.
    for dated in reversed(times_in(text, date.fromisoformat(fact.due))) if fact.due else ():
        text = text[: dated.start] + text[dated.end :]
    return fact.subject, comparable(text).removeprefix("我"), fact.due, fact.due_time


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


class Step(NamedTuple):
    op: Op | Literal["tick"]
    """What was undone or redone."""
    before: Fact
    after: Fact


def undo_facts(group: Group, person: Person, numbers: Sequence[int], now: int) -> list[Step | InputError]:
    """An outcome for each number. One that is refused does not hold up the others."""
    with group.store.writing() as transaction:
        time = undo_time(transaction, now)
        return _each(transaction, person, numbers, lambda fact: _undo(transaction, person, fact, time))


def redo_facts(group: Group, person: Person, numbers: Sequence[int], now: int) -> list[Step | InputError]:
    with group.store.writing() as transaction:
        marks = group.journal.marks()
        return _each(transaction, person, numbers, lambda fact: _redo(transaction, person, fact, marks, now))


def reopen(group: Group, person: Person, number: int, now: int) -> None:
    """Closing is undone, so the fact rests on its own words again. If those have run out, they are stated anew."""
    with group.store.writing() as transaction:
        fact = transaction.fact(person.audience, number)
        if not fact or fact.state not in ("done", "expired"):
            raise InputError(f"Fact {number} is not closed.", f"第 {number} 条没有结束，不用重新打开")
        if fact.state == "done":
            _undo(transaction, person, fact, undo_time(transaction, now))
            fact = transaction.fact(person.audience, number) or fact
    if fact.state == "expired":
        # A to-do keeps its date, and is overdue. Anything else would end again at once.
        day, time = (fact.due, fact.due_time) if fact.kind == FactKind.TODO else ("", "")
        set_due(group, person, number, day, time, now)


def last_change(history: Sequence[Change]) -> Change | None:
    """The one that an undo takes back."""
    standing = [change for change in history if not change.revoked]
    return next((change for change in reversed(standing) if change.op not in MINOR_OPS), next(iter(standing), None))


def has_run_out(fact: Fact, last: Change) -> bool:
    """Time ended it, and no change did, so there is nothing to undo."""
    return fact.state == "expired" and (last.op == "add" or last.source == "clock")


def last_undone(history: Sequence[Change]) -> Change | None:
    """The one that a redo brings back. There is none once the fact has changed again."""
    undone = max((c for c in history if c.is_undone), key=lambda change: change.revoked_at, default=None)
    if undone and any(not c.revoked and c.op not in MINOR_OPS and c.id > undone.id for c in history):
        return None
    return undone


def step_change(group: Group, person: Person, number: int, change_id: int, now: int, *, is_redo: bool) -> None:
    """For a front that showed the change earlier. If another has followed it since, nothing is done."""
    with group.store.writing() as transaction:
        fact = transaction.fact(person.audience, number)
        change = (last_undone if is_redo else last_change)(transaction.changes("fact", [number])) if fact else None
        if not fact or not change or change.id != change_id:
            raise InputError(f"Fact {number} has changed since.", f"第 {number} 条刚刚又变过，请看过之后再操作")
        if is_redo:
            _redo(transaction, person, fact, group.journal.marks(), now)
        else:
            _undo(transaction, person, fact, undo_time(transaction, now))


def _each(
    transaction: Transaction, person: Person, numbers: Sequence[int], act: Callable[[Fact], Op | Literal["tick"]]
) -> list[Step | InputError]:
    outcomes: list[Step | InputError] = []
    for number in numbers:
        try:
            fact = transaction.fact(person.audience, number)
            if not fact:
                raise InputError(f"There is no fact {number}.", f"没有第 {number} 条，或者它不归你看")
            outcomes.append(Step(act(fact), fact, transaction.fact(person.audience, number) or fact))
        except InputError as error:
            outcomes.append(error)
    return outcomes


def _undo(transaction: Transaction, person: Person, fact: Fact, time: int) -> Op | Literal["tick"]:
    standing = [change for change in transaction.changes("fact", [fact.number]) if not change.revoked]
    if not (last := last_change(standing)) or not fact.text:
        raise InputError(f"Fact {fact.number} has no change left to undo.", f"第 {fact.number} 条没有可以撤销的改动")
    if fact.state == "current" and person.id in tickers(transaction).get(fact.number, ()):
        tick = transaction.load(Tick(fact.number, person.id))
        if tick.said_at >= last.made_at or not _may_reverse(person, last):
            transaction.save(Tick(fact.number, person.id, is_done=False, said_at=time))
            return "tick"
    if has_run_out(fact, last):
        raise InputError(f"Fact {fact.number} has expired.", f"第 {fact.number} 条是到期结束的，还需要的话请重新记一条")
    # A confirmation carries the text, and would put back what is undone.
    changes = [change for change in standing if change.id >= last.id]
    is_settled = fact.subject == GROUP and any(change.by_admin for change in changes) and not person.is_admin
    if is_settled or not _may_reverse(person, last):
        raise _not_theirs(fact)
    if last.op == "forget" and last.author != person.id and any(c.speaker == last.author for c in standing[:-1]):
        raise InputError(
            f"Fact {fact.number} was removed by its own member.", f"第 {fact.number} 条是本人删的，只有本人能恢复"
        )
    if last.op == "forget" and is_forbidden(transaction, fact.text):
        raise words_are_gone()
    if twins := twins_of(transaction, changes, "undo"):
        raise stands_already(*twins.values())
    transaction.revoke(changes, "undo" if person.is_admin else "retract", time)
    return last.op


def _redo(transaction: Transaction, person: Person, fact: Fact, marks: Marks, now: int) -> Op | Literal["tick"]:
    history = transaction.changes("fact", [fact.number])
    undone = [change for change in history if change.is_undone]
    time = max((change.revoked_at for change in undone), default=0)
    tick = transaction.load(Tick(fact.number, person.id))
    if not tick.is_done and tick.said_at > time and fact.state == "current":
        transaction.save(Tick(fact.number, person.id, is_done=True, said_at=max(now, tick.said_at)))
        return "tick"
    if not (changes := [change for change in undone if change.revoked_at == time]):
        raise InputError(f"Fact {fact.number} has nothing to redo.", f"第 {fact.number} 条没有撤销过的改动")
    overrules_an_admin = fact.subject == GROUP and changes[0].revoked == "undo" and not person.is_admin
    if overrules_an_admin or not _may_reverse(person, changes[0]):
        raise _not_theirs(fact)
    if not last_undone(history):
        raise InputError(f"Fact {fact.number} has changed since.", f"第 {fact.number} 条后来又改过，恢复不了")
    if not (changes := [change for change in changes if can_return(transaction, change, marks)]):
        raise words_are_gone()
    if twins := twins_of(transaction, changes, ""):
        raise stands_already(*twins.values())
    transaction.revoke(changes, "", 0)
    return changes[0].op


def _may_reverse(person: Person, change: Change) -> bool:
    return person.is_admin or change.subject == person.id or (change.author == person.id and not change.by_admin)


def _not_theirs(fact: Fact) -> InputError:
    return InputError(f"Fact {fact.number} is someone else's.", f"第 {fact.number} 条只有改它的人或管理员能撤销和恢复")
