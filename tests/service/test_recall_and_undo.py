import pytest

from nonebot_plugin_evidence.dream import folders
from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.outbox.contents import news_of
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.service.ops import tracing
from nonebot_plugin_evidence.service.undo import undo
from nonebot_plugin_evidence.service.upkeep import erasure

from ..room import Pause, adding
from ..support import ANN, BOB, OWNER, add_fact, files_holding

OLD, NEW = "我住在杭州滨江", "我现在搬到成都高新区了"


async def learn(chat, endpoint, user, words, **fields):
    record = chat.say(user, words)
    endpoint.then(adding(words, **fields))
    assert (await chat.dream()).changes
    return record


async def test_a_recall_that_precedes_its_message_keeps_it_out_of_the_packet(model_chat):
    record = model_chat.message(ANN, OLD)
    model_chat.recall(record)
    model_chat.group.record([record])
    assert OLD not in model_chat.packet().text and "撤回1" in model_chat.packet().text


async def test_a_recall_during_a_run_stores_and_announces_nothing(room, endpoint):
    event = await room.say(ANN, OLD)
    await room.say(BOB, "我不吃香菜")
    endpoint.then(pause := Pause(adding(OLD, "我不吃香菜")))
    await room.ask(OWNER, "/dream")
    async with pause:
        await room.recall(event)
    report = await room.peer.reply()
    assert OLD not in report + await room.ask(OWNER, "/dream refused") and "更新了 1 条" in report
    assert "我不吃香菜" in await room.ask(BOB, "/memory")
    assert OLD not in await room.ask(ANN, "/memory")


async def test_a_recall_restores_what_it_replaced_and_its_words_are_scrubbed(model_chat, endpoint):
    await learn(model_chat, endpoint, ANN, OLD)
    record = await learn(model_chat, endpoint, ANN, NEW, op="update", fact=1)
    await learn(model_chat, endpoint, ANN, "我不吃香菜")
    model_chat.recall(record)
    assert model_chat.texts() == [OLD, "我不吃香菜"]
    assert NEW not in tracing.packet_layout(model_chat.group, model_chat.runs()[1].name).text
    erasure.scrub(model_chat.group, model_chat.now)
    assert not files_holding(model_chat.group.folder, "高新区")
    assert (await model_chat.dream(Window(afresh=True))).changes == []


async def test_a_fact_stays_until_every_message_behind_it_is_recalled(model_chat, endpoint):
    first = await learn(model_chat, endpoint, ANN, OLD)
    second = await learn(model_chat, endpoint, ANN, OLD + "啊", text=OLD)
    model_chat.recall(first)
    assert model_chat.texts() == [OLD]
    model_chat.recall(second)
    assert model_chat.texts() == []


async def test_recalling_a_completion_reopens_the_todo(model_chat, endpoint):
    await learn(model_chat, endpoint, BOB, "我去续证书", kind="待办")
    record = await learn(model_chat, endpoint, BOB, "证书已经续好了，搞定了", op="close", fact=1, kind="待办")
    assert model_chat.texts() == []
    model_chat.recall(record)
    assert model_chat.texts() == ["我去续证书"]


async def test_a_report_leaves_out_what_was_taken_back_after_the_commit(model_chat, endpoint):
    record = model_chat.say(ANN, OLD)
    model_chat.say(BOB, "我不吃香菜")
    endpoint.then(adding(OLD, "我不吃香菜"))
    report = await model_chat.dream()
    model_chat.recall(record)
    assert [entry.fact.text for entry in news_of(model_chat.group, THE_OPERATOR, report.changes, model_chat.now)] == [
        "我不吃香菜"
    ]
    erasure.erase(model_chat.group, BOB, model_chat.now)
    assert news_of(model_chat.group, THE_OPERATOR, report.changes, model_chat.now) == []


async def test_undo_goes_back_run_by_run_and_nothing_returns(model_chat, endpoint):
    await learn(model_chat, endpoint, ANN, OLD)
    await learn(model_chat, endpoint, ANN, NEW, op="update", fact=1)
    assert [fact.text for fact in undo(model_chat.group, model_chat.now).after] == [OLD]
    undo(model_chat.group, model_chat.now)
    endpoint.then(adding(OLD, NEW))
    assert (await model_chat.dream(Window(afresh=True))).refused == 2
    assert model_chat.texts() == []
    assert OLD in (model_chat.runs()[0] / folders.DIFF).read_text("utf-8")
    assert "已撤销" in (model_chat.runs()[0] / folders.NOTE).read_text("utf-8")
    with pytest.raises(InputError, match="No run has changes"):
        undo(model_chat.group, model_chat.now)


async def test_undo_keeps_what_people_did_since(model_chat, endpoint):
    group, ann = model_chat.group, Person(ANN, False)
    await learn(model_chat, endpoint, ANN, OLD)
    model_chat.say(ANN, NEW)
    model_chat.say(ANN, "我不吃香菜")
    endpoint.then(lambda call: [call.change(NEW, op="update", fact=1), call.change("我不吃香菜")])
    await model_chat.dream()
    edits.forget(group, ann, 1, model_chat.now)
    edits.correct(group, ann, 2, "不吃香菜和葱", model_chat.now)
    add_fact(group, ann, ANN, "养了一只猫", model_chat.now)
    undo(group, model_chat.now)
    assert model_chat.texts() == ["不吃香菜和葱", "养了一只猫"]


async def test_undo_skips_a_run_whose_changes_were_all_recalled(model_chat, endpoint):
    await learn(model_chat, endpoint, ANN, OLD)
    model_chat.recall(await learn(model_chat, endpoint, BOB, "我不吃香菜"))
    assert undo(model_chat.group, model_chat.now).run == model_chat.runs()[0].name


async def test_a_forgotten_fact_returns_only_when_it_is_said_again(model_chat, endpoint):
    await learn(model_chat, endpoint, ANN, OLD)
    edits.forget(model_chat.group, edits.AS_OPERATOR, 1, model_chat.now)
    endpoint.then(adding(OLD))
    assert (await model_chat.dream(Window(afresh=True))).refused == 1
    await learn(model_chat, endpoint, ANN, OLD + "啊", text=OLD)
    assert model_chat.texts() == [OLD]
