"""Search, and one message among its neighbours."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response

from ....journal.audience import THE_OPERATOR
from ....journal.records import LAST_SECOND, time_of
from ....journal.window import said_order
from ....language.text import terms
from ....search.retrieval import MAX_QUERY_CHARACTERS, Retrieval
from ....service.ops import tracing
from ..context import Ctx, InGroup
from ..paging import PAGE_SIZE, Page, PageNumber
from .files import passage_address

_RECORD_ID = "[0-9]{1,10}-[0-9a-f]{1,32}"
RecordId = Annotated[str, Path(pattern=f"^{_RECORD_ID}$")]
_SEARCH_TOKENS = 1500
_COUNTED = 1000
"""With more matches than this, their number is known only on reaching the last page."""
_MOST_NEIGHBOURS = 50
router = APIRouter(prefix="/groups/{group_id}")


@router.get("/search")
def search_page(
    ctx: Ctx,
    group: InGroup,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARACTERS)] = "",
    page: PageNumber = 1,
) -> Response:
    query, limit = q.strip(), max(page * PAGE_SIZE + 1, _COUNTED)
    retrieval = Retrieval(group, ctx.now, THE_OPERATOR)
    messages = retrieval.holding(query, limit) if query else []
    related = retrieval.search(query, _SEARCH_TOKENS) if query and page == 1 else []
    # Splitting on a captured group leaves the matches at the odd places, for the template to mark.
    words = re.compile(f"({'|'.join(map(re.escape, sorted(terms(query) or [query])[::-1]))})", re.IGNORECASE)
    return ctx.show(
        "search",
        group=group,
        query=query,
        related=[hit for hit in related if hit.category != "上下文" or not messages],
        page=Page(messages if len(messages) < limit else iter(messages), page),
        unsearched=retrieval.unsearched,
        as_said=retrieval.as_said,
        passage_address=partial(passage_address, group, query),
        split=words.split,
        longest=MAX_QUERY_CHARACTERS,
    )


@router.get("/messages/{record_id}")
def message(
    ctx: Ctx,
    group: InGroup,
    record_id: RecordId,
    around: Annotated[int, Query(ge=1, le=_MOST_NEIGHBOURS)] = 5,
    also: Annotated[str, Query(pattern=f"^(?:{_RECORD_ID}(?: |$))*$")] = "",
) -> Response:
    """`also` lists the other lines that a topic cites, which may lie hours away."""
    ids = [cited for cited in dict.fromkeys([record_id, *also.split()]) if time_of(cited) < LAST_SECOND]
    shown = [(r, near) for r in map(group.journal.find, ids) if r and (near := tracing.neighbours(group, r, around))]
    if not shown:
        raise HTTPException(404, "这条消息已经撤回、清除，或者过了保存期限")
    record, near = shown[0]
    return ctx.show(
        "message",
        group=group,
        record=record,
        cited={record.id for record, _ in shown},
        near=sorted({said.id: said for _, near in shown for said in near}.values(), key=said_order),
        trace=tracing.trace_message(group, record),
        wider=_MOST_NEIGHBOURS if around < min(len(near), _MOST_NEIGHBOURS) else 0,
    )
