"""`/dream`, for a group's owner and admins, and for superusers."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from ..dream.run import Report, preview
from ..errors import InputError
from ..journal.state import explain_pause
from ..journal.window import Window
from ..limits import MAX_WINDOW_HOURS
from ..memory.facts import MINOR_OPS
from ..reports.cards import image_of
from ..reports.contents import news_of, run_card
from . import dream_refusals, dream_reports, dream_review, dream_settings, dream_switches, money, undoing, usage
from .near_misses import suggestion
from .request import Request


async def serve(request: Request) -> None:
    if not request.person.is_admin:
        await request.say("只有群主和管理员能用这个命令。")
        return
    word, rest = request.split_action(_ACTIONS)
    if switch := dream_switches.SWITCH.fullmatch(request.command.argument):
        await dream_switches.serve(request, switch)
    elif word:
        await _ACTIONS[word](request, rest)
    elif not rest or rest.lstrip("-")[:1].isdigit():
        await _run(request, rest)
    elif rest in dream_switches.OPTIONS:
        await dream_settings.serve(request, rest)
    else:
        await request.say(request.with_prefix(suggestion("dream", rest)))


async def _help(request: Request, _rest: str) -> None:
    await request.say(request.with_prefix(usage.DREAM))


def _window(hours: str, now: int) -> Window | None:
    if not hours:
        return None
    found = re.fullmatch(r"(\d{1,7})\s*(?:h|小时)?", hours, re.IGNORECASE)
    if not found or not 1 <= int(found[1]) <= MAX_WINDOW_HOURS:
        raise InputError("Bad hours.", f"小时数要写成 1 到 {MAX_WINDOW_HOURS} 的整数，比如 24")
    return Window.last(int(found[1]), now)


async def _run(request: Request, hours: str) -> None:
    running = request.service.start_dream(request.group, request.now, _window(hours, request.now))
    await request.say("收到，开始整理……")
    report = await running
    text, notes, image = await asyncio.to_thread(_worded, request, report)
    notes += _recording_trouble(request)
    if not image or not await request.show(image, notes):
        await request.say(text + _recording_trouble(request))


def _worded(request: Request, report: Report) -> tuple[str, str, bytes | None]:
    """The whole report as text, the warnings that go beside a card, and the card if one is to be sent."""
    group, now = request.group, request.now
    if report.error and not report.changes:
        return dream_reports.run_report(request, report, []), "", None  # The storage may be what failed.
    news = news_of(group, request.audience, report.changes, now)
    shown = [entry for entry in news if dream_reports.may_show(request, entry.fact)]
    image = (
        image_of(group, run_card(group, request.audience, report.packets, shown, now))
        if report.packets and not report.error
        else None
    )
    text = dream_reports.run_report(request, report, news)
    if pause := group.journal.state().pause:
        text += request.with_prefix(f"\n{explain_pause(group.id, pause).chinese}。")
    elif not group.journal.state().recording:
        text += request.with_prefix("\n本群的记录关着，新消息不会记下。发送 §dream on 开启。")
    personal = dream_reports.personal_note(request, [entry.fact for entry in news if entry.op not in MINOR_OPS])
    notes = [personal, *dream_reports.refusal_notes(request, report), *dream_reports.warnings_of(request, report)]
    return text, "\n".join(notes).strip(), image


async def _preview(request: Request, hours: str) -> None:
    window = _window(hours, request.now)
    result = await asyncio.to_thread(preview, request.group, request.now, window)
    report = dream_reports.preview_report(result, bool(request.group.settings.llm_model))
    await request.say("\n".join([report, *money.preview_lines(request, result)]))


async def _status(request: Request, _rest: str) -> None:
    status = await asyncio.to_thread(dream_reports.status_report, request.group, request.now)
    status = "\n".join([status, *await asyncio.to_thread(money.status_lines, request)])
    await request.say(request.with_prefix(status) + _recording_trouble(request))


def _recording_trouble(request: Request) -> str:
    recorder = request.service.recorder
    trouble = recorder.troubles.get(request.group.id)
    if not trouble:
        return ""
    return f"\n注意：{trouble.error.chinese}。{recorder.waiting(request.group.id)} 条暂存在内存里，{trouble.lost} 条已丢失。"


async def _log(request: Request, _rest: str) -> None:
    log = await asyncio.to_thread(dream_reports.log_report, request.group, money.may_see(request))
    await request.say(request.with_prefix(log))


_ACTIONS: dict[str, Callable[[Request, str], Awaitable[None]]] = {
    "help": _help,
    "preview": _preview,
    "review": dream_review.serve,
    "status": _status,
    "log": _log,
    "undo": undoing.undo_in_dream,
    "redo": undoing.redo_in_dream,
    "refused": dream_refusals.show,
    "accept": dream_refusals.accept_some,
    "set": dream_settings.serve,
}
