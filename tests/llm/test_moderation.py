import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.dream.moderation import MAX_PROBES, culprits
from nonebot_plugin_evidence.errors import ModerationError
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.service import edits

from ..endpoint import ROW, completion
from ..support import ANN, BOB, add_fact
from .talk import LIKING, RISK, error, remember, with_liking

MARKER = "紫色河马"
CHORES = "续上域名 备份硬盘 修好路由 订会议室 整理账单 换掉灯泡 发出周报 迁移网关 核对名单 预约体检 寄走样品 清理日志".split()  # noqa: SIM905


def busy_day(chat, marked):
    with_liking(chat)
    for number, chore in enumerate(CHORES):
        chat.say(str(820_000_000 + number), f"我明天负责{chore}" + f"，还有{MARKER}" * (number in marked))


def refusing(refusal=RISK):
    return lambda call: refusal if MARKER in call.user else remember(call)


@pytest.mark.parametrize("marked", [{0}, {11}, {2, 9}, {4, 6}])
async def test_refused_lines_are_found_named_and_never_sent_again(model_chat, endpoint, marked):
    busy_day(model_chat, marked)
    endpoint.otherwise = refusing()
    report = await model_chat.dream()
    assert (report.error, model_chat.texts()) == (None, [LIKING[1:]])
    rows = [row[0] for row in ROW.findall(endpoint.calls[0].user) if MARKER in row[4]]
    assert report.warnings == [f"第 {'、'.join(rows)} 行没有通过模型服务的内容审核，以后不再发送"]
    assert report.warnings[0] in (model_chat.runs()[0] / "note.md").read_text("utf-8")
    assert len({call.user for call in endpoint.calls}) == len(endpoint.calls) <= MAX_PROBES + 2
    endpoint.calls.clear()
    assert not (await model_chat.dream(Window(afresh=True))).error
    (call,) = endpoint.calls
    assert [chore in call.user for chore in CHORES] == [number not in marked for number in range(len(CHORES))]


async def test_when_the_probes_run_out_the_uncleared_lines_are_left_out_and_the_run_says_so(model_chat, endpoint):
    busy_day(model_chat, {1, 3, 5, 8, 10})
    endpoint.otherwise = refusing()
    report = await model_chat.dream()
    assert (report.error, len(endpoint.calls)) == (None, MAX_PROBES + 2)
    assert "行里有内容没有通过" in report.warnings[0]
    assert MARKER not in endpoint.calls[-1].user


async def test_a_line_whose_answer_is_filtered_is_found_too(model_chat, endpoint):
    busy_day(model_chat, {4})
    endpoint.otherwise = refusing(completion("", finish="content_filter"))
    assert not (await model_chat.dream()).error
    assert (model_chat.texts(), len(model_chat.group.journal.marks().withheld)) == ([LIKING[1:]], 1)


async def test_lines_that_are_refused_only_together_do_not_block_the_group(model_chat, endpoint):
    busy_day(model_chat, ())
    endpoint.otherwise = lambda call: RISK if CHORES[0] in call.user and CHORES[8] in call.user else remember(call)
    assert not (await model_chat.dream()).error
    assert model_chat.texts() == [LIKING[1:]]


def add_facts(chat):
    texts = ["住在青岛", f"养了一只{MARKER}", "会拉手风琴"]
    return [add_fact(chat.group, edits.Person(ANN, False), ANN, text, chat.now) for text in texts]


async def test_a_refused_fact_is_hidden_from_the_model_and_the_others_are_still_shown(model_chat, endpoint):
    busy_day(model_chat, ())
    refused = add_facts(model_chat)[1]
    endpoint.otherwise = refusing()
    report = await model_chat.dream()
    assert report.warnings == [f"现有记忆 #{refused.number} 没有通过模型服务的内容审核，以后不再给模型看"]
    assert {LIKING[1:], refused.text} <= set(model_chat.texts())
    assert not model_chat.group.journal.marks().withheld
    endpoint.calls.clear()
    model_chat.say(ANN, "我下周一去把护照换了")
    assert not (await model_chat.dream()).warnings
    (call,) = endpoint.calls
    assert "住在青岛" in call.user and "会拉手风琴" in call.user


async def test_a_line_and_a_fact_refused_at_once_do_not_block_the_group(model_chat, endpoint):
    busy_day(model_chat, {3})
    add_facts(model_chat)
    endpoint.otherwise = refusing()
    report = await model_chat.dream()
    assert (report.error, len(report.warnings)) == (None, 2)
    assert LIKING[1:] in model_chat.texts()


async def test_when_every_line_is_refused_the_group_moves_on(model_chat, endpoint):
    busy_day(model_chat, ())
    endpoint.otherwise = lambda call: RISK if "我明天" in call.user or LIKING in call.user else []
    report = await model_chat.dream()
    assert (report.error, report.changes, report.left) == (None, [], 0)
    assert "第 1–13 行" in report.warnings[0]
    assert len(endpoint.calls) <= MAX_PROBES + 1
    model_chat.say(BOB, "我下周一去把护照换了")
    assert not (await model_chat.dream()).warnings


async def test_when_even_an_empty_packet_is_refused_no_line_is_blamed(model_chat, endpoint):
    busy_day(model_chat, ())
    endpoint.otherwise = RISK
    assert isinstance((await model_chat.dream()).error, ModerationError)
    assert (len(endpoint.calls), model_chat.group.journal.marks().withheld) == (5, set())
    endpoint.otherwise = remember
    await model_chat.dream()
    assert model_chat.texts() == [LIKING[1:]]


async def test_an_outage_during_the_search_blames_no_line(model_chat, endpoint):
    busy_day(model_chat, {3})
    endpoint.then(RISK, RISK)
    endpoint.otherwise = error(503, "down")
    assert "HTTP 503" in str((await model_chat.dream()).error)
    assert not model_chat.group.journal.marks().withheld


@given(st.integers(1, 200).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1))))
def test_the_search_keeps_its_budget_misses_nothing_and_isolates_a_single_line(case):
    count, refused = case
    probes = []

    async def passes(items):
        probes.append(items)
        return refused.isdisjoint(items)

    found = {item for items in asyncio.run(culprits(range(count), passes)) for item in items}
    assert len(probes) <= MAX_PROBES
    assert found == refused if len(refused) == 1 else found >= refused
