"""`/recap`, and the questions that ask for one."""

import asyncio
import re
from datetime import datetime

from ..journal.window import Window
from ..language.text import stamp
from ..recap.contents import FEW_MESSAGES, Recap
from ..recap.spans import asks_for_recap, span_asked, span_in
from ..recap.wording import label_of, recap_text
from . import usage
from .request import Request

_ORIGINALS = re.compile(r"(?:原文|原话)[\s:：#第]*(\d{0,6})\s*条?")
_NEXT_PAGE = re.compile(r"下一?页|更多|继续|next|more")


async def serve(request: Request) -> None:
    argument = request.command.argument
    if argument == "help":
        await request.say(request.with_prefix(usage.RECAP))
    elif _NEXT_PAGE.fullmatch(argument):
        await _say(request, await request.service.recaps.next_page(request.group, request.audience), "接上页", [])
    elif asked := _ORIGINALS.fullmatch(argument):
        originals = request.service.recaps.originals
        await request.say(await asyncio.to_thread(originals, request.group, request.audience, int(asked[1] or 0)))
    else:
        await _recap(request, await asyncio.to_thread(span_in, argument, _now(request)))


async def serve_question(request: Request) -> bool:
    """Returns whether the question was a general one, such as 今天聊了什么, and so has been answered."""
    question, now = request.command.argument, _now(request)
    if is_general := await asyncio.to_thread(asks_for_recap, question, now):
        await _recap(request, await asyncio.to_thread(span_asked, question, now))
    return is_general


async def _recap(request: Request, window: Window | None) -> None:
    zone = request.group.settings.zone
    recap = await request.service.recap(request.group, request.person, window, request.now)
    label = label_of(recap, request.now, zone)
    since_spoke = window is None and not recap.window.hours
    if since_spoke:
        label = f"你上次发言（{stamp(recap.window.since, zone, '%m-%d %H:%M')}）之后"
    hints = (
        ["没有配置模型：只摘了原话，通知只列管理员的。"] if recap.items and not request.group.settings.llm_model else []
    )
    if window is None and recap.messages < FEW_MESSAGES:
        hints.append("没错过多少。想多看些：§recap " + ("今天" if since_spoke else "本周"))
    await _say(request, recap, label, hints)


async def _say(request: Request, recap: Recap, label: str, hints: list[str]) -> None:
    hints += ["看下一页：§recap 下一页"] if recap.left_out else []
    hints += [f"看原话：§recap 原文 {recap.told + 1}"] if recap.items else []
    text = recap_text(recap, label, request.group.settings.zone, request.now)
    await request.say("\n\n".join(filter(None, [text, request.with_prefix("\n".join(hints))])))


def _now(request: Request) -> datetime:
    return datetime.fromtimestamp(request.now, request.group.settings.zone)
