"""The topic index, by day. Looking at it calls no model."""

from itertools import groupby

from fastapi import APIRouter, Response

from ....search.topic_index import topics_between
from ..context import Ctx, InGroup
from ..paging import Page, PageNumber

router = APIRouter(prefix="/groups/{group_id}/topics")


@router.get("")
def topics(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    shown = Page(topics_between(group)[::-1], page)
    days = groupby(shown.items, lambda topic: ctx.workspace.today(topic.first))
    return ctx.show("topics", group=group, page=shown, days=[(day, list(found)) for day, found in days])
