"""A group's own settings, in one form."""

from fastapi import APIRouter, Response

from ....errors import InputError
from ....journal.audience import THE_OPERATOR
from ....language.markup import typed
from ....service import group_settings
from ..context import Ctx, InGroup

router = APIRouter(prefix="/groups/{group_id}/settings")


@router.get("")
def settings(ctx: Ctx, group: InGroup) -> Response:
    own = group.own_settings()
    rows = [
        (
            one,
            one.written(group, own),
            group_settings.shown(group, one, own, ctx.now),
            group_settings.remark(group, one, own),
        )
        for one in group_settings.settings_for(group)
    ]
    return ctx.show("settings", group=group, rows=rows, facts=group_settings.forbidden_facts(group, THE_OPERATOR, own))


@router.post("")
def save(ctx: Ctx, group: InGroup) -> Response:
    """All or nothing. A field that was left as the page showed it does not undo what an admin has set since."""
    own, page = group.own_settings(), f"/groups/{group.id}/settings"
    sent = [(one, str(ctx.form[one.field])) for one in group_settings.settings_for(group) if one.field in ctx.form]
    edited = [(one, value) for one, value in sent if value != ctx.form.get(f"{one.field}-shown")]
    # Saving an old page as it stands sets its values again, but clears nothing.
    wanted = edited or [(one, value) for one, value in sent if value]
    changed = [(one, typed(value)) for one, value in wanted if value != one.written(group, own)]
    try:
        for setting, value in changed:
            setting.value_of(group, value)
    except InputError as error:
        return ctx.refused(error, page)
    for setting, value in changed:
        group_settings.change(group, setting, value, ctx.now)
    names = "".join(f"「{setting.chinese}」" for setting, _ in changed)
    return ctx.succeeded(f"已保存{names}" if names else "设置没有变化", page)
