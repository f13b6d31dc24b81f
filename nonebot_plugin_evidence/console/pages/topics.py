"""The topic index, by day. Looking at it calls no model."""

from itertools import groupby

from fastapi import APIRouter, Response

from ...topic_index import topics_between
from ..paging import Page, PageNumber
from ..visit import InGroup, Visiting

router = APIRouter(prefix="/groups/{group_id}/topics")


@router.get("")
def topics(visit: Visiting, group: InGroup, page: PageNumber = 1) -> Response:
    shown = Page(topics_between(group)[::-1], page)
    days = groupby(shown.items, lambda topic: visit.workspace.today(topic.first))
    return visit.show("topics", group=group, page=shown, days=[(day, list(found)) for day, found in days])
