"""Start or continue a run once its cost has been shown, and see how it goes."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from ...errors import InputError
from ...language.costs import bound_text, cost_text
from ...service import background
from ..visit import InGroup, Visiting

router = APIRouter(prefix="/groups/{group_id}/dream")


@router.get("")
def cost(visit: Visiting, group: InGroup, scope: str = background.NEW) -> Response:
    if (progress := visit.runs.latest.get(group.id)) and not progress.report:
        return visit.go(f"/groups/{group.id}/dream/progress")
    scopes = [(one.name, one.label) for one in background.scopes_of(group)]
    preview = background.cost_of(group, visit.now, scope)
    most = bound_text(preview.most)
    return visit.show("dream", group=group, scope=scope, scopes=scopes, preview=preview, most=most)


@router.post("")
async def start(visit: Visiting, group: InGroup, scope: Annotated[str, Form()] = background.NEW) -> Response:
    try:
        await visit.runs.start(group, scope, visit.now)
    except InputError as error:
        return visit.refused(error, f"/groups/{group.id}/dream")
    return visit.succeeded("", f"/groups/{group.id}/dream/progress")


@router.get("/progress")
def progress(visit: Visiting, group: InGroup) -> Response:
    if not (latest := visit.runs.latest.get(group.id)):
        return visit.go(f"/groups/{group.id}/runs")
    report = latest.report
    spent = report and cost_text(report.usage, bool(visit.settings.prices()))
    return visit.show("dreaming", group=group, refresh=not report, progress=latest, report=report, spent=spent)
