"""How all groups are doing, and one group as a whole: its state, its settings and its erasure."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ....errors import InputError
from ....journal.audience import THE_OPERATOR
from ....journal.marks import EVERYONE
from ....language.markup import typed
from ....memory.runs import by_run
from ....memory.workspace import Group
from ....service import group_settings, status
from ....service.ops.health import health_of, survey
from ....service.status import spending_of
from ....service.upkeep import erasure
from ..access import Notice
from ..context import Ctx, InGroup, Page, PageNumber, Text, check_member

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


@router.get("/groups/{group_id}/settings")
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


@router.post("/groups/{group_id}/settings")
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


@router.get("/groups/{group_id}/erase")
def ask(ctx: Ctx, group: InGroup, member: str | None = None) -> Response:
    return ctx.show("erase", group=group, member=member, expected=_confirmation(group, member))


@router.post("/groups/{group_id}/erase")
def erase(ctx: Ctx, group: InGroup, member: str | None = None, confirm: Text = "") -> Response:
    if confirm.strip() != (expected := _confirmation(group, member)):
        notice = Notice("号码对不上，什么都没有清除", failed=True)
        return ctx.show("erase", 400, group=group, member=member, expected=expected, notice=notice)
    return ctx.change(
        lambda: erasure.erase(group, member or EVERYONE, ctx.now),
        "已清除这位成员的消息、文件和记忆。别人说到这位成员的话和别人发的文件还在"
        if member
        else "已清除整个群的消息、文件和记忆",
        f"/groups/{group.id}/profiles",
    )


def _confirmation(group: Group, member: str | None) -> str:
    return group.id if member is None else check_member(group, member)
