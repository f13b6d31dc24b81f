"""The SDK's own client, on either transport."""

import sys
from contextlib import asynccontextmanager

import pytest

from nonebot_plugin_evidence.fronts.mcp import PATH

pytest.importorskip("mcp", reason="the extra `mcp` is not installed")

import httpx
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

MAIN = "from nonebot_plugin_evidence.fronts.cli import main; main()"


def url_of(bot):
    return f"http://127.0.0.1:{bot.port}{PATH}"


def http_client(key=None, **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.AsyncClient(headers=headers, trust_env=False, timeout=60)


@asynccontextmanager
async def over_http(bot, key, **headers):
    async with (
        http_client(key, **headers) as client,
        streamable_http_client(url_of(bot), http_client=client) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        yield session


@asynccontextmanager
async def over_stdio(cwd, *arguments, script=MAIN, **variables):
    """Fails if a line of the output was not the protocol's."""
    strays = []

    async def note(message):
        if isinstance(message, Exception):
            strays.append(message)

    command = ["-c", script, "mcp", *map(str, arguments)]
    server = StdioServerParameters(command=sys.executable, args=command, cwd=cwd, env=variables)
    async with (
        stdio_client(server, sys.__stderr__) as (read, write),
        ClientSession(read, write, message_handler=note) as session,
    ):
        await session.initialize()
        yield session
    assert not strays


async def text_of(session, tool, *, fails=False, **arguments):
    result = await session.call_tool(tool, arguments)
    (content,) = result.content
    assert result.isError == fails, content.text
    return content.text
