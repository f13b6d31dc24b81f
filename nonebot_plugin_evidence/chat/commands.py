"""Hand a request to its command, and put a failure into words."""

import logging

from ..errors import EvidenceError, InputError
from . import ask_command, dream_command, memory_command, recap_command, usage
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
        await _COMMANDS[request.command.name](request)
    except EvidenceError as error:
        if not isinstance(error, InputError):
            log.warning("A command in %s failed: %s", request.group.id, error)
        await request.say(request.with_prefix(error.plain + "。" * ("§" not in error.plain)))
    except Exception:
        await request.say("出了点问题，详情请看机器人日志。")
        raise
