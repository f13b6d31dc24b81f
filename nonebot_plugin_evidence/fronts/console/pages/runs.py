"""A group's runs: starting one, each packet beside what came of it, and overruling it."""

from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from fastapi import APIRouter, HTTPException, Response

from ....dream.attempts import NEW, REVIEW
from ....dream.run import preview
from ....errors import InputError
from ....journal.audience import THE_OPERATOR
from ....journal.roster import Roster
from ....language.costs import bound_text, cost_text
from ....memory.facts import GROUP, Fact
from ....memory.profiles import before_and_after, by_subject
from ....memory.runs import by_run
from ....memory.view import describe
from ....service import refusals
from ....service.edits import AS_OPERATOR
from ....service.ops.tracing import packet_layout
from ....service.refusals import refused_in
from ....service.status import recent_packets, scopes_of
from ....service.undo import preview_redo, preview_undo, redo, step_change, undo
from ....system.threads import in_thread
from ..context import Ctx, InGroup, Page, PageNumber, Text

router = APIRouter(prefix="/groups/{group_id}")


class DiffLine(NamedTuple):
    sign: str
    fact: Fact
    text: str


@router.get("/runs")
def runs(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    return ctx.show("runs", group=group, page=Page(by_run(recent_packets(group, None)), page))


@router.get("/runs/{name}")
def run(ctx: Ctx, group: InGroup, name: str) -> Response:
    recent_packets(group, 1)
    roster = group.journal.roster()
    with group.store.reading() as reader:
        if not (packet := next(iter(reader.packets(name=name)), None)):
            raise HTTPException(404, "没有这一次整理")
        siblings = reader.packets(run=packet.run)[::-1]
        changes = reader.changes("packet", [name])
        # The folder's diff keeps recalled words until it is scrubbed. The history has already lost them.
        diff = _diff(*before_and_after(reader, changes), roster)
        facts = {change.fact: reader.fact(THE_OPERATOR, change.fact) for change in changes}
    whole, effects, obstacle = by_run(reversed(siblings))[0], None, ""
    try:
        effects = (preview_redo if whole.status == "undone" else preview_undo)(group, name)
    except InputError as error:
        obstacle = error.chinese
    layout = packet_layout(group, name)
    return ctx.show(
        "run",
        group=group,
        packet=packet,
        siblings=siblings,
        whole=whole,
        preview=effects,
        obstacle=obstacle,
        facts=facts,
        refused=refused_in(group, THE_OPERATOR, name),
        text=layout.text,
        rows=layout.rows,
        users={member.alias: user for user, member in roster.members.items()},
        changes=changes,
        cited={e.line: e.record for change in changes for e in change.evidence if e.authorises and e.quote},
        diff=diff,
    )


def _diff(before: list[Fact], after: list[Fact], roster: Roster) -> dict[str, list[DiffLine]]:
    """By subject, the facts that changed, and a few around them."""
    sides, diff = (by_subject(before), by_subject(after)), dict[str, list[DiffLine]]()
    for subject in sorted({*sides[0], *sides[1]}, key=lambda subject: (subject != GROUP, subject)):
        old, new = (side.get(subject, []) for side in sides)
        texts = {fact: f"#{fact.number} 〔{fact.kind}〕{describe(fact, roster)}" for fact in (*old, *new)}
        for hunk in SequenceMatcher(None, [texts[f] for f in old], [texts[f] for f in new]).get_grouped_opcodes():
            lines = diff.setdefault(subject, [])
            for tag, old_start, old_end, new_start, new_end in hunk:
                lines += [DiffLine(" " if tag == "equal" else "-", f, texts[f]) for f in old[old_start:old_end]]
                lines += [DiffLine("+", f, texts[f]) for f in new[new_start:new_end] if tag != "equal"]
    return diff


@router.get("/dream")
def cost(ctx: Ctx, group: InGroup, scope: str = NEW) -> Response:
    if (latest := ctx.service.runs.get(group.id)) and latest.job != REVIEW and not latest.report:
        return ctx.go(f"/groups/{group.id}/dream/progress")
    if scope not in (scopes := scopes_of(group)):  # A link from before it was finished.
        return ctx.go(f"/groups/{group.id}/dream")
    # The built-in updater is free and has no cap, so its messages are only counted.
    planned = preview(group, ctx.now, scopes[scope][1], only_count=not ctx.settings.llm_base_url)
    labels = [(name, label) for name, (label, _) in scopes.items()]
    return ctx.show("dream", group=group, scope=scope, scopes=labels, preview=planned, most=bound_text(planned.most))


@router.post("/dream")
async def start(ctx: Ctx, group: InGroup, scope: Text = NEW) -> Response:
    """Asked twice, as by a double click, it leaves the first run to go on."""
    try:
        if not (chosen := (await in_thread(scopes_of, group)).get(scope)):
            raise InputError("No such window is unfinished.", "这一段已经整理完了，或者没有这一段")
        latest = ctx.service.runs.get(group.id)
        if not latest or latest.report or latest.job == REVIEW or latest.window != chosen[1]:
            ctx.service.spawn(ctx.service.start_dream(group, ctx.now, chosen[1], "console"))
    except InputError as error:
        return ctx.refused(error, f"/groups/{group.id}/dream")
    return ctx.go(f"/groups/{group.id}/dream/progress")


@router.get("/dream/progress")
def progress(ctx: Ctx, group: InGroup) -> Response:
    if not (latest := ctx.service.runs.get(group.id)) or latest.job == REVIEW:
        return ctx.go(f"/groups/{group.id}/runs")
    report = latest.report
    spent = report and cost_text(report.usage, bool(ctx.settings.prices()))
    return ctx.show("dreaming", group=group, refresh=not report, progress=latest, report=report, spent=spent)


@router.post("/runs/{name}/undo")
def undo_run(ctx: Ctx, group: InGroup, name: str) -> Response:
    return ctx.change(
        lambda: undo(group, ctx.now, name), "已撤销这次整理，之后的改动不受影响", f"/groups/{group.id}/runs/{name}"
    )


@router.post("/runs/{name}/redo")
def redo_run(ctx: Ctx, group: InGroup, name: str) -> Response:
    return ctx.change(lambda: redo(group, name), "已恢复撤销掉的改动", f"/groups/{group.id}/runs/{name}")


@router.post("/runs/{name}/refusals/{number}/accept")
def accept(ctx: Ctx, group: InGroup, name: str, number: int) -> Response:
    return ctx.change(
        lambda: refusals.accept(group, AS_OPERATOR, number, ctx.now), "已采纳", f"/groups/{group.id}/runs/{name}"
    )


@router.post("/facts/{number}/changes/{change}/{step}")
def undo_change(ctx: Ctx, group: InGroup, number: int, change: int, step: Literal["undo", "redo"]) -> Response:
    return ctx.change(
        lambda: step_change(group, AS_OPERATOR, number, change, ctx.now, is_redo=step == "redo"),
        "已恢复这次改动" if step == "redo" else "已撤销这次改动",
        f"/groups/{group.id}/facts/{number}",
    )
