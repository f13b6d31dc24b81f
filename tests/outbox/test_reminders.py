"""A class group's week, played to a running bot whose clock the test moves."""

import asyncio
from contextlib import asynccontextmanager
from datetime import datetime
from itertools import count

import pytest

from nonebot_plugin_evidence.fronts.chat.reminders import wish_in
from nonebot_plugin_evidence.language.dates.requests import timing_in
from nonebot_plugin_evidence.settings import Settings

from ..loopback import LOAD_PLUGIN, running_bot
from ..posting import DRAIN
from ..room import NEVER, at_sign, entered, text
from ..support import ANN, BOB, OWNER, at, files_holding

# "clock N" sets the time, runs the minute's job, and answers when that is through.
WITH_CLOCK = f"""import time
offset, real_time = [0], time.time
time.time = lambda: real_time() + offset[0]
{LOAD_PLUGIN}{DRAIN}
from nonebot_plugin_apscheduler import scheduler
scheduler.remove_all_jobs()
@nonebot.on_startswith("clock ").handle()
async def move(bot: nonebot.adapters.Bot, event: nonebot.adapters.Event):
    offset[0] = int(event.get_plaintext()[6:]) - real_time()
    await plugin.early_runs.run_due()
    await drain()
    await bot.call_api("moved")
"""
_groups = count(700_000_101)


class Class:
    """Times are MM-DD HH:MM in 2027, whose 03-01 is a Monday."""

    def __init__(self, room):
        self.room, self.now, self.refusal, self.friends = room, 0, "", {int(BOB), int(ANN), int(OWNER), 810000077}
        self._moved, self._posts = asyncio.Event(), []
        room.peer.handlers["moved"] = lambda _params: self._moved.set()

    async def until(self, moment, year=2027):
        """What the bot sends unasked at that time, as (where, text)."""
        self.now, self._posts, handlers = at(f"{year}-{moment}"), [], self.room.peer.handlers
        handlers.update(send_group_msg=self._to_group, send_private_msg=self._to_member)
        self._moved.clear()
        event = self.room.peer.message(1, 1, f"clock {self.now}")
        await self.room.peer.emit({**event, "message_type": "private", "sub_type": "friend"})
        await asyncio.wait_for(self._moved.wait(), 60)
        del handlers["send_group_msg"], handlers["send_private_msg"]
        print(moment, *self._posts)
        return self._posts

    async def heard(self, moment):
        return "\n---\n".join(words for where, words in await self.until(moment) if where == "group")

    async def say(self, user, content):
        return await self.room.command(user, content, time=self.now)

    async def ask(self, user, content):
        await self.say(user, content)
        print(content, "=>", reply := await self.room.peer.reply())
        return reply

    def _to_group(self, params):
        return self._deliver("group", params)

    def _to_member(self, params):
        assert "group_id" not in params
        if params["user_id"] not in self.friends:
            raise LookupError("not a friend")
        return self._deliver(str(params["user_id"]), params)

    def _deliver(self, where, params):
        if self.refusal:
            raise LookupError(self.refusal)
        self._posts.append((where, params["message"][0]["data"]["text"]))
        return {"message_id": len(self._posts)}


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    with running_bot(tmp_path_factory.mktemp("bot"), {}, WITH_CLOCK) as running:
        yield running


@asynccontextmanager
async def a_class(bot, *commands, number=None, start="03-01 10:00"):
    async with entered(bot, number or next(_groups)) as room:
        group = Class(room)
        group.at_first = await group.until(start)
        for command in commands:
            await group.ask(OWNER, command)
        yield group


def todo(words):
    return f"/memory add 群 待办 {words}"


async def test_each_thing_is_announced_once_and_before_its_time(bot):
    todos = ("明天早上7点前交体测表", "明天交班费", "明天领教材", "周三23:59前交报告")
    async with a_class(bot, "/dream remind on", *map(todo, todos), "/memory add 群 周五下午3点开班会") as group:
        assert not await group.heard("03-01 19:00")
        evening = await group.heard("03-01 20:00")
        assert "明天早上7点前交体测表" in evening and "/记忆 完成 1" in evening and "班费" not in evening
        assert not await group.heard("03-02 06:00")
        morning = await group.heard("03-02 08:30")
        assert "班费" in morning and "教材" in morning and "---" not in morning and "体测" not in morning
        assert not await group.heard("03-03 08:30")
        assert "今天23:59前交报告" in await group.heard("03-03 22:59")
        event = await group.heard("03-05 14:00")
        assert "今天下午3点开班会" in event and "完成" not in event
        assert not await group.heard("03-05 14:01")


async def test_an_evening_time_speaks_of_tomorrow_and_downtime_brings_nothing_late_or_at_night(bot):
    todos = map(todo, ("明天交班费", "周三10点交表", "周四领教材"))
    async with a_class(bot, "/dream remind on", "/dream set 提醒时间 21点", *todos) as group:
        assert "明天交班费" in await group.heard("03-01 21:00")
        assert not await group.heard("03-03 10:01")
        assert not await group.heard("03-04 02:00")
        assert "今天领教材" in await group.heard("03-04 07:00")


async def test_a_notice_by_day_is_learnt_in_time_without_a_model(bot):
    async with a_class(bot, "/dream remind on", start="03-01 15:00") as group:
        await group.say(OWNER, "今晚11点半操场集合")
        await group.say(OWNER, "明天早上7点前交体测表")
        assert not await group.heard("03-01 15:01")
        assert "还没有整理过" in await group.ask(OWNER, "/dream log")
        assert not await group.heard("03-01 15:03")
        assert "体测表" in await group.heard("03-01 20:00")
        assert "今天晚上11点半操场集合" in await group.heard("03-01 22:30")


async def test_a_time_that_is_changed_by_day_is_announced_anew_and_a_cancelled_one_not_at_all(bot):
    async with a_class(bot, "/dream remind on") as group:
        await group.say(OWNER, "今天下午3点在A301开班会")
        await group.say(OWNER, "今晚7点操场集合")
        await group.until("03-01 10:03")
        assert "下午3点在A301" in await group.heard("03-01 14:00")
        await group.say(OWNER, "班会改到5点")
        await group.say(OWNER, "今晚的集合取消")
        assert not await group.heard("03-01 14:03")
        assert "班会改到" in await group.heard("03-01 16:00")
        assert not await group.heard("03-01 18:00")


@pytest.mark.parametrize(
    ("switch", "user", "line"),
    [("off", OWNER, "今晚11点半操场集合"), ("on", OWNER, "周五下午3点开班会"), ("on", ANN, "我今晚8点去打球")],
)
async def test_no_early_run_is_made_for_what_can_wait(bot, switch, user, line):
    async with a_class(bot, f"/dream remind {switch}") as group:
        await group.say(user, line)
        await group.until("03-01 10:05")
        assert "还没有整理过" in await group.ask(OWNER, "/dream log")


async def test_early_runs_are_spaced_and_capped(bot):
    async with a_class(bot, "/dream remind on") as group:

        async def is_learnt(room, at_time):
            await group.say(OWNER, f"今晚9点在{room}教室开会")
            await group.until(f"03-01 {at_time}")
            return room in await group.ask(OWNER, "/memory todo")

        assert [await is_learnt("A100", "10:03"), await is_learnt("A101", "10:10")] == [True, False]
        assert [await is_learnt(f"B1{hour}", f"{hour}:00") for hour in range(11, 17)] == [True] * 5 + [False]


async def test_a_refused_reminder_is_tried_again_and_shown_and_one_that_timed_out_comes_once_more(bot):
    async with a_class(bot, "/dream remind on", todo("明天交班费"), todo("后天领教材")) as group:
        group.refusal = "the bot is muted"
        await group.until("03-02 08:30")
        await group.until("03-02 08:31")
        assert "待办提醒没发出去：QQ 拒绝了 2 次" in await group.ask(OWNER, "/dream status")
        group.refusal = ""
        assert not await group.heard("03-02 08:32")
        assert "班费" in await group.heard("03-02 08:36")
        assert "没发出去" not in await group.ask(OWNER, "/dream status")
        group.refusal = "Timeout: NTEvent serviceAndMethod:NodeIKernelMsgService/sendMsg"
        await group.until("03-03 08:30")
        assert "待办提醒未确认送达" in await group.ask(OWNER, "/dream status")
        group.refusal = ""
        again = await group.heard("03-03 08:31")
        assert "领教材" in again and "重发" in again
        assert not await group.heard("03-03 09:30")


async def test_a_digest_is_one_message_a_day_that_no_reminder_repeats(bot):
    async with a_class(bot, "/dream remind on", "/dream digest on") as group:
        await group.until("03-01 12:00")
        for command in (todo("明天交班费"), todo("明天下午4点交表"), "/memory add 群 不许代签到"):
            await group.ask(OWNER, command)
        group.refusal = "the bot is muted"
        await group.until("03-02 08:30")
        group.refusal = ""
        digest = await group.heard("03-02 08:31")
        assert digest.startswith("【记忆早报】3月2日 周二") and "---" not in digest
        assert [digest.count(words) for words in ("班费", "交表", "代签到", "tokens", "证据")] == [1, 1, 1, 0, 0]
        await group.until("03-02 08:40")
        await group.ask(OWNER, "/dream set 早报时间 9点")
        await group.ask(OWNER, "/memory add 群 上课不许吃东西")
        assert not await group.heard("03-02 09:00")
        assert "交表" in await group.heard("03-02 15:00")
        assert "吃东西" in await group.heard("03-03 09:00")


async def test_a_members_own_reminder_comes_in_private_at_its_time(bot):
    async with a_class(bot) as group:
        me = at_sign(group.room.peer.self_id)
        assert "明天（周二）08:00" in await group.ask(ANN, "/memory remind 明早8点 交作业")
        assert "今天（周一）10:30" in await group.ask(BOB, [me, text(" 半小时后提醒我关火")])
        assert "明天（周二）15:00" in await group.ask(ANN, [me, text(" 提醒我明天下午3点取快递")])
        assert "3月5日（周五）20:00" in await group.ask(ANN, "/记忆 提醒我周五晚上给家里打电话")
        assert "取快递" in await group.ask(ANN, "/memory remind")
        assert "取快递" not in await group.ask(BOB, "/记忆 提醒")
        assert "没有第 2 个" in await group.ask(BOB, "/memory remind cancel 2")
        assert "已取消" in await group.ask(ANN, "/记忆 提醒 取消 2")
        assert not await group.until("03-01 10:29")
        assert await group.until("03-01 10:31") == [(BOB, "【提醒】关火")]
        assert await group.until("03-02 08:00") == [(ANN, "【提醒】交作业")]
        assert not await group.until("03-02 15:00")
        assert not await group.until("03-02 15:00", year=2028), "a clock that has leapt"
        assert await group.until("03-05 20:00") == [(ANN, "【提醒】给家里打电话")]
        for written, answer in (("交作业", "什么时候"), ("今天早上8点 交", "已经过了"), ("开学那天8点 交", "拿不准")):
            assert answer in await group.ask(ANN, f"/memory remind {written}")
        replies = [await group.ask(ANN, f"/memory remind 2027-12-{day:02} 交表") for day in range(1, 22)]
        assert "私聊提醒你" in replies[19] and "最多" in replies[20]


@pytest.mark.parametrize(
    ("said", "moment", "about"),
    [
        ("过半小时提醒我关火", "03-01 21:40", "关火"),
        ("明早七点半叫我起床", "03-02 07:30", "起床"),
        ("提醒我十点睡觉", "03-01 22:00", "睡觉"),
        ("提醒我明天8点去买明天晚上的票", "03-02 08:00", "去买明天晚上的票"),
        ("提醒我明天8点3班开会", "03-02 08:00", "3班开会"),
        ("提醒我交作业 明天8点", "03-02 08:00", "交作业"),
        ("remind me tomorrow at 3pm to pay", "03-02 15:00", "pay"),
    ],
)
def test_a_wish_is_split_into_its_time_and_its_words(said, moment, about):
    now = datetime.fromtimestamp(at("2027-03-01 21:10"), Settings().zone)
    timing = timing_in(wish_in(said), now)
    assert (timing.at.timestamp(), timing.subject) == (at(f"2027-{moment}"), about)


def test_other_talk_of_reminding_is_no_wish():
    assert not any(map(wish_in, ("谢谢提醒我", "你别提醒我了", "提醒我作业什么时候交", "以后叫我阿白", "提醒我们一下")))


async def test_a_series_outlasts_downtime_a_refusal_and_a_wrong_clock_and_ends_on_its_day(bot):
    async with a_class(bot) as group:
        request = await group.say(ANN, "/记忆 提醒 每天8点吃药，到20号为止")
        assert "每天 08:00（下次是明天，周二，到3月20日为止）" in await group.room.peer.reply()
        assert await group.until("03-02 08:00") == [(ANN, "【提醒】吃药")]
        assert not await group.until("03-02 08:01")
        group.refusal = "no"
        await group.until("03-03 08:00")
        assert (await group.ask(ANN, "/memory remind")).count("吃药（没发出去") == 1
        group.refusal = ""
        assert [words[:6] for where, words in await group.until("03-15 09:00") if where == ANN] == ["【提醒】吃药"]
        assert not await group.until("03-15 09:00", year=2028)
        assert not await group.until("03-15 09:05")
        assert await group.until("03-20 08:00") == [(ANN, "【提醒】吃药")]
        assert not await group.until("03-21 08:00")
        await group.room.recall(request)
        assert not await group.until("03-10 08:00")


async def test_an_admin_reminds_the_group_once_or_each_week(bot):
    async with a_class(bot) as group:
        assert "只有管理员" in await group.ask(ANN, "/记忆 提醒大家 明天下午两点 交钱")
        assert "在群里提醒大家" in await group.ask(OWNER, "/记忆 提醒大家 每周五下午两点 开组会")
        await group.ask(OWNER, "/memory remind group 明天下午两点 交学期计划")
        assert "101. 每周五 14:00" in await group.ask(ANN, "/memory remind")
        assert "管理员" in await group.ask(ANN, "/memory remind cancel 101")
        assert await group.heard("03-02 14:00") == "【提醒】交学期计划"
        assert await group.heard("03-05 14:00") == "【提醒】开组会"
        assert not await group.heard("03-12 20:00"), "too late to be of use"
        assert "已取消 1 个" in await group.ask(OWNER, "/memory remind cancel 101")
        assert "每周五 14:00" in await group.ask(OWNER, "/memory undo")
        assert await group.heard("03-19 14:00") == "【提醒】开组会"
        await group.ask(OWNER, "/memory remind cancel 101")
        assert "不能提醒全群" in await group.ask(OWNER, "/记忆 提醒大家 每天9点 我确诊了抑郁症")
        request = await group.say(OWNER, "/记忆 提醒大家 每天14点 喂斑马鱼")
        await group.room.peer.reply()
        await group.room.recall(request)
        assert not await group.heard("03-26 14:00")
        assert "斑马鱼" not in await group.ask(ANN, "/memory remind")


async def test_a_weekly_fact_is_announced_each_week_and_follows_changes(bot):
    facts = ("/memory add 群 每周五下午三点组会", "/memory add 群 周一到周五每天9点签到")
    async with a_class(bot, "/dream remind on", *facts) as group:
        assert not await group.heard("03-02 08:00")
        assert "#1 每周五下午三点组会，今天 15:00" in await group.heard("03-05 14:00")
        assert not await group.heard("03-05 14:30")
        assert "组会" in await group.heard("03-12 14:00")
        assert "每周四下午4点组会" in await group.ask(OWNER, "/memory edit 1 改到每周四下午4点")
        assert "今天 16:00" in await group.heard("03-18 15:00")
        assert not await group.heard("03-19 14:00")
        await group.ask(OWNER, "/memory forget 1")
        assert not await group.heard("03-25 15:00")


async def test_a_reminder_for_a_listed_todo_follows_it(bot):
    async with a_class(bot, todo("周三下午3点交表"), todo("周四交班费")) as group:
        assert "后天（周三）14:00" in await group.ask(ANN, "/memory remind 1")
        assert "后天（周三）14:30" in await group.ask(BOB, "/memory remind 1 提前半小时")
        assert "明天（周二）21:00" in await group.ask(BOB, "/memory remind 2 明晚9点")
        await group.ask(OWNER, "/memory forget 2")
        assert await group.until("03-03 14:00") == [(ANN, "【提醒】#1 今天下午3点交表")]
        assert [where for where, _ in await group.until("03-03 14:30")] == [BOB]


async def test_own_reminders_survive_a_restart_and_go_with_a_recall_or_an_erasure(tmp_path):
    variables = {"EVIDENCE_DREAM_CRON": NEVER}
    with running_bot(tmp_path, variables, WITH_CLOCK) as bot:
        async with a_class(bot, number=700000001) as group:
            await group.ask(OWNER, "/memory remind 明早8点 交作业")
            await group.ask(BOB, "/memory remind 明早8点 买紫水晶")
            request = await group.say(ANN, "/memory remind 明早8点 喂斑马鱼")
            await group.room.peer.reply()
            await group.room.recall(request)
            await group.until("03-01 10:05")
            await group.ask(BOB, "/memory forget me")
            await group.ask(BOB, "/memory forget me confirm")
    assert not files_holding(tmp_path / "data", "紫水晶") and not files_holding(tmp_path / "data", "斑马鱼")
    assert files_holding(tmp_path / "data", "交作业")
    with running_bot(tmp_path, variables, WITH_CLOCK) as bot:
        async with a_class(bot, number=700000001, start="03-02 09:00") as group:
            assert group.at_first == [(OWNER, "【提醒】交作业（本该在今天（周二）08:00 提醒你，抱歉晚了）")]


async def test_a_reminder_asked_for_in_private_is_not_shown_to_the_group_and_goes_with_its_recall(bot):
    async with a_class(bot, "/memory group", start="03-01 10:00") as group:
        peer = group.room.peer
        await group.say("810000077", "大家好")
        peer.handlers["get_group_member_info"] = lambda params: {**params, "role": "member"}

        async def in_private(words):
            event = peer.message(group.room.number, 810000077, words, time=group.now)
            await peer.emit({**event, "message_type": "private", "sub_type": "group"})
            return event, await peer.reply()

        assert "明天（周二）08:00" in (await in_private("提醒我明早8点买花"))[1]
        request, _ = await in_private("/memory remind 明早8点 喂猫")
        listing = await group.ask("810000077", "/memory remind")
        assert "私聊里设的" in listing and "买花" not in listing
        recall = {"post_type": "notice", "notice_type": "friend_recall", "time": group.now, "user_id": 810000077}
        await peer.emit({**recall, "message_id": request["message_id"]})
        for _ in range(100):
            if "喂猫" not in (await in_private("/memory remind"))[1]:
                break
            await asyncio.sleep(0.1)
        assert await group.until("03-02 08:00") == [("810000077", "【提醒】买花")]
