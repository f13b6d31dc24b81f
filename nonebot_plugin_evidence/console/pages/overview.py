"""How all groups are doing, and how one is."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ...journal.gaps import has_gaps
from ...service import group_settings, status
from ...service.spending import spending_of
from ..paging import Page, PageNumber
from ..visit import InGroup, Visiting

_WEEK = 7
_RECENT_RUNS = 5
Days = Annotated[int, Query(ge=_WEEK, le=30)]
router = APIRouter()


@router.get("/")
def all_groups(visit: Visiting, page: PageNumber = 1, days: Days = _WEEK, q: str = "") -> Response:
    groups = visit.workspace.group_ids()
    gapped = {group for group in groups if has_gaps(visit.workspace.folder_of(group))}
    runs = status.run_statuses(visit.workspace)
    failing = {group for group in groups if runs[group].last_error}
    groups.sort(key=lambda group: (group not in failing, group not in gapped))
    shown = Page([group for group in groups if q.strip() in group], page)
    healths = [status.listed_health(visit.workspace, group, runs[group], visit.now) for group in shown.items]
    facts, activity = status.totals(visit.workspace, visit.today, days)
    return visit.show(
        "overview",
        spending=spending_of(visit.workspace, visit.today),
        groups=len(groups),
        failing=len(failing),
        gapped=len(gapped),
        facts=facts,
        activity=activity,
        page=shown,
        rows=[(health, *status.totals(visit.workspace, visit.today, _WEEK, health.id)) for health in healths],
        query=q,
        next_run=status.next_night(visit.settings, visit.now),
    )


@router.get("/groups/{group_id}")
def one_group(visit: Visiting, group: InGroup, days: Days = _WEEK) -> Response:
    health, runs = status.health_of(group, visit.now), status.recent_runs(group, _RECENT_RUNS)
    facts, activity = status.totals(visit.workspace, visit.today, days, group.id)
    next_run = status.next_night(visit.settings, visit.now)
    ceiling = group_settings.token_ceiling(group)
    return visit.show(
        "group",
        spending=spending_of(visit.workspace, visit.today, group.id),
        group=group,
        health=health,
        runs=runs,
        facts=facts,
        activity=activity,
        next_run=next_run,
        ceiling=ceiling,
    )
