"""The messages that are held back as confidences."""

from fastapi import APIRouter, Response

from ....service import held
from ....service.edits import AS_OPERATOR
from ..context import Ctx, InGroup
from ..paging import Page, PageNumber
from .messages import RecordId

router = APIRouter(prefix="/groups/{group_id}/held")


@router.get("")
def held_page(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    return ctx.show("held", group=group, page=Page(held.held_messages(group, AS_OPERATOR), page))


@router.post("/{record_id}/release")
def release(ctx: Ctx, group: InGroup, record_id: RecordId) -> Response:
    return ctx.change(
        lambda: held.release(group, record_id, ctx.now),
        "已公开，只因为它才隐藏的消息也一并公开了",
        f"/groups/{group.id}/held",
    )
