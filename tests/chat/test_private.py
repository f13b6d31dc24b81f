"""Commands in a private chat, and the welcome, through a running bot."""

import asyncio
import time
from contextlib import asynccontextmanager
from itertools import count

import pytest

from ..loopback import LOAD_PLUGIN, connected, running_bot
from ..room import NEVER, SUPERUSER, Room, refuse, text
from ..support import ANN, BOB, OWNER, eventually, files_holding

NEIGHBOUR = """
@nonebot.on_message(priority=50).handle()
async def neighbour(matcher: nonebot.matcher.Matcher, event: nonebot.adapters.onebot.v11.PrivateMessageEvent):
    await matcher.send("neighbour")
"""
_numbers = count(730_000_001)


def start(folder, **variables):
    variables |= {"EVIDENCE_ASK_COOLDOWN": "0", "EVIDENCE_BACKFILL_MESSAGES": "0", "EVIDENCE_DREAM_CRON": NEVER}
    return running_bot(folder, {"SUPERUSERS": f'["{SUPERUSER}"]', **variables}, LOAD_PLUGIN + NEIGHBOUR)


@pytest.fixture(scope="module")
def served(tmp_path_factory, shared_endpoint):
    model = {"EVIDENCE_LLM_BASE_URL": shared_endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    with start(tmp_path_factory.mktemp("private"), **model) as bot:
        yield bot


class Gateway:
    """One account, its groups and their members."""

    def __init__(self, names):
        self.names = {next(_numbers): name for name in names}
        self.roles = {number: {OWNER: "owner"} for number in self.names}

    def member(self, params):
        if not (role := self.roles[params["group_id"]].get(str(params["user_id"]))):
            raise LookupError(f"群({params['group_id']})成员{params['user_id']}不存在")
        return {"user_id": params["user_id"], "role": role}

    def newcomer(self, *rooms):
        user = str(next(_numbers))
        for room in rooms:
            self.roles[room.number][user] = "member"
        return user

    def lookups(self):
        return sum(action.startswith("get_group_") for action, _ in self.peer.calls)

    async def whisper(self, user, content, **fields):
        event = self.peer.message(0, int(user), content, message_type="private", sub_type="friend")
        del event["group_id"]
        await self.peer.emit(event | fields)

    async def recall(self, user, message_id):
        notice = {"post_type": "notice", "notice_type": "friend_recall", "time": 1}
        await self.peer.emit(notice | {"user_id": int(user), "message_id": message_id})

    async def ask(self, user, content, **fields):
        await self.whisper(user, content, **fields)
        self.last = await asyncio.wait_for(self.peer.sent.get(), 60)
        assert self.last["message_type"] == "private" and self.last["user_id"] == int(user)
        assert "group_id" not in self.last, "NapCat might post it there"
        return "".join(segment["data"]["text"] for segment in self.last["message"])


@asynccontextmanager
async def account_in(bot, *names):
    gateway = Gateway(names)
    listed = [{"group_id": number, "group_name": name} for number, name in gateway.names.items()]
    handlers = {"get_group_list": lambda _params: listed, "get_group_member_info": gateway.member}
    async with connected(bot, next(_numbers), handlers) as gateway.peer:
        yield gateway, *(Room(gateway.peer, number) for number in list(gateway.names)[:2])


def answering(words):
    return lambda call: {"text": words, "refs": ["1"]}


async def test_a_private_fact_is_in_no_journal_and_never_shown_in_the_group(served):
    async with account_in(served, "高数一班") as (gateway, room):
        me, other = gateway.newcomer(room), gateway.newcomer(room)
        await room.ask(me, "/memory add 喜欢乌龙茶")
        added = await gateway.ask(me, "/memory add 待办 明天去面试星云科技")
        assert "星云科技" in added and f"高数一班（{room.number}）" in added
        assert "星云科技" in await gateway.ask(me, "/记忆")
        assert "星云科技" in await gateway.ask(OWNER, "/memory why 2")
        assert "星云科技" not in await gateway.ask(other, "/memory search 面试")
        for user in (me, OWNER, other):
            for command in ("/memory", "/memory todo", "/memory search 面试", "/memory why 2", "/recap"):
                assert "星云科技" not in await room.ask(user, command)
        listing = await room.ask(me, "/memory")
        assert "乌龙茶" in listing and "私聊" in listing
        assert not files_holding(served.data / "groups", "星云科技") and not list(served.data.glob("groups/private-*"))


async def test_recalling_a_private_command_withdraws_it_even_across_the_menu(served):
    async with account_in(served, "高数一班", "羽毛球社") as (gateway, maths, club):
        me = gateway.newcomer(maths, club)
        for room in (maths, club):
            await room.ask(me, "/memory")
        await gateway.ask(me, "/memory add 我养了乌龟", message_id=70)
        await gateway.recall(me, 70)
        assert "没有执行" in await gateway.ask(me, "1")
        await gateway.ask(me, "/memory add 待办 去拿雾化药", message_id=71)
        await gateway.ask(me, "/memory edit 1 去拿止咳糖浆", message_id=72)
        listing = await maths.ask(me, "/memory todo")
        assert "私聊" in listing and "别人的" not in listing
        await gateway.recall(me, 72)
        await eventually(lambda: not files_holding(served.data, "止咳糖浆"))
        assert "雾化药" in await gateway.ask(me, "/memory")
        await gateway.recall(me, 71)
        await eventually(lambda: not files_holding(served.data, "雾化药"))

        other = gateway.newcomer(maths, club)
        await gateway.ask(other, "/memory remind 明天中午 给奶奶买毛线", message_id=73)
        assert "提醒你" in await gateway.ask(other, "1")
        await gateway.recall(other, 73)
        await eventually(lambda: not files_holding(served.data, "毛线"))


async def test_a_private_fact_that_was_undone_is_not_redone_in_the_group(served):
    async with account_in(served, "一班") as (gateway, room):
        user = gateway.newcomer(room)
        await room.say(user, "大家好呀")
        assert "记下了" in await gateway.ask(user, "记住我养了一只守宫")
        assert "已撤销" in await gateway.ask(user, "/memory undo 1")
        assert "守宫" not in await room.ask(user, "/memory redo 1") + await room.ask(OWNER, "/dream redo #1")
        assert "守宫" in await gateway.ask(user, "/memory redo 1")


async def test_each_command_checks_membership_and_role_afresh(served):
    async with account_in(served, "高数一班") as (gateway, room):
        me = gateway.newcomer(room)
        assert "管理员" in await gateway.ask(me, "/dream set 欢迎 开")
        gateway.roles[room.number][me] = "admin"
        before = gateway.lookups()
        assert "已设置" in await gateway.ask(me, "/dream set 欢迎 开")
        assert gateway.lookups() == before + 1
        gateway.peer.handlers["get_group_member_info"] = refuse
        assert "暂时没能" in await gateway.ask(me, "/memory")
        made_up = {"user_id": int(me), "nickname": "", "join_time": 0, "role": "member"}
        gateway.peer.handlers["get_group_member_info"] = lambda _params: made_up
        gateway.peer.handlers["get_group_member_list"] = lambda _params: [{"user_id": int(OWNER), "role": "owner"}]
        assert "已经不在" in await gateway.ask(me, "/memory")
        assert "没找到你所在的群" in await gateway.ask(me, "/memory")


async def test_with_several_groups_the_command_waits_for_a_choice(served):
    async with account_in(served, "高数一班", "羽毛球社") as (gateway, maths, club):
        me = gateway.newcomer(maths, club)
        await maths.ask(OWNER, "/memory add 群 作业手写")
        await club.ask(OWNER, "/memory add 群 自带球拍")
        assert await gateway.ask(me, "2") == "neighbour"
        menu = await gateway.ask(me, "/memory group")
        assert "1. 高数一班" in menu and "2. 羽毛球社" in menu
        for others in ("/天气 杭州", "/高数", "7"):
            assert await gateway.ask(me, others) == "neighbour"
        assert "自带球拍" in await gateway.ask(me, "2")
        assert await gateway.ask(me, "1") == "neighbour"
        assert "自带球拍" in await gateway.ask(me, "/memory group")
        assert "高数一班" in await gateway.ask(me, "/记忆 切换 高数")
        assert "作业手写" in await gateway.ask(me, "/memory group")
        assert "2. 羽毛球社" in await gateway.ask(me, "/memory switch")
        assert "羽毛球社" in await gateway.ask(me, str(club.number))
        assert "自带球拍" in await gateway.ask(me, "/memory group")


async def test_a_private_conversation_is_apart_and_a_reply_goes_on_in_its_own_group(served, endpoint):
    async with account_in(served, "高数一班", "羽毛球社") as (gateway, maths, club):
        me = gateway.newcomer(maths, club)
        await maths.say(OWNER, "补考安排在周四下午")
        await gateway.ask(me, "/ask 补考是哪天，我挂了线代")
        endpoint.then(answering("周四"), answering("下午"), answering("周四"))
        assert "周四" in await gateway.ask(me, "高数一班")
        reply = {"type": "reply", "data": {"id": str(gateway.last["message_id"])}}
        await gateway.ask(me, "/memory switch 羽毛球")
        assert "高数一班" in await gateway.ask(me, [reply, text("补考是上午还是下午")])
        assert "线代" in endpoint.calls[-1].user
        await maths.ask(me, "/ask 补考是哪天")
        assert "线代" not in endpoint.calls[-1].user and not files_holding(served.data, "线代")


async def test_a_stranger_learns_nothing_and_costs_a_bounded_number_of_calls(served):
    async with account_in(served, *(f"第{number}班" for number in range(300))) as (gateway, room, quiet):
        stranger, known, lurker = gateway.newcomer(), gateway.newcomer(room), gateway.newcomer(quiet)
        await room.say(known, "大家好呀")
        commands = ("/memory", "/memory forget me", f"/memory switch {room.number}", "/memory switch 12345")
        [refusal] = {await gateway.ask(stranger, command) for command in commands}
        assert "没找到你所在的群" in refusal
        assert "第0班" in await gateway.ask(known, "/memory") and gateway.lookups() < 12
        assert "第1班" in await gateway.ask(lurker, "/memory", sub_type="group", group_id=quiet.number)


async def test_someone_who_left_can_be_erased_and_nothing_more(served):
    async with account_in(served, "高数一班", "羽毛球社") as (gateway, left, club):
        me = gateway.newcomer(club)
        await left.say(me, "我住在桂花巷")
        assert "羽毛球社" in await gateway.ask(me, "/memory")
        assert "没找到这个群" in await gateway.ask(me, f"/memory switch {left.number}")
        assert f"2. 群 {left.number}" in await gateway.ask(me, "/memory forget me")
        assert "永久删除" in await gateway.ask(me, "2")
        assert "已经全部删除" in await gateway.ask(me, "/memory forget me confirm")
        assert not files_holding(served.data, "桂花巷")
        assert "羽毛球社" in await gateway.ask(me, "/memory group")


async def test_a_long_reply_arrives_whole(served):
    async with account_in(served, "高数一班") as (gateway, _):
        for number in range(1, 7):
            await gateway.ask(OWNER, f"/memory add 第{number}段" + "很长的话" * 33)
        parts = [await gateway.ask(OWNER, "/memory why 1 2 3 4 5 6")]
        while "高数一班" not in parts[-1]:
            parts.append(await gateway.peer.reply())
        assert len(parts) > 1 and "".join(parts).count("很长的话") == 2 * 6 * 33


async def test_a_recorded_private_chat_keeps_its_scope_and_no_word_about_a_group(tmp_path):
    with start(tmp_path, EVIDENCE_PRIVATE_CHATS="true") as bot:
        async with account_in(bot, "高数一班") as (gateway, room):
            me = gateway.newcomer(room)
            await room.ask(OWNER, "/memory add 群 作业手写")
            await gateway.ask(me, "/memory add 喜欢乌龙茶")
            assert "2. 这个私聊" in await gateway.ask(me, "/memory switch")
            await gateway.ask(me, "1")
            assert "作业手写" in await gateway.ask(me, "/memory search 手写")
            echo = gateway.peer.message(0, gateway.peer.self_id, gateway.last["message"], message_type="private")
            ids = {"message_id": gateway.last["message_id"], "target_id": int(me)}
            await gateway.peer.emit(echo | ids | {"post_type": "message_sent"})
            assert "乌龙茶" not in await gateway.ask(me, "/memory")
            await gateway.ask(me, "/memory switch 私聊")
            assert "乌龙茶" in await gateway.ask(me, "/memory")
            own = bot.data / "groups" / f"private-{me}"
            assert files_holding(own, "乌龙茶") and not files_holding(own, "手写") and not files_holding(own, "高数")


async def join(room, *users):
    for user in users:
        notice = {"post_type": "notice", "notice_type": "group_increase", "sub_type": "approve", "operator_id": 0}
        await room.peer.emit({**notice, "time": int(time.time()), "group_id": room.number, "user_id": int(user)})


async def test_newcomers_get_the_rules_once_and_the_list_leads_with_them(served):
    async with account_in(served, "高数一班", "羽毛球社") as (gateway, room, unasked):
        for fact in ("文件 课件在群文件里", "禁止发广告", "待办 2099-01-02 交表", "进群请改名片"):
            await room.ask(OWNER, f"/memory add 群 {fact}")
        listing = await room.ask(ANN, "/memory group")
        assert sorted(("课件", "交表", "名片", "广告"), key=listing.index) == ["广告", "名片", "交表", "课件"]
        await room.ask(OWNER, "/dream set welcome on")
        async with connected(served, next(_numbers)) as second:
            await join(unasked, ANN)
            await join(room, gateway.peer.self_id, ANN, BOB, ANN)
            await join(Room(second, room.number), ANN, second.self_id)
            waits = [asyncio.create_task(peer.sent.get()) for peer in (gateway.peer, second)]
            [done], [idle] = await asyncio.wait(waits, timeout=60, return_when=asyncio.FIRST_COMPLETED)
            idle.cancel()
            sent = done.result()
            assert sent["group_id"] == room.number
            assert [part["data"]["qq"] for part in sent["message"] if part["type"] == "at"] == [ANN, BOB]
            words = sent["message"][-1]["data"]["text"]
            assert "· 禁止发广告\n· 进群请改名片\n" in words and "/记忆 忘记我" in words and "交表" not in words
            assert "已停止" in await room.ask(OWNER, "/dream off") and second.sent.empty()


async def test_a_welcome_is_short_and_claims_no_recording_that_is_off(served):
    async with account_in(served, "高数一班") as (_, room):
        for number in range(8):
            await room.ask(OWNER, f"/memory add 群 第{number}条" + "不许刷屏" * 30)
        await room.ask(OWNER, "/dream set welcome on")
        await room.ask(OWNER, "/dream off")
        await join(room, ANN)
        words = await room.peer.reply()
        assert len(words) < 600 and "/记忆 本群" in words and "没有记录" in words and "我会记录" not in words
