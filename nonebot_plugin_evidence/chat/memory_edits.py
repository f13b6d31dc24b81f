"""The `/memory` actions that add a fact, correct it or show where it came from."""

import asyncio
import re

from ..memory.facts import GROUP
from ..service import edits
from . import memory_reports as reports
from .arguments import addressee, numbers
from .replied import replied_words
from .request import Request

_READ = "你回复的那条消息已经读成文字，可以搜索和提问了。"


async def why(request: Request, written: str) -> str:
    def report(number: int) -> str:
        fact, evidence = edits.explain(request.group, request.person, number, request.now)
        return reports.why_report(request.group, fact, evidence, request.now)

    return "\n".join([await asyncio.to_thread(report, number) for number in numbers(written)])


async def add(request: Request, rest: str) -> str:
    member, text = addressee(rest)
    if for_group := re.match(r"(?:本?群|group)(?:[\s:：]+|$)", text, re.IGNORECASE):
        member, text = GROUP, text[for_group.end() :]
    about, trouble = await replied_words(request)
    note = trouble or (_READ if about and about.kind == "reading" else "")
    if note and not text:
        return request.with_prefix(f"【记忆】{note}\n想单独记成一条，请发送：§memory add 内容")
    fact = await asyncio.to_thread(
        edits.add,
        request.group,
        request.person,
        member or request.person.id,
        text,
        request.now,
        await asyncio.to_thread(request.record_id),
    )
    roster = await asyncio.to_thread(request.group.journal.roster)
    return f"【记忆】记下了：\n{reports.fact_line(request.group, fact, roster, request.now, named=bool(member))}\n{note}".strip()


async def forget(request: Request, written: str) -> str:
    def report(number: int) -> str:
        edits.forget(request.group, request.person, number, request.now)
        return f"【记忆】第 {number} 条已删除，不会再从以前的消息里记回来。"

    return "\n".join([await asyncio.to_thread(report, number) for number in numbers(written)])
