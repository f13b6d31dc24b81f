import pytest

from nonebot_plugin_evidence.journal.audience import WRITING_MODEL
from nonebot_plugin_evidence.packet.build import build_packet

from ..support import ANN, BOB, CAT, OWNER
from .test_packet import SMALL_TALK


def talk(chat, *turns):
    """The turns, then small talk, so that no turn is shown merely for being recent."""
    for user, text in turns:
        chat.say(user, text, time=chat.now + 15)
    chat.now += 4 * 3600
    for text in SMALL_TALK:
        chat.say(CAT, text)
    return chat.packet(trace=True)


def shown(packet):
    parts = [part for row in packet.rows for part in row.parts]
    return [(part.record.user, part.record.text) for part in parts if part.record.text not in SMALL_TALK]


@pytest.mark.parametrize(
    "turns",
    [
        [(ANN, "班费交多少啊"), (OWNER, "50"), (ANN, "交给谁"), (OWNER, "思雨")],
        [(ANN, "班费交多少啊"), (ANN, "交给谁"), (OWNER, "50"), (OWNER, "思雨")],
        [(ANN, "几点集合"), (OWNER, "6"), (BOB, "在哪"), (OWNER, "学校东门")],
        [(ANN, "考试能带计算器吗"), (OWNER, "不行")],
        [(ANN, "门票多少钱"), (BOB, "80")],
        [(ANN, "你住哪"), (BOB, "杭州")],
        [(ANN, "要不周六去爬山吧"), (BOB, "好")],
        [(ANN, "要不例会改到周四"), (OWNER, "不行，会议室被占了")],
        [(ANN, "封面用蓝色那版怎么样"), (OWNER, "行")],
        [(ANN, "聚餐定在周五晚上"), (BOB, "好的"), (OWNER, "不行")],
        [(ANN, "要不就用蓝色那版"), (OWNER, "就这么定"), (BOB, "不如把字号调大"), (OWNER, "就这么定")],
    ],
)
def test_an_exchange_reaches_the_packet_whole(chat, turns):
    packet = talk(chat, *turns)
    assert shown(packet) == turns
    assert len(packet.rows) >= len(turns)
    assert packet.has_evidence
    assert packet.tally.scanned == len(packet.rows) + len(packet.tally.fates)


@pytest.mark.parametrize(
    "turns",
    [
        [(ANN, "有人在吗"), (OWNER, "在")],
        [(ANN, "班费交多少啊"), (OWNER, "不知道")],
        [(ANN, "班费交多少啊"), (OWNER, "哈哈哈")],
        [(ANN, "这猫真胖"), (OWNER, "对")],
    ],
)
def test_an_idle_exchange_is_not_taken_for_a_fact(chat, turns):
    assert {row.category for row in talk(chat, *turns).rows} == {"上下文"}


def test_a_chorus_of_agreement_is_one_row(chat):
    packet = talk(chat, (ANN, "要不周六去爬山吧"), (BOB, "+1"), (CAT, "+1"), ("810000005", "好"))
    assert [text for _, text in shown(packet)] == ["要不周六去爬山吧", "+1"]


def test_a_reply_finds_its_question_across_other_talk(chat):
    question = chat.say(ANN, "班费交多少啊")
    for text in SMALL_TALK:
        chat.say(BOB, text)
    chat.say(OWNER, "50", reply_to=question.message_id)
    assert shown(chat.packet()) == [(ANN, "班费交多少啊"), (OWNER, "50")]


def test_an_answer_brings_its_question_from_the_night_before(chat):
    question, answer = chat.say(ANN, "班费交多少啊"), chat.say(OWNER, "50")
    _, stored = chat.records()
    packet = build_packet([stored], chat.group.snapshot(WRITING_MODEL), 4000, earlier=chat.records()[:1])
    assert [(row.category, row.text) for row in packet.rows] == [("上下文", question.text), ("决策", answer.text)]
    assert (packet.tally.scanned, packet.tally.dropped.total()) == (2, 0)


def test_a_long_window_keeps_the_reply_to_a_plan(chat):
    records = [chat.message(ANN, "我们决定聚餐定在周五晚上"), chat.message(OWNER, "不行")]
    records += [chat.message(BOB, f"第{n}楼路过" if n % 2 else "哈哈", time=chat.now + 1) for n in range(9000)]
    chat.group.record(records)
    packet = chat.packet(trace=True)
    assert shown(packet)[:2] == [(ANN, "我们决定聚餐定在周五晚上"), (OWNER, "不行")]
    assert packet.tally.scanned == len(packet.rows) + len(packet.tally.fates)
    assert packet.tally.dropped["噪声"] == 4500


@pytest.mark.parametrize("limit", ["周三有课", "我周三有课", "我不吃辣", "周末要值班", "不吃牛肉"])
def test_a_limit_in_answer_to_a_plan_is_kept(chat, limit):
    assert (BOB, limit) in shown(talk(chat, (ANN, "周三聚餐吃火锅怎么样"), (BOB, limit)))
