"""`/memory held` and `/memory release`: a member's messages that were taken for confidences."""

import asyncio
from datetime import datetime

from ..errors import InputError
from ..language.text import clip
from ..memory.spoken import spoken_moment
from ..service import held
from . import memory_reports as reports
from .memory_edits import for_each
from .request import Request

_SHOWN_TOKENS = 60
_ONLY_IN_PRIVATE = "【记忆】私密的消息不在群里看，也不在群里公开。请私聊我发 §memory held"
_NONE = "\n像是私事的消息不会被记住，别人也搜不到。有这样的消息，会列在这里。"
_HINT = "\n这些消息像是私事，所以不会被记住，别人也搜不到。判断错了的话，发 §memory release 编号"


async def listing(request: Request, page: str) -> str:
    if not request.person.is_alone:
        return request.with_prefix(_ONLY_IN_PRIVATE)

    def rows() -> list[tuple[str, str]]:
        roster, now = request.group.journal.roster(), datetime.fromtimestamp(request.now, request.group.settings.zone)
        return [
            (
                "",
                f"{one.number}. {spoken_moment(one.record.time, now)}「{clip(roster.as_said(one.words), _SHOWN_TOKENS)}」"
                + "（说到了别人的私事）" * one.is_anothers,
            )
            for one in held.held_messages(request.group, request.person)
        ]

    found, number = await asyncio.to_thread(rows), int(page) if page.isdecimal() and len(page) < 9 else 1
    command = request.with_prefix("§memory held")
    return reports.paged("私密消息", found, number, command, _NONE, item="") + request.with_prefix(_HINT) * bool(found)


async def release(request: Request, written: str) -> str:
    if not request.person.is_alone:
        return request.with_prefix(_ONLY_IN_PRIVATE)
    if not written:
        raise InputError("No number.", request.with_prefix("后面要跟编号，比如 3。编号见 §memory held"))

    def one(number: int) -> str:
        others = held.release_own(request.group, request.person, number, request.now)
        along = f"，连同因为它才隐藏的 {others} 条" * bool(others)
        return f"第 {number} 条已公开{along}。群里的人可以搜到，下次整理也会读到。"

    return "【记忆】" + "\n".join(await for_each(written, one))
