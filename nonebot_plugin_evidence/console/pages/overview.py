"""How all groups are doing, and how one is."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ...errors import StorageError
from ...journal.gaps import Gap, has_gaps, read_gaps
from ...journal.journal import Journal
from ...journal.state import explain_pause
from ...memory import overview
from ...memory.runs import RunStatus, by_run
from ...memory.store import every_run_status
from ...upkeep.nightly import next_night
from ..paging import Page, PageNumber
from ..visit import InGroup, Visit, Visiting

_WEEK = 7
_RECENT_RUNS = 5
Days = Annotated[int, Query(ge=_WEEK, le=30)]
router = APIRouter()
log = logging.getLogger(__name__)


@dataclass
class Health:
    id: str
    standing: RunStatus
    gaps: list[Gap] = field(default_factory=list)
    has_fresh_gap: bool = False
    is_recorded: bool = True
    unreadable: str = ""
    pause: str = ""


@router.get("/")
def all_groups(visit: Visiting, page: PageNumber = 1, days: Days = _WEEK, q: str = "") -> Response:
    groups = visit.workspace.group_ids()
    gapped = {group for group in groups if has_gaps(visit.workspace.folder_of(group))}
    with visit.workspace.database.reading() as connection:
        standings = defaultdict(RunStatus, every_run_status(connection))
        failing = {group for group in groups if standings[group].last_error}
        groups.sort(key=lambda group: (group not in failing, group not in gapped))
        shown = Page([group for group in groups if q.strip() in group], page)
        rows = [
            (
                _health(visit, group, standings[group]),
                overview.count_facts(connection, group),
                overview.activity(connection, visit.today, _WEEK, group),
            )
            for group in shown.items
        ]
        return visit.show(
            "overview",
            groups=len(groups),
            failing=len(failing),
            gapped=len(gapped),
            facts=overview.count_facts(connection),
            activity=overview.activity(connection, visit.today, days),
            page=shown,
            rows=rows,
            query=q,
            next_run=next_night(visit.settings, visit.now),
        )


@router.get("/groups/{group_id}")
def one_group(visit: Visiting, group: InGroup, days: Days = _WEEK) -> Response:
    with group.store.reading() as reader:
        standing, runs = reader.run_status(), by_run(reader.packets())
    with visit.workspace.database.reading() as connection:
        return visit.show(
            "group",
            group=group,
            health=_health(visit, group.id, standing),
            runs=runs[:_RECENT_RUNS],
            facts=overview.count_facts(connection, group.id),
            activity=overview.activity(connection, visit.today, days, group.id),
            next_run=next_night(visit.settings, visit.now),
        )


def _health(visit: Visit, group_id: str, standing: RunStatus) -> Health:
    # Opening a Group for each row would push the busy ones out of the bot's cache.
    journal = Journal(visit.workspace.folder_of(group_id), visit.settings.timezone)
    try:
        with journal.locked() as state:
            gaps = read_gaps(journal)
    except StorageError as error:
        log.error("The console cannot read group %s: %s", group_id, error)
        return Health(group_id, standing, unreadable=error.chinese)
    is_fresh = any(not gap.given_up or gap.until > visit.now - _WEEK * 86_400 for gap in gaps)
    pause = state.pause and explain_pause(group_id, state.pause).chinese.replace("§", "/")
    return Health(group_id, standing, gaps, is_fresh, visit.workspace.serves(group_id) and state.recording, pause=pause)
