"""The HTTP endpoint: it checks the key and the limits, and only then hands a request to the SDK."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from ...errors import BusyError, EvidenceError
from ...service.core import Service
from ...service.limits import Allowance
from ...system.threads import in_thread
from . import require_sdk
from .keys import Key, Keys
from .tools import run_tool

FAILURES_A_MINUTE, CALLS_A_MINUTE, REQUESTS_A_MINUTE = 20, 120, 600
MAX_BODY_BYTES = 32 * 1024
_BODY_SECONDS = 30
_WAIT = {"Retry-After": "60"}
log = logging.getLogger(__name__)
_SILENT_SECONDS = 2
_HEADERS = [(b"content-type", b"application/json"), (b"x-accel-buffering", b"no")]


class McpEndpoint:
    """An ASGI app. It trusts the key alone, and no host name or address, so a proxy needs no setting."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._keys = Keys(service.workspace.folder)
        self._failures = Allowance(FAILURES_A_MINUTE, 60)
        self._requests = Allowance(REQUESTS_A_MINUTE, 60)
        self._calls = Allowance(CALLS_A_MINUTE, 60)
        self._threads = asyncio.Semaphore(2)  # Searches must leave processor time for recording and commands.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            key = await self._admit(request)
            unread = [await asyncio.wait_for(_body(request), _BODY_SECONDS)]
            server = await in_thread(load_server)
        except (ClientDisconnect, asyncio.TimeoutError):
            refusal = HTTPException(408, "The request did not arrive whole.")
        except HTTPException as error:
            refusal = error
        except EvidenceError as error:
            if self._failures.spend():
                log.error("%s", error)
            refusal = HTTPException(503, "MCP is not available. The bot's log says why.")
        else:

            async def replay() -> Message:
                return {"type": "http.request", "body": unread.pop()} if unread else await receive()

            await respond_patiently(partial(server.serve_request, partial(self._call, key), scope, replay), send)
            return
        await JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)(scope, receive, send)

    async def _admit(self, request: Request) -> Key:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        key = await in_thread(self._keys.find, secret.strip()) if scheme.lower() == "bearer" else None
        if not key:
            # A right key never waits for others' failures: behind a proxy, all come from one address.
            if not self._failures.spend():
                raise HTTPException(429, "Too many wrong keys.", _WAIT)
            hint = "Send `Authorization: Bearer KEY`, with a key from `evidence mcp-key create`."
            raise HTTPException(401, hint, {"WWW-Authenticate": "Bearer"})
        if not self._requests.spend(key.digest):
            raise HTTPException(429, "Too many requests.", _WAIT)
        if request.method != "POST":
            raise HTTPException(405, "Use streamable HTTP. There is no event stream.", {"Allow": "POST"})
        return key

    async def _call(self, key: Key, name: str, arguments: dict[str, Any]) -> str:
        # A model can read a tool's error, while an HTTP error ends the session in the SDK's client.
        if not self._calls.spend(key.digest):
            raise BusyError("Too many calls.", "查得太频繁了，请一分钟后再试")
        async with self._threads:
            group, now = await self._service.group(key.group), self._service.clock()
            return await in_thread(run_tool, name, arguments, group, now, with_names=key.with_names)


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request has at most {MAX_BODY_BYTES} bytes.")
    return bytes(body)


def load_server() -> Any:
    """The SDK is slow to import, and a bot without keys never needs it."""
    require_sdk()
    return import_module(".server", __package__)


async def respond_patiently(respond: Callable[[Send], Awaitable[None]], send: Send) -> None:
    """Keep a client waiting with spaces, with which JSON may begin. Only a tool call is slow, and its status is 200.

    llmchat gives up after five silent seconds, and its session then stays broken.
    """
    response: list[Message] = []

    async def hold(message: Message) -> None:
        response.append(message)

    work, has_begun = asyncio.ensure_future(respond(hold)), False
    try:
        while not (await asyncio.wait([work], timeout=_SILENT_SECONDS))[0]:
            if not has_begun:
                await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
                has_begun = True
            await send({"type": "http.response.body", "body": b" ", "more_body": True})
        await work
    finally:
        work.cancel()
    for message in response[1:] if has_begun else response:
        await send(message)
