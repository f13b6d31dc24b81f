"""A password that only its exchange shows to be one. The samples are model-written and model-labelled."""

import json

import pytest
from msgspec import structs

from benchmarks.secrets import reaches_a_model
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, WRITING_MODEL
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.facts import quote_of
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import edits, held
from nonebot_plugin_evidence.service.ops.tracing import neighbours

from ..room import adding, text
from ..support import ANN, BOB, CAT, OWNER, SAMPLES

CASES = [json.loads(line) for line in (SAMPLES / "secret-exchanges.jsonl").read_text("utf-8").splitlines()]
QUESTION, VALUE = "办公室wifi密码多少啊", "lab88886666"


def said(chat):
    return [record.text for record in chat.records()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "/".join(case["texts"]))
def test_samples(chat, case):
    assert reaches_a_model(chat.group, case) != case["is_secret"]


def test_only_the_value_goes_and_the_operator_sees_it(chat):
    chat.say(OWNER, "门禁密码改了，新的是")
    answer = chat.say(OWNER, "是 739215 哈")
    assert quote_of(chat.group.journal.find(answer.id)) == "是 [密码] 哈"
    assert neighbours(chat.group, answer, 0)[0].text == "是 739215 哈"


def test_a_quoted_reply_answers_what_it_quotes_however_late(chat):
    question, other = chat.say(ANN, "门禁密码多少"), chat.say(CAT, "下午在哪个教室")
    chat.say(BOB, "8848", reply_to=question.message_id)
    chat.say(ANN, QUESTION)
    chat.say(BOB, "3021", reply_to=other.message_id)
    chat.say(BOB, "4521", reply_to=question.message_id, time=chat.now + 2 * 86_400)
    chat.say(BOB, "739215")
    assert said(chat)[2:] == ["[密码]", QUESTION, "3021", "[密码]", "739215"]


def test_a_question_that_is_fetched_after_its_answer_was_indexed(chat):
    def found():
        return Retrieval(chat.group, chat.now, WRITING_MODEL).search("试试", 1000)

    question = chat.message(ANN, QUESTION, origin="backfill")
    chat.say(BOB, f"试试 {VALUE}")
    assert VALUE in found()[0].text
    chat.group.record([question])
    assert found() and not any(VALUE in hit.text + hit.shown + hit.whole for hit in found())


async def test_a_released_answer_is_read_without_its_password(model_chat, endpoint):
    asked = model_chat.say(ANN, "我确诊了抑郁症，病假系统的密码多少")
    model_chat.say(BOB, f"路由器上贴着 {VALUE}", reply_to=asked.message_id)
    await model_chat.dream()
    held.release(model_chat.group, asked.id, model_chat.now)
    await model_chat.dream()
    assert "路由器上贴着 [密码]" in endpoint.calls[-1].user


async def test_a_quote_loses_the_value_when_its_question_comes_late(model_chat, endpoint):
    question = model_chat.message(ANN, QUESTION, origin="backfill")
    model_chat.say(BOB, f"路由器上贴着 {VALUE}")
    endpoint.then(adding("路由器上贴着"))
    await model_chat.dream()
    model_chat.group.record([question])
    _, evidence = edits.explain(model_chat.group, edits.AS_OPERATOR, 1, model_chat.now)
    assert [words.quote for words in evidence] == ["路由器上贴着 [密码]"]


def test_a_marked_message_is_still_known_when_it_comes_again(chat):
    records = [chat.message(ANN, QUESTION, origin="import"), chat.message(BOB, VALUE, origin="import")]
    chat.group.record([structs.replace(record) for record in records])
    assert not chat.group.record(records)
    assert said(chat) == [QUESTION, "[密码]"]


def test_a_stored_journal_is_screened(chat, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("nonebot_plugin_evidence.journal.writer.mark_secrets", lambda *_: None)
        chat.say(ANN, QUESTION)
        chat.say(BOB, VALUE)
    (chat.group.folder / "state.json").unlink()
    chat.group.snapshot(THE_OPERATOR)
    assert said(chat) == [QUESTION, "[密码]"]
    assert list(Window().read(chat.group.journal, verbatim=True))[1].text == VALUE


async def test_the_value_reaches_no_model_and_no_reply(room, endpoint):
    await room.say(ANN, QUESTION)
    await room.say(CAT, "我对花生过敏")
    answer = await room.say(BOB, f"路由器上贴着 {VALUE}")
    endpoint.then(adding("我对花生过敏"))
    shown = [await room.dream(), await room.ask(CAT, "/memory search 路由器")]
    endpoint.otherwise = {"text": "不知道", "refs": []}
    quoting = {"type": "reply", "data": {"id": str(answer["message_id"])}}
    shown += [await room.ask(CAT, [quoting, text("/ask 路由器上贴着什么")]), await room.ask(CAT, "/recap 1")]
    sent = "".join(call.user for call in endpoint.calls)
    assert "路由器上贴着 [密码]" in sent and "路由器上贴着 [密码]" in shown[1]
    assert VALUE not in sent + "".join(shown)
