import re

import pytest

from nonebot_plugin_evidence.fronts.chat.parsing import Parser, suggestion
from nonebot_plugin_evidence.fronts.chat.table import spelled

from ..loopback import LOAD_PLUGIN, running_bot
from ..room import NEVER, at_sign, entered, text
from ..support import ANN, OWNER

SLASH, BARE = Parser({"/"}), Parser({"", "/"})
TYPED = {
    "/记忆 我的待办": "memory todo",
    "/记忆 看看我的提醒": "memory remind",
    "/记忆 查看群规": "memory group",
    "/记忆 忘掉这条": "memory forget 这条",
    "/问作业什么时候交": "ask 作业什么时候交",
    "/问作业交给思雨？": "ask 作业交给思雨？",
    "/问Python 作业交没交": "ask Python 作业交没交",
    "/ask作业的截止时间": "ask 作业的截止时间",
    "/問：作業呢": "ask 作業呢",
    "/问，班费": "ask 班费",
    "/问？": "ask",
    "/记忆待办": "memory todo",
    "/記憶　待辦。": "memory todo",
    "/问作业截止时间": "ask 作业截止时间",
    "／ＭＥＭＯＲＹ　Ｄｏｎｅ　３！": "memory done 3",
    "/记忆来源第3条": "memory why 3",
    "/记忆搜索作业": "memory search 作业",
    "/记忆添加我不吃辣，ＡＢ！": "memory add 我不吃辣，ＡＢ！",
    "/记忆：添加：3点開會。": "memory add 3点開會。",
    "/记忆添加待办明天取快递": "memory add 待办 明天取快递",
    "/记忆忘记我，确认": "memory forget 我 确认",
    "/记忆 删除 1，2": "memory forget 1,2",
    "/记忆 我的": "memory mine",
    "/记忆 ？": "memory help",
    "/记忆⟦@1⟧": "memory ⟦@1⟧",
    "/回顾今天": "recap 今天",
    "/回顧３小時": "recap 3小时",
    "/回顾原文第2条": "recap source 2",
    "/做梦状态": "dream status",
    "/做梦 记录 关": "dream off",
    "/做梦24": "dream 24",
    "/做梦早报开": "dream digest 开",
    "/做梦 关闭早报": "dream digest 关闭",
    "/Dream, status?": "dream status",
}


def test_commands_are_read_however_they_are_typed():
    for typed, expected in TYPED.items():
        command = SLASH.parse(typed)
        assert command and f"{command.name} {command.argument}".strip() == expected, typed
        assert SLASH.is_command(f"⟦@9⟧ {typed}")


def test_longer_names_are_left_alone():
    others = (
        "/问答|/问答？|/问卷 去哪玩？|/问卷调查 吃什么|/问候|/asking|/asking why?|/记忆力测试|/记忆群聊分析|/dreams"
    )
    for typed in [*others.split("|"), "/memory_clear", "/回顾历史", "/做梦开心", "/recapture", "记忆待办"]:
        assert not SLASH.parse(typed) and not SLASH.is_command(typed), typed


def test_without_a_command_start_chat_stays_chat():
    chat = "问一下大家作业什么时候交|记忆中他很高|记忆 中的味道|做梦！|做梦，我才不去|memory leak 怎么查|回顾今天，收获很多|问：几点"
    for typed in chat.split("|"):
        assert not BARE.is_command(typed), typed
    for typed in ("问 作业什么时候交", "记忆", "记忆待办", "memory todo", "memory tood", "回顾今天", "做梦 24"):
        assert BARE.is_command(typed), typed


@pytest.mark.parametrize(
    ("name", "argument", "likely"),
    [
        ("memory", "tood", "§memory todo"),
        ("memory", "代办", "§memory todo"),
        ("memory", "serach 作业", "§memory search 作业"),
        ("memory", "作业", "§memory search 作业"),
        ("memory", "作业什么时候交", "§ask 作业什么时候交"),
        ("memory", "状态", "§dream status"),
        ("dream", "stauts", "§dream status"),
        ("dream", "撤消", "§dream undo"),
        ("dream", "香蕉", "§dream help"),
        ("dream", "card maybe", "§dream help"),
    ],
)
def test_a_near_miss_gets_the_likely_command(name, argument, likely):
    assert suggestion(name, argument).endswith(likely)


def test_hints_take_the_members_form():
    hints = "§memory forget me confirm，§memory forget 3，§dream card on/off，§ask 几点，§3"
    assert spelled(hints, "#", True) == "#记忆 忘记我 确认，#记忆 删除 3，#做梦 卡片 开启/关闭，#问 几点，§3"
    assert spelled("§memory why 3", "/", False) == "/memory why 3"


OTHER_PLUGIN = f"""{LOAD_PLUGIN}
other = nonebot.on_command("问答", aliases={{"记忆搜索器"}}, priority=5)
@other.handle()
async def answer():
    await other.finish("another plugin")
"""


async def test_a_registered_longer_command_wins_in_a_running_bot(tmp_path):
    with running_bot(tmp_path, {"EVIDENCE_DREAM_CRON": NEVER}, OTHER_PLUGIN) as bot:
        async with entered(bot, 700_001, account=910_900_001) as room:
            for typed in ("/问答今天吃什么？", "/记忆搜索器作业"):
                assert await room.ask(ANN, typed) == "another plugin"
            assert "记下了" in await room.ask(ANN, [at_sign("910900001"), text(" ／記憶添加我不吃辣")])
            assert "我不吃辣" in await room.ask(ANN, "/记忆 我的")
            assert await room.ask(ANN, "/记忆 代办") == "是不是想发：/记忆 待办"
            assert (await room.ask(ANN, "/memory 3")).endswith("/memory why 3")
            assert "/记忆 忘记我 确认" in await room.ask(ANN, "/记忆忘记我")
            members, admins = [await room.ask(user, "/记忆 帮助") for user in (ANN, OWNER)]
            assert "/做梦" not in members and "/做梦 帮助" in admins and not re.search("[a-z§]", admins)
            assert not re.search("[a-z§]", await room.ask(OWNER, "/做梦帮助"))
