import logging
import time

import pytest
from starlette.testclient import TestClient

from nonebot_plugin_evidence.fronts.mcp.endpoint import CALLS_A_MINUTE, FAILURES_A_MINUTE, MAX_BODY_BYTES, load_server
from nonebot_plugin_evidence.fronts.mcp.keys import Keys
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings

from ..loopback import running_bot
from ..room import NEVER, entered
from ..support import ANN, BOB, GROUP, OWNER, evidence, files_holding
from .support import MAIN, http_client, over_http, over_stdio, text_of, url_of

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    """With the console, whose path holds the endpoint's."""
    variables = {"EVIDENCE_DREAM_CRON": NEVER, "EVIDENCE_CONSOLE_TOKEN": "k3Zp-81xQv_mw7Ld20Ya"}
    with running_bot(tmp_path_factory.mktemp("bot"), variables) as running:
        yield running


async def key_for(bot, room):
    await room.say(OWNER, "数学作业周五之前交")
    await room.ask(OWNER, "/memory")
    return Keys(bot.data).create(str(room.number), "", 1, with_names=False)[1]


@pytest.mark.parametrize("method", ["initialize", "notifications/initialized", "no/such/method"])
def test_a_request_leaves_the_hosts_logging_alone(monkeypatch, method):
    async def app(scope, receive, send):
        await load_server().serve_request(None, scope, receive, send)

    monkeypatch.setattr(logging.root, "handlers", [])
    assert TestClient(app).post("/", json=PING | {"method": method}, headers=ACCEPT).status_code == 200
    assert not logging.root.handlers


async def test_stdio_from_another_folder(chat, tmp_path, tmp_path_factory):
    chat.now = int(time.time()) - 7200
    chat.say(OWNER, "数学作业周五之前交🎒")
    (tmp_path / ".env").write_text("EVIDENCE_DATA_DIR=data\nEVIDENCE_COLOUR=1\nLOG_LEVEL=TRACE\n", "utf-8")
    noisy = f"import atexit; atexit.register(print, 'noise'); {MAIN}"
    options = ("--group", GROUP, "--names", "--folder", tmp_path)
    async with over_stdio(tmp_path_factory.mktemp("client"), *options, script=noisy, PYTHONIOENCODING="gbk") as session:
        tools = (await session.list_tools()).tools
        assert [tool.name for tool in tools] == ["search_memory", "get_profile", "list_todos", "recent_talk"]
        assert all(tool.annotations.readOnlyHint and "group" not in tool.inputSchema["properties"] for tool in tools)
        assert "青柠：数学作业周五" in await text_of(session, "search_memory", query="作业什么时候交")
        assert "🎒" in await text_of(session, "recent_talk")
        assert "还没有" in await text_of(session, "list_todos")
        (tmp_path / "data" / "memory.db").write_bytes(b"not a database" * 500)
        failure = await text_of(session, "list_todos", fails=True)
        assert "查询失败" in failure and str(tmp_path) not in failure


async def test_stdio_finds_the_env_beside_its_virtual_environment(chat, tmp_path, tmp_path_factory):
    chat.say(OWNER, "数学作业周五之前交")
    (tmp_path / ".env").write_text("EVIDENCE_DATA_DIR=data\n", "utf-8")
    (elsewhere := tmp_path_factory.mktemp("client")).joinpath(".env").write_text("EDITOR=vi\n", "utf-8")
    script = f"import sys, zoneinfo; sys.prefix = {str(tmp_path / '.venv')!r}; {MAIN}"
    async with over_stdio(elsewhere, "--group", GROUP, script=script) as session:
        assert "用户A：数学作业" in await text_of(session, "search_memory", query="作业")


async def test_a_key_from_its_creation_to_its_revocation(bot, room):
    await key_for(bot, room)
    made = evidence(bot.data.parent, "mcp-key", "create", "--group", room.number, "--names", "--label", "班级助手")
    key = made.stdout.strip()
    listed = evidence(bot.data.parent, "mcp-key", "list").stdout
    (line,) = [line for line in listed.splitlines() if "班级助手" in line]
    # As a proxy or another container would send it.
    async with over_http(bot, key, **{"Host": "bot:8080", "X-Forwarded-Proto": "https"}) as session:
        assert "青柠：数学作业" in await text_of(session, "search_memory", query="作业什么时候交")
    assert key not in listed and not files_holding(bot.data.parent, key)
    async with http_client(key, **ACCEPT) as client:
        assert (await client.post(url_of(bot) + "/", json=PING)).status_code == 200
        assert evidence(bot.data.parent, "mcp-key", "revoke", line.split()[0]).returncode == 0
        assert (await client.post(url_of(bot), json=PING)).status_code == 401


async def test_a_key_reads_its_own_group_as_it_is_now(bot, room):
    key = await key_for(bot, room)
    async with entered(bot, room.number + 5000) as other:
        await other.say(BOB, "语文作业是背诵出师表")
        other_key = await key_for(bot, other)
    said = await room.say(ANN, "英语作业是抄写单词")
    await room.ask(ANN, "/memory")
    async with over_http(bot, key) as session, over_http(bot, other_key) as other_session:
        assert "出师表" in await text_of(other_session, "search_memory", query="作业")
        found = await text_of(session, "search_memory", query="作业")
        assert "抄写单词" in found and "出师表" not in found and "青柠" not in found
        await text_of(session, "search_memory", query="作业", group=str(other.number), fails=True)
        await room.recall(said)
        await room.ask(BOB, "/memory")
        assert "抄写单词" not in await text_of(session, "search_memory", query="作业")
        await room.ask(OWNER, "/dream off")
        assert "关闭记录" in await text_of(session, "recent_talk", fails=True)


async def test_a_slow_answer_is_preceded_by_signs_of_life(bot, room):
    key = await key_for(bot, room)
    journal = Workspace(Settings(), bot.data).group(str(room.number)).journal
    call = {**PING, "method": "tools/call", "params": {"name": "recent_talk"}}
    async with http_client(key, **ACCEPT) as client:
        with journal.locked():
            response = await client.send(client.build_request("POST", url_of(bot), json=call), stream=True)
        assert (await response.aread()).startswith(b" ")
    assert "周五" in response.json()["result"]["content"][0]["text"]


async def test_bad_requests_are_refused_and_calls_are_limited(bot, room):
    key = await key_for(bot, room)

    async def endless():
        for _ in range(3):
            yield b" " * MAX_BODY_BYTES

    async with http_client(key, **ACCEPT, **{"Content-Type": "application/json"}) as client:
        assert (await client.post(url_of(bot), content=endless())).status_code == 413
        assert (await client.post(url_of(bot), content=b"{")).status_code == 400
        assert (await client.get(url_of(bot))).status_code == 405
        call = {**PING, "method": "tools/call", "params": {"name": "unknown"}}
        answers = [(await client.post(url_of(bot), json=call)).text for _ in range(CALLS_A_MINUTE + 1)]
    assert "太频繁" in answers[-1] and "太频繁" not in answers[-2]


async def test_nothing_answers_without_a_key_and_failures_lock_no_key_out(bot, room):
    key = await key_for(bot, room)
    async with http_client(**ACCEPT) as nobody, http_client("evk_wrong", **ACCEPT) as stranger:
        for method in ("GET", "POST", "DELETE", "OPTIONS"):
            assert (await nobody.request(method, url_of(bot), json=PING)).status_code == 401
        codes = [(await stranger.post(url_of(bot), json=PING)).status_code for _ in range(FAILURES_A_MINUTE)]
    assert (codes[0], codes[-1]) == (401, 429)
    async with over_http(bot, key) as session:
        assert "本群" in await text_of(session, "get_profile")
