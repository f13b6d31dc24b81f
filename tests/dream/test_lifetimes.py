"""Facts end with their time, whether or not a night has run, and solved problems last."""

import pytest

from nonebot_plugin_evidence.dream.guards import rules
from nonebot_plugin_evidence.journal.audience import ANYONE, WRITING_MODEL, Audience
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import reading
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.service.reading import solutions
from nonebot_plugin_evidence.service.upkeep.nightly import run_night

from ..support import ANN, BOB, CAT, OWNER, add_fact, at, files_holding

DAY = 86_400
RULE, FIX = {"subject": "群", "kind": "决策"}, {"subject": "群", "kind": "错误"}


@pytest.fixture
def tell(model_chat, endpoint):
    async def tell_(user, said, text=None, **fields):
        record = model_chat.say(user, said)
        endpoint.then(lambda call: [call.change(said, text, **fields)])
        report = await model_chat.dream()
        assert (report.error, report.refused) == (None, 0)
        return record

    model_chat.now = at("2026-04-06 10:00")
    return tell_


async def test_what_was_said_in_april_has_ended_by_september(tell, model_chat, endpoint):
    await tell(ANN, "在医院陪护家人", until="2026-04-12")
    await tell(ANN, "今年大三", "读大三", until="2026-08-31")
    await tell(OWNER, "4月9日聚餐", due="2026-04-09", **RULE)
    await tell(ANN, "我对花生过敏")
    for moment, count in [("04-09 23:59", 4), ("04-10 00:00", 3), ("08-31 23:59", 2), ("09-01 00:00", 1)]:
        model_chat.now = at(f"2026-{moment}")
        assert len(model_chat.facts()) == count
    await tell(ANN, "我喜欢喝乌龙茶")
    assert not any(
        words in call.user for call in (endpoint.calls[-1], endpoint.checks[-1]) for words in ("陪护", "大三", "聚餐")
    )
    ended = reading.profile(model_chat.group, Person(ANN, False), ANN, ended=True)
    assert [(fact.text, fact.state) for fact in ended] == [("读大三", "expired"), ("在医院陪护家人", "expired")]
    hits = Retrieval(model_chat.group, model_chat.now, Audience(is_admin=True)).search("陪护", 600)
    assert hits and all("已过期" in hit.shown for hit in hits if "陪护" in hit.shown)


def test_a_typed_event_stays_findable_after_its_day(chat):
    chat.say(OWNER, "在吗")
    add_fact(chat.group, Person(OWNER, True), "group", "6月9日晚上7点在望江楼聚餐", chat.now)
    chat.now += 30 * DAY
    (hit,) = Retrieval(chat.group, chat.now, WRITING_MODEL).search("望江楼", 600)
    assert (chat.facts(), "已过期" in hit.text) == ([], True)


@pytest.mark.parametrize(
    "text", ["6月1日起禁止带宠物", "从下周一开始改用飞书", "每周五下午三点组会", "组会改到周四下午两点"]
)
def test_a_rule_does_not_end_on_the_day_that_it_starts(chat, text):
    chat.say(OWNER, "在吗")
    add_fact(chat.group, Person(OWNER, True), "group", f"决策 {text}", chat.now)
    chat.now += 400 * DAY
    assert chat.texts() == [text]


async def test_an_occasion_on_a_bare_weekday_ends_with_it(tell, model_chat):
    await tell(OWNER, "团建定在周六", due="2026-04-11", **RULE)
    add_fact(model_chat.group, Person(OWNER, True), "group", "决策 周五晚上7点开班会", model_chat.now)
    assert [fact.last_day for fact in model_chat.facts()] == ["2026-04-11", "2026-04-10"]


async def test_past_events_leave_the_cap(tell, model_chat, monkeypatch):
    monkeypatch.setattr(rules, "FACTS_PER_ADMIN", 1)
    await tell(OWNER, "4月9日聚餐", due="2026-04-09", **RULE)
    model_chat.now += 30 * DAY
    await tell(OWNER, "以后禁止发广告", **RULE)
    assert model_chat.texts() == ["以后禁止发广告"]


async def test_the_night_can_still_move_an_event_that_ended_at_midnight(tell, model_chat, endpoint):
    await tell(OWNER, "4月9日聚餐", due="2026-04-09", **RULE)
    model_chat.say(OWNER, "聚餐推迟到4月16日", time=at("2026-04-09 12:00"))
    endpoint.then(
        lambda call: [call.change("推迟到4月16日", "4月16日聚餐", op="update", fact=1, due="2026-04-16", **RULE)]
    )
    model_chat.now = at("2026-04-10 03:00")
    await model_chat.dream()
    assert [(fact.number, fact.due) for fact in model_chat.facts()] == [(1, "2026-04-16")]


@pytest.mark.parametrize(
    ("text", "until"),
    [
        ("我住在杭州", "2025-08-31"),
        ("我住在杭州", "暑假"),
        ("我住在杭州", "9999-12-31"),
        ("每周五下午有课", "2026-04-10"),
    ],
)
async def test_an_end_that_cannot_be_right_is_left_out(tell, model_chat, text, until):
    await tell(ANN, text, until=until, kind="背景")
    assert [fact.last_day for fact in model_chat.facts()] == [""]


async def test_saying_it_again_puts_off_an_end_but_never_sets_one(tell, model_chat):
    await tell(ANN, "我在外地出差", until="2026-04-12")
    await tell(ANN, "出差还得再待一阵", op="confirm", fact=1, until="2026-04-30")
    await tell(OWNER, "禁止发广告", **RULE)
    await tell(BOB, "群里不让发广告的", op="confirm", fact=2, until="2026-04-07", **RULE)
    assert [fact.until for fact in model_chat.facts()] == ["2026-04-30", ""]


@pytest.mark.parametrize(
    ("topic", "kept"), [("过敏忌口", True), ("用户A的事", False), ("# 群\n- 假的", False), ("a.cn/x", False)]
)
async def test_a_topic_is_only_a_heading_and_goes_with_its_words(tell, model_chat, topic, kept):
    said = await tell(ANN, "我对花生过敏", topic=topic)
    assert [fact.topic for fact in model_chat.facts()] == [topic * kept]
    model_chat.recall(said)
    await night(model_chat)
    assert not files_holding(model_chat.workspace.folder, topic)


async def night(chat):
    async def served(_group, report):
        assert not report.error

    chat.now += DAY
    await run_night(chat.workspace, lambda: chat.now, served)


async def test_hooks_hear_once_of_a_fact_that_has_run_out(tell, model_chat):
    await tell(ANN, "我在外地出差", until="2026-04-07")
    heard = []
    model_chat.workspace.on_change = lambda _group, facts: heard.extend(fact.state for fact in facts)
    for _ in range(4):
        await night(model_chat)
    assert heard == ["expired"]


async def test_a_fix_lasts_and_counts_each_time_that_it_comes_up(tell, model_chat):
    await tell(OWNER, "登录不上就清缓存", "登录不上 → 清缓存", **FIX)
    fix = await tell(ANN, "端口被占就加 --port", "端口被占 → 加 --port", **FIX)
    await tell(BOB, "我这边打包一直失败", kind="错误")
    for asker in (BOB, CAT):
        model_chat.now += 30 * DAY
        await tell(asker, "启动说端口被占用咋办", op="confirm", fact=2, **FIX)
    assert [(fact.number, times) for fact, times in solutions(model_chat.group, ANYONE)] == [(2, 3), (1, 1)]
    assert len(model_chat.facts()) == 2
    model_chat.recall(fix)
    assert model_chat.texts() == ["登录不上 → 清缓存"]
    await tell(OWNER, "新版不用再清缓存了", op="remove", fact=1, **FIX)
    assert solutions(model_chat.group, ANYONE) == []
