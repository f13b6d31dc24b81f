"""A group's uploads, their summaries, and the originals."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from ...files.upload_store import EXTRACTED, UploadEntry, stored_name
from ...language.masking import plain
from ...workspace import Group
from ..paging import Page, PageNumber
from ..visit import InGroup, Visiting

_OPENING_CHARACTERS = 5000
router = APIRouter(prefix="/groups/{group_id}/files")


@router.get("")
def files(visit: Visiting, group: InGroup, page: PageNumber = 1) -> Response:
    return visit.show("files", group=group, page=Page(group.files.entries(), page))


@router.get("/{record_id}")
def file(visit: Visiting, group: InGroup, record_id: str) -> Response:
    entry = _visible(group, record_id)
    text = group.files.text(entry, EXTRACTED)
    return visit.show(
        "file",
        group=group,
        entry=entry,
        summary=group.journal.roster().with_names(group.files.model_summary(entry)),
        opening=text[:_OPENING_CHARACTERS],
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


def _visible(group: Group, record_id: str) -> UploadEntry:
    if not (entry := next((entry for entry in group.files.entries() if entry.record == record_id), None)):
        raise HTTPException(404, "没有这个文件，它可能已经撤回或清除了")
    return entry
