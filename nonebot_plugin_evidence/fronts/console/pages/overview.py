"""How all groups are doing, and how one is."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ....memory.runs import by_run
from ....service import group_settings, status
from ....service.ops.health import health_of, survey
from ....service.spending import spending_of
from ..context import Ctx, InGroup
from ..paging import Page, PageNumber

_WEEK = 7
_RECENT_RUNS = 5
Days = Annotated[int, Query(ge=_WEEK, le=30)]
router = APIRouter()


@router.get("/")
def all_groups(ctx: Ctx, page: PageNumber = 1, days: Days = _WEEK, q: str = "") -> Response:
    healths = survey(ctx.workspace, ctx.now)
    shown = Page([health for health in healths if q.strip().lower() in f"{health.id} {health.name}".lower()], page)
    facts, activity = status.totals(ctx.workspace, ctx.today, days)
    return ctx.show(
        "overview",
        spending=spending_of(ctx.workspace, ctx.today),
        groups=len(healths),
        verdicts=Counter(health.verdict for health in healths),
        facts=facts,
        activity=activity,
        page=shown,
        rows=[(health, *status.totals(ctx.workspace, ctx.today, _WEEK, health.id)) for health in shown.items],
        query=q,
    )


@router.get("/groups/{group_id}")
def one_group(ctx: Ctx, group: InGroup, days: Days = _WEEK) -> Response:
    health = health_of(ctx.workspace, group.id, ctx.now)
    if health.has("unreadable") or health.has("lost"):
        return ctx.show("unreadable", 503, health=health)
    runs = by_run(status.recent_packets(group))[:_RECENT_RUNS]
    facts, activity = status.totals(ctx.workspace, ctx.today, days, group.id)
    ceiling = group_settings.token_ceiling(group)
    return ctx.show(
        "group",
        spending=spending_of(ctx.workspace, ctx.today, group.id),
        group=group,
        health=health,
        runs=runs,
        facts=facts,
        activity=activity,
        ceiling=ceiling,
    )
