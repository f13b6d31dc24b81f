"""Tell the gateway from a stranger.

The adapter checks only the secret on a POST and only the token on a WebSocket, so with one of them set the other door
is open. Here each request is judged on the way in, and the verdict follows its events as a context variable. A
connection that the bot opened itself never passes here, and is trusted.
"""

import asyncio
import hmac
import json
import logging
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

from nonebot import get_adapters
from nonebot.adapters import Bot
from nonebot.adapters.onebot.utils import get_auth_bearer
from nonebot.adapters.onebot.v11 import Adapter
from nonebot.drivers import Driver
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ..bilingual import say
from ..errors import SettingsError
from ..settings import is_loopback

log = logging.getLogger(__name__)
_asked_of_stranger: ContextVar[set[str] | None] = ContextVar("asked_of_stranger", default=None)
"""While a stranger is served, the API calls that were sent to it. Otherwise None."""
_strangers: WeakSet[Bot] = WeakSet()


def is_trusted(bot: Bot) -> bool:
    """Whether calls to this account reach the gateway."""
    return bot not in _strangers


def is_trusted_event(bot: Bot) -> bool:
    """Whether the event being handled came from the gateway. A forged one can name a connected account."""
    return _asked_of_stranger.get() is None and is_trusted(bot)


def watch_doors(driver: Driver) -> None:
    """Works whether the adapter is registered before this, after it or never."""
    if (server := getattr(driver, "server_app", None)) is None:
        return
    if hasattr(server, "add_middleware"):
        server.add_middleware(Door)
    elif hasattr(server, "asgi_app"):  # Quart
        server.asgi_app = Door(server.asgi_app)
    else:
        raise SettingsError(
            "The plugin cannot tell who sends events under this driver. Set DRIVER=~fastapi.",
            operator="用这个驱动器时，插件分辨不出事件是谁发来的。请设置 DRIVER=~fastapi。",
        )
    _watch_adapter()
    driver.on_startup(_explain_refusal)


class Door:
    """ASGI middleware. By default a stranger still reaches the bot's other plugins."""

    turns_strangers_away = False

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._has_warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope) if scope["type"] in ("http", "websocket") else None
        # On each of its paths, the adapter takes nothing without this header.
        if not request or not (account := request.headers.get("x-self-id")) or not (adapter := _adapter()):
            return await self._app(scope, receive, send)
        body = None
        if scope["type"] == "http" and "x-signature" in request.headers:
            try:
                body = await Request(scope, receive).body()
            except ClientDisconnect:
                return None
            receive = _replaying(body, receive)
        asked: set[str] | None = None
        if _is_gateway(adapter, request, body):
            await _evict_stranger(adapter, account)
        else:
            self._warn()
            if self.turns_strangers_away:
                refusal = PlainTextResponse("Wrong or missing access token", 403)
                return await (refusal if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)
            asked = set()
            send = _noting_calls(asked, send)
        before = _asked_of_stranger.set(asked)
        try:
            return await self._app(scope, receive, send)
        finally:
            _asked_of_stranger.reset(before)

    def _warn(self) -> None:
        if not self._has_warned:
            log.warning(
                say(
                    "A OneBot client came without the right access token or signature. Nothing that such a client sends is "
                    "recorded or obeyed. If it is your gateway, give it the bot's token (ONEBOT_ACCESS_TOKEN).",
                    "有 OneBot 客户端没带正确的令牌或签名就连了进来，它发来的内容既不记录也不执行。"
                    "如果这是你的协议端，请给它填上机器人的令牌（ONEBOT_ACCESS_TOKEN）。",
                )
            )
        self._has_warned = True


def _adapter() -> Adapter | None:
    return next((adapter for adapter in get_adapters().values() if isinstance(adapter, Adapter)), None)


def _keys(adapter: Adapter) -> list[bytes]:
    config = adapter.onebot_config
    return [key.encode() for key in (config.onebot_access_token, config.onebot_secret) if key]


def _is_gateway(adapter: Adapter, request: HTTPConnection, body: bytes | None) -> bool:
    if not (keys := _keys(adapter)):
        # `nonebot.run(host=...)` can listen on more than HOST says.
        return is_loopback(str(adapter.config.host)) and (not request.client or is_loopback(request.client.host))
    token = get_auth_bearer(request.headers.get("authorization")) or request.query_params.get("access_token", "")
    proofs = [(token.encode(), key) for key in keys]
    if body is not None:
        # Some gateways have one field for both, and sign with the token.
        signature = request.headers["x-signature"].encode()
        proofs += [(signature, b"sha1=" + hmac.new(key, body, "sha1").hexdigest().encode()) for key in keys]
    return any(hmac.compare_digest(given, right) for given, right in proofs)


async def _evict_stranger(adapter: Adapter, account: str) -> None:
    """The adapter keeps one connection an account, so a stranger who came first would lock the gateway out."""
    if (holder := adapter.bots.get(account)) is None or is_trusted(holder):
        return
    if not (connection := adapter.connections.get(account)):
        adapter.bot_disconnect(holder)
        return
    with suppress(RuntimeError, OSError):  # It is closing already.
        await connection.close(1008, "The account's gateway has connected")
    for _ in range(100):  # The connection's own task gives the account up.
        if adapter.bots.get(account) is not holder:
            return
        await asyncio.sleep(0.05)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _noting_calls(asked: set[str], send: Send) -> Send:
    async def note(message: Message) -> None:
        with suppress(KeyError, TypeError, ValueError):
            asked.add(json.loads(message["text"])["echo"])
        await send(message)

    return note


def _watch_adapter() -> None:
    """The adapter has no hook that runs as an account registers, or as the result of an API call arrives."""
    connect, parse = Adapter.bot_connect, vars(Adapter)["json_to_event"].__func__

    def bot_connect(self: Adapter, bot: Bot) -> None:
        if _asked_of_stranger.get() is not None:
            _strangers.add(bot)
        connect(self, bot)

    def json_to_event(cls: type[Adapter], json_data: Any) -> Any:
        asked = _asked_of_stranger.get()
        # Results are matched by a counter alone, so a stranger could answer a request for history in the gateway's place.
        if asked is not None and isinstance(json_data, dict) and "post_type" not in json_data:
            if (echo := str(json_data.get("echo"))) not in asked:
                return None
            asked.remove(echo)
        return parse(cls, json_data)

    Adapter.bot_connect = bot_connect  # type: ignore[method-assign, assignment]
    Adapter.json_to_event = classmethod(json_to_event)  # type: ignore[method-assign, assignment]


async def _explain_refusal() -> None:
    if (adapter := _adapter()) and not _keys(adapter) and not is_loopback(str(adapter.config.host)):
        log.error(
            say(
                "The plugin refuses to serve gateways that connect to this bot: HOST=%s lets other machines in, and no "
                "OneBot credential is set. Set ONEBOT_ACCESS_TOKEN here and in the gateway, or HOST=127.0.0.1.",
                "插件拒绝为连进来的协议端服务：HOST=%s 允许其他机器连接，却没有设置 OneBot 凭据。"
                "请在这里和协议端都设置 ONEBOT_ACCESS_TOKEN，或者改成 HOST=127.0.0.1。",
            ),
            adapter.config.host,
        )
