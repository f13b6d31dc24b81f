"""`/ask`, and questions put by replying to an answer or mentioning the bot."""

import asyncio

from ..ask.answers import Reply
from ..errors import InputError
from ..memory.facts import Evidence
from ..service.search import Hit, Retrieval
from . import memory_reports, recap_command
from .parsing import ANSWER_HEADING
from .replied import replied_words
from .request import Request


async def serve(request: Request) -> None:
    if request.command.argument.lower() in ("", "help", "帮助"):
        raise InputError("No question.", "想问什么？比如：§ask 例会是周几")
    if await recap_command.serve_question(request):
        return
    about, trouble = await replied_words(request)
    asking = request.service.ask(
        request.group, request.person, request.command.argument, request.now, request.record_id, about
    )
    async with asking as reply:
        answer = await asyncio.to_thread(_worded, reply)
        await request.say(f"{answer}\n{trouble}".strip(), forward=False)


def _worded(reply: Reply) -> str:
    return "\n".join([_answer(reply), *memory_reports.unread_note(reply.retrieval)])


def _answer(reply: Reply) -> str:
    retrieval = reply.retrieval
    if not reply.text:
        results = memory_reports.result_lines(retrieval, reply.cited)
        return "\n".join([f"{ANSWER_HEADING}没有配置模型，这些是最相关的记录：", *results])
    sources = sources_of(reply)
    answer = ANSWER_HEADING + retrieval.restore(reply.text, reply.cited)
    return "\n".join([answer, "依据：", *sources]) if sources else answer


def sources_of(reply: Reply) -> list[str]:
    """A message is left out where a cited fact quotes it."""
    cited = [(hit, reply.retrieval.words_behind(hit)) for hit in reply.cited]
    quoted = {words.record for _, words in cited if words}
    kept = [(hit, words) for hit, words in cited if hit.category != "上下文" or hit.record not in quoted]
    return list(dict.fromkeys(_source(reply.retrieval, hit, words) for hit, words in kept))


def _source(retrieval: Retrieval, hit: Hit, words: Evidence | None) -> str:
    """Speaker, date and words. For a fact, they are those of the message behind it."""
    if not words:
        return memory_reports.hit_line(retrieval, hit)
    roster, day = retrieval.snapshot.roster, memory_reports.day_of(words.said_at, retrieval.now)
    return f"{roster.name_of(words.member)} {day}：「{roster.as_said(words.quote)}」（#{hit.fact}）"
