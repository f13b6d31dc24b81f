"""Which plain talk a running bot takes: the shipped `bot.py`, and someone else's bot. The model is a mock."""

from pathlib import Path

import pytest

from ..ask.support import citing
from ..endpoint import EMPTY_PLAN
from ..loopback import running_bot
from ..room import NEVER, at_sign, text
from ..support import ANN, BOB, OWNER, eventually, files_holding
from .test_private import account_in, start

BOT_PY = (Path(__file__).parents[2] / "bot.py").read_text("utf-8")


def to_bot(room, words):
    return [at_sign(str(room.peer.self_id)), text(f" {words}")]


@pytest.fixture(scope="module")
def shipped(tmp_path_factory, shared_endpoint):
    variables = {"EVIDENCE_LLM_BASE_URL": shared_endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    variables |= {"EVIDENCE_ASK_COOLDOWN": "0", "EVIDENCE_BACKFILL_MESSAGES": "0", "EVIDENCE_DREAM_CRON": NEVER}
    with running_bot(tmp_path_factory.mktemp("shipped"), variables, "", BOT_PY) as bot:
        yield bot


async def test_a_mention_is_answered_and_which_one_needs_none(shipped, endpoint):
    async with account_in(shipped, "一班") as (_, room):
        await room.say(BOB, "组会改到周四了")
        endpoint.otherwise = citing("周四", "周四")
        await room.command(ANN, to_bot(room, "哈哈哈"))
        await room.command(ANN, to_bot(room, "/weather 杭州"))
        assert (await room.ask(ANN, to_bot(room, "组会是什么时候"))).startswith("【记忆问答】周四")
        assert "直接说就行" in await room.ask(ANN, to_bot(room, "你能干什么"))
        assert "你好" in await room.ask(ANN, to_bot(room, ""))
        for words in ("记住我女朋友在上海", "记住我女朋友喜欢猫"):
            assert "记下了" in await room.ask(ANN, to_bot(room, words))
        assert "哪一条" in await room.ask(ANN, to_bot(room, "把女朋友那条删了"))
        await room.command(BOB, "第一个")
        await room.command(ANN, "全部")
        assert "#1 我女朋友在上海" in await room.ask(ANN, "第二个")
        endpoint.plan = {**EMPTY_PLAN, "action": "dream off"}
        assert "确认" in await room.ask(OWNER, to_bot(room, "歇会儿吧"))
        await room.command(OWNER, "好")
        assert "已停止记录" in await room.ask(OWNER, "确认")


async def test_in_private_a_greeting_needs_no_group_and_a_recalled_line_is_not_sent_again(shipped, endpoint):
    async with account_in(shipped, "一班", "二班") as (gateway, first, second):
        me = gateway.newcomer(first, second)
        await second.say(BOB, "组会改到周四了")
        for words in ("你好", "帮助", "/help"):
            assert "直接说就行" in await gateway.ask(me, words)
        endpoint.otherwise = citing("周四", "周四")
        assert "哪个群" in await gateway.ask(me, "紫藤组会是什么时候？", message_id=77)
        assert (await gateway.ask(me, "第二个")).startswith("【记忆问答】周四")
        await gateway.recall(me, 77)
        await gateway.ask(me, "组会在哪")
        assert "紫藤" not in endpoint.plans[-1].user and not files_holding(shipped.data, "紫藤")


async def test_a_bot_that_answers_everything_is_left_without_a_reply(shipped):
    async with account_in(shipped, "一班") as (gateway, _):
        for number in range(5):
            assert "没找到你所在的群" in await gateway.ask("990000001", f"自动回复：我不在 {number}")
        await gateway.whisper("990000001", "自动回复：我不在")
        assert "【记忆" not in await gateway.ask("990000002", "谢谢") and gateway.peer.sent.empty()


async def test_one_setting_leaves_every_mention_to_other_plugins(tmp_path):
    with start(tmp_path, EVIDENCE_PLAIN_TALK="false") as bot:
        async with account_in(bot, "一班") as (gateway, room):
            await room.command(ANN, to_bot(room, "记住我不吃香菜"))
            assert await gateway.ask(ANN, "明早8点提醒我交作业") == "neighbour"
            assert "还没有" in await room.ask(ANN, to_bot(room, "/memory"))


async def test_another_bot_can_turn_it_on_and_a_recorded_private_chat_is_still_learnt(tmp_path):
    with start(tmp_path, EVIDENCE_PLAIN_TALK="true", EVIDENCE_PRIVATE_CHATS="true") as bot:
        async with account_in(bot, "一班") as (gateway, _):
            assert await gateway.ask(ANN, "哈哈哈") == "neighbour"
            assert "【记忆问答】" in await gateway.ask(ANN, "我对花生过敏")
            await eventually(lambda: files_holding(bot.data, "花生"))
            await gateway.ask(ANN, "/dream")
            assert "更新了 1 条" in await gateway.peer.reply()
