"""`undo` and `redo`, of single facts in `/memory` and `/dream`, and of whole runs in `/dream`."""

import asyncio
import re

from ..errors import InputError
from ..journal.roster import Roster
from ..memory.facts import Fact
from ..memory.profiles import STATE_NAMES
from ..service import undo as runs
from ..service.fact_undo import Step, redo_facts, undo_facts
from .arguments import numbers
from .dream_reports import undo_report
from .memory_reports import fact_line
from .request import Request

_RUN = re.compile(r"\d{8}-\d{6}\S*|[a-z].*", re.IGNORECASE)
"""20270105-030000. Anything else that starts with a digit or # lists facts."""
_PREVIEW = re.compile(r"(?:preview|预览|預覽)\s*(.*)", re.IGNORECASE)
_AFTER_UNDO = {"update": "（改回了原样）", "close": "（还没完成）", "forget": "（找回来了）", "remove": "（找回来了）"}


async def undo_in_memory(request: Request, written: str) -> str:
    outcomes = await asyncio.to_thread(undo_facts, request.group, request.person, numbers(written), request.now)
    return await asyncio.to_thread(_steps_report, request, outcomes, is_undo=True)


async def redo_in_memory(request: Request, written: str) -> str:
    outcomes = await asyncio.to_thread(redo_facts, request.group, request.person, numbers(written), request.now)
    return await asyncio.to_thread(_steps_report, request, outcomes, is_undo=False)


async def undo_in_dream(request: Request, written: str) -> None:
    if asked := _PREVIEW.fullmatch(written):
        await request.say(await asyncio.to_thread(_preview, request, asked[1]))
        return
    if written and not _RUN.fullmatch(written):
        await request.say(await undo_in_memory(request, written))
        return
    undone = await asyncio.to_thread(runs.undo, request.group, request.now, written)
    heading = f"已撤销 {undone.run} 那次的 {undone.changes} 处改动，以后也不会从这些消息里记回来。"
    report = await asyncio.to_thread(undo_report, request, heading, undone)
    await request.say(report + request.with_prefix("\n撤错了就发 §dream redo"))


async def redo_in_dream(request: Request, written: str) -> None:
    if written and not _RUN.fullmatch(written):
        await request.say(await redo_in_memory(request, written))
        return
    redone = await asyncio.to_thread(runs.redo, request.group, written)
    lost = f"另有 {redone.lost} 处的原话已经撤回、删除或不能再记，没有恢复。" if redone.lost else ""
    heading = f"已恢复撤销掉的 {redone.changes} 处改动。{lost}"
    await request.say(await asyncio.to_thread(undo_report, request, heading, redone))


def _preview(request: Request, name: str) -> str:
    undone = runs.preview_undo(request.group, name)
    report = undo_report(request, f"还没有撤销。撤销那次的 {undone.changes} 处改动之后，会是这样：", undone)
    return report + request.with_prefix(f"\n确定就发 §dream undo {undone.run}")


def _steps_report(request: Request, outcomes: list[Step | InputError], *, is_undo: bool) -> str:
    roster = request.group.journal.roster()
    lines = [
        _step_line(request, step, roster, is_undo) if isinstance(step, Step) else step.chinese + "。"
        for step in outcomes
    ]
    if not (done := " ".join(str(step.after.number) for step in outcomes if isinstance(step, Step))):
        return "\n".join(lines)
    if not is_undo:
        return "\n".join(["【记忆】已重做：", *lines])
    return "\n".join(
        ["【记忆】已撤销：", *lines, request.with_prefix(f"撤错了就发 §{request.command.name} redo {done}")]
    )


def _step_line(request: Request, step: Step, roster: Roster, is_undo: bool) -> str:
    fact = step.after
    if fact.state == "withdrawn":
        return f"#{fact.number} 不再记着了"
    if step.op == "tick":
        return f"{_line(request, fact, roster)}（你{'还没完成' if is_undo else '已完成'}）"
    if fact.state != "current":
        return f"#{fact.number} {STATE_NAMES[fact.state]}：{roster.with_names(fact.text)}"
    return _line(request, fact, roster) + (_AFTER_UNDO.get(step.op, "") if is_undo else "")


def _line(request: Request, fact: Fact, roster: Roster) -> str:
    is_own = request.command.name == "memory" and fact.subject == request.person.id
    return fact_line(request.group, fact, roster, request.now, named=not is_own)
