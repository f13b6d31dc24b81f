"""Questions and the API in real bots: one with the mock endpoint and every option on, and one with the defaults."""

import asyncio
import json
import threading
import time
from pathlib import Path

import pytest

from nonebot_plugin_evidence.fronts.cli.loopback import BOT_ID

from ..endpoint import Raw, completion
from ..loopback import LOAD_PLUGIN, connected, running_bot
from ..support import ANN, BOB, NAMES, OWNER, eventually, files_holding
from .support import citing, section

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat_with_memory.py"
NEIGHBOUR = """
import dataclasses, json
from nonebot.adapters.onebot.v11 import Bot, MessageEvent, MessageSegment
memory = nonebot.require("nonebot_plugin_evidence")
heard = {}

@memory.on_profile_change
async def broken(group, facts):
    raise RuntimeError("a broken hook")

@memory.on_profile_change
async def listen(group, facts):
    heard.setdefault(group, []).extend(facts)

@nonebot.on_message(priority=50).handle()
async def neighbour(bot: Bot, event: MessageEvent):
    text = event.get_plaintext().strip()
    if text.startswith("/api "):
        name, arguments, options = json.loads(text[5:])
        try:
            result = heard.get(*arguments) if name == "heard" else await getattr(memory, name)(*arguments, **options)
        except Exception as error:
            result = type(error).__name__
        await bot.send(event, MessageSegment.text(json.dumps(result, default=lambda v: getattr(v, "text", None) is not None and vars(v))))
    elif event.to_me:
        await bot.send(event, "neighbour")
"""
AT_BOT = {"type": "at", "data": {"qq": str(BOT_ID)}}


@pytest.fixture(scope="module")
def full_bot(tmp_path_factory, shared_endpoint):
    variables = {
        "EVIDENCE_LLM_BASE_URL": shared_endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_ASK_ON_MENTION": "true",
        "EVIDENCE_ASK_COOLDOWN": "0",
        "EVIDENCE_PRIVATE_CHATS": "true",
        "EVIDENCE_BACKFILL_MESSAGES": "0",
    }
    folder = tmp_path_factory.mktemp("full")
    (folder / ".env").write_text(f"CHAT_BASE_URL={shared_endpoint.url}\nCHAT_API_KEY=k\nCHAT_MODEL=chatty\n", "utf-8")
    (folder / EXAMPLE.name).write_bytes(EXAMPLE.read_bytes())
    with running_bot(folder, variables, f"assert nonebot.load_plugin({EXAMPLE.stem!r})\n{NEIGHBOUR}") as bot:
        yield bot


@pytest.fixture(scope="module")
def plain_bot(tmp_path_factory):
    with running_bot(tmp_path_factory.mktemp("plain"), {}, LOAD_PLUGIN + NEIGHBOUR) as bot:
        yield bot


class Room:
    def __init__(self, peer, group):
        self.peer, self.group = peer, group

    async def say(self, user, *parts, private=False):
        segments = [{"type": "text", "data": {"text": part}} if isinstance(part, str) else part for part in parts]
        role = "owner" if user == OWNER else "member"
        event = self.peer.message(self.group, int(user), segments, name=NAMES[user], role=role)
        if private:
            event |= {"message_type": "private", "sub_type": "friend"}
            del event["group_id"]
        await self.peer.emit(event)
        return event

    async def ask(self, user, *parts, **options):
        await self.say(user, *parts, **options)
        sent = await asyncio.wait_for(self.peer.sent.get(), 60)
        self.reply_to_last = {"type": "reply", "data": {"id": str(sent["message_id"])}}
        [segment] = sent["message"]
        return segment["data"]["text"]

    async def api(self, name, *arguments, **options):
        return json.loads(await self.ask(OWNER, "/api " + json.dumps([name, arguments, options])))

    async def recall(self, event):
        notice = {"post_type": "notice", "notice_type": "group_recall", "time": int(time.time())}
        await self.peer.emit(
            {**notice, "operator_id": event["user_id"]}
            | {key: event[key] for key in ("group_id", "user_id", "message_id")}
        )


@pytest.fixture
async def room(full_bot, endpoint, group_number):
    async with connected(full_bot) as peer:
        room = Room(peer, group_number)
        room.first = await room.say(BOB, "例会改到周四晚上")
        yield room


@pytest.fixture
async def plain_room(plain_bot, group_number):
    async with connected(plain_bot) as peer:
        room = Room(peer, group_number)
        await room.say(BOB, "例会改到周四晚上")
        yield room


async def test_an_answer_names_speaker_date_and_words_and_a_reply_continues_it(room, endpoint):
    endpoint.otherwise = citing("周四", "〈用户A〉说是周四 [CQ:at,qq=all]")
    answer, _, source = (await room.ask(ANN, "/问 例会是周几")).splitlines()
    assert answer.startswith("【记忆问答】山雀说是周四")
    assert source.startswith(("山雀 今天", "山雀 昨天（周")) and "：「例会改到周四" in source
    assert (await room.ask(ANN, room.reply_to_last, AT_BOT, " 那几点呢")).startswith("【记忆问答】")
    assert section(endpoint.calls[-1], "最近的对话").startswith("问：例会是周几")


async def test_a_cited_fact_shows_the_words_behind_it(room, endpoint):
    await room.ask(ANN, "/memory add 我对花生过敏")
    endpoint.then(citing("花生", "花生"))
    assert (await room.ask(ANN, "/ask 我对什么过敏")).endswith("：「我对花生过敏」（#1）")


async def test_a_mention_asks_but_thanks_commands_and_other_plugins_replies_pass_on(room, endpoint):
    endpoint.otherwise = citing("周四", "周四")
    quoting = {"type": "reply", "data": {"id": str(room.first["message_id"])}}
    assert (await room.ask(ANN, quoting, AT_BOT, " 例会是周几")).startswith("【记忆问答】周四")
    assert (await room.ask(ANN, AT_BOT, " 例会是周几")).startswith("【记忆问答】周四")
    assert await room.ask(ANN, room.reply_to_last, "谢谢") == "neighbour"
    assert await room.ask(ANN, room.reply_to_last, AT_BOT, " 例会是周几") == "neighbour"
    assert await room.ask(ANN, AT_BOT, " /weather 杭州") == "neighbour"
    assert len(endpoint.calls) == 2


async def test_a_refused_key_is_not_reported_as_a_lack_of_evidence(room, endpoint):
    endpoint.otherwise = Raw(401, {"error": {"message": "bad key"}})
    reply = await room.ask(ANN, "/ask 例会是周几")
    assert endpoint.calls and "证据不足" not in reply and "【记忆问答】" not in reply


async def test_questions_do_not_pile_up_and_a_recall_meanwhile_stops_the_answer(room, endpoint):
    go = threading.Event()
    endpoint.then(lambda call: go.wait(60) and {"text": "周四", "refs": ["1"]})
    await room.say(ANN, "/ask 例会是周几")
    await eventually(lambda: endpoint.calls)
    await room.recall(room.first)
    await room.say(ANN, "/ask 例会在哪")
    refused = await room.ask(ANN, "/ask 例会几点")
    go.set()
    assert "还没答完" in refused
    assert "撤回" in await room.peer.reply()
    assert await room.peer.reply() == "【记忆问答】证据不足"


async def test_a_private_chat_is_sealed_from_groups_and_other_private_chats(room, endpoint, full_bot):
    assert await room.ask(ANN, "我在偷偷准备跳槽面试", private=True) == "neighbour"
    await room.ask(ANN, "/memory add 跳槽想去杭州", private=True)
    endpoint.then(citing("面试", "在准备面试"))
    assert "偷偷准备" in await room.ask(ANN, "/ask 跳槽怎么样，例会是周几", private=True)
    assert "周四" not in endpoint.calls[0].user
    assert await room.ask(ANN, "/ask 跳槽") == await room.ask(BOB, "/ask 跳槽", private=True) == "【记忆问答】证据不足"
    assert not files_holding(full_bot.data / "groups" / str(room.group), "面试")
    assert [fact["text"] for fact in await room.api("get_profile", f"private-{ANN}", ANN)] == ["跳槽想去杭州"]
    assert await room.api("get_profile", room.group, ANN) == []


async def test_the_example_gives_another_plugin_the_memory(room, endpoint):
    await room.ask(ANN, "/memory add 回答要简短")
    endpoint.then(completion("〈用户A〉说是周四 [CQ:at,qq=all]"))
    assert await room.ask(ANN, "/chat 山雀说例会是周几") == "山雀说是周四 [CQ:at,qq=all]"
    [call] = endpoint.calls
    assert call.body["model"] == "chatty" and call.user == "〈用户A〉说例会是周几"
    assert "例会改到周四" in call.system and "回答要简短" in call.system and "山雀" not in call.system


async def test_without_an_endpoint_results_are_shown_and_the_cooldown_is_per_member(plain_room):
    assert "想问什么" in await plain_room.ask(ANN, "/ask")
    assert "最多 500" in await plain_room.ask(ANN, "/ask " + "长" * 501)
    heading, _, result, *_ = (await plain_room.ask(ANN, "/ask 例会是周几")).splitlines()
    assert "没有配置模型" in heading and result.startswith("山雀") and "例会改到周四" in result
    assert "问得太快" in await plain_room.ask(ANN, "/ask 例会是周几")
    assert await plain_room.ask(BOB, "/ask 量子力学") == "【记忆问答】证据不足"


async def test_mentions_and_private_chats_are_left_alone_by_default(plain_room, plain_bot):
    assert await plain_room.ask(ANN, AT_BOT, " 例会是周几") == "neighbour"
    assert await plain_room.ask(ANN, "悄悄问一句", private=True) == "neighbour"
    assert "没能向 QQ 确认" in await plain_room.ask(ANN, "/ask 悄悄问一句", private=True)
    assert (await plain_room.api("get_context", f"private-{ANN}", ANN))["text"] == ""
    assert not files_holding(plain_bot.data, "悄悄问") and not list(plain_bot.data.glob("groups/private-*"))


async def test_the_api_reads_profiles_searches_and_builds_context(plain_room):
    room, group = plain_room, plain_room.group
    await room.ask(ANN, "/memory add 背景 对花生过敏")
    await room.ask(OWNER, "/memory add 群 禁止发广告")
    stated = {"subject": ANN, "kind": "背景", "text": "对花生过敏", "due": None, "state": "current", "confirmed": True}
    stated |= {"topic": None, "until": None}
    assert await room.api("get_profile", group, int(ANN)) == [{"id": 1, **stated}]
    assert [fact["text"] for fact in await room.api("get_profile", group)] == ["禁止发广告"]
    assert [(hit["user"], hit["fact"]) for hit in await room.api("search_memory", group, "例会")] == [(BOB, 0)]
    assert await room.api("search_memory", group, "花生") == []
    assert [hit["fact"] for hit in await room.api("search_memory", group, "花生", member=ANN)] == [1]
    text = (await room.api("get_context", group, BOB, "花生"))["text"]
    assert "禁止发广告" in text and "过敏" not in text


async def test_the_api_refuses_bad_arguments_and_creates_nothing(plain_room, plain_bot):
    api, group = plain_room.api, plain_room.group
    assert await api("get_context", "../x", ANN) == await api("get_profile", group, "白鹭") == "InputError"
    assert (
        await api("get_context", group, ANN, budget=5) == await api("search_memory", group, "x" * 501) == "InputError"
    )
    assert await api("on_profile_change", "not async") == "TypeError"
    assert await api("get_profile", 123456) == await api("search_memory", 123456, "例会") == []
    assert not (plain_bot.data / "groups" / "123456").exists()


async def test_a_hook_hears_each_change_in_order_whatever_another_hook_does(plain_room):
    await plain_room.say(ANN, "以后默认给我简短结论，别写长段")
    await plain_room.ask(ANN, "/memory add 待办 续证书")
    await plain_room.ask(ANN, "/memory done 1")
    await plain_room.ask(ANN, "/memory forget 1")
    await plain_room.say(OWNER, "/dream")
    while "【" not in await plain_room.peer.reply():
        pass
    for _ in range(200):
        if len(heard := await plain_room.api("heard", str(plain_room.group))) >= 4:
            break
    changes = [(fact["id"], fact["state"], fact["text"]) for fact in heard[:3]]
    assert changes == [(1, "current", "续证书"), (1, "done", "续证书"), (1, "withdrawn", "")]
    assert {(fact["state"], fact["confirmed"]) for fact in heard[3:]} == {("current", False)}
