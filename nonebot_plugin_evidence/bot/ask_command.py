"""`/ask`, and questions put by replying to an answer or mentioning the bot."""

import asyncio

from ..context.answers import Inquiry, Reply
from ..errors import InputError
from ..packet.render import stamp
from . import memory_reports
from .parsing import ANSWER_HEADING
from .request import Request

_SHOWN_RESULTS = 4
_free_at: dict[tuple[str, str], float] = {}
_answering: dict[tuple[str, str], asyncio.Lock] = {}


async def serve(request: Request) -> None:
    if not request.command.argument:
        raise InputError("No question.", request.spelt("想问什么？比如：§ask 例会是周几"))
    asker = request.group.id, request.user
    for key in [key for key, free_at in _free_at.items() if free_at <= request.now and not _answering[key].locked()]:
        del _free_at[key], _answering[key]
    if (wait := _free_at.get(asker, 0) - request.now) > 0:
        raise InputError("Cooling down.", f"问得太快了，请 {wait:.0f} 秒后再问")
    _free_at[asker] = request.now + request.group.settings.ask_cooldown
    # A member's questions take turns, since each builds on the last.
    async with _answering.setdefault(asker, asyncio.Lock()):
        sees_all, record = await request.is_admin(), await request.record_id()
        inquiry = await asyncio.to_thread(
            Inquiry,
            request.group,
            request.user,
            request.command.argument,
            request.now,
            sees_all=sees_all,
            record=record,
        )
        reply = await inquiry.answer()
        await request.say(await asyncio.to_thread(_worded, inquiry, reply), forward=False)
        await inquiry.tidy()


def _worded(inquiry: Inquiry, reply: Reply) -> str:
    retrieval = inquiry.retrieval
    if not reply.text:
        results = (memory_reports.hit_line(retrieval, hit) for hit in reply.cited[:_SHOWN_RESULTS])
        return "\n".join([f"{ANSWER_HEADING}没有配置模型，这些是最相关的记录：", *results])
    lines = [ANSWER_HEADING + retrieval.with_names(reply.text)]
    if reply.cited:
        lines.append("依据：")
    for hit in reply.cited:
        if words := retrieval.words_behind(hit):
            who, when = (
                retrieval.snapshot.roster.name_of(words.member),
                stamp(words.said_at, retrieval.snapshot.zone, "%Y-%m-%d"),
            )
            lines.append(f"{who} {when}：「{retrieval.snapshot.roster.with_names(words.quote)}」（#{hit.fact}）")
        else:
            lines.append(memory_reports.hit_line(retrieval, hit))
    return "\n".join(dict.fromkeys(lines))
