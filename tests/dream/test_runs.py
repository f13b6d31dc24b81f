"""What a run reads, sends and leaves behind."""

import json
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from nonebot_plugin_evidence.dream import batches
from nonebot_plugin_evidence.dream.preparing import prepare
from nonebot_plugin_evidence.dream.run import preview
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.llm.client import input_tokens
from nonebot_plugin_evidence.memory.facts import Change
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings
from training.chats import HELD_OUT, read_corpus

from ..endpoint import Raw
from ..support import ANN, BOB, GROUP, NAMES, Chat


def statements(chat, count, **fields):
    chat.group.record([chat.message(ANN, f"我喜欢第{number}种茶", **fields) for number in range(count)])


async def test_the_run_folder(model_chat, endpoint):
    record = model_chat.say(ANN, "我喜欢喝乌龙茶")
    present_at_call = []

    def answer(call):
        present_at_call.extend(path.name for path in model_chat.runs()[0].iterdir())
        return [call.change("我喜欢喝乌龙茶", "喜欢乌龙茶")]

    endpoint.then(answer)
    await model_chat.dream()
    (folder,) = model_chat.runs()
    assert {"packet.txt", "source-map.jsonl"} <= set(present_at_call)
    assert endpoint.calls[0].user.endswith((folder / "packet.txt").read_text("utf-8"))
    assert json.loads((folder / "source-map.jsonl").read_bytes()) == {"row": 1, "user": ANN, "records": [record.id]}
    assert (folder / "profile.diff").read_text("utf-8").endswith("@@ -0,0 +1,2 @@\n+# 白鹭\n+- #1 〔偏好〕喜欢乌龙茶\n")
    assert "调用 2 次，输入 4000 tokens" in (folder / "note.md").read_text("utf-8")


async def test_the_model_sees_no_name_or_id_and_only_the_speakers_profiles(model_chat, endpoint):
    model_chat.say(BOB, "我对花生过敏")
    model_chat.say(ANN, "我喜欢和山雀打羽毛球")
    endpoint.then(lambda call: [call.change("我对花生过敏"), call.change("打羽毛球", "喜欢和〈用户A〉打羽毛球")])
    await model_chat.dream()
    model_chat.say(ANN, "我喜欢喝乌龙茶", time=model_chat.now + 4 * 86_400)
    model_chat.group.record([Record(kind="error", time=model_chat.now, error="weather KeyError: 13812345678")])
    await model_chat.dream()
    first, second = endpoint.calls
    assert first.system == second.system
    assert "#2 偏好 喜欢和〈用户A〉打羽毛球" in second.user
    assert "weather KeyError" in second.user
    for private in ("花生", "138", ANN, BOB, GROUP, *NAMES.values()):
        assert private not in second.user


async def test_nothing_new_and_noise_call_no_model(model_chat, endpoint):
    model_chat.say(ANN, "/dream")
    assert (await model_chat.dream()).packets == []
    model_chat.say(ANN, "哈哈哈哈哈")
    assert (await model_chat.dream()).total("scanned") == 1
    assert endpoint.calls == []


async def test_the_cursor_skips_neither_a_failure_nor_a_late_backfill(model_chat, endpoint):
    model_chat.say(ANN, "我喜欢喝乌龙茶")
    endpoint.then(Raw(401, {"error": {"message": "no"}}))
    assert (await model_chat.dream()).error
    assert model_chat.facts() == []
    await model_chat.dream()
    model_chat.say(BOB, "我对花生过敏", time=model_chat.now - 30 * 86_400, origin="backfill")
    model_chat.now += 31 * 86_400
    await model_chat.dream()
    await model_chat.dream()
    assert [("乌龙茶" in call.user, "花生" in call.user) for call in endpoint.calls] == [
        (True, False),
        (True, False),
        (False, True),
    ]


async def test_an_earlier_line_explains_a_new_one(model_chat, endpoint):
    model_chat.say(ANN, "要不就用蓝色那版")
    await model_chat.dream()
    model_chat.say(BOB, "就这么定")
    await model_chat.dream()
    assert "| 上下文 | 05-24 10:03 | 用户A | 要不就用蓝色那版 |" in endpoint.calls[-1].user


async def test_imports_are_learnt_through_a_window_whose_messages_no_night_reads_again(chat):
    chat.say(ANN, "我喜欢喝乌龙茶", origin="import")
    report = await chat.dream()
    assert (report.unlearnt_imports, chat.facts()) == (True, [])
    chat.say(BOB, "我对花生过敏")
    assert not (await chat.dream(Window.last(1, chat.now))).unlearnt_imports
    assert len(chat.facts()) == 2
    assert not (await chat.dream()).packets


async def test_a_backlog_is_capped_reported_and_finished_later(open_workspace, model_settings, endpoint, monkeypatch):
    monkeypatch.setattr(batches, "MESSAGES_PER_PACKET", 4)
    monkeypatch.setattr(batches, "_STRETCHED", 5)
    chat = Chat(open_workspace(**model_settings, packets_per_run=2))
    statements(chat, 14)
    assert (preview(chat.group, chat.now).calls, endpoint.calls) == (4, [])
    assert [(await chat.dream()).left for _ in range(2)] == [4, 0]
    assert len(endpoint.calls) == 3
    assert all(sum(f"第{number}种" in call.user for call in endpoint.calls) == 1 for number in range(14))


async def scanned(chat, window, **options):
    return (await chat.dream(window, **options)).total("scanned")


async def test_a_window_goes_on_after_an_interruption_and_a_further_import(model_chat, endpoint, monkeypatch):
    monkeypatch.setattr(batches, "MESSAGES_PER_PACKET", 4)
    start = model_chat.now
    statements(model_chat, 12, origin="import")
    endpoint.then([], Raw(401, {}))
    assert (await model_chat.dream(Window())).left == 8
    model_chat.say(BOB, "我对花生过敏", time=start, origin="import")
    assert [await scanned(model_chat, Window()) for _ in range(2)] == [9, 0]
    model_chat.say(BOB, "我住在杭州", time=start + 1000, origin="import")
    assert (preview(model_chat.group, start, Window()).skipped, await scanned(model_chat, Window())) == (13, 1)


async def test_reading_afresh_is_continued_by_its_window_and_by_no_night(chat, monkeypatch):
    monkeypatch.setattr(batches, "MESSAGES_PER_PACKET", 4)
    statements(chat, 12)
    assert [await scanned(chat, window) for window in (None, Window())] == [12, 0]
    assert await scanned(chat, Window(afresh=True), cap=1) == 6
    assert [await scanned(chat, window) for window in (None, Window(), Window())] == [0, 6, 0]


async def test_the_last_hours_are_read_afresh_and_past_the_cap_their_newest_part(model_chat, endpoint, monkeypatch):
    monkeypatch.setattr(batches, "_STRETCHED", 3)
    statements(model_chat, 3)
    await model_chat.dream()
    model_chat.say(BOB, "我对花生过敏")
    report = await model_chat.dream(Window.last(1, model_chat.now), cap=1)
    assert (report.total("scanned"), report.left, "花生" in endpoint.calls[-1].user) == (3, 1, True)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["live", "import", "night", "window"]), st.integers(0, 3)), max_size=14))
def test_any_order_of_imports_nights_and_windows_reads_each_message_once(steps):
    with TemporaryDirectory() as folder, closing(Workspace(Settings(), Path(folder))) as workspace:
        chat, said, read = Chat(workspace), [], []
        start = chat.now
        for number, (step, day) in enumerate([*steps, ("all", 0)]):
            time = start + day * 86_400
            if step in ("live", "import"):
                said.append(chat.say(ANN, f"第{number}句", time=time + number, origin=step).id)
                continue
            work = batches.Plan(chat.group, {"night": None, "all": Window()}.get(step, Window(time, time + 86_400)))
            for batch in work.batches():
                read += (record.id for record in batch.records)
                with chat.group.store.writing() as transaction:
                    transaction.save(*batch.progress)
            work.finish()
        assert sorted(read) == sorted(said)


async def test_the_request_has_a_fixed_budget_and_the_nearest_facts(model_chat, endpoint):
    lines = [record.text for chat in read_corpus(HELD_OUT) for record in chat.records][:999]
    users = [str(820_000_000 + number) for number in range(500)]
    model_chat.group.record([model_chat.message(users[at % 500], text) for at, text in enumerate(lines)])
    model_chat.say(users[0], "我现在不养蜥蜴了")
    empty = input_tokens(
        prepare(model_chat.group, next(batches.Plan(model_chat.group, None, None).batches()), model_chat.now).question
    )
    with model_chat.group.store.writing() as transaction:
        for number, user in enumerate(users):
            text = "养了蜥蜴" if number == 0 else f"编号{number}，" + "甲乙丙丁戊己庚辛壬癸" * 8
            transaction.write(
                Change(
                    op="add",
                    subject=user,
                    author=user,
                    kind="背景",
                    text=text,
                    source="model",
                    said_at=number,
                    made_at=0,
                )
            )
    await model_chat.dream()
    (call,) = endpoint.calls
    assert empty <= 7000
    assert (
        7000 < tokens(call.system + call.user + json.dumps(call.body["response_format"], ensure_ascii=False)) <= 10_000
    )
    assert "养了蜥蜴" in call.user


async def test_a_resumed_window_skips_nothing_that_came_late(open_workspace, monkeypatch):
    monkeypatch.setattr(batches, "MESSAGES_PER_PACKET", 4)
    chat = Chat(open_workspace(shard_bytes=1000))
    start = chat.now
    statements(chat, 8)
    chat.say(BOB, "我对花生过敏", time=start, origin="backfill")
    assert (await chat.dream(Window(), cap=1)).left == 3
    await chat.dream(Window())
    assert "我对花生过敏" in chat.texts()
