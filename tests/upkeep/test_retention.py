from datetime import date

import pytest

from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.memory.facts import Change
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service.upkeep.nightly import apply_retention, run_night

from ..endpoint import Raw
from ..support import ANN, BOB, Chat, at, files_holding

DAY = 86_400


def remember(chat, kind, due="", **fields):
    values = {"op": "add", "said_at": chat.now, "made_at": chat.now, **fields}
    with chat.group.store.writing() as transaction:
        change = Change(subject=ANN, kind=kind, text="续证书", due=due, author=ANN, source="model", **values)
        return transaction.write(change)


def is_current_on(chat, moment):
    chat.now = at(moment)
    return bool(chat.facts())


def said(chat):
    return [record.text for record in chat.records() if record.kind == "message"]


async def night(chat, days):
    async def served(_group, _report):
        pass

    chat.now += days * DAY
    await run_night(chat.workspace, lambda: chat.now, served)


def test_a_dated_todo_is_overdue_for_two_weeks_and_then_expires(chat):
    fact = remember(chat, "待办", "2026-08-01")
    assert is_current_on(chat, "2026-08-01 03:00")
    assert fact.is_overdue(date(2026, 8, 2))
    assert is_current_on(chat, "2026-08-15 23:59")
    assert not is_current_on(chat, "2026-08-16 00:00")
    with chat.group.store.reading() as reader:
        assert reader.fact(THE_OPERATOR, fact.number).state == "expired"
        assert [change.op for change in reader.changes("fact", [fact.number])] == ["add"]


@pytest.mark.parametrize(("kind", "last_day"), [("待办", "2026-06-23"), ("错误", "2026-06-07")])
def test_undated_todos_and_errors_expire_by_age(chat, kind, last_day):
    remember(chat, kind)
    assert is_current_on(chat, f"{last_day} 23:59")
    chat.now += 60
    assert not chat.facts()


def test_an_error_that_is_reported_again_lives_on(chat):
    fact = remember(chat, "错误")
    remember(chat, "错误", op="confirm", fact=fact.number, said_at=chat.now + 10 * DAY)
    assert is_current_on(chat, "2026-06-15 03:00")


@pytest.mark.parametrize("kind", ["偏好", "背景", "决策", "文件"])
def test_other_facts_never_expire(chat, kind):
    remember(chat, kind)
    assert is_current_on(chat, "2036-01-01 03:00")


async def test_the_night_expires_facts_even_in_a_group_that_is_off(chat):
    chat.say(ANN, "随便聊聊")
    remember(chat, "错误")
    chat.group.journal.set_recording(False, chat.now)
    await night(chat, 20)
    assert not chat.facts()


async def test_by_default_only_source_maps_and_packets_are_removed(chat):
    chat.say(ANN, "以后回我消息直接给结论就行")
    await chat.dream()
    run, files = chat.runs()[0], []
    for days in (7, 1, 22, 1, 3000):
        await night(chat, days)
        files.append({path.name for path in run.iterdir()} - {"profile.diff", "note.md", "dropped.json"})
    packet = {"packet.txt", "packet.json"}
    assert files == [{*packet, "source-map.jsonl"}, packet, packet, set(), set()]
    assert {path.name for path in run.iterdir()} == {"profile.diff", "note.md"}
    assert len(said(chat)) == len(chat.facts()) == 1


async def test_a_journal_limit_removes_old_days_and_their_index_but_keeps_facts(open_workspace):
    chat = Chat(open_workspace(journal_days=10))
    chat.say(ANN, "以后回我消息直接给结论就行")
    chat.say(BOB, "一句很旧的闲聊")
    Retrieval(chat.group, chat.now, Audience(is_admin=True)).search("很旧的闲聊", 1000)
    await night(chat, 40)
    chat.say(BOB, "新的闲聊")
    await night(chat, 1)
    assert said(chat) == ["新的闲聊"]
    assert len(chat.facts()) == 1
    assert not files_holding(chat.group.journal.shard_folder, "很旧的闲聊")
    assert not [
        hit
        for hit in Retrieval(chat.group, chat.now, Audience(is_admin=True)).search("很旧的闲聊", 1000)
        if "很旧" in hit.text
    ]


async def test_nothing_goes_while_the_model_fails(open_workspace, model_settings, endpoint):
    chat = Chat(open_workspace(journal_days=1, **model_settings))
    chat.say(ANN, "以后回我消息直接给结论就行")
    endpoint.otherwise = Raw(500, "down")
    await night(chat, 5)
    assert len(said(chat)) == 1
    endpoint.otherwise = []
    await night(chat, 1)
    assert not said(chat)


@pytest.mark.parametrize(("origin", "window"), [("backfill", None), ("import", Window())])
async def test_a_late_arrival_keeps_its_old_day_until_a_dream_reads_it(open_workspace, origin, window):
    chat = Chat(open_workspace(journal_days=1))
    chat.say(ANN, "早就读过的话")
    await chat.dream()
    chat.say(BOB, "后来才到的话", origin=origin)
    chat.now += 5 * DAY
    if window:
        await chat.dream()
    apply_retention(chat.group, chat.now)
    assert "后来才到的话" in said(chat)
    await chat.dream(window)
    apply_retention(chat.group, chat.now)
    assert not said(chat)


async def test_what_only_the_builtin_updater_read_waits_for_a_newly_configured_model(open_workspace, model_settings):
    chat = Chat(open_workspace())
    chat.say(ANN, "以后回我消息直接给结论就行")
    await chat.dream()
    apply_retention(open_workspace(journal_days=1, **model_settings).group(chat.group.id), chat.now + 5 * DAY)
    assert len(said(chat)) == 1


def test_a_shard_that_cannot_be_parsed_is_not_taken_for_read(open_workspace):
    chat = Chat(open_workspace(journal_days=1))
    chat.say(ANN, "被编辑器另存过的一天")
    (shard,) = chat.group.journal.shard_folder.iterdir()
    shard.write_bytes(shard.read_text("utf-8").encode("utf-16"))
    apply_retention(chat.group, chat.now + 5 * DAY)
    assert shard.exists()
