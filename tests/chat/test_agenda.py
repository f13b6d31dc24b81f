import asyncio
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from nonebot_plugin_evidence.language.dates.writing import spoken_day, without_day

from ..room import ADMIN, at_sign, entered, text
from ..support import ANN, BOB, CAT, NAMES, OWNER

TODAY = datetime.now(ZoneInfo("Asia/Shanghai")).date()


def day(ahead):
    return TODAY + timedelta(ahead)


def closing(words, **fields):
    return lambda call: [call.change(words, op="close", kind="待办", fact=1, **fields)]


async def test_the_list_is_by_day_and_holds_what_concerns_the_asker(room):
    await room.ask(ANN, "/memory add 待办 还图书馆的书")
    await room.ask(ANN, f"/memory add 待办 {day(-3)} 补交请假条")
    await room.ask(OWNER, f"/memory add 群 待办 {day(8)}前交实验报告")
    await room.ask(OWNER, f"/memory add 群 决策 {day(5)} 开班会")
    await room.ask(OWNER, f"/memory add 群 待办 {day(-2)} 交体测表")
    await room.ask(OWNER, f"/memory add 群 决策 {day(-2)} 春游")
    await room.ask(BOB, "/memory add 待办 买猫粮")
    assert (await room.ask(ANN, "/memory todo")).splitlines() == [
        "【记忆·白鹭的待办】共 4 条",
        f"▍{spoken_day(day(5), TODAY)}",
        "#4 开班会（群安排）",
        f"▍{spoken_day(day(8), TODAY)}",
        "#3 交实验报告（全员）",
        f"▍已逾期：{spoken_day(day(-3), TODAY)}",
        "#2 补交请假条",
        "▍没定日期",
        "#1 还图书馆的书",
        "做完了发 /memory done 编号",
    ]
    assert "共 2 条" in await room.ask(ADMIN, "/记忆 日程")
    assert "山雀：买猫粮" in await room.ask(ADMIN, "/记忆 安排 全部")
    everything = await room.ask(ANN, "/memory todo all")
    assert "交体测表" in everything and "买猫粮" not in everything


async def test_each_member_ticks_off_their_own_share(room):
    await room.ask(OWNER, f"/memory add 群 待办 {day(3)} 交实验报告")
    await room.ask(OWNER, [text("/memory add 群 待办 把班费交给"), at_sign(BOB)])
    reply = await room.ask(ANN, "/memory done 1 2 9")
    assert reply.count("白鹭已完成") == 2 and "没有第 9 条" in reply
    assert "没有要做的事" in await room.ask(ANN, "/memory todo")
    assert "只勾掉了你自己的" in await room.ask(ADMIN, "/记忆 完成1")
    assert "#1 交实验报告（全员）" in await room.ask(BOB, "/memory todo")
    assert "#1 交实验报告（全员，2 人已完成）" in await room.ask(OWNER, "/memory todo")
    assert "白鹭" in await room.ask(OWNER, "/记忆 进度 1")
    assert "只有布置的人或管理员" in await room.ask(BOB, "/memory who 1")
    assert "只有布置的人或管理员" in await room.ask(BOB, "/memory done 1 all")

    await room.ask(ANN, "/memory forget me")
    await room.ask(ANN, "/memory forget me confirm")
    assert "1 人已完成" in await room.ask(OWNER, "/memory who 1")
    assert "已为所有人结束" in await room.ask(ADMIN, "/记忆 完成 全部 1")
    assert "实验报告" not in await room.ask(BOB, "/memory todo")


async def test_those_who_have_not_ticked_are_listed_and_mentioned_once(bot, endpoint, group_number):
    silent = [str(820_000_001 + number) for number in range(21)]
    names = {**NAMES, ADMIN: "老周", "2854196310": "Q群管家", **{user: f"同学{user[-2:]}" for user in silent}}
    listed = [{"user_id": int(user), "nickname": name, "role": "member"} for user, name in names.items()]
    async with entered(bot, group_number, get_group_member_list=lambda _params: listed) as room:
        await room.ask(OWNER, f"/memory add 群 待办 {day(3)} 交学期计划")
        await room.ask(ANN, "/memory done 1")
        await room.ask(CAT, "/memory forget me")
        await room.ask(CAT, "/memory forget me confirm")
        leaving = {"post_type": "notice", "notice_type": "group_decrease", "sub_type": "leave", "operator_id": 0}
        await room.peer.emit({**leaving, "group_id": group_number, "user_id": int(ADMIN), "time": int(time.time())})
        waiting = "、".join(["山雀", *map(names.get, silent)])
        for asked in ("/memory who 1", "/ask 学期计划谁还没交", "/ask 还有哪些人没交学期计划啊？", "/问 谁还没交"):
            assert f"1 人已完成：白鹭\n还差：{waiting}（22 人）\n@" in await room.ask(OWNER, asked)
        assert not endpoint.plans
        for asked in ("/ask 学期计划谁还没交", "/memory nudge 1"):
            assert "只有布置的人或管理员" in await room.ask(BOB, asked)
        assert "还差" not in await room.ask(OWNER, "/ask 谁还没交房租")

        await room.command(OWNER, "/记忆 催 1")
        sent = [(await asyncio.wait_for(room.peer.sent.get(), 30))["message"] for _ in range(3)]
        mentioned = [[str(part["data"]["qq"]) for part in message if part["type"] == "at"] for message in sent]
        assert (
            sorted(user for users in mentioned for user in users) == [BOB, *silent] and max(map(len, mentioned)) == 20
        )
        assert "已经催过了" in await room.ask(OWNER, "/memory nudge 1")


async def test_a_task_for_several_is_open_until_the_last_has_done_it(room):
    await room.say(BOB, "大家好呀")
    await room.ask(OWNER, [text("/memory add 群 待办 "), at_sign(ANN), at_sign(BOB), text(" 出板报")])
    await room.ask(ANN, "/memory done 1")
    assert "还差：山雀" in await room.ask(OWNER, "/memory who 1")
    assert "出板报" in await room.ask(BOB, "/memory todo")
    await room.ask(BOB, "/memory done 1")
    assert "出板报" not in await room.ask(OWNER, "/memory todo")


async def test_a_report_in_chat_ticks_only_its_speakers_share(room, endpoint):
    await room.say(OWNER, "@全体成员 大家记得交实验报告")
    endpoint.then(lambda call: [call.change("大家记得交实验报告", "交实验报告", subject="群", kind="待办")])
    await room.dream()
    # A model may put the change under the speaker, or under the group.
    for member, words, fields in ((ANN, "我交了", {}), (ADMIN, "实验报告交了", {"subject": "群"})):
        report = await room.say(member, words)
        endpoint.then(closing(words, **fields))
        await room.dream()
        assert "实验报告" not in await room.ask(member, "/memory todo")
        assert "实验报告" in await room.ask(BOB, "/memory todo")
    await room.recall(report)
    assert "\n1 人已完成：白鹭\n" in await room.ask(OWNER, "/memory who 1")

    await room.say(OWNER, "实验报告都收齐了，大家全部交了")
    endpoint.then(closing("实验报告都收齐了"))
    await room.dream()
    assert "实验报告" not in await room.ask(BOB, "/memory todo")


@pytest.mark.parametrize(
    ("written", "short"),
    [
        ("2027-01-08 前交报告", "交报告"),
        ("1月8日（周五）之前交报告", "交报告"),
        ("下周五下午3点开会", "下午3点开会"),
        ("班会改到 2027-01-08", "班会改到这天"),
        ("交报告（2027-01-08）", "交报告"),
        ("⟦@810000001⟧ 2027-01-08 前往机场", "⟦@810000001⟧前往机场"),
        ("从 2027-01-04 推迟到 2027-01-08", "从 2027-01-04 推迟到 2027-01-08"),
        ("2027-01-08", "2027-01-08"),
    ],
)
def test_a_day_is_said_once(written, short):
    assert without_day(written, date(2027, 1, 8), date(2026, 12, 31)) == short
