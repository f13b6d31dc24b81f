"""News of a change must reach the model, on a quiet day and on a busy one."""

from dataclasses import replace

import pytest

from nonebot_plugin_evidence.journal.audience import WRITING_MODEL
from nonebot_plugin_evidence.packet.build import build_packet
from nonebot_plugin_evidence.packet.rows import Known
from training.chats import HELD_OUT, read_corpus

from ..support import ANN, BOB, CAT, OWNER
from .test_packet import SMALL_TALK

CHATTER = [r.text for chat in read_corpus(HELD_OUT) for r in chat.records if chat.labels[r.id] == "-"]


@pytest.fixture(params=[0, 900], ids=["quiet", "busy"])
def day(request, chat):
    """Plays some turns amid other members' chatter, and returns those that a model would be shown."""

    def play(*turns, known=()):
        others = [(str(820_000_000 + n % 40), text) for n, text in enumerate(CHATTER[: request.param])]
        records = [chat.message(*turn, time=chat.now + 20) for turn in (*others[:450], *turns, *others[450:])]
        chat.group.record(records)
        packet = build_packet(chat.records(), replace(chat.group.snapshot(WRITING_MODEL), known=known), 4000)
        assert packet.has_evidence
        parts = sorted((part.record for row in packet.rows for part in row.parts), key=lambda record: record.seq)
        return [(record.user, record.text) for record in parts if (record.user, record.text) in turns]

    return play


def test_a_quiet_day_is_shown_whole(chat):
    talk = [(ANN, "换了个mac，拯救者出掉了"), *((CAT, text) for text in SMALL_TALK), (BOB, "暑假去北京字节实习")]
    talk += [(OWNER, "有忌口的说一下"), (ANN, "海鲜过敏 其他随意")]
    for turn in [*talk, *[(BOB, "哈哈哈"), (BOB, "/签到")] * 4]:
        chat.say(*turn)
    packet = chat.packet()
    assert [(row.user, row.parts[0].record.text) for row in packet.rows] == talk
    assert packet.has_evidence and not packet.tally.dropped["低分"]


def test_a_day_of_noise_is_worth_no_call(chat):
    for text in ("哈哈哈", "[图片]", "/签到", "666", "好的", "晚安"):
        chat.say(ANN, text)
    packet = chat.packet()
    assert not packet.rows and not packet.has_evidence


VIM, EMACS = (ANN, "我用 vim 写代码"), (ANN, "我用 emacs 写代码")


@pytest.mark.parametrize("known", [[], [Known(ANN, "偏好", VIM[1])], [Known(ANN, "偏好", EMACS[1])]])
def test_a_return_to_earlier_words_is_no_repeat(day, known):
    assert day(VIM, (BOB, "好的知道了"), EMACS, VIM, known=known)[-1] == VIM


def test_a_plan_may_be_restored_after_someone_else_moved_it(day):
    plan = (OWNER, "例会定在周三晚上")
    assert day(plan, (BOB, "例会改到周四晚上了"), plan)[-1] == plan


def test_a_standing_fact_may_be_said_again(day):
    assert day(VIM, known=[Known(ANN, "偏好", VIM[1])]) == [VIM]


def test_each_member_may_report_a_task_done_on_the_day_it_is_set(day):
    turns = [(OWNER, "大家周五前把实验报告交给我"), (ANN, "我交了"), (BOB, "我交了"), (CAT, "我也交了")]
    assert day(*turns) == turns


@pytest.mark.parametrize("news", ["换了个mac，拯救者出掉了", "暑假去北京字节实习", "搬来成都一个月了"])
def test_terse_news_is_worth_a_row_and_a_call(day, news):
    assert day((ANN, news)) == [(ANN, news)]


def test_a_question_with_a_known_fix_may_come_up_again(day):
    question = (BOB, "启动说端口被占是咋回事？")
    assert day(question, known=[Known(ANN, "错误", "启动时端口被占就加 --port", True)]) == [question]


@pytest.mark.parametrize("confirmation", ["好了", "可以了", "加上就行了，谢谢"])
def test_a_confirmed_fix_comes_with_its_fault_and_its_advice(day, confirmation):
    turns = [(ANN, "启动报错，说端口被占"), (BOB, "加个 --port"), (ANN, confirmation)]
    assert day(*turns) == turns


def test_a_return_may_be_a_shorter_form_of_the_earlier_words(day):
    assert day((ANN, "平时我用 vim 写代码"), EMACS, VIM)[-1] == VIM
