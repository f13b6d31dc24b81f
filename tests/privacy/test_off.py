"""Nothing said while a group was off, or a member opted out, is stored later."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.gaps import open_gaps
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.service import edits
from nonebot_plugin_evidence.service.ops.backup import back_up
from nonebot_plugin_evidence.service.upkeep import erasure
from nonebot_plugin_evidence.settings import Settings

from ..gateways import GATEWAYS, IMPATIENT, LLOneBot
from ..loopback import running_bot
from ..room import SUPERUSER
from ..support import ANN, BOB, GROUP, OWNER, Chat, eventually, evidence, files_holding


async def ask(gateway, group, user, command, ago=0):
    await gateway.say(int(group.id), user, command, ago)
    return await gateway.peer.reply()


@pytest.mark.parametrize("kind", GATEWAYS)
async def test_switching_on_fetches_what_came_before_off_and_nothing_from_while_off(bot, group, kind):
    gateway, number = kind(), int(group.id)
    gateway.post(number, BOB, "机器人进群之前的话", 3000)
    async with gateway.connected(bot) as peer:
        await ask(gateway, group, OWNER, "/dream off", 600)
        await gateway.say(number, ANN, "关着时第一秒说的话", 600)
        await gateway.say(number, ANN, "关着时最后一秒说的话")
        await ask(gateway, group, OWNER, "/dream on")
        assert "补记" in await peer.reply()
    assert files_holding(group.folder, "机器人进群之前的话")
    assert not files_holding(group.folder, "关着时")


async def test_a_reconnection_fetches_nothing_from_while_a_member_was_opted_out(bot, group):
    gateway, number = LLOneBot(), int(group.id)
    async with gateway.connected(bot):
        await ask(gateway, group, ANN, "/memory forget me")
        await ask(gateway, group, ANN, "/memory forget me confirm")
        await gateway.say(number, ANN, "退出期间说的话")
        await ask(gateway, group, ANN, "/memory remember me")
    gateway.post(number, BOB, "掉线期间说的话")
    async with gateway.connected(bot):
        await eventually(lambda: files_holding(group.folder, "掉线期间说的话") and not open_gaps(group.journal))
    assert not files_holding(group.folder, "退出期间")


async def test_the_time_that_a_group_was_left_out_of_the_setting_is_not_fetched(tmp_path):
    gateway, number = LLOneBot(), int(GROUP)
    chat = Chat(Workspace(Settings(), tmp_path / "data"))
    chat.say(ANN, "还在名单里的时候", time=int(time.time()) - 900)
    gateway.post(number, ANN, "不在名单里的时候", 300)
    with running_bot(tmp_path, {"EVIDENCE_GROUPS": "1"}):
        await eventually(lambda: chat.group.journal.state().is_unlisted)
    with running_bot(tmp_path, {}, IMPATIENT) as bot:
        async with gateway.connected(bot):
            await gateway.say(number, ANN, "回到名单里")
            await eventually(lambda: files_holding(bot.data, "回到名单里") and not open_gaps(chat.group.journal))
    assert gateway.history_calls
    assert not files_holding(bot.data, "不在名单里")


def test_an_import_leaves_out_what_was_said_while_off(chat, tmp_path):
    chat.say(ANN, "开着的时候")
    chat.group.journal.set_recording(False, chat.now + 60)
    chat.group.journal.set_recording(True, chat.now + 600)
    times = {"关之前": 30, "关着的时候": 300, "开之后": 900}
    messages = [{"sender": BOB, "timestamp": chat.now + at, "type": 0, "content": text} for text, at in times.items()]
    (tmp_path / "chat.json").write_text(json.dumps({"chatlab": {}, "meta": {}, "messages": messages}), "utf-8")
    printed = evidence(tmp_path, "import", "chat.json", "--group", GROUP).stdout
    assert "while recording was off: 1" in printed
    assert [record.text for record in chat.records()] == ["开着的时候", "关之前", "开之后"]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("state.json", lambda path: path.unlink()),
        ("marks.jsonl", cut_short),
        ("marks.jsonl", lambda path: path.unlink()),
        ("marks.jsonl", lambda path: path.write_bytes(b"")),
    ],
)
async def test_harm_to_either_file_pauses_the_group_and_keeps_an_opt_out(bot, room, group, name, harm):
    await room.ask(ANN, "/memory forget me")
    await room.ask(ANN, "/memory forget me confirm")
    await room.ask(OWNER, "/dream status")
    with group.journal.locked():
        harm(group.folder / name)
    assert not Workspace(Settings(), bot.data).group(group.id).journal.state().recording
    await room.command(BOB, "暂停期间说的话")
    assert "暂停了记录" in await room.ask(OWNER, "/dream status")
    await room.ask(OWNER, "/dream on")
    await room.peer.reply()
    await room.command(ANN, "退出了的人说的话", time=int(time.time()) + 5)
    await room.command(BOB, "恢复之后说的话")
    assert "暂停" not in await room.ask(OWNER, "/dream status")
    assert files_holding(group.folder, "恢复之后")
    assert not files_holding(group.folder, "暂停期间") + files_holding(group.folder, "退出了的人")


async def test_a_paused_group_is_reported_by_the_doctor_the_log_and_a_message(chat, tmp_path):
    chat.say(ANN, "你好啊大家")
    erasure.erase(chat.group, ANN, chat.now, opt_out=True)
    cut_short(chat.group.journal.marks_file)
    doctor = evidence(tmp_path, "doctor", ONEBOT_ACCESS_TOKEN="a-long-enough-token-for-tests")
    assert doctor.returncode == 1
    assert "marks.jsonl" in doctor.stdout
    with running_bot(tmp_path, {"SUPERUSERS": f'["{SUPERUSER}"]'}) as bot:
        async with LLOneBot().connected(bot) as peer:
            assert "暂停了记录" in await peer.reply()
    assert "not being recorded" in bot.log.read_text("utf-8")


@given(st.lists(st.sampled_from(["off", "on", "out", "in"]), min_size=1, max_size=6), st.data())
def test_no_cut_of_the_marks_loses_a_choice(tmp_path_factory, steps, data):
    folder = tmp_path_factory.mktemp("cut")
    chat = Chat(Workspace(Settings(), folder))
    journal = chat.group.journal
    chat.say(BOB, "你好啊大家")
    for time_, step in enumerate(["on", *steps], chat.now + 1):
        if step in ("on", "off"):
            journal.set_recording(step == "on", time_)
        else:
            journal.add_marks([erasure.Mark(f"opt-{step}", time_, user=ANN)])
    before, content = journal.marks(), journal.marks_file.read_bytes()
    journal.marks_file.write_bytes(content[: data.draw(st.integers(0, len(content) - 2))])
    after = Workspace(Settings(), folder).group(GROUP).journal.marks()
    assert (after.is_off, after.opted_out) == (True, before.opted_out)
    assert all(after.was_off(ANN, t) for t in range(chat.now, chat.now + 9) if before.was_off(ANN, t))


def test_a_line_torn_by_a_crash_is_no_damage(chat, open_workspace):
    chat.recall(chat.say(ANN, "说错了的话"))
    with chat.group.journal.marks_file.open("ab") as file:
        file.write(b'{"kind":"rec')
    assert open_workspace().group(GROUP).journal.state().recording


async def backed_up_then_opted_out(chat, target):
    chat.say(ANN, "我对花生过敏")
    chat.say(BOB, "我喜欢喝乌龙茶")
    await chat.dream()
    back_up(chat.workspace, target)
    erasure.erase(chat.group, ANN, chat.now, opt_out=True)
    chat.workspace.close()


async def test_a_backup_used_as_the_data_folder_is_paused_and_a_repeated_erasure_opts_out(chat, tmp_path):
    await backed_up_then_opted_out(chat, tmp_path / "backup")
    shutil.rmtree(tmp_path / "data")
    shutil.copytree(tmp_path / "backup", tmp_path / "data")
    assert "stay opted out" in evidence(tmp_path, "erase", "--group", GROUP, "--member", ANN, "--yes").stdout
    with running_bot(tmp_path, {"EVIDENCE_BACKFILL_MESSAGES": "0"}) as bot:
        async with (gateway := LLOneBot()).connected(bot):
            assert "从备份恢复" in await ask(gateway, chat.group, OWNER, "/dream status")
            await ask(gateway, chat.group, OWNER, "/dream on")
            await gateway.say(int(GROUP), ANN, "恢复之后她说的话")
            await gateway.say(int(GROUP), BOB, "恢复之后他说的话")
            await eventually(lambda: files_holding(bot.data, "恢复之后他说的话"))
    assert not files_holding(bot.data, "她说的话")


@pytest.mark.parametrize("database", [None, b"", b"not a database" * 100])
async def test_restore_keeps_the_erasures_and_opt_outs_made_since(chat, open_workspace, tmp_path, database):
    await backed_up_then_opted_out(chat, tmp_path / "backup")
    if database is not None:
        (tmp_path / "data" / "memory.db").write_bytes(database)
    assert "1 kept all" in evidence(tmp_path, "restore", "backup", "--yes").stdout
    group = open_workspace().group(GROUP)
    assert [fact.text for fact in group.facts(THE_OPERATOR)] == ["我喜欢喝乌龙茶"]
    assert group.journal.state().recording
    assert erasure.has_opted_out(group, ANN)
    assert not files_holding(tmp_path / "data", "花生")


async def test_restore_into_an_empty_folder_pauses_and_a_bad_backup_changes_nothing(chat, tmp_path):
    await backed_up_then_opted_out(chat, tmp_path / "backup")
    printed = evidence(tmp_path, "restore", "backup", "--yes", EVIDENCE_DATA_DIR=str(tmp_path / "new")).stdout
    assert "not being recorded" in printed
    (tmp_path / "backup" / "groups" / GROUP / "state.json").write_bytes(b"{")
    assert "Nothing was restored" in evidence(tmp_path, "restore", "backup", "--yes").stderr
    assert not files_holding(tmp_path / "data", "花生")


def delete_rows(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        for table in ("facts", "changes", "quotes", "groups", "cursors"):
            database.execute(f"DELETE FROM evidence_{table}")


@pytest.mark.parametrize("empty", [lambda file: file.write_bytes(b""), lambda file: file.unlink(), delete_rows])
async def test_an_emptied_database_is_an_error_until_it_is_accepted(chat, open_workspace, tmp_path, empty):
    chat.say(ANN, "我对花生过敏")
    await chat.dream()
    edits.forget(chat.group, edits.AS_OPERATOR, 1, chat.now)
    chat.workspace.close()
    empty(tmp_path / "data" / "memory.db")
    later = Chat(open_workspace())
    with pytest.raises(StorageError, match="emptied"):
        later.facts()
    assert "emptied" in str((await later.dream()).error)
    later.group.check_database(accept=True)
    assert later.facts() == []


async def test_the_running_bot_and_the_doctor_name_an_emptied_database(chat, tmp_path):
    chat.say(ANN, "我对花生过敏")
    await chat.dream()
    chat.workspace.close()
    (tmp_path / "data" / "memory.db").write_bytes(b"")
    with running_bot(tmp_path, {}) as bot:
        async with (gateway := LLOneBot()).connected(bot):
            assert "数据库里少了" in await ask(gateway, chat.group, ANN, "/memory")
    assert "emptied" in evidence(tmp_path, "doctor").stdout
    assert evidence(tmp_path, "accept-database", "--yes").returncode == 0
    assert "emptied" not in evidence(tmp_path, "doctor").stdout
