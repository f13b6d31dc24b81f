"""The search plan, the second look, and what a question costs."""

import json
import threading
from argparse import Namespace

import pytest

from benchmarks.answers import measure_answers
from nonebot_plugin_evidence.answers.inquiry import NO_EVIDENCE, Inquiry
from nonebot_plugin_evidence.answers.planning import (
    MAX_TERM_CHARACTERS,
    MAX_TERMS,
    SearchPlan,
    ask_once,
    checked_plan,
    plan_request,
)
from nonebot_plugin_evidence.errors import BusyError, ModelError
from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.language.masking import Masker
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.llm.client import ESTIMATE_MARGIN
from nonebot_plugin_evidence.service import edits

from ..endpoint import EMPTY_PLAN, Raw, completion
from ..support import ANN, BOB, CAT, GROUP, eventually, evidence
from .support import ADMIN, APART, ask, citing, is_summary, note, section

DECLINED = {"text": NO_EVIDENCE, "refs": []}


@pytest.fixture
def chat(model_chat):
    model_chat.say(BOB, "例会改到周四")
    model_chat.say(ANN, "我先到了", time=model_chat.now + 9000)
    return model_chat


def plan(*terms, **filters):
    return {**EMPTY_PLAN, "terms": list(terms), **filters}


async def checked(chat, endpoint, arguments, question="山雀的电话是 13812345678 吗"):
    endpoint.plan = arguments
    masker, workspace = Masker(chat.group.journal.roster().members, GROUP), chat.workspace
    today = workspace.today(chat.now)
    request = plan_request(masker.mask(question), masker.alias(ANN), [], today)
    return checked_plan(await ask_once(chat.group, request, chat.group.meter("ask", chat.now)), request, masker, today)


async def test_a_plans_terms_find_what_shares_no_word_with_the_question(room, endpoint):
    await room.say(BOB, "例会改到周四")
    assert await room.ask(ANN, "/ask 啥时候碰头") == "【记忆问答】证据不足"
    endpoint.plan, endpoint.otherwise = plan("例会"), citing("周四", "周四")
    assert (await room.ask(ANN, "/ask 啥时候碰头")).startswith("【记忆问答】周四")
    assert (len(endpoint.plans), len(endpoint.calls)) == (2, 1)
    assert "例会" not in endpoint.plans[1].user and "问：啥时候碰头" in endpoint.plans[1].user
    assert "answer" not in json.dumps(endpoint.plans[1].body)
    assert "plan_search" not in json.dumps(endpoint.calls[0].body)


async def test_a_plan_is_checked(chat, endpoint):
    chat.say(CAT, "没有人提到我")
    terms = [
        "[电话1]",
        "[电话2]",
        "〈用户A〉",
        "例会\n时间",
        "例会 时间",
        7,
        None,
        "",
        "长" * 999,
        *map(str, range(99)),
    ]
    made = await checked(chat, endpoint, plan(*terms, speakers=["〈用户A〉", "用户C", "用户Z", "山雀", 1]))
    assert made.terms[:3] == ("13812345678", "例会 时间", "长" * MAX_TERM_CHARACTERS) and len(made.terms) == MAX_TERMS
    assert made.speakers == (BOB,)
    for since, until in [("上周", "2026-02-30"), ("2025-05-02", "2025-05-01"), ("9999-12-31", ""), ("0001-01-01", [])]:
        assert await checked(chat, endpoint, plan(since=since, until=until, speakers="用户A")) == SearchPlan()
    made = await checked(chat, endpoint, plan(since="2025-05-01", until="9999-12-31"))
    assert (str(made.since), made.until) == ("2025-05-01", chat.workspace.today(chat.now))


@pytest.mark.parametrize(
    "unusable", [completion("好的"), {"text": "周四"}, completion('{"terms": ["例', finish="length")]
)
async def test_an_unusable_plan_is_not_repaired_and_the_bare_question_is_searched(chat, endpoint, unusable):
    endpoint.plan, endpoint.otherwise = unusable, citing("周四", "周四")
    reply = await ask(chat, "例会是周几")
    assert (reply.text, reply.calls, len(endpoint.plans)) == ("周四", 2, 1)


async def test_an_endpoint_that_fails_on_the_plan_is_an_error(chat, endpoint):
    endpoint.plan = Raw(500, {"error": {"message": "down"}})
    with pytest.raises(ModelError):
        await ask(chat, "量子力学")


@pytest.mark.parametrize("filters", [{"speakers": ["用户B"]}, {"since": "2020-01-01", "until": "2020-01-02"}])
@pytest.mark.parametrize("decoy", ["随便说说", "例会是周几来着"])
async def test_a_wrong_filter_hides_no_answer(chat, endpoint, filters, decoy):
    chat.say(ANN, decoy, time=chat.now + 9000)
    endpoint.plan = plan("例会", **filters)
    endpoint.otherwise = lambda call: citing("改到周四", "周四")(call) if "改到周四" in call.user else DECLINED
    assert (await ask(chat, "例会是周几")).text == "周四"


@pytest.mark.parametrize("by", ["speaker", "day"])
async def test_a_plans_speakers_and_dates_narrow_the_first_look_only(chat, endpoint, by):
    chat.say(CAT, "例会我请假", time=chat.now + 3 * APART)
    today = str(chat.workspace.today(chat.now))
    endpoint.plan = plan(speakers=["用户C"]) if by == "speaker" else plan(since=today, until=today)
    endpoint.otherwise = DECLINED
    await ask(chat, "例会怎么安排", CAT)
    shown = [("请假" in call.user, "改到周四" in call.user) for call in endpoint.calls]
    assert shown == [(True, False), (False, True)]


async def test_there_is_no_second_look_without_new_evidence(chat, endpoint):
    endpoint.otherwise = DECLINED
    assert (await ask(chat, "例会在哪")).calls == 2


async def test_a_second_look_shows_other_evidence_and_all_calls_fit_5000_tokens(chat, endpoint):
    text = "例会第{}次，" + "议题很多，" * 8
    chat.group.record([chat.message(CAT, text.format(n), time=chat.now + APART * n) for n in range(200)])
    chat.now += APART * 200
    for question in ("例会的议题", "例会" + "很长的问题" * 99, "例会的议题"):
        endpoint.reset()
        endpoint.otherwise = DECLINED
        assert (await ask(chat, question)).calls == 3
        sent = [
            call.system + call.user + json.dumps(call.body["response_format"]["json_schema"]["schema"])
            for call in endpoint.plans + endpoint.calls
        ]
        assert 4000 < ESTIMATE_MARGIN * tokens("".join(sent)) <= 5000
        first, second = ({n for n in range(200) if f"第{n}次" in call.user} for call in endpoint.calls)
        assert len(second - first) > len(second & first)


async def test_what_is_taken_back_during_the_plan_is_not_sent(chat, endpoint):
    fact, said = note(chat, "group", "例会在紫藤厅"), chat.say(BOB, "例会备选紫藤厅")
    endpoint.plan = lambda call: (chat.recall(said), edits.forget(chat.group, ADMIN, fact.number, chat.now), plan())[2]
    endpoint.otherwise = citing("周四", "周四")
    await ask(chat, "例会在哪")
    assert "紫藤厅" not in endpoint.calls[0].user
    question = chat.say(ANN, "/ask 例会几点", command=True)
    endpoint.plan = lambda call: (chat.recall(question), plan())[1]
    with pytest.raises(BusyError):
        await ask(chat, "例会几点", record=question.id)
    assert len(endpoint.calls) == 1


async def test_questions_without_an_answer_are_not_summarised(chat, endpoint):
    endpoint.otherwise = DECLINED
    for number in range(9):
        await ask(chat, f"量子力学 {number}")
    assert not any(map(is_summary, endpoint.calls))


async def test_an_answer_does_not_wait_for_a_summary_and_its_turn_outlives_it(room, endpoint, bot):
    go = threading.Event()
    endpoint.otherwise = lambda call: (
        go.wait(90) and {"summary": "先前问了例会"} if is_summary(call) else {"text": "周四", "refs": ["1"]}
    )
    await room.say(BOB, "例会改到周四")
    try:
        for number in range(1, 10):
            assert "周四" in await room.ask(ANN, f"/ask 例会 q{number}")
    finally:
        go.set()
    await eventually(
        lambda: any("先前问了例会" in p.read_text("utf-8") for p in bot.data.rglob("conversations/*.json"))
    )
    await room.ask(ANN, "/ask 例会在哪")
    assert sum(map(is_summary, endpoint.calls)) == 1 and "先前问了例会" in section(endpoint.calls[-1], "更早的对话")
    assert "q8" in endpoint.calls[-1].user and "q9" in endpoint.calls[-1].user


def test_the_operator_asks_on_the_command_line(chat, endpoint, tmp_path):
    offline = evidence(tmp_path, "ask", "--group", GROUP, "例会是周几")
    assert "山雀" in offline.stdout and "例会改到周四" in offline.stdout and "No model" in offline.stderr
    endpoint.plan, endpoint.otherwise = plan("例会"), citing("周四", "〈用户A〉说是周四")
    model = {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    answer, source = evidence(tmp_path, "ask", "--group", GROUP, "啥时候碰头", **model).stdout.splitlines()
    assert answer == "山雀说是周四" and "例会改到周四" in source
    assert not list(chat.group.folder.glob("conversations/*"))
    assert "回顾" in evidence(tmp_path, "ask", "--group", GROUP, "今天聊了什么").stdout


async def test_the_benchmark_tells_right_wrong_and_declined_apart(model_chat, endpoint, tmp_path, capsys):
    said = {"id": "m1", "group": "g", "time": model_chat.now, "user": "u", "name": "山雀", "text": "例会改到周四"}
    cases = [
        {"question": "例会是周几", "answer": "周四", "evidence": ["m1"]},
        {"question": "例会改了吗", "answer": "没改", "evidence": ["m1"]},
        {"question": "例会在哪", "answer": "", "evidence": []},
        {"question": "量子力学", "answer": "", "evidence": []},
    ]
    (tmp_path / "messages.jsonl").write_text(json.dumps(said), "utf-8")
    (tmp_path / "questions.jsonl").write_text("\n".join(json.dumps({"group": "g", **case}) for case in cases), "utf-8")
    endpoint.otherwise = lambda call: {"text": "周四", "refs": ["1"], "right": "Expected: 周四" in call.user}
    options = Namespace(answers=[tmp_path], questions=None, limit=0, one_group=False, at_once=2, replies=False)
    await measure_answers(model_chat.workspace, options)
    report = capsys.readouterr().out
    assert "2 questions with an answer, 1 right, 1 wrong, 0 declined, 0 failed; 2 cite" in report
    assert "2 questions without one, 0 right, 1 wrong, 1 declined" in report
    assert "1.75 calls (at most 2) and 3,500 input tokens (at most 4,000)" in report


@pytest.mark.parametrize(
    ("card", "question", "short"),
    [
        ("北岸一棵松", "一棵松说例会改到哪天", "一棵松"),
        ("Kevin赵", "Kevin说例会改到哪天", "Kevin"),
        ("老韩", "韩哥说例会改到哪天", "韩哥"),
        ("今天不想上班", "今天的例会改到哪天", None),
    ],
)
async def test_the_model_is_told_whom_a_shortened_name_may_mean(chat, endpoint, card, question, short):
    chat.say(CAT, "例会改到周五了", card=card)
    endpoint.then(DECLINED, DECLINED)
    await Inquiry(chat.group, Audience(member=ANN), question, chat.now).answer()
    sent = json.dumps([call.body for call in endpoint.calls], ensure_ascii=False)
    alias = chat.group.journal.roster().members[CAT].alias
    assert f"「{short}」可能指〈{alias}〉" in sent if short else "可能指" not in sent
    assert card not in sent


async def test_a_second_look_is_not_bound_by_a_filter_in_the_question(chat, endpoint):
    chat.say(ANN, "明天我去续证书", time=chat.now + 9000)
    chat.say(ANN, "海报归我，画完给你们瞧", time=chat.now + 90_000)
    endpoint.plan = plan("归我", "交给")
    endpoint.then(DECLINED, DECLINED)
    await Inquiry(chat.group, Audience(member=ANN), "我有什么事没做", chat.now).answer()
    assert ["海报" in call.user for call in endpoint.calls] == [False, True]
