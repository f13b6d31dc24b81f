import asyncio
import json

import pytest

from nonebot_plugin_evidence.answers import conversation
from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.files.intake import extract
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR, Audience
from nonebot_plugin_evidence.journal.marks import EVERYONE, Mark
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.memory.database import Database
from nonebot_plugin_evidence.memory.facts import GROUP
from nonebot_plugin_evidence.memory.rows import MarkProgress
from nonebot_plugin_evidence.search.retrieval import Retrieval
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.edits import Person
from nonebot_plugin_evidence.service.ops import tracing
from nonebot_plugin_evidence.service.undo import undo
from nonebot_plugin_evidence.service.upkeep import erasure
from nonebot_plugin_evidence.service.upkeep.derived import STORES

from ..loopback import running_bot
from ..room import NEVER, Pause, adding
from ..support import ANN, BOB, BOT, CAT, OWNER, Chat, add_fact, eventually, evidence, files_holding

SECRET, KEPT = "紫水晶葡萄", "我不吃香菜"
SAID = f"我最喜欢{SECRET}"


def quoting(call):
    """Stores both facts, and repeats the secret in a refused change and in the note."""
    changes = [call.change(SAID), call.change(KEPT), call.change(KEPT, SAID + "第99号")]
    return {"changes": changes, "note": SAID}


async def upload(chat, user, name, content):
    record = chat.say(user, "[文件]", kind="file", file=Upload(name, id=name))
    shelf = chat.group.files
    entry = next(entry for entry in shelf.catch_up() if entry.record == record.id)
    shelf.begin(entry)
    bench = shelf.download_folder(entry)
    (bench / name).write_text(content, "utf-8")
    found = await extract(bench / name)
    entry.parser, entry.preview = found.parser, found.preview
    shelf.finish(entry, found.status, bench, record.id[-12:])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
async def busy(model_chat, endpoint):
    """The secret lies in every kind of place that holds words."""
    chat, group = model_chat, model_chat.group
    group.record([chat.message(CAT, f"第{number}次路过看看", time=chat.now + 1) for number in range(110)])
    chat.say(ANN, SAID)
    chat.say(BOB, KEPT)
    chat.say(BOT, f"白鹭：{SAID}", kind="self")
    chat.say(BOB, "", kind="error", error=f"handler ValueError: {SAID}")
    endpoint.then(quoting)
    assert (await chat.dream()).refused == 1
    add_fact(group, Person(ANN, False), ANN, f"待办 去买{SECRET}", chat.now)
    assert Retrieval(group, chat.now, Audience(is_admin=True)).search(SECRET, 600)
    talk = conversation.load(group, BOB, chat.now, group.journal.marks(), group.facts(THE_OPERATOR))
    assert conversation.add_turn(group, BOB, talk, conversation.Turn("她喜欢什么", SAID), chat.now)
    (group.journal.shard_folder / "2026-05-24.jsonl.tmp").write_text(SAID, "utf-8")
    with (group.journal.shard_folder / "2026-05-24.jsonl").open("a", encoding="utf-8") as shard:
        shard.write('{"torn":"' + SAID)
    return chat


def assert_gone(chat):
    assert files_holding(chat.workspace.folder, SECRET) == []
    assert not any(
        SECRET in hit.text for hit in Retrieval(chat.group, chat.now, Audience(is_admin=True)).search(SECRET, 600)
    )


async def test_erasing_a_member_leaves_none_of_their_words_and_all_of_the_others(busy):
    await upload(busy, ANN, f"{SECRET}.txt", SAID)
    await upload(busy, BOB, "notes.tmp", "山雀的笔记")
    await busy.dream()
    holders = {path.name for path in files_holding(busy.workspace.folder, SECRET)}
    assert holders >= {"memory.db-wal", "packet.txt", "profile.diff", "note.md", "extracted.txt", f"{BOB}.json"}
    others = [record for record in busy.records() if record.user in (BOB, CAT) and record.kind != "error"]
    erasure.erase(busy.group, ANN, busy.now)
    assert_gone(busy)
    assert not files_holding(busy.workspace.folder, "白鹭") and not list(busy.workspace.folder.rglob(f"*{SECRET}*"))
    assert [record for record in busy.records() if record.user in (BOB, CAT) and record.kind != "error"] == others
    assert busy.texts() == [KEPT] and files_holding(busy.group.files.folder, "山雀的笔记")
    assert all(KEPT in (busy.runs()[0] / name).read_text("utf-8") for name in ("packet.txt", "profile.diff"))


async def test_erasing_a_group_leaves_the_others_byte_for_byte(busy, endpoint):
    other = Chat(busy.workspace, "700000002")
    other.say(ANN, "我住在杭州滨江")
    endpoint.then(adding("我住在杭州滨江"))
    await other.dream()
    before = contents(other.group.folder)
    erasure.erase(busy.group, EVERYONE, busy.now)
    assert_gone(busy)
    assert not files_holding(busy.workspace.folder, KEPT) and busy.facts() == busy.records() == []
    assert contents(other.group.folder) == before and other.texts() == ["我住在杭州滨江"]
    busy.say(BOB, "我养了一只橘猫")
    endpoint.then(adding("我养了一只橘猫"))
    await busy.dream()
    assert busy.texts() == ["我养了一只橘猫"]


@pytest.mark.parametrize("store", STORES)
async def test_an_interrupted_erasure_hides_at_once_and_resumes(busy, open_workspace, monkeypatch, store):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="not all are deleted yet"):
        patch.setattr(store, "rebuild", full_disk)
        erasure.erase(busy.group, ANN, busy.now)
    assert busy.texts() == [KEPT]
    assert SECRET not in busy.packet().text + tracing.packet_layout(busy.group, busy.runs()[0].name).text
    erasure.scrub(open_workspace().group(busy.group.id), busy.now + 60)
    assert_gone(busy)


async def test_erasure_is_not_skipped_when_the_database_is_newer_than_the_journal(busy):
    with busy.group.store.writing() as transaction:
        transaction.save(*(MarkProgress(busy.group.journal.state().id, store.name, 50) for store in STORES))
    erasure.erase(busy.group, ANN, busy.now)
    assert_gone(busy)


@pytest.mark.parametrize("whom", [ANN, EVERYONE])
async def test_a_run_in_flight_brings_nothing_back(model_chat, endpoint, whom):
    model_chat.say(ANN, SAID)
    model_chat.say(BOB, KEPT)
    endpoint.then(pause := Pause(quoting))
    run = asyncio.create_task(model_chat.dream())
    async with pause:
        erasure.erase(model_chat.group, whom, model_chat.now)
    assert not (await run).error
    assert_gone(model_chat)
    assert model_chat.texts() == ([KEPT] if whom == ANN else [])


def test_a_message_stamped_by_a_fast_clock_is_erased_too(chat):
    chat.say(ANN, SAID)
    erasure.erase(chat.group, ANN, chat.now - 600)
    assert_gone(chat)


def test_erasing_an_admin_revives_nothing_that_they_ended(chat):
    chat.say(OWNER, "大家好呀")
    bob, owner = Person(BOB, False), Person(OWNER, True)
    add_fact(chat.group, bob, BOB, "待办 续证书", chat.now)
    add_fact(chat.group, bob, BOB, "一句该删的话", chat.now)
    edits.finish(chat.group, owner, 1, chat.now)
    edits.forget(chat.group, owner, 2, chat.now)
    erasure.erase(chat.group, OWNER, chat.now)
    assert chat.texts() == []


@pytest.mark.parametrize("op", ["update", "confirm"])
async def test_erased_words_do_not_live_on_in_anothers_change(model_chat, endpoint, op):
    first, second = f"决定了，团建定在郊区，去{SECRET}农场", "团建就定在郊区的山脚下"
    model_chat.say(ANN, first)
    endpoint.then(adding(first, subject="群", kind="决策"))
    await model_chat.dream()
    model_chat.say(BOB, "决定了，" + second)
    endpoint.then(adding(second, text=f"{second}，去{SECRET}农场", op=op, fact=1, subject="群", kind="决策"))
    assert (await model_chat.dream()).changes
    erasure.erase(model_chat.group, ANN, model_chat.now)
    assert_gone(model_chat)
    if op == "update":
        assert [(fact.subject, fact.author, fact.text) for fact in model_chat.facts()] == [
            (GROUP, BOB, "决定了，" + second)
        ]


async def test_forget_me_is_confirmed_and_lasts_until_the_member_opts_back_in(bot, room, endpoint):
    events = [await room.say(ANN, SAID), await room.say(BOB, KEPT)]
    endpoint.then(quoting)
    await room.dream()
    assert SECRET in await room.ask(ANN, "/memory")
    assert "无法恢复" in await room.ask(ANN, "/memory forget me confirm")
    assert "无法恢复" in await room.ask(BOB, "/memory forget me confirm")
    assert SECRET in await room.ask(ANN, "/memory why 1")
    assert "已经全部删除" in await room.ask(ANN, "/记忆 忘记我 确认")
    events.append(await room.command(ANN, f"我还是喜欢{SECRET}"))
    assert "没有记" in await room.ask(ANN, f"/memory add {SAID}")
    assert "remember me" in await room.ask(ANN, "/memory")
    assert files_holding(bot.data, SECRET) == []

    assert "重新记录" in await room.ask(ANN, "/memory remember me", time=events[-1]["time"] - 1)
    fresh = room.peer.message(room.number, int(BOB), "补回来的一句话", time=events[1]["time"] + 1)
    room.peer.handlers["get_group_msg_history"] = lambda _params: {"messages": [*events[:2], fresh]}
    await room.ask(OWNER, "/dream on")
    assert "1 条消息" in await room.peer.reply()
    await room.command(ANN, "回来之后的第一句", time=events[-1]["time"] + 60)
    assert KEPT in await room.ask(BOB, "/memory")
    assert files_holding(bot.data, SECRET) == [] and files_holding(bot.data, "回来之后的第一句")


async def test_the_command_line_erases_beside_a_dreaming_bot_and_an_import_restores_nothing(
    bot, room, endpoint, tmp_path
):
    async def run(*arguments, **options):
        group = ("--group", room.number)
        return await asyncio.to_thread(
            evidence, tmp_path, *arguments, *group, EVIDENCE_DATA_DIR=str(bot.data), **options
        )

    event = await room.say(ANN, SAID)
    await room.say(BOB, KEPT)
    assert SECRET in await room.ask(BOB, "/memory search 葡萄")
    endpoint.then(pause := Pause(quoting))
    await room.ask(OWNER, "/dream")
    async with pause:
        assert (await run("erase", "--member", ANN, stdin="yes\n")).returncode == 0
    report = await room.peer.reply()
    assert KEPT in await room.ask(BOB, "/memory") and SECRET not in report
    message = {"sender": ANN, "accountName": "白鹭", "timestamp": event["time"], "type": 0, "content": SAID}
    export = {"chatlab": {"version": "0.0.2"}, "meta": {"type": "group"}, "members": [], "messages": [message]}
    (tmp_path / "export.json").write_text(json.dumps(export), "utf-8")
    assert (await run("import", "export.json")).returncode == 0
    assert SECRET not in await room.ask(BOB, "/memory search 葡萄")
    assert files_holding(bot.data, SECRET) == []


async def test_a_restarted_bot_finishes_an_erasure_that_was_cut_short(busy, tmp_path):
    busy.group.journal.add_marks([Mark("erase", busy.now, user=ANN)])
    with running_bot(tmp_path, {"EVIDENCE_DREAM_CRON": NEVER}):
        await eventually(lambda: scrubbed_marks(busy) == 1)
    assert_gone(busy)


def scrubbed_marks(chat):
    journal = chat.group.journal.state().id
    with chat.group.store.reading() as reader:
        return reader.load(MarkProgress(journal, STORES[-1].name)).marks


async def test_the_database_is_never_entered_under_the_journals_lock(chat, monkeypatch):
    reading, lock = Database.reading, chat.group.journal._lock
    held = []
    monkeypatch.setattr(Database, "reading", lambda self: held.append(lock.is_locked) or reading(self))
    chat.say(ANN, SAID)
    chat.say(BOB, KEPT)
    assert (await chat.dream()).changes
    erasure.erase(chat.group, ANN, chat.now)
    undo(chat.group, chat.now)
    assert set(held) == {False}
