"""The log of the shipped bot: what happened and where, never what anyone said."""

import logging
import re
import sys
import traceback
import warnings
from typing import TYPE_CHECKING

from nonebot.adapters.onebot.v11 import ActionFailed, NetworkError
from nonebot.log import LoguruHandler, default_filter, default_format, logger

from ..config import PLUGIN
from ..errors import EvidenceError, ModelError

if TYPE_CHECKING:
    from loguru import Record


def keep_chat_out_of_the_log() -> None:
    logger.remove()
    logger.add(sys.stdout, level=0, diagnose=False, filter=_without_chat, format=default_format)
    # Libraries that have no handler, such as asyncio, would write straight to stderr.
    logging.lastResort = LoguruHandler(logging.WARNING)
    for handler in (logging.lastResort, *logging.getLogger(PLUGIN).handlers):
        handler.addFilter(_name_errors)
    warnings.showwarning = lambda _text, kind, file, line, *_: logger.warning(f"{kind.__name__} at {file}:{line}")


def _without_chat(record: "Record") -> bool:
    source, message = (record["name"], record["function"]), record["message"]
    if not default_filter(record) or source == ("nonebot", "handle_event"):
        return False
    if source == ("nonebot", "log"):  # The adapter puts the event after a colon: "Failed to parse event. Raw: {…}"
        message = message.partition(": ")[0].removesuffix(" Raw")
    elif record["name"] == "uvicorn":  # A query holds the console's search terms, or a token.
        message = re.sub(r"\?[^\s\"]+", "", message)
    elif record["name"] == "asyncio":  # Further lines show the task and its error.
        message = message.partition("\n")[0]
    if record["exception"] and (error := record["exception"].value):
        message += "\n" + _trace(error, set()).rstrip()
    record["message"], record["exception"] = message, None
    return True


def _name_errors(record: logging.LogRecord) -> bool:
    if isinstance(record.args, tuple):
        record.args = tuple(_named(value) if isinstance(value, BaseException) else value for value in record.args)
    return True


def _named(error: BaseException) -> str:
    """The text of an error can quote the input that caused it, so only texts known not to do so are shown."""
    name = type(error).__name__
    if isinstance(error, ModelError):  # The English text quotes the provider, which may quote the request.
        return error.chinese
    if type(error) is EvidenceError:  # A crash, reported as its repr: KeyError('…')
        return str(error).partition("(")[0]
    if isinstance(error, EvidenceError | NetworkError):
        return str(error)
    if isinstance(error, ActionFailed):
        return f"{name} (retcode {error.info.get('retcode')})"
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.strerror else name


def _trace(error: BaseException, seen: set[int]) -> str:
    if id(error) in seen:
        return ""
    seen.add(id(error))
    causes = [error.__cause__ or error.__context__, *getattr(error, "exceptions", ())]
    earlier = "".join(_trace(cause, seen) for cause in causes if isinstance(cause, BaseException))
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"{earlier}Traceback (most recent call last):\n{frames}{_named(error)}\n"
