from datetime import date

import pytest

from nonebot_plugin_evidence.answers.context_block import context_block
from nonebot_plugin_evidence.fronts.chat.listings import hit_line
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.journal.marks import Mark
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.memory.facts import Change, Evidence
from nonebot_plugin_evidence.search.questions import Query
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.upkeep.erasure import erase

from ..ask.support import ADMIN, APART, best, chatter, found, note, search
from ..support import ANN, BOB, CAT, OWNER, at


def learn(chat, said, text, kind="背景", op="add", fact=0, **fields):
    """A fact as a run stores it."""
    words = Evidence(record=said.id, member=said.user, said_at=said.time, quote=said.text, line=1)
    stated = {"subject": said.user, "author": said.user, "said_at": said.time, "made_at": said.time, **fields}
    with chat.group.store.writing() as transaction:
        return transaction.write(
            Change(op=op, fact=fact, kind=kind, text=text, source="model", evidence=(words,), **stated)
        )


def test_short_answers_come_with_their_question_under_one_heading(chat, settle):
    for second, (user, text) in enumerate([(BOB, "班费交多少啊"), (ANN, "50"), (BOB, "交给谁"), (ANN, "思雨")]):
        chat.say(user, text, time=at("2026-05-20 14:30") + second)
    settle()
    retrieval = Retrieval(chat.group, chat.now, Audience(is_admin=True))
    assert retrieval.table(retrieval.search("班费是多少", 600)) == (
        "[05-20 14:30]\n1 用户A：班费交多少啊\n2 用户B：50\n3 用户A：交给谁\n4 用户B：思雨\n"
    )


def test_a_reply_is_found_however_far_it_is_from_the_question(chat, settle):
    asked = chat.say(BOB, "投影仪的遥控器在哪")
    chatter(chat, 60)
    chat.say(ANN, "讲台左边抽屉", reply_to=asked.message_id)
    settle()
    assert found(chat, "遥控器")[:2] == ["投影仪的遥控器在哪", "讲台左边抽屉"]
    assert "投影仪的遥控器在哪" in found(chat, "讲台抽屉")


def test_a_mention_marks_the_answer_among_other_talk(chat, settle):
    chat.say(BOB, "聚会是半天吗")
    for number in range(12):
        chat.say(CAT, f"别的闲话之{number}，与此无关", time=chat.now + 5)
    chat.say(ANN, f"{mention(BOB)} 全日", time=chat.now + 5)
    settle()
    hits = Retrieval(chat.group, chat.now, Audience(is_admin=True)).briefly("聚会")
    assert len(hits) <= 8 and (hits[0].shown, hits[-1].shown) == ("聚会是半天吗", "山雀 全日")


def test_history_that_arrives_late_takes_its_place_in_the_exchange(chat, settle):
    asked = chat.say(BOB, "发票抬头写什么")
    settle()
    chat.say(ANN, "星河科技", time=asked.time + 5, origin="backfill")
    assert found(chat, "发票抬头") == ["发票抬头写什么", "星河科技"]


def test_what_was_taken_back_is_no_neighbour_either(chat, settle):
    asked = chat.say(BOB, "钥匙放哪了")
    recalled, private = chat.say(ANN, "消防栓", reply_to=asked.message_id), chat.say(ANN, "花盆底下")
    chat.say(CAT, "门垫下面")
    chat.say(OWNER, "前台")
    settle()
    assert len(found(chat, "钥匙")) == 5
    chat.recall(recalled)
    chat.group.journal.add_marks([Mark("forget", chat.now, private.id)])
    erase(chat.group, CAT, chat.now)
    assert found(chat, "钥匙") == ["钥匙放哪了", "前台"]
    assert [said.text for said in Retrieval(chat.group, chat.now, Audience(is_admin=True)).holding("白鹭", 10)] == []


@pytest.mark.parametrize(
    ("card", "called"),
    [("王老师", "王老师"), ("咖啡", "咖啡"), ("猫", "猫"), ("AJ", "aj"), ("数学王老师", "王老师"), ("王建国", "小王")],
)
def test_a_speaker_is_a_filter_whatever_they_are_called(chat, card, called):
    chat.say(ANN, "作业周五交", card=card, time=at("2026-05-18 10:00"))
    chat.say(BOB, f"老师说了，{called}不错", time=at("2026-05-19 10:00"))
    chat.say(ANN, "带上计算器", card=card, time=at("2026-05-19 10:01"))
    chat.now = at("2026-05-20 09:00")
    assert {hit.user for hit in search(chat, f"{called}说了什么")} == {ANN}
    assert found(chat, f"{called}昨天说了什么") == found(chat, f"昨天{called}都说了啥") == ["带上计算器"]
    assert "带上计算器" in found(chat, card)
    assert found(chat, f"{called}今天说了什么") == []
    assert best(chat, f"{called}关于计算器说了什么").shown == "带上计算器"


def test_a_name_that_is_a_word_is_still_a_topic(chat):
    chat.say(ANN, "作业周五交", card="猫")
    chat.say(BOB, "熊猫说了也不算，楼下的猫生病了", time=chat.now + APART)
    assert {hit.user for query in ("猫生病了吗", "熊猫说了什么") for hit in search(chat, query)} == {BOB}


def test_a_day_is_a_filter_when_its_talk_is_asked_for(chat, settle):
    settle()
    chat.say(ANN, "今天发票到了", time=at("2026-12-20 10:00"))
    chat.say(BOB, "发票要重开", time=at("2026-12-31 10:00"))
    chat.now = at("2026-12-31 20:00")
    for question in ("今天我错过了什么", "12月31日聊了什么", "今天谁提到发票"):
        assert found(chat, question) == ["发票要重开"]


def test_a_date_that_is_the_subject_filters_nothing(chat):
    chat.say(BOB, "4月30号的聚会是半天吗", time=at("2026-04-10 10:00"))
    chat.say(ANN, "全天", time=at("2026-04-10 10:01"))
    chat.say(CAT, "聚会的照片发一下", time=at("2026-04-30 22:00"))
    for question in ("4月30号的聚会多长", "4月30号的聚会大家怎么说"):
        assert "全天" in found(chat, question)


def test_explicit_filters_apply_unless_they_leave_nothing(chat, settle):
    chat.say(ANN, "聚餐去东湖", time=at("2026-03-02 12:00"))
    chat.say(BOB, "聚餐去西山", time=at("2026-04-11 12:00"))
    settle()
    assert found(chat, Query("吃饭", ["聚餐"], [ANN])) == ["聚餐去东湖"]
    assert found(chat, Query("聚餐", since=date(2026, 4, 11))) == ["聚餐去西山"]
    assert found(chat, Query("聚餐", until=date(2026, 3, 2))) == ["聚餐去东湖"]
    assert len(found(chat, Query("聚餐", speakers=[OWNER]))) == len(found(chat, Query("聚餐", since=date.max))) == 2


def test_a_late_word_and_a_phone_number_are_found(chat, settle):
    chat.say(ANN, "这一段只是铺垫而已。" * 300 + "最后看了长颈鹿。")
    chat.say(BOB, "打 138-1234-5678 找我", time=chat.now + APART)
    settle()
    assert "长颈鹿" in best(chat, "长颈鹿").text
    assert (best(chat, "13812345678").text, best(chat, "13812345678").shown) == (
        "打 [电话1] 找我",
        "打 138-1234-5678 找我",
    )


def test_others_facts_are_found_only_if_they_were_said_in_the_group(chat):
    learnt = learn(chat, chat.say(ANN, "我写了五年蟒蛇"), "会 Python")
    note(chat, CAT, "偷偷在学 Python")
    assert [hit.fact for hit in search(chat, "谁会 Python", member=BOB)] == [learnt.number]
    assert len(search(chat, "谁会 Python", member=CAT)) == 2
    assert context_block(chat.group, Audience(member=BOB), "谁会 Python", 600, chat.now)[0] == ""
    assert Retrieval(chat.group, chat.now, Audience(member=BOB)).search("谁会 Python", 600) == []
    edits.correct(chat.group, ADMIN, learnt.number, "Python 其实不熟", chat.now)
    assert search(chat, "谁会 Python", member=BOB) == []


def test_a_statement_that_was_replaced_is_marked_and_ranked_below(chat):
    fact = learn(chat, chat.say(ANN, "我住在杭州"), "住在杭州")
    moved = chat.say(ANN, "上个月起我就住在成都这边了", time=chat.now + APART)
    learn(chat, moved, "住在成都", op="update", fact=fact.number)
    assert [hit.shown for hit in search(chat, "住在哪")] == ["住在成都", moved.text, "我住在杭州（后来有变）"]
    assert hit_line(Retrieval(chat.group, chat.now, Audience(is_admin=True)), search(chat, "住在哪")[-1]).endswith(
        "「我住在杭州」（后来有变）"
    )


def test_to_dos_and_decisions_are_asked_for_by_kind_person_and_time(chat):
    old, last_week = (chat.say(OWNER, "好", time=at(f"2026-05-{day} 12:00")) for day in ("02", "13"))
    learn(chat, old, "用蓝色", "决策", subject="group")
    learn(chat, last_week, "例会挪到周四", "决策", subject="group")
    learn(chat, old, "交报告", "待办", subject=ANN, due="2026-05-21")
    learn(chat, old, f"{mention(ANN)}订场地", "待办", subject="group")
    learn(chat, old, f"{mention(BOB)}买水", "待办", subject="group")
    chat.say(ANN, "我明天去交水费", time=at("2026-05-03 12:00"))
    chat.say(BOB, "我的待办软件坏了", time=at("2026-05-20 12:00"))
    chat.now = at("2026-05-20 13:00")

    def facts(question):
        return {hit.fact for hit in search(chat, question, member=ANN)}

    assert facts("上周定了什么") == {2}
    assert facts("我有什么待办") == {3, 4}
    assert facts("我明天要做什么") == {3}
    assert facts("山雀还有哪些待办") == {5}


def test_every_message_that_holds_the_words_is_listed(chat, settle):
    for day in range(6):
        chat.say(ANN, "今晚机房巡检", time=at(f"2026-05-1{day} 12:00"))
    chat.say(BOB, "巡检机房，房巡", time=at("2026-05-16 12:00"))
    chat.say(BOB, "白鹭去了", time=at("2026-05-17 12:00"))
    settle()
    holding = Retrieval(chat.group, chat.now, Audience(is_admin=True)).holding
    counts = {"机房巡检": 6, "机房 巡检": 7, "白鹭": 7, "山雀 巡检": 1, "5月12日 巡检": 1, "?": 0}
    assert {words: len(holding(words, 100)) for words in counts} == counts
    assert [said.time for said in holding("机房巡检", 2)] == [at("2026-05-15 12:00"), at("2026-05-14 12:00")]


def test_a_heading_from_last_year_keeps_its_hour(chat):
    chat.say(BOB, "班费每人五十", time=at("2026-12-31 21:30"))
    retrieval = Retrieval(chat.group, at("2027-01-01 09:00"), Audience(is_admin=True))
    assert retrieval.table(retrieval.search("班费", 600)).startswith("[2026-12-31 21:30]\n")
