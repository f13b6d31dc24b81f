"""A group's own settings, each with a form of its own."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from ...audience import THE_OPERATOR
from ...language.markup import typed
from ...service import group_settings
from ..context import Ctx, InGroup

router = APIRouter(prefix="/groups/{group_id}/settings")
_BY_FIELD = {setting.field: setting for setting in group_settings.SETTINGS}


@router.get("")
def settings(ctx: Ctx, group: InGroup, tried: str = "") -> Response:
    """`tried` is the setting that a refused value was meant for."""
    own = group.own_settings()
    rows = [
        {
            "setting": setting,
            "written": setting.written(group, own),
            "shown": group_settings.shown(group, setting, own, ctx.now),
            "remark": group_settings.remark(group, setting, own),
        }
        for setting in group_settings.settings_for(group)
    ]
    return ctx.show(
        "settings", group=group, rows=rows, tried=tried, facts=group_settings.forbidden_facts(group, THE_OPERATOR, own)
    )


@router.post("/{field}")
def change(ctx: Ctx, group: InGroup, field: str, value: Annotated[str, Form()] = "") -> Response:
    if not (setting := _BY_FIELD.get(field)):
        raise HTTPException(404)
    return ctx.change(
        lambda: group_settings.change(group, setting, typed(value), ctx.now),
        f"已保存「{setting.chinese}」",
        f"/groups/{group.id}/settings?tried={field}",
    )
