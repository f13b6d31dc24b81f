"""A profile is one reply under headings, with what matters most first, and the same wherever it is shown."""

import json
import re
from datetime import datetime

import pytest
from msgspec import structs

from nonebot_plugin_evidence.answers.context_block import context_block
from nonebot_plugin_evidence.fronts.api import Api
from nonebot_plugin_evidence.fronts.chat.memory_command import profile_rows
from nonebot_plugin_evidence.fronts.mcp.tools import run_tool
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.memory.facts import GROUP, Change
from nonebot_plugin_evidence.memory.profiles import diff_between, markdown
from nonebot_plugin_evidence.memory.sections import sections_of
from nonebot_plugin_evidence.memory.view import FactView
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.outbox.addressed import welcome_text
from nonebot_plugin_evidence.service import reading
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.settings import Settings

from ..console.support import HOME, Operator
from ..support import ANN, BOB, OWNER, at

ALLERGY, RULE = "对花生过敏", "禁止发广告"
TOPICS = {"工作": "背景", "设备": "背景", "游戏": "偏好", "音乐": "偏好"}


def store(group, now, text, subject=ANN, kind="背景", **fields):
    said = {"author": OWNER if subject == GROUP else subject, "source": "model", "said_at": now, **fields}
    with group.store.writing() as transaction:
        return transaction.write(Change(op="add", made_at=now, subject=subject, kind=kind, text=text, **said))


def add(chat, text, *arguments, **fields):
    return store(chat.group, chat.now, text, *arguments, **fields)


def forty_four(group, now):
    """The allergy is the 22nd, and has no topic."""
    for number in range(1, 45):
        topic, kind = list(TOPICS.items())[number % 4]
        if number == 22:
            store(group, now, ALLERGY)
        else:
            store(group, now, f"关于{topic}的第{number}件小事", kind=kind, topic=topic)


def rows_of(chat, facts):
    now = datetime.fromtimestamp(chat.now, chat.group.settings.zone)
    return profile_rows(FactView(chat.group.journal.roster(), now), facts)


def lines(chat, subject=ANN):
    return [line for _, line in rows_of(chat, chat.group.facts(THE_OPERATOR, [subject]))]


def layout(chat, subject=ANN):
    return {
        heading: [fact.text for fact in facts]
        for heading, facts in sections_of(chat.group.facts(THE_OPERATOR, [subject]))
    }


@pytest.fixture
def chat(chat):
    for user in (OWNER, ANN, BOB):
        chat.say(user, "大家好")
    return chat


@pytest.fixture
def bots_group(bot, room):
    workspace = Workspace(Settings(), bot.data)
    yield workspace.group(str(room.number))
    workspace.close()


async def test_forty_four_facts_are_one_reply_that_starts_with_the_allergy(room, bots_group):
    await room.ask(ANN, "/memory")
    forty_four(bots_group, bots_group.workspace.clock())
    reply = (await room.ask(ANN, "/memory")).splitlines()
    assert reply[:3] == ["【记忆·白鹭】共 44 条", "▍过敏忌口", f"#22 {ALLERGY}"]
    assert [line[1:] for line in reply if line[0] == "▍"] == ["过敏忌口", "设备", "工作", "游戏", "音乐"]
    assert len(reply) == 1 + 5 + 44


async def test_a_group_with_hundreds_has_large_pages_that_repeat_their_heading(room, bots_group):
    await room.ask(OWNER, "/memory")
    now = bots_group.workspace.clock()
    for number in range(130):
        store(bots_group, now, f"第{number}件事", GROUP, topic="项目")
    store(bots_group, now, RULE, GROUP, "决策", by_admin=True)
    first, second = [(await room.ask(ANN, f"/memory group {page}")).splitlines() for page in ("", 2)]
    assert first[1:3] == ["▍群规", f"#131 {RULE}（青柠说的）"] and first[-1] == "第 1/2 页，下一页：/memory group 2"
    assert second[1] == "▍项目" and len({line for line in first + second if line[0] == "#"}) == 131


async def test_every_front_has_the_same_order(chat):
    forty_four(chat.group, chat.now)
    order = [int(line.split()[0][1:]) for line in lines(chat)]
    with Operator(chat) as operator:
        operator.log_in()
        page = operator.read(f"{HOME}/profiles/{ANN}")
        assert ALLERGY in operator.read(f"{HOME}/profiles")
    export = reading.export(chat.group, THE_OPERATOR, ANN, as_json=False, with_ended=True)[0]
    tool = run_tool("get_profile", {"member": ANN}, chat.group, chat.now, with_names=False)
    for text in (page, export, tool):
        numbers = list(map(int, re.findall(r"#(\d+)", text)))
        assert numbers == order[: max(len(numbers), 30)]
    assert f"过敏忌口 背景 {ALLERGY}" in page and f"## 过敏忌口\n- #22 〔背景〕{ALLERGY}\n" in export
    memories = await Api(Service(chat.workspace)).get_profile(chat.group.id, ANN)
    assert [memory.id for memory in memories] == order


@pytest.mark.parametrize(
    ("text", "fields", "is_first"),
    [
        ("海鲜过敏", {"topic": "健康"}, True),
        ("不吃猪肉", {"kind": "偏好", "topic": "饮食"}, True),
        ("乳糖不耐受", {}, True),
        ("碰了芒果会起疹子", {"topic": "过敏忌口"}, True),
        ("Allergic to peanuts", {}, True),
        ("对花生已经不过敏了", {}, False),
        ("做过敏捷教练", {}, False),
        ("经常不吃早饭", {}, False),
        ("买过敏药", {"kind": "待办"}, False),
    ],
)
def test_allergies_and_limits_lead_whatever_their_topic(chat, text, fields, is_first):
    add(chat, text, **fields)
    add(chat, "住在成都")
    assert (next(iter(layout(chat).items())) == ("过敏忌口", [text])) == is_first


def test_facts_without_a_topic_go_by_kind_and_a_lone_topic_is_a_tag(chat):
    add(chat, "不吃香菜", kind="偏好", author=OWNER, by_admin=True)
    add(chat, ALLERGY)
    add(chat, "用 vim", kind="偏好")
    add(chat, "交房租", kind="待办")
    add(chat, "看牙", kind="待办", due="2026-06-01", topic="健康")
    add(chat, "住在成都", topic="所在地")
    assert list(layout(chat).items()) == [
        ("过敏忌口", [ALLERGY, "不吃香菜"]),
        ("基本情况", ["住在成都"]),
        ("喜好和习惯", ["用 vim"]),
        ("待办和安排", ["看牙", "交房租"]),
    ]
    assert lines(chat)[2:4] == ["#6 〔所在地〕住在成都", "#3 用 vim"]


def test_a_few_facts_have_no_headings(chat):
    add(chat, "住在成都", topic="所在地")
    add(chat, ALLERGY)
    assert rows_of(chat, chat.facts()) == [
        ("", f"#2 〔背景〕{ALLERGY}"),
        ("", "#1 〔所在地〕住在成都"),
    ]


def test_an_admins_rules_lead_the_groups_and_solved_problems_have_their_heading(chat):
    add(chat, "端口被占就加 --port", GROUP, "错误", topic="部署")
    add(chat, "官网打不开", GROUP, "错误", until="2026-05-30")
    for text in ("可以刷屏", "可以斗图"):
        add(chat, text, GROUP, "决策", author=BOB, topic="群规")
    add(chat, RULE, GROUP, "决策", by_admin=True)
    add(chat, "每月发一版", GROUP, "决策", by_admin=True, topic="发版")
    assert list(layout(chat, GROUP).items()) == [
        ("群规", [RULE, "每月发一版"]),
        ("定下的事", ["可以斗图", "可以刷屏"]),
        ("还没解决的问题", ["官网打不开"]),
        ("常见问题", ["端口被占就加 --port"]),
    ]
    assert welcome_text(chat.group, "/").splitlines()[1:-1] == [f"· {RULE}", "· 每月发一版"]
    for number in range(10):
        add(chat, f"发版的第{number}步", GROUP, "决策", by_admin=True, topic="发版")
    assert list(layout(chat, GROUP))[:3] == ["群规", "群规·发版", "定下的事"]


def test_old_facts_say_when_and_temporary_ones_until_when(chat):
    for day in ("2025-04-02", "2026-02-10", "2026-04-10"):
        add(chat, "在学琴", said_at=at(day))
    add(chat, "在北京实习", until="2026-06-30")
    add(chat, RULE, GROUP, "决策", said_at=at("2026-01-01"))
    assert lines(chat) == [
        "#4 在北京实习（到6月30日）",
        "#3 在学琴",
        "#2 在学琴（2月说的）",
        "#1 在学琴（2025年4月说的）",
    ]
    assert lines(chat, GROUP) == [f"#5 〔决策〕{RULE}（青柠 1月说的）"]
    now = datetime.fromtimestamp(chat.now, chat.group.settings.zone)
    assert "在学琴（2月说的）" in markdown(chat.facts(), chat.group.journal.roster(), now)


def test_a_diff_shows_a_new_topic_or_end_and_no_age(chat):
    old = add(chat, "在北京实习", said_at=at("2025-04-02"))
    for change, notes in (({"topic": "工作"}, "归在「工作」"), ({"until": "2026-06-30"}, "到 2026-06-30")):
        diff = diff_between([old], [structs.replace(old, **change)], chat.group.journal.roster())
        assert diff.endswith(f"-- #1 〔背景〕在北京实习\n+- #1 〔背景〕在北京实习（{notes}）\n")


@pytest.mark.parametrize("question", ["", "周末去哪里玩"])
def test_a_short_context_has_the_allergy_and_the_rule_before_the_newest_trivia(chat, question):
    add(chat, RULE, GROUP, "决策", by_admin=True, topic="群规")
    forty_four(chat.group, chat.now)
    for number in range(20):
        add(chat, f"群里的第{number}件小事", GROUP)
        chat.say(BOB, f"周末去第{number}个公园玩")
    text = context_block(chat.group, Audience(member=ANN), question, 150, chat.now)[0]
    assert ALLERGY in text and RULE in text and "群记忆#1 决策·群规]" in text and tokens(text) <= 150


def test_many_rules_leave_a_context_room_for_the_member(chat):
    add(chat, "住在成都")
    for number in range(40):
        add(chat, f"第{number}条规定", GROUP, "决策", by_admin=True)
    assert "住在成都" in context_block(chat.group, Audience(member=ANN), "", 600, chat.now)[0]


async def test_a_topic_is_inert_named_for_people_and_masked_for_models(chat):
    for number in range(4):
        add(chat, f"第{number}件事", topic=f"<b>{mention(BOB)}\n13812345678", until="2026-06-30")
    shown = "<b>山雀 13812345678"
    assert rows_of(chat, chat.facts())[0][0] == shown
    assert f"## \\{shown}\n" in reading.export(chat.group, THE_OPERATOR, "", as_json=False, with_ended=False)[0]
    with Operator(chat) as operator:
        operator.log_in()
        assert f"{shown} 背景" in (page := operator.read(f"{HOME}/profiles/{ANN}")) and "到6月30日" in page
    context = context_block(chat.group, Audience(member=ANN), "", 600, chat.now)[0]
    assert "〈用户C〉 [电话1]]" in context and "到6月30日" in context and BOB not in context
    data = json.loads(reading.export(chat.group, THE_OPERATOR, "", as_json=True, with_ended=False)[0])[0]
    memory = (await Api(Service(chat.workspace)).get_profile(chat.group.id, ANN))[0]
    assert (data["topic"], data["until"]) == (memory.topic, memory.until) == (shown, "2026-06-30")
