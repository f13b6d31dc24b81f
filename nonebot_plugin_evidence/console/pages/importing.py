"""Upload an export, choose its chat and group, and see how the import goes."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response, UploadFile

from ...errors import EvidenceError
from ...service.imports import MAX_MEGABYTES, WAIT_MINUTES, Import
from ..visit import PageVisit, Visiting

Text = Annotated[str, Form()]
router = APIRouter(prefix="/import")


@router.get("")
async def upload_form(visit: Visiting, group: str = "") -> Response:
    unfinished = {key: job for key, job in visit.imports.latest.items() if not job.has_ended}
    return visit.show("upload", suggested=group, megabytes=MAX_MEGABYTES, unfinished=unfinished)


@router.post("")
async def upload(visit: Visiting, export: UploadFile, group: Text = "") -> Response:
    key = secrets.token_hex(8)
    try:
        await visit.imports.start(key, export.filename or "", export.file, group)
    except EvidenceError as error:
        return visit.refused(error, "/import")
    return visit.succeeded("", f"/import/{key}")


@router.get("/{key}")
def progress(visit: Visiting, key: str) -> Response:
    job = _job(visit, key)
    stage = job.stage
    return visit.show("import", refresh=stage in ("reading", "merging"), job=job, stage=stage, minutes=WAIT_MINUTES)


@router.post("/{key}")
async def choose(visit: Visiting, key: str, chat: Annotated[int, Form()] = -1, group: Text = "") -> Response:
    return visit.change(lambda: _job(visit, key).choose(chat, group.strip()), "", f"/import/{key}")


@router.post("/{key}/cancel")
async def cancel(visit: Visiting, key: str) -> Response:
    return visit.change(_job(visit, key).cancel, "已取消，什么都没有导入", "/import", f"/import/{key}")


def _job(visit: PageVisit, key: str) -> Import:
    if key not in visit.imports.latest:
        raise HTTPException(404, "找不到这次导入，可能是重启过。再上传一次就行，消息不会重复")
    return visit.imports.latest[key]
