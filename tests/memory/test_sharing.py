"""Several processes, or hosts, on one database."""

import asyncio
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from nonebot_plugin_evidence.dream.attempts import run_lock
from nonebot_plugin_evidence.errors import BusyError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings

from ..llm.talk import LIKING, remember, with_liking
from ..loopback import connected, running_bot
from ..support import ANN, GROUP, Chat, eventually

HOLDER = """
import sys, pathlib
from nonebot_plugin_evidence.dream.attempts import run_lock
from nonebot_plugin_evidence.settings import Settings
from nonebot_plugin_evidence.memory.workspace import Workspace
with run_lock(Workspace(Settings(database_url=sys.argv[1]), pathlib.Path(sys.argv[2])).group(sys.argv[3])):
    print("held", flush=True)
    sys.stdin.read()
"""


async def test_two_bots_dream_their_own_groups_at_once(database_url, open_shared, endpoint, tmp_path):
    both_are_asking = threading.Barrier(2)
    endpoint.otherwise = lambda call: (both_are_asking.wait(60), remember(call))[1]
    variables = {
        "EVIDENCE_DATABASE_URL": database_url,
        "EVIDENCE_LLM_BASE_URL": endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
    }

    async def host(group):
        (tmp_path / group).mkdir()
        with ExitStack() as stack:
            starting = running_bot(tmp_path / group, {**variables, "EVIDENCE_GROUPS": group})
            async with connected(await asyncio.to_thread(stack.enter_context, starting)) as peer:
                await peer.say(int(group), int(ANN), LIKING)
                await peer.say(int(group), int(ANN), "/dream", role="owner")
                return await peer.reply() + await peer.reply()

    groups = [GROUP, "700000002"]
    for group, replies in zip(groups, await asyncio.gather(*map(host, groups)), strict=True):
        assert "更新了 1 条" in replies
        with open_shared().group(group).store.reading() as reader:
            assert [fact.text for fact in reader.facts(THE_OPERATOR)] == [LIKING[1:]]


async def test_a_group_that_another_process_holds_is_not_dreamt_until_it_dies(database_url, open_shared, tmp_path):
    chat = with_liking(Chat(open_shared()))
    # SQLite serves one host, so there the other process has the same data folder.
    folder = chat.workspace.folder if database_url.startswith("sqlite") else tmp_path / "elsewhere"
    command = [sys.executable, "-c", HOLDER, database_url, str(folder), GROUP]
    holder = await asyncio.create_subprocess_exec(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        assert (await holder.stdout.readline()).strip() == b"held"
        with pytest.raises(BusyError):
            await chat.dream()
        assert not (await with_liking(Chat(chat.workspace, "700000002")).dream()).error
    finally:
        holder.kill()
        await holder.wait()

    def is_free():
        try:
            with run_lock(chat.group):
                return True
        except BusyError:
            return False

    await eventually(is_free)
    assert all(is_free() for _ in range(20))
    assert (await chat.dream()).packets


async def test_a_cursor_belongs_to_its_journal(database_url, open_shared, tmp_path):
    await with_liking(Chat(open_shared())).dream()
    with closing(Workspace(Settings(database_url=database_url), tmp_path / "new host")) as moved:
        assert (await with_liking(Chat(moved)).dream()).total("scanned") == 1
