"""Overrule a run or one change: undo it, redo it, or accept what was refused."""

from typing import Literal

from fastapi import APIRouter, Response

from ....service import fact_undo, refusals
from ....service.edits import AS_OPERATOR
from ....service.undo import redo, undo
from ..context import Ctx, InGroup

router = APIRouter(prefix="/groups/{group_id}")


@router.post("/runs/{name}/undo")
def undo_run(ctx: Ctx, group: InGroup, name: str) -> Response:
    return ctx.change(
        lambda: undo(group, ctx.now, name), "已撤销这次整理，之后的改动不受影响", f"/groups/{group.id}/runs/{name}"
    )


@router.post("/runs/{name}/redo")
def redo_run(ctx: Ctx, group: InGroup, name: str) -> Response:
    return ctx.change(lambda: redo(group, name), "已恢复撤销掉的改动", f"/groups/{group.id}/runs/{name}")


@router.post("/runs/{name}/refusals/{number}/accept")
def accept(ctx: Ctx, group: InGroup, name: str, number: int) -> Response:
    return ctx.change(
        lambda: refusals.accept(group, AS_OPERATOR, number, ctx.now), "已采纳", f"/groups/{group.id}/runs/{name}"
    )


@router.post("/facts/{number}/changes/{change}/{step}")
def step_change(ctx: Ctx, group: InGroup, number: int, change: int, step: Literal["undo", "redo"]) -> Response:
    return ctx.change(
        lambda: fact_undo.step_change(group, AS_OPERATOR, number, change, ctx.now, is_redo=step == "redo"),
        "已恢复这次改动" if step == "redo" else "已撤销这次改动",
        f"/groups/{group.id}/facts/{number}",
    )
