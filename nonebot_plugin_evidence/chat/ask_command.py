"""`/ask`, and questions put by replying to an answer or mentioning the bot."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from ..ask.answers import Inquiry, Reply
from ..errors import InputError
from ..language.text import stamp
from ..search.retrieval import Hit, Retrieval, check_length
from . import memory_reports
from .parsing import ANSWER_HEADING
from .request import Request

_SHOWN_RESULTS = 4
_MAX_PENDING = 2


@dataclass
class _Asker:
    free_at: float = 0
    pending: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A member's questions take turns, since each builds on the last."""


_askers: dict[tuple[str, str], _Asker] = {}


async def serve(request: Request) -> None:
    if not request.command.argument:
        raise InputError("No question.", request.spelt("想问什么？比如：§ask 例会是周几"))
    check_length(request.command.argument)
    now = time.monotonic()
    for key in [key for key, asker in _askers.items() if asker.free_at <= now and not asker.pending]:
        del _askers[key]
    asker = _askers.setdefault((request.group.id, request.user), _Asker())
    if (wait := math.ceil(asker.free_at - now)) > 0:
        raise InputError("Cooling down.", f"问得太快了，请 {wait} 秒后再问")
    if asker.pending == _MAX_PENDING:
        raise InputError("Still answering.", "前面的问题还没答完，请稍等")
    asker.free_at = now + request.group.settings.ask_cooldown
    asker.pending += 1
    try:
        async with asker.turn:
            await _answer(request)
    finally:
        asker.pending -= 1


async def _answer(request: Request) -> None:
    sees_all, record = await request.is_admin(), await request.record_id()
    inquiry = await asyncio.to_thread(
        Inquiry, request.group, request.user, request.command.argument, request.now, sees_all=sees_all, record=record
    )
    reply = await inquiry.answer(request.service.recorder.flush)
    await request.say(await asyncio.to_thread(_worded, inquiry, reply), forward=False)
    await inquiry.tidy()


def _worded(inquiry: Inquiry, reply: Reply) -> str:
    retrieval = inquiry.retrieval
    if not reply.text:
        results = (memory_reports.hit_line(retrieval, hit) for hit in reply.cited[:_SHOWN_RESULTS])
        return "\n".join([f"{ANSWER_HEADING}没有配置模型，这些是最相关的记录：", *results])
    sources = dict.fromkeys(_source(retrieval, hit) for hit in reply.cited)
    answer = ANSWER_HEADING + retrieval.restore(reply.text, reply.cited)
    return "\n".join([answer, "依据：", *sources]) if sources else answer


def _source(retrieval: Retrieval, hit: Hit) -> str:
    """Speaker, date and words. For a fact, they are those of the message behind it."""
    if not (words := retrieval.words_behind(hit)):
        return memory_reports.hit_line(retrieval, hit)
    roster, day = retrieval.snapshot.roster, stamp(words.said_at, retrieval.snapshot.zone, "%Y-%m-%d")
    return f"{roster.name_of(words.member)} {day}：「{roster.with_names(words.quote)}」（#{hit.fact}）"
