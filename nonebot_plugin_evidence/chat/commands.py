"""Serve a request: find its action, check the rights, settle what it is about, do it, and put a failure into words."""

import asyncio
import inspect
import logging
from typing import cast

from ..errors import EvidenceError, InputError
from . import table
from .choosing import with_numbers
from .parsing import is_understood, suggestion
from .recent import Unsettled
from .request import Request
from .table import Call

log = logging.getLogger(__name__)


async def serve(request: Request) -> None:
    try:
        reply = await _perform(request, _call_of(request, *request.command[:2]))
    except Unsettled as question:
        reply = question.chinese
    except EvidenceError as error:
        if not isinstance(error, InputError):
            log.warning("A command in %s failed: %s", request.group.id, error)
        reply = request.with_prefix(error.plain + "。" * ("§" not in error.plain))
    except Exception:
        await request.say("出了点问题，详情请看机器人日志。")
        raise
    request.recent.note_shown(reply)
    if reply:
        await request.say(reply)


def _call_of(request: Request, name: str, argument: str) -> Call:
    action, rest = table.find(name, argument)
    if action:
        _check_rights(request, action)
    is_bare = not action or action.name in ("memory", "dream")
    if not action or (is_bare and rest and not (is_understood(name, rest) or rest.lstrip("-")[:1].isdigit())):
        raise InputError("No such action.", suggestion(name, argument))
    if action.name == "memory" and rest.startswith("#"):
        action = table.ACTIONS["memory why"]
    return Call(action, action.takes.read(rest))


def _check_rights(request: Request, action: table.Action) -> None:
    if action.for_admins and not request.person.is_admin:
        is_dream = action.name.startswith("dream")
        raise InputError("Not an admin.", "只有群主和管理员能用这个命令" if is_dream else f"只有管理员能{action.about}")


async def _perform(request: Request, call: Call) -> str:
    recent = request.recent
    if call.action.name in ("memory undo", "memory redo") and not call.given.numbers and recent.opposite:
        call = _call_of(request, *recent.opposite.split(" ", 1))
    _check_rights(request, call.action)
    call = await with_numbers(request, call)
    run, opposite = call.action.run, recent.opposite
    if call.action.effect != "reads":
        recent.opposite = ""  # 撤销 must not reach past this change to the one before.
    try:
        if inspect.iscoroutinefunction(run):
            return cast(str, await run(request, call.given))
        return cast(str, await asyncio.to_thread(run, request, call.given))
    except InputError:
        recent.opposite = opposite
        raise
