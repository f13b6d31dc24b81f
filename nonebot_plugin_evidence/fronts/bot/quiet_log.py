"""Keep Milky's token out of any bot's log, and all chat out of the shipped bot's."""

import logging
import re
import sys
import traceback
import warnings
from typing import TYPE_CHECKING

from nonebot.log import LoguruHandler, default_filter, default_format, logger

from ...errors import EvidenceError, ModelError
from ...journal.unread import NotRead
from ..config import PLUGIN

if TYPE_CHECKING:
    from loguru import Record

_TOKEN = re.compile(r"(?<=access_token=)[^\s&'\"]+")


def hide_tokens() -> None:
    """Milky's adapter logs its address, token and all, whenever it cannot connect. Other lines stay as they are."""
    earlier = logger._core.patcher  # type: ignore[attr-defined]  # loguru holds one, and has no call to read it.

    def patch(record: "Record") -> None:
        if earlier:
            earlier(record)
        if "access_token=" in record["message"]:
            record["message"] = _TOKEN.sub("***", record["message"])
            if record["exception"] and "access_token=" in str(record["exception"].value):
                record["exception"] = None

    logger.configure(patcher=patch)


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
    if isinstance(error, EvidenceError | NotRead):
        return str(error)
    if isinstance(info := getattr(error, "info", None), dict):  # Either adapter's ActionFailed.
        return f"{name} (retcode {info.get('retcode')})"
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.strerror else name


def _trace(error: BaseException, seen: set[int]) -> str:
    if id(error) in seen:
        return ""
    seen.add(id(error))
    causes = [error.__cause__ or error.__context__, *getattr(error, "exceptions", ())]
    earlier = "".join(_trace(cause, seen) for cause in causes if isinstance(cause, BaseException))
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"{earlier}Traceback (most recent call last):\n{frames}{_named(error)}\n"
