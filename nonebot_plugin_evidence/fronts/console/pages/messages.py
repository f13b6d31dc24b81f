"""What was said in a group: search, a message among its neighbours, topics, held messages and uploads."""

import re
from functools import partial
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import FileResponse

from ....files.upload_store import EXTRACTED, UploadEntry, stored_name
from ....journal.audience import THE_OPERATOR
from ....journal.records import LAST_SECOND, time_of
from ....journal.window import said_order
from ....language.masking import plain
from ....language.text import terms
from ....memory.workspace import Group
from ....search.hits import Hit
from ....search.retrieval import MAX_QUERY_CHARACTERS, Retrieval
from ....search.topic_index import topics_between
from ....service import held
from ....service.edits import AS_OPERATOR
from ....service.ops import tracing
from ..context import PAGE_SIZE, Ctx, InGroup, Page, PageNumber

_RECORD_ID = "[0-9]{1,10}-[0-9a-f]{1,32}"
RecordId = Annotated[str, Path(pattern=f"^{_RECORD_ID}$")]
_SEARCH_TOKENS = 1500
_COUNTED = 1000
"""With more matches than this, their number is known only on reaching the last page."""
_MOST_NEIGHBOURS = 50
router = APIRouter(prefix="/groups/{group_id}")
_PAGE_CHARACTERS, _LINE_CHARACTERS = 5000, 200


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


@router.get("/topics")
def topics(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    shown = Page(topics_between(group)[::-1], page)
    days = groupby(shown.items, lambda topic: ctx.workspace.today(topic.first))
    return ctx.show("topics", group=group, page=shown, days=[(day, list(found)) for day, found in days])


@router.get("/held")
def held_page(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    return ctx.show("held", group=group, page=Page(held.held_messages(group, AS_OPERATOR), page))


@router.post("/held/{record_id}/release")
def release(ctx: Ctx, group: InGroup, record_id: RecordId) -> Response:
    return ctx.change(
        lambda: held.release(group, record_id, ctx.now),
        "已公开，只因为它才隐藏的消息也一并公开了",
        f"/groups/{group.id}/held",
    )


@router.get("/files")
def files(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    return ctx.show("files", group=group, page=Page(group.files.entries(), page))


@router.get("/files/{record_id}")
def file(ctx: Ctx, group: InGroup, record_id: str, page: PageNumber = 1, at: int = -1) -> Response:
    """The line that goes on from the offset `at` is marked."""
    entry = _visible(group, record_id)
    text = group.files.text(entry, EXTRACTED)
    shown = Page(range(0, len(text), _PAGE_CHARACTERS), page, size=1)
    start = shown.items[0] if shown.items else len(text)
    words = text[start : start + _PAGE_CHARACTERS]
    cut = at - start if start <= at < start + len(words) else len(words)
    return ctx.show(
        "file",
        group=group,
        entry=entry,
        summary=group.journal.roster().with_names(group.files.model_summary(entry)),
        page=shown,
        before=words[:cut],
        marked=words[cut:].partition("\n"),
        length=len(text),
        has_original=bool(group.files.original(entry)),
    )


@router.get("/files/{record_id}/download")
def download(group: InGroup, record_id: str) -> Response:
    """Always an attachment of no particular type: a member's HTML file must never run on the console's origin."""
    entry = _visible(group, record_id)
    if not (original := group.files.original(entry)):
        raise HTTPException(404, "原文件没有下载，或者已经因为磁盘配额清理掉了")
    return FileResponse(original, media_type="application/octet-stream", filename=stored_name(plain(entry.name)))


def passage_address(group: Group, query: str, hit: Hit) -> str:
    """Where a search result stands in its file: at the passage's sentence that matches best."""
    entry = next((entry for entry in group.files.entries() if entry.record == hit.record), None)
    rest = (text := group.files.text(entry, EXTRACTED) if entry else "").split("\n", hit.line)[-1]
    start, near = len(text) - len(rest), rest[: rest.find("\n") + len(hit.whole)]
    # A row is reworded with its headings, so only what the passage and the text both have is sought.
    pieces = [piece for piece in re.split(r"[\n。；：]", hit.whole) if piece in near and terms(piece) & terms(query)]
    at = start + near.find(max(pieces, key=lambda piece: len(terms(piece) & terms(query)), default=""))
    line_start = text.rfind("\n", 0, at) + 1
    at = line_start if at - line_start < _LINE_CHARACTERS else at
    return f"files/{hit.record}?page={at // _PAGE_CHARACTERS + 1}&at={at}#here"


def _visible(group: Group, record_id: str) -> UploadEntry:
    if not (entry := next((entry for entry in group.files.entries() if entry.record == record_id), None)):
        raise HTTPException(404, "没有这个文件，它可能已经撤回或清除了")
    return entry
