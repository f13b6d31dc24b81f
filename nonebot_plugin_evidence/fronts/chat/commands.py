"""Serve a request: find its action, check the rights, settle what it is about, do it, and put a failure into words."""

import inspect
import logging
from contextlib import suppress
from typing import cast

from ...errors import EvidenceError, InputError
from ...system.threads import in_thread
from . import table, talk
from .arguments import Arguments
from .choosing import NoMatch, confirmation, with_numbers
from .parsing import ANSWER_HEADING, is_understood, suggestion
from .recent import Unsettled
from .request import Request
from .table import ACTIONS, Call

log = logging.getLogger(__name__)


async def serve(request: Request) -> None:
    recent, is_talk, call = request.recent, request.command.name == "talk", None
    try:
        found = await talk.understand(request) if is_talk else (request, _call_of(request, *request.command[:2]))
        if isinstance(found, str):
            reply, recent.outcome = found, "failed" if recent.is_waiting(request.now) else recent.outcome
        else:
            source, call = found
            recent.history = [*recent.history[-1:], found]
            reply, recent.outcome = await _perform(source, call), "done"
    except Unsettled as question:
        recent.history[-1:], recent.offered = [(source, question.call)], question.offered
        reply, recent.outcome = question.chinese, "choice" if question.offered else "confirmation"
    except EvidenceError as error:
        if not isinstance(error, InputError):
            log.warning("A command in %s failed: %s", request.group.id, error)
        reply, recent.outcome = request.with_prefix(error.plain + "。" * ("§" not in error.plain)), "failed"
    except Exception:
        await request.say("出了点问题，详情请看机器人日志。")
        raise
    recent.note_shown(reply)
    is_answer = bool(call and call.action.name == "ask")
    has_helped = bool(call and recent.outcome != "failed" and (not is_answer or recent.shown or recent.sources))
    if reply and not (is_talk and recent.is_loop(request.command.argument, has_helped, request.now)):
        await request.say(reply, forward=not reply.startswith(ANSWER_HEADING))


def _call_of(request: Request, name: str, argument: str) -> Call:
    action, rest = table.find(name, argument)
    if action:
        _check_rights(request, action)
    is_bare = not action or action.name in ("memory", "dream")
    if not action or (is_bare and rest and not (is_understood(name, rest) or rest.lstrip("-")[:1].isdigit())):
        raise InputError("No such action.", suggestion(name, argument))
    if action.name == "memory" and rest.startswith("#"):
        action = ACTIONS["memory why"]
    return Call(action, action.takes.read(rest))


def _check_rights(request: Request, action: table.Action) -> None:
    if action.for_admins and not request.person.is_admin:
        is_dream = action.name.startswith("dream")
        raise InputError("Not an admin.", "只有群主和管理员能用这个命令" if is_dream else f"只有管理员能{action.about}")


async def _settled(request: Request, call: Call) -> Call:
    """With the numbers of what it is about. Plain talk that names nothing of one kind may name something of another."""
    words = request.command.argument
    for action in (call.action, *(ACTIONS[name] for name in call.action.otherwise if call.said)):
        if action is not call.action and not action.among:
            return Call(action, Arguments(text=words), words, is_doubtful=action.effect != "reads")
        if action is call.action or call.given.which:
            with suppress(NoMatch):
                is_doubtful = call.is_doubtful or (action is not call.action and action.effect == "wide")
                return await with_numbers(request, call._replace(action=action, is_doubtful=is_doubtful))
    raise NoMatch


async def _perform(request: Request, call: Call) -> str:
    recent, names_nothing = request.recent, not call.given.numbers
    if (
        call.action.name in ("memory undo", "memory redo")
        and names_nothing
        and recent.opposite
        and not call.is_doubtful
    ):
        call = _call_of(request, *recent.opposite.split(" ", 1))
    elif call.action.name == "memory why" and names_nothing and not call.given.which and recent.sources:
        call = Call(ACTIONS["memory why last"])
    _check_rights(request, call.action)
    call = await _settled(request, call)
    if call.is_doubtful:
        raise await in_thread(confirmation, request, call)
    run, opposite = call.action.run, recent.opposite
    if call.action.effect != "reads":
        recent.opposite = ""  # 撤销 must not reach past this change to the one before.
    try:
        if inspect.iscoroutinefunction(run):
            return cast(str, await run(request, call.given))
        return cast(str, await in_thread(run, request, call.given))
    except InputError:
        recent.opposite = opposite
        raise
