"""Hand a request to its command, and put a failure into words."""

import asyncio
import logging
from dataclasses import replace

from ..errors import EvidenceError, InputError
from ..service.private_facts import private_facts
from . import ask_command, dream_command, memory_command, recap_command, usage
from .group_choice import erasure_step
from .request import Request

USAGE = f"{usage.MEMORY}\n{usage.MEMORY_FOR_ADMINS}\n\n{usage.DREAM}".replace("§", "/")
_COMMANDS = {
    "dream": dream_command.serve,
    "memory": memory_command.serve,
    "ask": ask_command.serve,
    "recap": recap_command.serve,
}
log = logging.getLogger(__name__)


async def serve(request: Request) -> None:
    try:
        await _COMMANDS[request.command.name](await _for_its_readers(request))
    except EvidenceError as error:
        if not isinstance(error, InputError):
            log.warning("A command in %s failed: %s", request.group.id, error)
        await request.say(request.with_prefix(error.plain + "。" * ("§" not in error.plain)))
    except Exception:
        await request.say("出了点问题，详情请看机器人日志。")
        raise


async def _for_its_readers(request: Request) -> Request:
    """An erasure and the rest of `/dream` show no member's typed fact, and must not wait for a database."""
    command = request.command
    shows_facts = command.name != "dream" or command.argument.startswith(("set", "undo", "redo", "refused", "accept"))
    if request.is_private or not shows_facts or erasure_step(command):
        return request
    hidden = await asyncio.to_thread(private_facts, request.group)
    return replace(request, person=replace(request.person, hidden=hidden))
