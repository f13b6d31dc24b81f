"""`/dream`, for a group's owner and admins, and for superusers."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from ..dream.run import dream, preview
from ..errors import InputError
from ..journal.window import Window
from ..limits import MAX_WINDOW_HOURS
from ..manage.undo import undo
from ..workspace import PRIVATE
from . import dream_reports
from .request import Request

HELP = """【记忆整理】群主和管理员可用：
§dream 整理新消息
§dream 24 重看最近 24 小时
§dream preview 预览条数和花费
§dream status 查看状态
§dream log 最近几次整理
§dream undo 撤销上一次整理
§dream on / off 开关本群的记录"""


async def serve(request: Request) -> None:
    if not await request.is_admin():
        await request.say("只有群主和管理员能用这个命令。")
        return
    word, _, rest = " ".join(request.command.argument.lower().split()).partition(" ")
    if action := _ACTIONS.get(word):
        await action(request, rest)
    elif not word or word[0].isdigit():
        await _run(request, request.command.argument)
    else:
        await request.say(request.spelt(HELP))


def _window(hours: str, now: int) -> Window | None:
    if not hours:
        return None
    found = re.fullmatch(r"(\d{1,7})\s*(?:h|小时)?", hours, re.IGNORECASE)
    if not found or not 1 <= int(found[1]) <= MAX_WINDOW_HOURS:
        raise InputError("Bad hours.", f"小时数要写成 1 到 {MAX_WINDOW_HOURS} 的整数，比如 24")
    return Window.last(int(found[1]), now)


async def _run(request: Request, hours: str) -> None:
    window = _window(hours, request.now)
    # The gateway may take its whole time-out to confirm the acknowledgement, and the run need not wait for that.
    acknowledged = asyncio.create_task(request.say("收到，开始整理……"))
    try:
        await request.service.recorder.flush()
        report = await dream(request.group, request.now, "chat", window)
    finally:
        await acknowledged
    await request.service.ran(request.group, report)
    roster = await asyncio.to_thread(request.group.journal.roster)
    await request.say(dream_reports.run_report(report, roster) + _recording_trouble(request))


async def _preview(request: Request, hours: str) -> None:
    window = _window(hours, request.now)
    await request.service.recorder.flush()
    result = await asyncio.to_thread(preview, request.group, request.now, window)
    await request.say(dream_reports.preview_report(result, bool(request.group.settings.llm_model)))


async def _status(request: Request, _rest: str) -> None:
    await request.service.recorder.flush()
    await request.say(
        await asyncio.to_thread(dream_reports.status_report, request.group, request.now) + _recording_trouble(request)
    )


def _recording_trouble(request: Request) -> str:
    recorder = request.service.recorder
    trouble = recorder.troubles.get(request.group.id)
    if not trouble:
        return ""
    return f"\n注意：{trouble.error.chinese}。{recorder.waiting(request.group.id)} 条暂存在内存里，{trouble.lost} 条已丢失。"


async def _switch(request: Request, target: str, recording: bool) -> None:
    group = request.group
    if target and target != group.id:
        if not request.is_superuser:
            raise InputError("Not a superuser.", "只有机器人的超级用户能开关别的群")
        group = group.workspace.group(target)
    await request.service.recorder.flush()
    await asyncio.to_thread(group.journal.set_recording, recording)
    where = "本群" if group.id == request.group.id else f"群 {group.id} "
    await request.say(
        f"已开始记录{where}的消息。" if recording else f"已停止记录{where}的消息，夜间也不再整理。已有的记忆还在。"
    )
    if recording and group.settings.backfill_messages and not group.id.startswith(PRIVATE):
        hours = group.settings.window_hours
        if fetched := await request.service.fetch_recent(request.bot, group, request.now - hours * 3600):
            await request.say(f"补记了最近 {hours} 小时的 {fetched} 条消息。")
        elif fetched is None:
            await request.say("没能取到之前的聊天记录，只能从现在记起。")


async def _log(request: Request, _rest: str) -> None:
    await request.say(await asyncio.to_thread(dream_reports.log_report, request.group))


async def _undo(request: Request, run: str) -> None:
    undone = await asyncio.to_thread(undo, request.group, request.now, run)
    await request.say(dream_reports.undo_report(undone, await asyncio.to_thread(request.group.journal.roster)))


async def _on(request: Request, target: str) -> None:
    await _switch(request, target, True)


async def _off(request: Request, target: str) -> None:
    await _switch(request, target, False)


_ACTIONS: dict[str, Callable[[Request, str], Awaitable[None]]] = {
    word: action
    for words, action in (
        ("preview 预览", _preview),
        ("status 状态", _status),
        ("log 记录", _log),
        ("undo 撤销", _undo),
        ("on 开启", _on),
        ("off 关闭", _off),
    )
    for word in words.split()
}
