"""Who can send events, what the shipped bot logs, and who can read its data."""

import asyncio
import hmac
import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest
from websockets.asyncio.server import serve
from websockets.exceptions import InvalidStatus

from nonebot_plugin_evidence.fronts.cli import loopback
from nonebot_plugin_evidence.fronts.cli.loopback import BOT_ID

from ..llm.talk import error, with_liking
from ..loopback import LOAD_PLUGIN, Peer, running_bot
from ..room import NEVER, entered
from ..support import ANN, GROUP, OWNER, eventually, evidence, evidence_process, files_holding

ROOT = Path(__file__).parents[2]
PATHS = ("/onebot/v11/", "/onebot/v11/http", "/onebot/v11/http/")
CONSOLE = "Zq7-kite-Harbour-92xw-plum"
QUIET = {"EVIDENCE_DREAM_CRON": NEVER}
SHIPPED = f"""
import os, runpy, nonebot
os.umask(0o022)
runpy.run_path({str(ROOT / "bot.py")!r})
{{plugins}}
nonebot.run()
"""
ADAPTER_LAST = """
import os, nonebot
from nonebot.adapters.onebot.v11 import Adapter
os.umask(0o022)
nonebot.init()
{plugins}
nonebot.get_driver().register_adapter(Adapter)
nonebot.run()
"""
NEIGHBOUR = """
from nonebot.adapters import Bot, Event
@nonebot.on_keyword({"ping"}, priority=9).handle()
async def answer(bot: Bot, event: Event):
    await bot.send(event, "pong")
    await bot.send(event, str(await bot.call_api("get_status")))
@nonebot.on_keyword({"crash"}, priority=9).handle()
async def crash(event: Event):
    int(event.get_plaintext())
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")


async def post(bot, event, account=BOT_ID, path=PATHS[1], token=None, key=None):
    body, headers = json.dumps({"self_id": account, **event}).encode(), {"X-Self-ID": str(account)}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if key:
        headers["X-Signature"] = "sha1=" + hmac.new(key.encode(), body, "sha1").hexdigest()
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
        return (await client.post(f"http://127.0.0.1:{bot.port}{path}", content=body, headers=headers)).status_code


def said(group, words):
    return Peer(None, BOT_ID).message(group, int(ANN), words)


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]


@pytest.fixture(scope="module")
def shipped(tmp_path_factory, shared_endpoint):
    variables = {**QUIET, "EVIDENCE_CONSOLE_TOKEN": CONSOLE}
    variables |= {"EVIDENCE_LLM_BASE_URL": shared_endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    with running_bot(tmp_path_factory.mktemp("shipped"), variables, NEIGHBOUR, SHIPPED) as bot:
        yield bot


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("foreign")
    variables = {**QUIET, "EVIDENCE_DATABASE_URL": f"sqlite:///{folder.as_posix()}/elsewhere.db"}
    with running_bot(folder, variables, LOAD_PLUGIN + NEIGHBOUR, ADAPTER_LAST) as bot:
        yield bot


@pytest.fixture(params=["shipped", "foreign"])
def bot(request):
    return request.getfixturevalue(request.param)


async def test_a_post_without_the_token_erases_and_records_nothing(bot, shipped, group_number):
    async with entered(bot, group_number) as room:
        assert "记下了" in await room.ask(ANN, "/memory add 我对花生过敏")
        confirmation = re.search(r"/memory forget me \S+", await room.ask(ANN, "/memory forget me"))[0]
        for path, token in zip(PATHS, (None, "wrong", None), strict=True):
            for words in ("/memory forget me", confirmation, "伪造的话"):
                status = await post(bot, said(group_number, words), room.peer.self_id, path, token, key=token)
                assert status == (403 if bot is shipped else 204)
        await room.say(ANN, "真正的话")
        assert "花生" in await room.ask(ANN, "/memory")
        await eventually(lambda: files_holding(bot.data / "groups" / str(group_number), "真正的话"))
    assert not files_holding(bot.data, "伪造的话")


@pytest.mark.parametrize("proof", ["token", "key"])
async def test_a_post_with_the_token_or_signed_with_it_is_obeyed(bot, group_number, proof):
    async with entered(bot, group_number) as room:
        await post(bot, said(group_number, "/memory add 我不吃香菜"), room.peer.self_id, **{proof: bot.token})
        assert "记下了" in await room.peer.reply()


async def test_a_stranger_who_came_first_does_not_lock_the_gateway_out(bot, group_number):
    await post(bot, said(group_number, "早"), group_number + 1000)
    async with entered(bot, group_number, group_number + 1000) as room:
        assert "记下了" in await room.ask(ANN, "/memory add 我不吃香菜")


async def test_other_plugins_still_get_such_a_post_but_it_cannot_answer_for_the_gateway(foreign, group_number):
    async with entered(foreign, group_number, get_status=lambda _params: "real") as room:
        connection, held = room.peer._connection, asyncio.Queue()
        send = connection.send
        connection.send = lambda frame: held.put(frame) if '"real"' in frame else send(frame)
        await post(foreign, said(group_number, "ping"), room.peer.self_id)
        assert await room.peer.reply() == "pong"
        result = await asyncio.wait_for(held.get(), 60)
        await post(foreign, {**json.loads(result), "data": "forged"}, room.peer.self_id)
        await send(result)
        assert await room.peer.reply() == "real"


async def test_with_only_a_secret_a_websocket_reaches_only_other_plugins(tmp_path):
    variables = {**QUIET, "ONEBOT_ACCESS_TOKEN": "", "ONEBOT_V11_SECRET": "12345"}
    with running_bot(tmp_path, variables, LOAD_PLUGIN + NEIGHBOUR) as bot:
        async with entered(bot, int(GROUP), BOT_ID, get_status=lambda _params: "fine") as room:
            await room.command(OWNER, "/memory add 群 伪造的话")
            assert [await room.ask(OWNER, "ping"), await room.peer.reply()] == ["pong", "fine"]
            assert await post(bot, said(int(GROUP), "真正的话"), key="12345") == 204
            await eventually(lambda: files_holding(bot.data / "groups", "真正的话"))
            await asyncio.wait_for(room.peer._connection.wait_closed(), 60)
    assert not files_holding(bot.data, "伪造的话") + files_holding(bot.data, "pong")


async def test_without_a_credential_on_an_outside_address_only_a_connection_that_the_bot_opened_is_served(tmp_path):
    pytest.importorskip("websockets", "15", "NoneBot's websockets driver needs more than this plugin does.")
    replies = asyncio.Queue()

    async def gateway(connection):
        peer = Peer(connection, BOT_ID)
        await peer.emit({"post_type": "meta_event", "meta_event_type": "lifecycle", "sub_type": "connect", "time": 1})
        await peer.say(int(GROUP), int(ANN), "/memory add 我不吃香菜")
        peer.sent = replies
        await peer.answer_calls()

    async with serve(gateway, "127.0.0.1", 0) as server:
        urls = json.dumps([f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"])
        variables = {**QUIET, "HOST": "0.0.0.0", "ONEBOT_ACCESS_TOKEN": "", "ONEBOT_WS_URLS": urls, "no_proxy": "*"}
        variables["API_TIMEOUT"] = "2"  # The bot waits this long to stop if the neighbour's last call goes unanswered.
        launcher = ADAPTER_LAST.replace("run()", "run(host='127.0.0.1')")
        with running_bot(
            tmp_path, {**variables, "DRIVER": "~fastapi+~websockets"}, LOAD_PLUGIN + NEIGHBOUR, launcher
        ) as bot:
            assert "记下了" in str(await asyncio.wait_for(replies.get(), 60))
            async with entered(bot, int(GROUP)) as room:
                await room.command(OWNER, "/memory add 群 伪造的话")
                assert await room.ask(OWNER, "ping") == "pong"
            server.close()  # Or the bot, as it stops, waits for a goodbye that this blocked loop cannot send.
            await server.wait_closed()
    assert not files_holding(bot.data, "伪造的话")
    assert "refuses to serve" in bot.log.read_text("utf-8")
    done = evidence(tmp_path, "doctor", HOST="0.0.0.0")
    assert (done.returncode, "refuses to serve" in done.stdout) == (1, True)


async def test_with_the_example_unchanged_the_shipped_bot_makes_a_token_and_keeps_it(tmp_path):
    shutil.copy(ROOT / ".env.example", tmp_path / ".env")
    data = {"EVIDENCE_DATA_DIR": str(tmp_path / "data")}
    assert "warning access" in evidence(tmp_path, "doctor", **data).stdout
    for _ in range(2):
        with running_bot(tmp_path, {"ONEBOT_ACCESS_TOKEN": ""}, "", SHIPPED) as bot:
            first_printed = re.search(r"Token: (\w+)", bot.log.read_text("utf-8"))[1]
            with pytest.raises(InvalidStatus, match="403"):
                async with loopback.connected(bot):
                    pass
            assert await post(bot, said(int(GROUP), "/memory")) == 403
            async with entered(replace(bot, token=first_printed), int(GROUP)) as room:
                assert "/memory" in await room.ask(OWNER, "/memory help")
    assert "bot.py admits only the token" in evidence(tmp_path, "doctor", **data).stdout


async def test_the_shipped_log_says_what_happened_and_not_what_was_said(shipped, endpoint, group_number):
    endpoint.otherwise = error(422, "Bad input: kumquat")

    def fail(_params):
        raise LookupError("kumquat")

    async with entered(shipped, group_number, get_msg=fail) as room:
        await room.say(ANN, "kumquat 悄悄话")
        await room.say(ANN, [{"type": "reply", "data": {"id": "1"}}, {"type": "text", "data": {"text": "kumquat"}}])
        await room.say(ANN, "crash kumquat")
        await room.peer.emit({"post_type": "message", "time": "kumquat"})
        await room.ask(ANN, "/memory search kumquat")
        await room.say(ANN, "我对花生过敏，也不吃 kumquat")
        await room.dream()
        room.peer.handlers.update(send_msg=fail, send_group_msg=fail)
        await room.command(ANN, "/memory add 我喜欢 kumquat")
        async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{shipped.port}/evidence", trust_env=False) as browser:
            await browser.get(f"/groups/{group_number}/search", params={"q": "kumquat"})
        expected = (
            "ValueError",
            "in crash",
            "Failed to parse event",
            "reply info",
            "/search",
            "retcode 1200",
            "HTTP 422",
        )
        await eventually(lambda: all(words in shipped.log.read_text("utf-8") for words in expected))
    assert not re.search(f"kumquat|悄悄话|{shipped.token}", shipped.log.read_text("utf-8"))


@posix
async def test_new_data_is_the_owners_alone_under_any_umask(shipped, foreign, group_number):
    for bot in (shipped, foreign):
        async with entered(bot, group_number) as room:
            await room.ask(ANN, "/memory add 我不吃香菜")
    assert not open_to_others(shipped.data)
    closed = [foreign.data, *(foreign.data.with_name(f"elsewhere.db{end}") for end in ("", "-wal"))]
    assert not set(closed) & set(open_to_others(foreign.data.parent))


@posix
async def test_existing_data_an_export_and_a_backup_are_closed(model_chat, endpoint, tmp_path):
    endpoint.otherwise = lambda call: [] if "tools" in call.body else error(400, "no response_format")
    await with_liking(model_chat).dream()
    assert (tmp_path / "data" / "endpoints").is_dir()
    (export := tmp_path / "facts.md").write_text("old " * 999, "utf-8")
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    assert evidence_process(tmp_path, "export", "--group", GROUP, "--output", export).returncode == 0
    assert evidence_process(tmp_path, "backup", "copy").returncode == 0
    assert open_to_others(tmp_path) == [tmp_path]
    assert "old" not in export.read_text("utf-8")


@posix
def test_a_data_folder_that_holds_more_than_the_data_keeps_its_own_rights(tmp_path):
    for folder in (tmp_path, tmp_path / "groups", tmp_path / "photos"):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    assert evidence(tmp_path, "doctor", EVIDENCE_DATA_DIR=".").returncode == 0
    assert open_to_others(tmp_path) == [tmp_path, tmp_path / "photos"]
