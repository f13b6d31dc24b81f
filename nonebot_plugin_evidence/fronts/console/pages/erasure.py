"""Erase a member or a whole group, once the operator has typed its number."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from ....journal.marks import EVERYONE
from ....memory.workspace import Group
from ....service.upkeep import erasure
from ..context import Ctx, InGroup
from ..submissions import Notice

router = APIRouter(prefix="/groups/{group_id}/erase")


@router.get("")
def ask(ctx: Ctx, group: InGroup, member: str | None = None) -> Response:
    return ctx.show("erase", group=group, member=member, expected=_confirmation(group, member))


@router.post("")
def erase(ctx: Ctx, group: InGroup, member: str | None = None, confirm: Annotated[str, Form()] = "") -> Response:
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
    roster = group.journal.roster()
    if member is not None and (member not in roster.members or roster.is_erased(member)):
        raise HTTPException(404, "这个群里没有这位成员")
    return member or group.id
