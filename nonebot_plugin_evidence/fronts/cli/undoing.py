"""`evidence undo` and `evidence redo`."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from ...errors import InputError
from ...memory.profiles import diff_between
from ...memory.workspace import Group
from ...messages import OperatorLine
from ...service.edits import AS_OPERATOR
from ...service.fact_undo import Step, redo_facts, undo_facts
from ...service.undo import preview_redo, preview_undo, redo, undo
from .common import now, recorded_group, tell
from .options import DryRun, GroupId

RunName = Annotated[str, Argument(help="A folder's name under runs/. Default: the last.")]
FactNumbers = Annotated[
    list[int] | None, Option("--fact", metavar="N", help="Only the last change to this fact. It can be repeated.")
]


def undo_changes(group_id: GroupId, run: RunName = "", facts: FactNumbers = None, dry_run: DryRun = False) -> None:
    with recorded_group(group_id) as group:
        if facts:
            _step_facts(group, facts, undo_facts, "undone", has_more=bool(run or dry_run))
            return
        undone, roster = preview_undo(group, run) if dry_run else undo(group, now(), run), group.journal.roster()
    print(diff_between(undone.before, undone.after, roster), end="")
    for fact in undone.staying:
        print(f"Fact {fact.number} stays, since it was confirmed or changed later: {roster.with_names(fact.text)}")
    tell(f"Run {undone.run} {'would be' if dry_run else 'is'} undone: {undone.changes} change(s).")


def redo_changes(group_id: GroupId, run: RunName = "", facts: FactNumbers = None, dry_run: DryRun = False) -> None:
    with recorded_group(group_id) as group:
        if facts:
            _step_facts(group, facts, redo_facts, "redone", has_more=bool(run or dry_run))
            return
        redone, roster = (preview_redo if dry_run else redo)(group, run), group.journal.roster()
    print(diff_between(redone.before, redone.after, roster), end="")
    for fact in redone.twins:
        print(f"Fact {fact.number} already says what one of them said: {roster.with_names(fact.text)}")
    lost = f" {redone.lost} stay undone, since their words were recalled, erased or ruled out." if redone.lost else ""
    tell(f"{'Would redo' if dry_run else 'Redone'}: {redone.changes} change(s).{lost}")


def _step_facts(
    group: Group, facts: list[int], step: Callable[..., list[Step | InputError]], verb: str, *, has_more: bool
) -> None:
    if has_more:
        raise InputError("--fact takes no run and no --dry-run.")
    outcomes = step(group, AS_OPERATOR, list(dict.fromkeys(facts)), now())
    steps = [outcome for outcome in outcomes if isinstance(outcome, Step)]
    before = [step.before for step in steps if step.before.state == "current"]
    after = [step.after for step in steps if step.after.state == "current"]
    print(diff_between(before, after, group.journal.roster()), end="")
    for done in steps:
        tell(f"Fact {done.after.number}: its last change ({done.op}) is {verb}.")
    if errors := [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InputError(OperatorLine(" ".join(errors)))
