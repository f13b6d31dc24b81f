"""Upload an export, choose its chat and group, and see how the import goes."""

import secrets
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, HTTPException, Response, UploadFile

from ....errors import EvidenceError, InputError
from ....service.imports import MAX_MEGABYTES, WAIT_MINUTES, Import
from ..context import Ctx, PageContext, Text

router = APIRouter(prefix="/import")


@router.get("")
async def upload_form(ctx: Ctx, group: str = "") -> Response:
    unfinished = {key: job for key, job in ctx.imports.latest.items() if not job.has_ended}
    return ctx.show("upload", suggested=group, megabytes=MAX_MEGABYTES, unfinished=unfinished)


@router.post("")
async def upload(ctx: Ctx, export: UploadFile, group: Text = "") -> Response:
    key = secrets.token_hex(8)
    try:
        await ctx.imports.start(key, export.filename or "", export.file, group)
    except EvidenceError as error:
        return ctx.refused(error, "/import?" + urlencode({"group": group}))
    return ctx.succeeded("", f"/import/{key}")


@router.get("/{key}")
def progress(ctx: Ctx, key: str) -> Response:
    job = _job(ctx, key)
    stage = job.stage
    return ctx.show("import", refresh=stage in ("reading", "merging"), job=job, stage=stage, minutes=WAIT_MINUTES)


@router.post("/{key}")
async def choose(ctx: Ctx, key: str, chat: Annotated[int, Form()] = -1, group: Text = "", sure: Text = "") -> Response:
    try:
        await _job(ctx, key).choose(chat, group.strip(), sure)
    except InputError as error:
        return ctx.refused(error, f"/import/{key}")
    return ctx.succeeded("", f"/import/{key}")


@router.post("/{key}/cancel")
async def cancel(ctx: Ctx, key: str) -> Response:
    return ctx.change(_job(ctx, key).cancel, "已取消，什么都没有导入", "/import", f"/import/{key}")


def _job(ctx: PageContext, key: str) -> Import:
    if key not in ctx.imports.latest:
        raise HTTPException(404, "找不到这次导入，可能是重启过。再上传一次就行，消息不会重复")
    return ctx.imports.latest[key]
