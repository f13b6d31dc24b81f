"""What replaces what. The verdicts are a mock's, so these show only what code does with them."""

import re

import pytest

from nonebot_plugin_evidence.dream.run import preview
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.service import edits, refusals
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.service.undo import undo, undo_facts
from nonebot_plugin_evidence.service.upkeep.erasure import private_record

from ..endpoint import Raw, replacing
from ..support import ANN, BOB, CAT, OWNER

RULE = {"subject": "群", "kind": "决策"}


@pytest.fixture
def tell(model_chat, endpoint):
    """One message becomes one proposal, and the second opinion names `replaces`. Returns the guards that refused."""

    async def tell_(user, said, text=None, *, replaces=(), time=None, **fields):
        model_chat.say(user, said, **({"time": time} if time else {}))
        endpoint.then(lambda call: [call.change(said, text, **fields)])
        endpoint.check = replacing(replaces)
        report = await model_chat.dream()
        assert report.error is None
        return [refusal.guard for packet in report.packets for refusal in packet.details.refusals]

    return tell_


async def typed(chat, person, subject, text, record=""):
    chat.now += 60
    return await Service(chat.workspace).add_fact(
        chat.group, edits.draft_fact(chat.group, person, subject, text, chat.now, record)
    )


@pytest.mark.parametrize("proposed", [{"op": "update", "fact": 1}, {"op": "add"}, {"op": "update", "fact": 9}])
@pytest.mark.parametrize(
    ("old", "new"),
    [("在杭州做后端开发", "搬来成都一个月了"), ("一直用 vim", "现在天天 VS Code"), ("用 iPhone 13", "换了小米15")],
)
async def test_news_in_other_words_replaces_the_old_fact(tell, model_chat, endpoint, old, new, proposed):
    await tell(ANN, old)
    assert await tell(ANN, new, replaces=[1], **proposed) == []
    assert [(fact.number, fact.text) for fact in model_chat.facts()] == [(1, new)]
    assert f"- #1 {old}" in endpoint.checks[-1].user
    undo(model_chat.group, model_chat.now)
    assert model_chat.texts() == [old]


async def test_a_true_statement_that_replaces_nothing_is_added(tell, model_chat):
    await tell(ANN, "我对花生过敏")
    assert await tell(ANN, "我喜欢喝乌龙茶", op="update", fact=1) == []
    await tell(OWNER, "例会定在十点", **RULE)
    assert await tell(ANN, "会议室定在三楼", op="update", fact=3, **RULE) == []
    assert model_chat.texts() == ["我对花生过敏", "我喜欢喝乌龙茶", "例会定在十点", "会议室定在三楼"]


async def test_a_fact_ends_only_if_the_second_opinion_names_it(tell, model_chat):
    await tell(ANN, "我对花生过敏")
    await tell(ANN, "我养了一只仓鼠")
    assert await tell(ANN, "芝麻送给表妹了", op="remove", fact=1) == ["check"]
    assert await tell(ANN, "小家伙送走了", "养仓鼠", op="remove", fact=0, replaces=[2]) == []
    assert model_chat.texts() == ["我对花生过敏"]


async def test_one_change_ends_several_facts_and_a_recall_brings_them_back(tell, model_chat):
    before = ["我在杭州上班", "我住西湖区", "我不吃香菜"]
    for text in before:
        await tell(ANN, text)
    await tell(BOB, "我住在杭州")
    await tell(ANN, "搬来成都一个月了", replaces=[1, 2, 4, 99])
    assert model_chat.texts() == ["搬来成都一个月了", "我不吃香菜", "我住在杭州"]
    model_chat.recall(model_chat.records()[-1])
    assert model_chat.texts() == [*before, "我住在杭州"]


@pytest.mark.parametrize("first", [{"op": "add"}, {"op": "update", "fact": 1}])
@pytest.mark.parametrize("second", [{"op": "add"}, {"op": "update", "fact": 1}])
async def test_two_halves_of_the_news_both_stand(tell, model_chat, endpoint, first, second):
    await tell(ANN, "在杭州做后端开发")
    model_chat.say(ANN, "搬来成都了，转行做产品经理")
    endpoint.then(lambda call: [call.change("搬来成都了", **first), call.change("转行做产品经理", **second)])
    endpoint.check = replacing([1], [1])
    await model_chat.dream()
    assert sorted(model_chat.texts()) == ["搬来成都了", "转行做产品经理"]


async def test_rights_and_order_in_time_are_not_the_models(tell, model_chat):
    start = model_chat.now
    await tell(OWNER, "例会定在十点", **RULE)
    assert await tell(ANN, "以后都下午三点碰头", replaces=[1], **RULE) == ["admin"]
    await tell(ANN, "我搬到上海了")
    assert await tell(ANN, "我住在杭州", replaces=[2], time=start - 3600) == ["older"]
    assert model_chat.texts() == ["例会定在十点", "我搬到上海了"]


async def test_every_standing_fact_is_compared_however_many_there_are(tell, model_chat, endpoint):
    model_chat.say(OWNER, "在吗")
    model_chat.store("group", "每月第一个周六发版", author=OWNER, kind="决策", by_admin=True)
    for number in range(298):
        model_chat.store("group", f"第{number}个模块以后改成由值班的同学维护", author=CAT, kind="决策")
    own = ["我住在杭州", "我养了两只猫", "我不吃香菜"]
    for text in own:
        model_chat.store(OWNER, text)
    model_chat.say(OWNER, "以后改成攒够了就发，不按月了")
    ceiling = preview(model_chat.group, model_chat.now)
    endpoint.then(lambda call: [call.change("以后改成攒够了就发", **RULE)])
    endpoint.check = lambda call: replacing(map(int, re.findall(r"#(\d+) 每月第一个周六", call.user)))(call)
    await model_chat.dream()
    assert model_chat.texts()[0] == "以后改成攒够了就发"
    assert all(text in endpoint.calls[-1].user for text in own)
    assert len(re.findall(r"(?m)^- #", endpoint.checks[-1].user)) == 299
    assert sum(tokens(call.system + call.user) for call in endpoint.calls + endpoint.checks) < ceiling.most.input_tokens


@pytest.mark.parametrize("named", [{"fact": 0}, {"fact": 0, "text": "交实验报告"}, {"fact": 2}])
async def test_a_task_is_ticked_on_the_day_that_it_is_set(model_chat, endpoint, named):
    model_chat.say(BOB, "我是月球人")
    model_chat.say(OWNER, "大家周五前交实验报告")
    model_chat.say(ANN, "我交了")
    endpoint.then(
        lambda call: [
            call.change("我是月球人"),
            call.change("交实验报告", subject="群", kind="待办"),
            {**call.change("我交了", op="close", kind="待办"), **named},
        ]
    )
    endpoint.check = replacing(None, [], [])
    await model_chat.dream()
    assert "旧记忆：交实验报告" in endpoint.checks[-1].user
    assert (model_chat.texts(), model_chat.ticks()) == (["交实验报告"], {1: [ANN]})


async def test_a_typed_fact_replaces_what_it_contradicts(tell, model_chat, endpoint):
    for text in ("最近在准备考研", "每天去图书馆刷考研题", "我不吃香菜"):
        await tell(ANN, text)
    endpoint.check = replacing([1, 2])
    added = await typed(model_chat, Person(ANN, False), ANN, "我不考研了，保研了")
    assert model_chat.texts() == ["我不考研了，保研了", "我不吃香菜"]
    assert [fact.number for fact in added.replaced] == [1, 2]
    undo_facts(model_chat.group, Person(ANN, False), [1, 2], model_chat.now)
    assert model_chat.texts() == ["最近在准备考研", "每天去图书馆刷考研题", "我不吃香菜"]


async def test_a_typed_fact_is_kept_when_the_model_fails_and_its_likes_are_named(tell, model_chat, endpoint):
    await tell(ANN, "准备考研")
    endpoint.check = Raw(401, {"error": "no"})
    added = await typed(model_chat, Person(ANN, False), ANN, "不准备考研了")
    assert (model_chat.texts(), [fact.number for fact in added.unchecked]) == (["准备考研", "不准备考研了"], [1])


async def test_a_first_typed_fact_costs_no_call(model_chat, endpoint):
    model_chat.say(ANN, "在吗")
    await typed(model_chat, Person(ANN, False), ANN, "我不吃香菜")
    assert (model_chat.texts(), endpoint.checks) == (["我不吃香菜"], [])


async def test_a_typed_fact_follows_its_authors_later_words_and_nobody_elses(tell, model_chat):
    model_chat.say(OWNER, "在吗")
    await typed(model_chat, Person(OWNER, True), "group", "扫描间隔默认一小时")
    assert await tell(ANN, "改成五分钟吧", replaces=[1], **RULE) == ["person"]
    assert await tell(OWNER, "改成十分钟了", "扫描间隔默认十分钟", replaces=[1], op="update", fact=1, **RULE) == []
    assert model_chat.texts() == ["扫描间隔默认十分钟"]


async def test_a_private_fact_can_end_but_lends_no_words(tell, model_chat, endpoint):
    model_chat.say(ANN, "在吗")
    await typed(model_chat, Person(ANN, False, True), ANN, "我住在翠湖苑", private_record(ANN, "7", model_chat.now))
    model_chat.say(ANN, "我是月球人")
    model_chat.say(ANN, "我搬到城西了")
    endpoint.then(lambda call: [call.change("我是月球人"), call.change("我搬到城西了")])
    endpoint.check = {
        "verdicts": [{"change": 1, "holds": False, "why": "他住翠湖苑"}, {"change": 2, "holds": True, "replaces": [1]}]
    }
    await model_chat.dream()
    assert "翠湖苑" not in endpoint.calls[-1].user + (model_chat.runs()[-1] / "note.md").read_text("utf-8")
    assert [(fact.number, fact.text) for fact in model_chat.facts()] == [(2, "我搬到城西了")]


async def test_an_accepted_change_stays_its_speakers(tell, model_chat):
    assert await tell(ANN, "我住在杭州", replaces=None) == ["check"]
    fact = refusals.accept(model_chat.group, Person(OWNER, True), 1, model_chat.now + 86_400)
    assert (fact.author, fact.by_admin, fact.source) == (ANN, False, "model")
    assert await tell(ANN, "搬来成都一个月了", replaces=[1]) == []
    assert model_chat.texts() == ["搬来成都一个月了"]


@pytest.mark.parametrize("verdicts", [[], [{"change": 9, "holds": True}]])
async def test_an_answer_without_verdicts_is_repaired_or_the_run_fails(model_chat, endpoint, verdicts):
    model_chat.say(ANN, "我对花生过敏")
    endpoint.otherwise = lambda call: [call.change("我对花生过敏")]
    endpoint.check = {"verdicts": verdicts}
    assert (await model_chat.dream()).error
    endpoint.check = lambda call: replacing([])(call) if "没有结论" in call.user else {"verdicts": verdicts}
    assert not (await model_chat.dream()).error
    assert model_chat.texts() == ["我对花生过敏"]
