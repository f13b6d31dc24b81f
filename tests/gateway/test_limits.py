"""What one member, or a stalled database, can do to everyone else."""

import sqlite3
import sys
import time
from contextlib import closing
from itertools import count
from unittest.mock import patch

import httpx2
import pytest

from nonebot_plugin_evidence.errors import CeilingError
from nonebot_plugin_evidence.fronts.bot.commands import FLOOD_NOTICE
from nonebot_plugin_evidence.language.costs import Usage
from nonebot_plugin_evidence.memory.shares import asking
from nonebot_plugin_evidence.service.limits import FloodLimit
from nonebot_plugin_evidence.service.ops.health import health_of

from ..loopback import running_bot
from ..memory.conftest import database_url  # noqa: F401
from ..room import NEVER, Room, entered
from ..support import ANN, BOB, CAT, OWNER, Chat, eventually
from .conftest import SHIPPED

_members = count(820_000_001)


@pytest.fixture(scope="module")
def bot(tmp_path_factory, shared_endpoint):
    variables = {"EVIDENCE_DREAM_CRON": NEVER, "EVIDENCE_COMMANDS_PER_MINUTE": "30", "EVIDENCE_ASK_COOLDOWN": "0"}
    variables |= {"EVIDENCE_LLM_BASE_URL": shared_endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    with running_bot(
        tmp_path_factory.mktemp("bot"), variables | {"EVIDENCE_GROUP_DAILY_TOKENS": "40000"}, "", SHIPPED
    ) as bot:
        yield bot


@pytest.mark.parametrize("command", ["/memory help", "/dream", "/ask 第{}个问题", "/memory search 词{}"])
async def test_a_flood_gets_a_few_replies_and_one_notice_and_others_are_served(room, command):
    flooder, replies = str(next(_members)), []
    for number in range(60):
        await room.command(flooder, command.format(number))
    await eventually(lambda: any(FLOOD_NOTICE in str(params) for _, params in room.peer.calls))
    await room.command(str(next(_members)), "/memory add 我不吃香菜")
    while "记下了" not in (reply := await room.peer.reply()):
        replies.append(reply)
    assert len(replies) <= 9 and sum(FLOOD_NOTICE in reply for reply in replies) == 1


def test_a_member_who_waits_for_replies_is_served_and_a_flooder_again_after_a_pause():
    limit, now = FloodLimit(30), [0.0]

    def send(member, words, after):
        now[0] += after
        with patch("time.monotonic", lambda: now[0]), limit.command(member, words, is_admin=False) as verdict:
            return verdict

    assert {send(ANN, number, 3) for number in range(100)} == {"serve"}
    assert [send(BOB, "help", 2) for _ in range(200)] == ["serve"] * 5 + ["tell"] + ["ignore"] * 194
    assert send(BOB, "help", 61) == "serve"


def questions(chat, member, is_admin=False):
    """How many questions of 4,000 tokens they get."""
    for asked in count():
        try:
            with asking(member, is_admin=is_admin):
                meter = chat.group.meter("ask", chat.now)
                meter.reserve(Usage(input_tokens=1000))
                meter.reserve(Usage(input_tokens=3000))
        except CeilingError:
            return asked
    return None


def test_each_member_has_a_share_and_admins_a_reserve(database_url, open_workspace):  # noqa: F811
    chat = Chat(open_workspace(database_url=database_url))
    for member in (ANN, BOB, CAT):
        chat.say(member, "早")
    assert questions(chat, ANN) == 7
    [problem] = health_of(chat.workspace, chat.group.id, chat.now).alarms
    assert "白鹭 今天的提问额度用完了" in problem.chinese
    assert [questions(chat, BOB), questions(chat, CAT), questions(chat, OWNER, is_admin=True)] == [7, 4, 4]
    assert "只有管理员还能问。问得最多的是 白鹭" in health_of(chat.workspace, chat.group.id, chat.now).alarms[0].chinese
    chat.now += 86_400
    assert questions(chat, ANN) == 7


def test_the_owner_of_seven_groups_cannot_use_up_everyones_questions(chat):
    own = [Chat(chat.workspace, str(700_000_010 + number)) for number in range(7)]
    assert 4000 * sum(questions(group, BOB, is_admin=True) for group in own) < 200_000
    assert questions(chat, ANN) == 7


async def test_a_member_is_told_that_their_share_is_used_and_the_status_names_them(room, endpoint):
    endpoint.otherwise = lambda _call: {"text": "周五", "refs": ["1"]}
    await room.say(OWNER, "例会在周五下午开")
    replies = [await room.ask(ANN, f"/ask 例会是周几{'呀' * number}") for number in range(3)]
    assert "周五" in replies[0] and "你今天的提问额度用完了" in replies[-1]
    assert "周五" in await room.ask(BOB, "/ask 例会是周几")
    assert "白鹭" in await room.ask(OWNER, "/dream status")


async def test_a_locked_database_holds_up_only_the_commands_that_write(room, bot):
    other = Room(room.peer, room.number + 5000)
    await other.ask(OWNER, "/memory add 群 作业手写")
    with closing(sqlite3.connect(bot.data / "memory.db", timeout=60, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        for number in range(40):  # More than the event loop's own threads, on any machine.
            await room.command(str(next(_members)), f"/memory remind {number + 1}天后 交表")
        assert "/memory" in await other.ask(str(next(_members)), "/memory help all")
        assert "作业手写" in await other.ask(str(next(_members)), "/memory group")
        assert "已停止" in await other.ask(OWNER, "/dream off")
    assert all(["提醒你" in await room.peer.reply() for _ in range(40)])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows moves no open file")
async def test_a_database_that_is_moved_away_fails_the_health_check_and_confirms_nothing(bot, group_number):
    async def becomes(status):
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
            deadline = time.monotonic() + 60
            while (await client.get(f"http://127.0.0.1:{bot.port}/healthz")).status_code != status:
                assert time.monotonic() < deadline

    async with entered(bot, group_number) as room:
        assert "记下了" in await room.ask(CAT, "/memory add 我不吃香菜")
        moved = (bot.data / "memory.db").rename(bot.data / "elsewhere.db")
        await becomes(503)
        assert "数据库读写失败" in await room.ask(CAT, "/memory add 我养了乌龟")
        moved.rename(bot.data / "memory.db")
        assert "香菜" in await room.ask(CAT, "/memory")
