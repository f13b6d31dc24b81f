"""A group's runs, one packet beside what came of it, and undo."""

import re
from collections import defaultdict
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Response

from ...memory.profiles import diff_of
from ...memory.runs import by_run
from ...ops.tracing import packet_text
from ...packet.render import FILE_HEADING
from ...service.undo import undo
from ..paging import Page, PageNumber
from ..visit import InGroup, Visiting

_FACT_LINE = re.compile(r"([-+ ])- #(\d+) (.*)")
_MARKDOWN_ESCAPE = re.compile(r"\\([<(\[:\\])")
router = APIRouter(prefix="/groups/{group_id}/runs")


class Row(NamedTuple):
    number: int
    kind: str
    time: str
    alias: str
    text: str
    reason: str


class DiffLine(NamedTuple):
    sign: str
    fact: int
    text: str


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
        siblings = reader.packets(run=packet.run)[::-1]
        of_run = reader.changes("packet", [sibling.name for sibling in siblings])
        changes = [change for change in of_run if change.packet == name]
        # The folder's diff keeps recalled words until it is scrubbed. The history has already lost them.
        diff = diff_of(reader, changes, roster)
    text = packet_text(group, name)
    return visit.show(
        "run",
        group=group,
        packet=packet,
        siblings=siblings,
        undoable=sum(not change.revoked for change in of_run),
        text=text,
        rows=_rows(text),
        users={member.alias: user for user, member in roster.members.items()},
        changes=changes,
        cited={e.line: e.record for change in changes for e in change.evidence if e.authorises and e.quote},
        diff=_by_profile(diff),
    )


@router.post("/{name}/undo")
def undo_run(visit: Visiting, group: InGroup, name: str) -> Response:
    return visit.change(
        lambda: undo(group, visit.now, name), "已撤销这次整理，之后的改动不受影响", f"/groups/{group.id}/runs/{name}"
    )


def _rows(text: str) -> list[Row]:
    lines = (line.split(" | ") for line in text.partition(FILE_HEADING)[0].split("\n"))
    return [Row(int(first), *rest) for first, *rest in lines if first.isdecimal()]


def _by_profile(diff: str) -> dict[str, list[DiffLine]]:
    """A unified diff's facts, under the name of their file: an alias, or `group`."""
    profiles, name = defaultdict(list), ""
    for line in diff.split("\n"):
        if line.startswith("+++ "):
            name = line.rpartition("/")[2].removesuffix(".md")
        elif found := _FACT_LINE.fullmatch(line):
            profiles[name].append(DiffLine(found[1], int(found[2]), _MARKDOWN_ESCAPE.sub(r"\1", found[3])))
    return profiles
