"""How all groups are doing, and how one is."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ...errors import StorageError
from ...journal.gaps import Gap, read_gaps
from ...journal.journal import Journal
from ...manage.nightly import next_night
from ...memory import overview
from ...memory.runs import Standing, by_run
from ..paging import Page, PageNumber
from ..visit import InGroup, Visit, Visiting

Days = Annotated[int, Query(ge=7, le=30)]
_RECENT_RUNS = 5
router = APIRouter()
log = logging.getLogger(__name__)


@dataclass
class Health:
    id: str
    standing: Standing
    gaps: list[Gap]
    is_recorded: bool = True
    unreadable: str = ""

    @property
    def is_failing(self) -> bool:
        return bool(self.standing.last_error or self.unreadable)


@router.get("/")
def all_groups(visit: Visiting, page: PageNumber = 1, days: Days = 7, q: str = "") -> Response:
    with visit.workspace.database.reading() as connection:
        standings = overview.standings(connection)
        groups = [_health(visit, group, standings[group], days) for group in visit.workspace.group_ids()]
        groups.sort(key=lambda group: (not group.is_failing, not group.gaps))
        shown = Page([group for group in groups if q.strip() in group.id], page)
        for group in shown.items:
            _look_closer(visit, group)
        return visit.show(
            "overview",
            groups=groups,
            page=shown,
            query=q,
            facts=overview.count_facts(connection),
            facts_in={group.id: overview.count_facts(connection, group.id) for group in shown.items},
            activity=overview.activity(connection, visit.today, days),
            activity_in={g.id: overview.activity(connection, visit.today, days, [g.id]) for g in shown.items},
            next_run=next_night(visit.settings, visit.now),
        )


@router.get("/groups/{group_id}")
def one_group(visit: Visiting, group: InGroup, days: Days = 7) -> Response:
    with group.store.reading() as reader:
        standing, runs = reader.standing(), by_run(reader.packets())
    health = _health(visit, group.id, standing, days)
    _look_closer(visit, health)
    with visit.workspace.database.reading() as connection:
        return visit.show(
            "group",
            group=group,
            health=health,
            runs=runs[:_RECENT_RUNS],
            facts=overview.count_facts(connection, group.id),
            activity=overview.activity(connection, visit.today, days, [group.id]),
            next_run=next_night(visit.settings, visit.now),
        )


def _health(visit: Visit, group_id: str, standing: Standing, days: int) -> Health:
    """Opens no Group: going through hundreds would push the busy ones out of the bot's cache."""
    health, path = Health(group_id, standing, []), visit.workspace.folder.joinpath("groups", group_id, "gaps.json")
    try:
        gaps = _gaps(path, visit.settings.timezone, path.stat().st_mtime_ns) if path.exists() else []
        health.gaps = [gap for gap in gaps if not gap.given_up or gap.until > visit.now - days * 86_400]
    except StorageError as error:
        _note_unreadable(health, error)
    return health


@lru_cache(4096)
def _gaps(path: Path, timezone: str, _written: int) -> list[Gap]:
    """One outage leaves a gap in every group, and reading them all takes each one's lock."""
    return read_gaps(Journal(path.parent, timezone))


def _look_closer(visit: Visit, health: Health) -> None:
    journal = Journal(visit.workspace.folder / "groups" / health.id, visit.settings.timezone)
    try:
        health.is_recorded = visit.workspace.serves(health.id) and journal.state().recording
    except StorageError as error:
        _note_unreadable(health, error)


def _note_unreadable(health: Health, error: StorageError) -> None:
    log.error("The console cannot read group %s: %s", health.id, error)
    health.unreadable = error.chinese
