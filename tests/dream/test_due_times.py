"""Code reads a fact's time of day from its speaker's words, whatever the model writes."""

import pytest

from nonebot_plugin_evidence.dream.batches import Plan
from nonebot_plugin_evidence.dream.preparing import prepare
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.language import cues
from nonebot_plugin_evidence.language.notices import is_timed_notice
from nonebot_plugin_evidence.memory.facts import GROUP
from nonebot_plugin_evidence.memory.sections import is_rule
from nonebot_plugin_evidence.service import edits

from ..support import OWNER, add_fact


async def learn(chat, endpoint, said, **fields):
    chat.say(OWNER, said)
    endpoint.then(lambda call: [call.change(said, **{"subject": "群", "kind": "决策", **fields})])
    assert (await chat.dream()).changes
    return [(fact.due, fact.due_time) for fact in chat.group.facts(THE_OPERATOR, ended=True)]


async def test_an_event_keeps_its_time_through_changes_of_hour_and_of_day(model_chat, endpoint):
    async def moved(said, **fields):
        return await learn(model_chat, endpoint, said, op="update", fact=1, **fields)

    first = await learn(model_chat, endpoint, "周五晚上7点开班会", text="周五开班会", due="2026-05-29")
    assert first == [("2026-05-29", "19:00")]
    assert await moved("班会改到8点") == [("2026-05-29", "20:00")]
    assert await moved("班会改到周四", due="2026-05-28") == [("2026-05-28", "20:00")]
    assert await moved("班会改到周三上午", due="2026-05-27") == [("2026-05-27", "")]
    assert await moved("班会改到周二") == [("", "")]


@pytest.mark.parametrize(
    ("said", "kind", "text", "due", "stored"),
    [
        ("开学了，下周起恢复，周五下午三点", "决策", "每周五下午三点", "", None),
        ("开学了，下周起恢复，周五下午三点", "决策", "每周五下午三点", "2026-05-29", None),
        (
            "下周起恢复组会，周五下午三点",
            "决策",
            "下周起恢复每周五下午三点的组会",
            "2026-05-29",
            "2026-05-25 那周起恢复每周五下午三点的组会",
        ),
        ("周五下午三点开组会", "决策", "每周五（2026-05-29）下午三点开组会", "2026-05-29", "每周五下午三点开组会"),
        ("周五下午三点开组会", "决策", "每周五(05-29)下午三点开组会", "", "每周五下午三点开组会"),
        ("周五下午三点开组会", "决策", "每个星期五下午三点开组会", "2026-05-29", None),
        ("大家周五前交周报", "待办", "每周五前交周报", "2026-05-29", None),
        ("大家月底前交发票", "待办", "每个月底前交发票", "2026-05-31", None),
        ("明天9点签到", "决策", "每天9点签到", "2026-05-25", None),
        ("组会在周四下午两点", "决策", "组会在周四下午两点", "", None),
        ("周四下午两点开组会", "决策", "周四下午两点开组会", "", None),
    ],
)
async def test_what_may_come_round_gets_no_day(model_chat, endpoint, said, kind, text, due, stored):
    assert await learn(model_chat, endpoint, said, kind=kind, text=text, due=due) == [("", "")]
    assert model_chat.facts()[0].text == (stored or text)


@pytest.mark.parametrize(
    ("said", "kind", "given", "stored", "due"),
    [
        ("团建在周四下午两点", "决策", "2026-05-28", "团建在周四（2026-05-28）下午两点", ("2026-05-28", "14:00")),
        ("团建在周四下午两点", "决策", "2026-05-21", "团建在周四（2026-05-21）下午两点", ("2026-05-21", "14:00")),
        ("周末去西湖团建", "决策", "2026-05-23", "周末（2026-05-23）去西湖团建", ("2026-05-23", "")),
        ("周六订了个包间", "决策", "2026-05-30", "周六（2026-05-30）订了个包间", ("2026-05-30", "")),
        ("1月8日（周五）9点答辩", "决策", "", "1月8日（周五）9点答辩", ("2027-01-08", "09:00")),
        ("那个bug周五修", "待办", "", "那个bug 2026-05-29 修", ("2026-05-29", "")),
        ("周五写每周总结", "待办", "", "2026-05-29 写每周总结", ("2026-05-29", "")),
        ("周六约了牙医", "待办", "2026-05-30", "2026-05-30 约了牙医", ("2026-05-30", "")),
    ],
)
async def test_a_weekday_is_the_day_that_is_due(model_chat, endpoint, said, kind, given, stored, due):
    assert await learn(model_chat, endpoint, said, kind=kind, due=given) == [due]
    assert model_chat.group.facts(THE_OPERATOR, ended=True)[0].text == stored


@pytest.mark.parametrize(
    ("said", "kind", "given"),
    [("第十周周四下午2点期中考试", "决策", "2026-05-28"), ("开学那天下午2点交表", "待办", "2026-05-24")],
)
async def test_a_piece_of_a_date_is_no_date_whatever_the_model_gives(model_chat, endpoint, said, kind, given):
    assert await learn(model_chat, endpoint, said, kind=kind, due=given) == [("", "")]
    assert model_chat.facts()[0].text == said


async def test_without_a_model_a_timed_notice_keeps_its_weekday(chat):
    chat.say(OWNER, "周五晚上7点开班会")
    await chat.dream()
    assert [(fact.due, fact.due_time) for fact in chat.facts()] == [("2026-05-29", "19:00")]


@pytest.mark.parametrize("rule", ["以后晚上11点后禁止刷屏", "例会定在每周五下午3点"])
async def test_a_standing_rule_with_an_hour_is_no_event(model_chat, endpoint, rule):
    assert await learn(model_chat, endpoint, rule) == [("", "")]


def test_talk_that_names_an_hour_is_no_notice():
    calls = ("今晚11点半操场集合", "明天9:00在A301考试", "下午5点前把表发我", "今晚8点查寝")
    talk = ("我今晚8点去上课", "昨天3点才开完会", "要不明天9点集合吧", "今晚8点打游戏", "明天几点集合？")
    assert [line for line in (*calls, *talk) if is_timed_notice(cues.folded(line))] == list(calls)


@pytest.mark.parametrize(("habit", "kind"), [("每周五交周报", "待办"), ("以后例会改在周五", "决策")])
async def test_a_habit_gets_no_date_though_the_model_gives_the_next(model_chat, endpoint, habit, kind):
    assert await learn(model_chat, endpoint, habit, kind=kind, due="2026-05-29") == [("", "")]
    add_fact(model_chat.group, edits.Person(OWNER, True), GROUP, "今后实验记录周一交", model_chat.now)
    assert [fact.text for fact in model_chat.facts() if is_rule(fact)] == [habit, "今后实验记录周一交"]


async def test_the_model_is_told_that_an_hour_has_passed(model_chat, endpoint):
    await learn(model_chat, endpoint, "今天上午11点前交体测表", kind="待办")
    model_chat.now += 2 * 3600
    model_chat.say(OWNER, "决定了，团建去爬黄山")
    batch = next(Plan(model_chat.group, None, None).batches())
    assert "11:00，已逾期" in repr(prepare(model_chat.group, batch, model_chat.now))
