"""A group's runs, and one packet beside what came of it."""

from difflib import SequenceMatcher
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Response

from ....errors import InputError
from ....journal.audience import THE_OPERATOR
from ....journal.roster import Roster
from ....memory.facts import GROUP, Fact
from ....memory.profiles import before_and_after, by_subject
from ....memory.runs import by_run
from ....memory.view import describe
from ....service.ops.tracing import packet_layout
from ....service.refusals import refused_in
from ....service.status import recent_packets
from ....service.undo import preview_redo, preview_undo
from ..context import Ctx, InGroup
from ..paging import Page, PageNumber

router = APIRouter(prefix="/groups/{group_id}/runs")


class DiffLine(NamedTuple):
    sign: str
    fact: Fact
    text: str


@router.get("")
def runs(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    return ctx.show("runs", group=group, page=Page(by_run(recent_packets(group, None)), page))


@router.get("/{name}")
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
    whole, preview, obstacle = by_run(reversed(siblings))[0], None, ""
    try:
        preview = (preview_redo if whole.status == "undone" else preview_undo)(group, name)
    except InputError as error:
        obstacle = error.chinese
    layout = packet_layout(group, name)
    return ctx.show(
        "run",
        group=group,
        packet=packet,
        siblings=siblings,
        whole=whole,
        preview=preview,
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
