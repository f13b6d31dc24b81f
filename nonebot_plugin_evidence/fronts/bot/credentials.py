"""Tell the gateway from a stranger.

OneBot's adapter checks only the secret on a POST and only the token on a WebSocket, so with one of them set the other
way in is open. Milky's webhook is open without a token. Here each request is judged on the way in, and the verdict
follows its events as a context variable. A connection that the bot opened itself never passes here, and is trusted.
"""

import asyncio
import hmac
import json
import logging
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

from nonebot import get_adapters, get_bots, get_driver
from nonebot.adapters import Bot
from nonebot.drivers import Driver
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ...errors import SettingsError
from ...messages import say
from ...settings import is_loopback
from .quiet_log import hide_tokens

ONEBOT, MILKY = "OneBot V11", "Milky"
"""The adapters' names."""
log = logging.getLogger(__name__)
_is_stranger = ContextVar("is_stranger", default=False)
_strangers: WeakSet[Bot] = WeakSet()


def note_connection(bot: Bot) -> None:
    """For the hook of a new connection, which runs in the context of the request that made it."""
    if _is_stranger.get():
        _strangers.add(bot)


def is_trusted(bot: Bot) -> bool:
    """Whether calls to this account reach the gateway."""
    return bot not in _strangers


def is_trusted_event(bot: Bot) -> bool:
    """Whether the event being handled came from the gateway. A forged one can name a connected account."""
    return not _is_stranger.get() and is_trusted(bot)


def guard_server(driver: Driver) -> None:
    """Works whether an adapter is registered before this, after it or never."""
    driver.on_startup(_check_adapters)
    if (server := getattr(driver, "server_app", None)) is None:
        return
    if hasattr(server, "add_middleware"):
        server.add_middleware(CredentialCheck)
    elif hasattr(server, "asgi_app"):  # Quart
        server.asgi_app = CredentialCheck(server.asgi_app)
    else:
        raise SettingsError("The plugin cannot tell who sends events under this driver. Set DRIVER=~fastapi.")


class CredentialCheck:
    """ASGI middleware. By default a stranger still reaches the bot's other plugins."""

    turns_strangers_away = False

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._has_warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope) if scope["type"] in ("http", "websocket") else None
        if not request or not (protocol := _protocol_of(request)):
            return await self._app(scope, receive, send)
        body = None
        if scope["type"] == "http" and protocol == ONEBOT:
            try:
                body = await Request(scope, receive).body()
            except ClientDisconnect:
                return None
            receive = _replaying(body, receive)
        if is_gateway := _is_gateway(_keys(protocol), request, body):
            await _evict_stranger(request.headers.get("x-self-id", ""))
        else:
            self._warn()
            if self.turns_strangers_away:
                refusal = PlainTextResponse("Wrong or missing access token", 403)
                return await (refusal if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)
            if body and _echo_in(body) is not None:
                return await Response(status_code=204)(scope, receive, send)
            receive, send = _answering_only_its_own(receive, send)
        before = _is_stranger.set(not is_gateway)
        try:
            return await self._app(scope, receive, send)
        finally:
            _is_stranger.reset(before)

    def _warn(self) -> None:
        if not self._has_warned:
            log.warning(
                say(
                    "A client came without the right access token or signature. Nothing that such a client sends is recorded or obeyed. If it is your gateway, give it the bot's token (ONEBOT_ACCESS_TOKEN, or that in MILKY_WEBHOOK)."
                )
            )
        self._has_warned = True


def _config(protocol: str) -> Any:
    return getattr(get_adapters().get(protocol), "onebot_config" if protocol == ONEBOT else "milky_config", None)


def _protocol_of(request: HTTPConnection) -> str:
    """Empty for a request that no adapter would take."""
    if request.scope["path"].rstrip("\n").endswith("/milky/") and _config(MILKY) and _config(MILKY).milky_webhook:
        return MILKY
    return ONEBOT if request.headers.get("x-self-id") and _config(ONEBOT) else ""


def _keys(protocol: str) -> list[bytes]:
    config = _config(protocol)
    keys = (
        [config.onebot_access_token, config.onebot_secret]
        if protocol == ONEBOT
        else [config.milky_webhook.access_token]
    )
    return [key.encode() for key in keys if key]


def _is_gateway(keys: list[bytes], request: HTTPConnection, body: bytes | None) -> bool:
    if not keys:
        # `nonebot.run(host=...)` can listen on more than HOST says.
        return is_loopback(str(get_driver().config.host)) and (not request.client or is_loopback(request.client.host))
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token if scheme.lower() in ("bearer", "token") else request.query_params.get("access_token", "")
    proofs = [(token.encode(), key) for key in keys]
    if body is not None and (signature := request.headers.get("x-signature", "").encode()):
        # Some gateways have one field for both, and sign with the token.
        proofs += [(signature, b"sha1=" + hmac.new(key, body, "sha1").hexdigest().encode()) for key in keys]
    return any(hmac.compare_digest(given, right) for given, right in proofs)


async def _evict_stranger(account: str) -> None:
    """NoneBot keeps one connection an account, so a stranger who came first would lock the gateway out."""
    if (holder := get_bots().get(account)) is None or is_trusted(holder):
        return
    if not (connection := getattr(holder.adapter, "connections", {}).get(account)):
        holder.adapter.bot_disconnect(holder)
        return
    with suppress(RuntimeError, OSError):  # It is closing already.
        await connection.close(1008, "The account's gateway has connected")
    for _ in range(100):  # The connection's own task gives the account up.
        if get_bots().get(account) is not holder:
            return
        await asyncio.sleep(0.05)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


def _echo_in(frame: str | bytes | None) -> str | None:
    """What ties a OneBot call to its result. None for an event, and for anything else."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(frame or ""), dict) and "post_type" not in fields:
            return str(fields.get("echo"))
    return None


def _answering_only_its_own(receive: Receive, send: Send) -> tuple[Receive, Send]:
    """Results are matched by a counter alone, so a stranger could answer a request for history in the gateway's place."""
    asked: set[str | None] = set()

    async def note(message: Message) -> None:
        asked.add(_echo_in(message.get("text")))
        await send(message)

    async def sift() -> Message:
        while True:
            message = await receive()
            if (echo := _echo_in(message.get("text") or message.get("bytes"))) is None or echo in asked:
                asked.discard(echo)
                return message

    return sift, note


async def _check_adapters() -> None:
    ways = {"ONEBOT_ACCESS_TOKEN": ONEBOT} if _config(ONEBOT) else {}
    if milky := _config(MILKY):
        hide_tokens()
        ways |= {"access_token (MILKY_WEBHOOK)": MILKY} if milky.milky_webhook else {}
    host = get_driver().config.host
    for setting, protocol in ways.items() if hasattr(get_driver(), "server_app") else ():
        if not _keys(protocol) and not is_loopback(str(host)):
            log.error(
                say(
                    "The plugin refuses to serve gateways that connect to this bot: HOST={host} lets other machines in, and no credential is set. Set {setting} here and in the gateway, or HOST=127.0.0.1.",
                    host=host,
                    setting=setting,
                )
            )
