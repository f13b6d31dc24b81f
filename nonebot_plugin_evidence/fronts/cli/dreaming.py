"""Runs: `evidence dream`, `review`, `undo` and `redo`."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Argument, Option

from ...dream.batches import Plan
from ...dream.folders import folder_of
from ...dream.review.run import preview_review, review
from ...dream.run import Preview, Report, dream, packets_bound, preview
from ...errors import InputError
from ...language.costs import bound_text, estimate_note, money_text, yuan
from ...memory.profiles import diff_between
from ...memory.workspace import Group
from ...messages import joined, say
from ...service.edits import AS_OPERATOR
from ...service.undo import Step, preview_redo, preview_undo, redo, redo_facts, undo, undo_facts
from .common import (
    DryRun,
    Everything,
    GroupId,
    Hours,
    MoreShards,
    Shards,
    Since,
    Until,
    now,
    progress,
    recorded_group,
    tell,
    window_of,
)

RunName = Annotated[str, Argument(help="A folder's name under runs/. Default: the last.")]
FactNumbers = Annotated[
    list[int] | None, Option("--fact", metavar="N", help="Only the last change to this fact. It can be repeated.")
]


def run_dream(
    group_id: GroupId,
    hours: Hours = None,
    since: Since = "",
    until: Until = "",
    everything: Everything = False,
    shards: Shards = None,
    more_shards: MoreShards = None,
    afresh: Annotated[bool, Option("--afresh", help="Also read what earlier runs have read of the window.")] = False,
    dry_run: DryRun = False,
    cap: Annotated[int | None, Option("--packets", min=1, metavar="N", help="The cap for this run.")] = None,
) -> None:
    with recorded_group(group_id) as group:
        window = window_of(group, hours, since, until, everything, shards, more_shards)
        if afresh and not window:
            raise InputError("--afresh needs a window, such as --all.")
        window = window and replace(window, afresh=afresh)
        if dry_run:
            _print_preview(group, preview(group, now(), window, cap))
            return
        with progress() as bar:
            task = bar.add_task("Dreaming", total=None)

            def started(plan: Plan) -> None:
                bar.update(task, total=plan.messages)
                _announce(group, plan)

            advance = partial(bar.advance, task)
            report = asyncio.run(dream(group, now(), "cli", window, cap=cap, started=started, advance=advance))
    read = f"Scanned {report.total('scanned'):,} messages, kept {report.total('kept'):,} rows"
    _print_report(group, report, f"{read}, applied {len(report.changes)} change(s)")
    if not (report.packets or report.error):
        tell("Nothing new to judge.")
    if report.left:
        again = "Use --since" if hours else f"Run the same command{' without --afresh' * afresh}"
        tell(f"{report.left:,} messages are left. {again} to go on; --packets N raises the cap.")
    _mention_imports(group, report.unlearnt_imports)
    if report.error:
        raise report.error


def run_review(group_id: GroupId, dry_run: DryRun = False) -> None:
    with recorded_group(group_id) as group:
        plan = preview_review(group, now())
        if not plan.profiles:
            tell("Nothing to review: no profile has changed since its review in the last 24 hours.")
            return
        ceiling = f"Cost ceiling before retries: {plan.calls} call(s), {bound_text(plan.most, english=True)}."
        if dry_run:
            print(f"Would review {plan.facts:,} fact(s) in {plan.profiles} profile(s).", ceiling, sep="\n")
        else:
            tell(ceiling)
        report = Report(left=plan.left) if dry_run else asyncio.run(review(group, now()))
    _print_report(group, report, f"Reviewed {report.reviewed} profile(s), changed {report.total('applied')} fact(s)")
    if report.left:
        tell(f"{report.left} profile(s) are left for the next run of this command.")
    if report.error:
        raise report.error


def _announce(group: Group, plan: Plan) -> None:
    _mention_skipped(plan.skipped)
    if plan.packets and group.settings.llm_model:
        ceiling = bound_text(packets_bound(group.settings, plan.packets), english=True)
        tell(f"Cost ceiling: {ceiling} before retries, for {plan.messages:,} messages in {plan.packets} packet(s).")
    elif plan.packets:
        tell(f"Cost ceiling: 0 tokens. No endpoint is set, so the built-in updater reads {plan.messages:,} messages.")


def _print_report(group: Group, report: Report, done: str) -> None:
    print(report.diff, end="")
    if report.packets:
        usage = report.usage
        tell(f"{done} and refused {report.refused}.")
        tokens = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out{estimate_note(usage, english=True)}"
        tell(f"Calls: {report.total('calls')}. Tokens: {tokens}.")
        if usage.priced_tokens:
            tell(f"Cost: {money_text(usage, english=True)}.")
        tell(f"Run folder: {folder_of(group, report.packets[-1].name)}")
    for warning in report.warnings:
        tell(say("Warning: {warning}", warning=warning))


def _print_preview(group: Group, result: Preview) -> None:
    print(f"Would scan {result.scanned:,} messages and keep {result.kept:,} rows.")
    tokens = f"{result.most.input_tokens:,} tokens in, {result.most.output_tokens:,} out"
    print(f"Cost ceiling before retries: {result.calls} call(s), {tokens}.")
    if result.most.priced_tokens:
        print(f"That is at most {yuan(result.most.cost, round_up=True)}.")
    if result.money_left is not None:
        print(f"The monthly ceiling allows only {yuan(result.money_left)} more, so the run may stop early.")
    if result.allowance is not None:
        print(f"The daily ceilings allow only {result.allowance:,} more tokens, so the run may stop early.")
    if result.left:
        print(f"The cap leaves out {result.left:,} messages; --packets N raises it.")
    _mention_skipped(result.skipped)
    _mention_imports(group, result.unlearnt_imports)


def _mention_skipped(count: int) -> None:
    if count:
        tell(f"Skipping {count:,} messages that earlier runs have read. --afresh reads them again.")


def _mention_imports(group: Group, unlearnt: bool) -> None:
    if unlearnt:
        tell(f"Imported history is not learnt yet. To learn it: evidence dream --group {group.id} --all")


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
    if errors := [outcome.line for outcome in outcomes if isinstance(outcome, InputError)]:
        raise InputError(joined(*errors))
