"""How all groups are doing, and how one is."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Response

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
    healths = status.survey(visit.workspace, visit.now)
    shown = Page([health for health in healths if q.strip() in health.id], page)
    facts, activity = status.totals(visit.workspace, visit.today, days)
    return visit.show(
        "overview",
        spending=spending_of(visit.workspace, visit.today),
        groups=len(healths),
        verdicts=Counter(health.verdict for health in healths),
        facts=facts,
        activity=activity,
        page=shown,
        rows=[(health, *status.totals(visit.workspace, visit.today, _WEEK, health.id)) for health in shown.items],
        query=q,
    )


@router.get("/groups/{group_id}")
def one_group(visit: Visiting, group: InGroup, days: Days = _WEEK) -> Response:
    health = status.health_of(visit.workspace, group.id, visit.now)
    if health.has("unreadable") or health.has("lost"):
        return visit.show("unreadable", 503, health=health)
    runs = status.recent_runs(group, _RECENT_RUNS)
    facts, activity = status.totals(visit.workspace, visit.today, days, group.id)
    ceiling = group_settings.token_ceiling(group)
    return visit.show(
        "group",
        spending=spending_of(visit.workspace, visit.today, group.id),
        group=group,
        health=health,
        runs=runs,
        facts=facts,
        activity=activity,
        ceiling=ceiling,
    )
