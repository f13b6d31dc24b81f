"""`evidence dream`."""

import asyncio
from functools import partial

from ..bilingual import say
from ..dream.batches import Plan
from ..dream.folders import folder_of
from ..dream.run import Preview, Report, dream, packets_bound, preview
from ..language.costs import bound_text, estimate_note, money_text, yuan
from ..workspace import Group
from .common import WindowOptions, now, progress, recorded_group, tell


def run_dream(group_id: str, options: WindowOptions, dry_run: bool, cap: int | None) -> None:
    with recorded_group(group_id) as group:
        window = options.window(group)
        if dry_run:
            _print_preview(group, preview(group, now(), window, cap))
            return
        with progress() as bar:
            task = bar.add_task("Dreaming", total=None)

            def started(plan: Plan) -> None:
                bar.update(task, total=plan.messages)
                _announce(group, plan)

            report = asyncio.run(
                dream(group, now(), "cli", window, cap=cap, started=started, advance=partial(bar.advance, task))
            )
        print(report.diff, end="")
        _summarise(group, report, can_resume=not options.hours)
        if report.error:
            raise report.error


def _announce(group: Group, plan: Plan) -> None:
    if plan.skipped:
        tell(f"Skipping {plan.skipped:,} messages that earlier runs have read. --afresh reads them again.")
    if plan.packets and group.settings.llm_model:
        ceiling = bound_text(packets_bound(group.settings, plan.packets), english=True)
        tell(f"Cost ceiling: {ceiling} before retries, for {plan.messages:,} messages in {plan.packets} packet(s).")
    elif plan.packets:
        tell(f"Cost ceiling: 0 tokens. No endpoint is set, so the built-in updater reads {plan.messages:,} messages.")


def _summarise(group: Group, report: Report, can_resume: bool) -> None:
    if report.packets:
        tell(
            f"Scanned {report.total('scanned'):,} messages, kept {report.total('kept'):,} rows, "
            f"applied {len(report.changes)} change(s) and refused {report.refused}."
        )
        tell_cost(report)
        tell(f"Run folder: {folder_of(group, report.packets[-1].name)}")
    elif not report.error:
        tell("Nothing new to judge.")
    for warning in report.warnings:
        tell(say(f"Warning: {warning}", f"警告：{warning}"))
    if report.left:
        advice = "Run the same command to go on" if can_resume else "Use --since to read them all"
        tell(f"{report.left:,} messages are left. {advice}; --packets N raises the cap.")
    _mention_imports(group, report.unlearnt_imports)


def tell_cost(report: Report) -> None:
    usage = report.usage
    tokens = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out{estimate_note(usage, english=True)}"
    tell(f"Calls: {report.total('calls')}. Tokens: {tokens}.")
    if usage.priced_tokens:
        tell(f"Cost: {money_text(usage, english=True)}.")


def _print_preview(group: Group, result: Preview) -> None:
    print(f"Would scan {result.scanned:,} messages and keep {result.kept:,} rows.")
    print(
        f"Cost ceiling before retries: {result.calls} call(s), {result.input_tokens:,} tokens in, {result.output_tokens:,} out."
    )
    if result.most.priced_tokens:
        print(f"That is at most {yuan(result.most.cost, round_up=True)}.")
    if result.money_left is not None:
        print(f"The monthly ceiling allows only {yuan(result.money_left)} more, so the run may stop early.")
    if result.allowance is not None:
        print(f"The daily ceilings allow only {result.allowance:,} more tokens, so the run may stop early.")
    if result.left:
        print(f"The cap leaves out {result.left:,} messages; --packets N raises it.")
    _mention_imports(group, result.unlearnt_imports)


def _mention_imports(group: Group, unlearnt: bool) -> None:
    if unlearnt:
        tell(f"Imported history is not learnt yet. To learn it: evidence dream --group {group.id} --all")
