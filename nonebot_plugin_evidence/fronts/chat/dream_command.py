"""`/dream`: run it, and see how it goes. For a group's owner and admins, and for superusers."""

import re

from ...dream.run import Report, preview
from ...errors import InputError
from ...journal.state import pause_for_chat
from ...journal.window import Window
from ...memory.facts import MINOR_OPS
from ...outbox.card.drawing import image_of
from ...outbox.contents import news_of, run_card
from ...settings import MAX_WINDOW_HOURS
from ...system.threads import in_thread
from . import dream_reports
from .arguments import Arguments, text
from .listings import joined
from .request import Request
from .table import Action, manual

_HOURS = text("[小时数]", is_as_typed=False)._replace(fields="")


@Action("dream", "", "把新消息整理成记忆", _HOURS, "changes", advice="整理记忆")
async def run(request: Request, given: Arguments) -> str:
    running = request.service.start_dream(request.group, request.now, _window(given.text, request.now))
    await request.say("收到，开始整理……")
    whole, notes, image = await in_thread(_worded, request, await running)
    trouble = _recording_trouble(request)
    return "" if image and await request.show(image, notes + trouble) else whole + trouble


@Action("dream preview", "预览", "先看条数和花费", _HOURS, advice=None)
def show_preview(request: Request, given: Arguments) -> str:
    return dream_reports.preview_report(request, preview(request.group, request.now, _window(given.text, request.now)))


@Action("dream status", "状态", "运行状态和用量", advice="运行状态")
def status(request: Request, _given: Arguments) -> str:
    report = joined(dream_reports.status_report(request.group, request.now), *dream_reports.money_lines(request))
    return request.with_prefix(report) + _recording_trouble(request)


@Action("dream log", "日志 记录", "最近几次整理", advice=None)
def log(request: Request, _given: Arguments) -> str:
    return request.with_prefix(dream_reports.log_report(request.group, dream_reports.may_see_money(request)))


@Action("dream help", "帮助 用法 说明 菜单", "")
def show_help(request: Request, _given: Arguments) -> str:
    return request.with_prefix(f"【记忆整理·用法】\n{manual('dream')}")


def _window(hours: str, now: int) -> Window | None:
    if not hours:
        return None
    found = re.fullmatch(r"(\d{1,7})\s*(?:h|小时)?", hours, re.IGNORECASE)
    if not found or not 1 <= int(found[1]) <= MAX_WINDOW_HOURS:
        raise InputError("Bad hours.", f"小时数要写成 1 到 {MAX_WINDOW_HOURS} 的整数，比如 24")
    return Window.last(int(found[1]), now)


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
    whole = dream_reports.run_report(request, report, news)
    if pause := group.journal.state().pause:
        whole += request.with_prefix(f"\n{pause_for_chat(pause)}。")
    elif not group.journal.state().recording:
        whole += request.with_prefix("\n本群的记录关着，新消息不会记下。发送 §dream on 开启。")
    personal = dream_reports.personal_note(request, [entry.fact for entry in news if entry.op not in MINOR_OPS])
    notes = [personal, *dream_reports.refusal_notes(request, report), *dream_reports.warnings_of(request, report)]
    return whole, "\n".join(notes).strip(), image


def _recording_trouble(request: Request) -> str:
    recorder = request.service.recorder
    trouble = recorder.troubles.get(request.group.id)
    if not trouble:
        return ""
    return f"\n注意：{trouble.error.chinese}。{recorder.waiting(request.group.id)} 条暂存在内存里，{trouble.lost} 条已丢失。"
