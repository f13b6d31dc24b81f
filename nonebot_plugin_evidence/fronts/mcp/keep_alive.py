"""Keep a client waiting for a slow answer, such as the search that first builds an index.

llmchat gives up after five silent seconds, and its session then stays broken. JSON may begin with spaces.
"""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.types import Message, Send

_SILENT_SECONDS = 2
_HEADERS = [(b"content-type", b"application/json"), (b"x-accel-buffering", b"no")]


async def respond_patiently(respond: Callable[[Send], Awaitable[None]], send: Send) -> None:
    """Only a tool call is slow, and its status is 200 whatever its outcome."""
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
