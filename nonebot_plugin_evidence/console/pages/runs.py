"""A group's runs, one packet beside what came of it, and undo."""

from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Response

from ...dream.folders import without_rows
from ...journal.records import time_of
from ...manage.tracing import packet_text
from ...manage.undo import undo
from ...memory.profiles import diff_of
from ...memory.runs import PacketRun, by_run
from ...packet.render import FILE_HEADING
from ...workspace import Group
from ..paging import Page, PageNumber
from ..visit import InGroup, Visiting

router = APIRouter(prefix="/groups/{group_id}/runs")


class Row(NamedTuple):
    number: int
    kind: str
    time: str
    alias: str
    text: str
    reason: str


@router.get("")
def runs(visit: Visiting, group: InGroup, page: PageNumber = 1) -> Response:
    with group.store.reading() as reader:
        return visit.show("runs", group=group, page=Page(by_run(reader.packets()), page))


@router.get("/{name}")
def run(visit: Visiting, group: InGroup, name: str) -> Response:
    roster = group.journal.roster()
    with group.store.reading() as reader:
        if not (packet := next(iter(reader.packets(name=name)), None)):
            raise HTTPException(404, "没有这一次整理")
        siblings, changes = reader.packets(run=packet.run)[::-1], reader.changes("packet", [name])
        # The folder's diff keeps recalled words until it is scrubbed. The history has already lost them.
        diff = diff_of(reader, changes, roster)
    users = {member.alias: user for user, member in roster.members.items()}
    text = _without_erased(group, packet, packet_text(group, name), users)
    return visit.show(
        "run",
        group=group,
        packet=packet,
        siblings=siblings,
        undoable=sum(sibling.applied for sibling in siblings if sibling.status == "done"),
        text=text,
        rows=_rows(text),
        users=users,
        changes=changes,
        cited={words.line for change in changes for words in change.evidence},
        diff=diff.split("\n")[:-1],
    )


@router.post("/{name}/undo")
def undo_run(visit: Visiting, group: InGroup, name: str) -> Response:
    return visit.change(
        lambda: undo(group, visit.now, name), "已撤销这次整理，之后的改动不受影响", f"/groups/{group.id}/runs/{name}"
    )


def _rows(text: str) -> list[Row]:
    lines = (line.split(" | ") for line in text.partition(FILE_HEADING)[0].split("\n"))
    return [Row(int(first), *rest) for first, *rest in lines if first.isdecimal()]


def _without_erased(group: Group, packet: PacketRun, text: str, users: dict[str, str]) -> str:
    """An erasure that is under way, or was cut short, has not reached the packet's file yet."""
    marks = group.journal.marks()
    erased = {
        row.number
        for row in _rows(text)
        if marks.erases(users.get(row.alias, ""), time_of(packet.details.rows[row.number - 1][0]))
    }
    return without_rows(text, erased)[0]
