"""Calls to the QQ gateway whose failure is an everyday event."""

import logging
from typing import Any

from nonebot import get_bots
from nonebot.adapters import Bot as AnyBot
from nonebot.adapters.onebot.v11 import ActionFailed, Bot, NetworkError
from nonebot.exception import ApiNotAvailable
from starlette.websockets import WebSocketDisconnect
from websockets.exceptions import ConnectionClosed

from .credentials import is_trusted

# The adapter passes on the server's own error for a call that meets a closing connection. Starlette's is a RuntimeError.
API_ERRORS = (ActionFailed, NetworkError, ApiNotAvailable, ConnectionClosed, WebSocketDisconnect, RuntimeError)
UNKNOWN_ACTION = (404, 1404)
"""What a gateway answers to a call that it lacks."""
log = logging.getLogger(__name__)


def trusted_bots() -> dict[str, AnyBot]:
    """Use this instead of `get_bots`, in which a stranger can register any number."""
    return {account: bot for account, bot in get_bots().items() if is_trusted(bot)}


def accounts() -> list[Bot]:
    return [bot for bot in trusted_bots().values() if isinstance(bot, Bot)]


async def attempt(bot: Bot, api: str, **params: Any) -> Any:
    """The call's result, or None if it failed."""
    try:
        return await bot.call_api(api, **params)
    except API_ERRORS as error:
        log.debug("%s failed: %r", api, error)
        return None


async def groups_of(bot: Bot) -> set[str] | None:
    """None if the gateway will not say."""
    listed = await attempt(bot, "get_group_list")
    return (
        {str(group.get("group_id")) for group in listed if isinstance(group, dict)}
        if isinstance(listed, list)
        else None
    )
