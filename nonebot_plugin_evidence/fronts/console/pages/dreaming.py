"""Start or continue a run once its cost has been shown, and see how it goes."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from ....dream.attempts import NEW
from ....errors import InputError
from ....language.costs import bound_text, cost_text
from ....service import background
from ..context import Ctx, InGroup

router = APIRouter(prefix="/groups/{group_id}/dream")


@router.get("")
def cost(ctx: Ctx, group: InGroup, scope: str = NEW) -> Response:
    if ctx.runs.is_running(group):
        return ctx.go(f"/groups/{group.id}/dream/progress")
    scopes = [(name, label) for name, (label, _) in background.scopes_of(group).items()]
    if scope not in dict(scopes):  # A link from before it was finished.
        return ctx.go(f"/groups/{group.id}/dream")
    preview = background.cost_of(group, ctx.now, scope)
    most = bound_text(preview.most)
    return ctx.show("dream", group=group, scope=scope, scopes=scopes, preview=preview, most=most)


@router.post("")
async def start(ctx: Ctx, group: InGroup, scope: Annotated[str, Form()] = NEW) -> Response:
    try:
        await ctx.runs.start(group, scope, ctx.now)
    except InputError as error:
        return ctx.refused(error, f"/groups/{group.id}/dream")
    return ctx.go(f"/groups/{group.id}/dream/progress")


@router.get("/progress")
def progress(ctx: Ctx, group: InGroup) -> Response:
    if not (latest := ctx.runs.latest.get(group.id)):
        return ctx.go(f"/groups/{group.id}/runs")
    report = latest.report
    spent = report and cost_text(report.usage, bool(ctx.settings.prices()))
    return ctx.show("dreaming", group=group, refresh=not report, progress=latest, report=report, spent=spent)
