"""Search, and one message among its neighbours."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response

from ...journal.records import LAST_SECOND, time_of
from ...language.text import terms
from ...service.jobs import tracing
from ...service.search import MAX_QUERY_CHARACTERS, search
from ..paging import Page, PageNumber
from ..visit import InGroup, Visiting

RecordId = Annotated[str, Path(pattern=r"^[0-9]{1,10}-[0-9a-f]{1,32}$")]
_SEARCH_TOKENS = 6000
_MOST_NEIGHBOURS = 50
router = APIRouter(prefix="/groups/{group_id}")


@router.get("/search")
def search_page(
    visit: Visiting,
    group: InGroup,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARACTERS)] = "",
    page: PageNumber = 1,
) -> Response:
    found = []
    if query := q.strip():
        # Splitting on a captured group leaves the matches at the odd places, for the template to mark.
        words = re.compile(f"({'|'.join(map(re.escape, sorted(terms(query) or [query])[::-1]))})", re.IGNORECASE)
        hits = search(group, query, _SEARCH_TOKENS, visit.now).hits
        found = [(hit, words.split(hit.shown)) for hit in hits]
    return visit.show("search", group=group, query=query, page=Page(found, page), longest=MAX_QUERY_CHARACTERS)


@router.get("/messages/{record_id}")
def message(
    visit: Visiting, group: InGroup, record_id: RecordId, around: Annotated[int, Query(ge=1, le=_MOST_NEIGHBOURS)] = 5
) -> Response:
    record = group.journal.find(record_id) if time_of(record_id) < LAST_SECOND else None
    if not record or not (near := tracing.neighbours(group, record, around)):
        raise HTTPException(404, "这条消息已经撤回、清除，或者过了保存期限")
    return visit.show(
        "message",
        group=group,
        record=record,
        near=near,
        fate=tracing.fate_of(group, record, visit.now),
        wider=_MOST_NEIGHBOURS if around < min(len(near), _MOST_NEIGHBOURS) else 0,
    )
