"""A group's uploads, their summaries and text, and the originals."""

import re

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from ....files.upload_store import EXTRACTED, UploadEntry, stored_name
from ....language.masking import plain
from ....language.text import terms
from ....memory.workspace import Group
from ....search.hits import Hit
from ..context import Ctx, InGroup
from ..paging import Page, PageNumber

_PAGE_CHARACTERS, _LINE_CHARACTERS = 5000, 200
router = APIRouter(prefix="/groups/{group_id}/files")


@router.get("")
def files(ctx: Ctx, group: InGroup, page: PageNumber = 1) -> Response:
    return ctx.show("files", group=group, page=Page(group.files.entries(), page))


@router.get("/{record_id}")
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


@router.get("/{record_id}/download")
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
