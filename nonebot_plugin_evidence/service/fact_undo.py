"""Undo the last change to single facts, and redo it. Members act on their own facts, admins on any."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ..errors import InputError
from ..journal.marks import Marks
from ..language.kinds import FactKind
from ..memory.facts import GROUP, MINOR_OPS, Change, Fact, Op
from ..memory.rows import Tick
from ..memory.store import Transaction
from ..memory.ticks import tickers
from ..memory.workspace import Group
from .edits import Person, set_due
from .undo import can_return, is_forbidden, stands_already, twins_of, undo_time, words_are_gone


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
