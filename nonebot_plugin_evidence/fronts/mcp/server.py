"""All that knows the MCP SDK: the tools as a server, and its two transports."""

import logging
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared import session
from starlette.types import Receive, Scope, Send

from ...errors import BusyError, EvidenceError, InputError
from ...messages import say
from .tools import INSTRUCTIONS, TOOLS

Call = Callable[[str, dict[str, Any]], Awaitable[str]]
"""Runs a tool for the one group that the client may read."""

_VERSION = version("nonebot-plugin-evidence")
_READ_ONLY = types.ToolAnnotations(readOnlyHint=True, destructiveHint=False, idempotentHint=True, openWorldHint=False)
log = logging.getLogger(__name__)
# The SDK calls `logging.warning` itself, which gives the root logger a handler. Every library's lines, such as URLs
# with their tokens, would then reach the host's log.
vars(session)["logging"] = log.getChild("sdk")
log.getChild("sdk").setLevel(logging.ERROR)


async def serve_streams(call: Call, incoming: TextIO, outgoing: TextIO) -> None:
    server = _server(call)
    async with stdio_server(anyio.wrap_file(incoming), anyio.wrap_file(outgoing)) as (read, write):
        await server.run(read, write, server.create_initialization_options())


async def serve_request(call: Call, scope: Scope, receive: Receive, send: Send) -> None:
    """No session outlives a request, so none outlives its key or is lost when the bot restarts."""
    manager = StreamableHTTPSessionManager(_server(call), json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _server(call: Call) -> Server[Any, Any]:
    server: Server[Any, Any] = Server("evidence", _VERSION, INSTRUCTIONS)

    async def list_tools() -> list[types.Tool]:
        return _described()

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return _result(await call(name, arguments), is_error=False)
        except (InputError, BusyError) as error:
            reason = error.chinese
        except Exception as error:
            # Its message may hold a path or an address, which is the operator's business.
            log.error(say("An MCP call failed: %s"), error, exc_info=not isinstance(error, EvidenceError))
            reason = "记忆暂时读不出来，请机器人的主人查看日志"
        # Some clients show the model only the text, without `isError`.
        return _result(f"查询失败（不代表没有这件事）：{reason}", is_error=True)

    server.list_tools()(list_tools)  # type: ignore[no-untyped-call]
    server.call_tool(validate_input=False)(call_tool)
    return server


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], isError=is_error)


@cache
def _described() -> list[types.Tool]:
    tools = []
    for name, tool in TOOLS.items():
        schema = tool.model_json_schema()
        title, description = schema.pop("title"), schema.pop("description").replace("\n", "")
        tools.append(
            types.Tool(name=name, title=title, description=description, inputSchema=schema, annotations=_READ_ONLY)
        )
    return tools
