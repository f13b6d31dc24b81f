import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from nonebot_plugin_evidence.errors import InputError, StorageError
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.service.ops.backup import back_up, load_database
from nonebot_plugin_evidence.service.undo import undo
from nonebot_plugin_evidence.settings import Settings

from ..llm.talk import LIKING, remember, with_liking
from ..support import BOB, GROUP, Chat, evidence
from .test_store import rows_of


async def dreamt(workspace, endpoint):
    chat = with_liking(Chat(workspace))
    endpoint.otherwise = remember
    assert (await chat.dream()).changes
    return chat


async def test_a_backup_of_any_database_is_a_data_folder_that_carries_on(
    open_shared, model_settings, endpoint, tmp_path
):
    chat = await dreamt(open_shared(**model_settings), endpoint)
    chat.say(BOB, "我下周一去把护照换了")
    assert back_up(chat.workspace, tmp_path / "backup") == 1
    assert sorted(path.name for path in (tmp_path / "backup").iterdir()) == ["groups", "memory.db"]
    with closing(Workspace(Settings(**model_settings), tmp_path / "backup")) as restored:
        assert rows_of(restored, GROUP) == rows_of(chat.workspace, GROUP)
        again = Chat(restored)
        again.now = chat.now
        assert (await again.dream()).total("scanned") == 1
        assert again.texts() == [LIKING[1:]]


async def test_moving_from_sqlite_keeps_facts_history_and_cursor(open_workspace, open_shared, model_settings, endpoint):
    old = await dreamt(open_workspace(**model_settings), endpoint)
    moved, file = Chat(open_shared(**model_settings)), old.workspace.folder / "memory.db"
    assert load_database(moved.workspace, file) == len(rows_of(old.workspace, GROUP))
    assert rows_of(moved.workspace, GROUP) == rows_of(old.workspace, GROUP)
    assert not (await moved.dream()).packets
    assert undo(moved.group, old.now).changes == 1
    with pytest.raises(InputError, match="already has memory"):
        load_database(moved.workspace, file)
    assert moved.texts() == []


async def test_restoring_through_the_command_line(database_url, model_chat, endpoint, tmp_path):
    await dreamt(model_chat.workspace, endpoint)
    assert evidence(tmp_path, "backup", "backup").returncode == 0
    model_chat.workspace.close()
    shutil.rmtree(tmp_path / "data")
    shutil.copytree(tmp_path / "backup" / "groups", tmp_path / "data" / "groups")
    assert evidence(tmp_path, "load-database", "backup/memory.db", EVIDENCE_DATABASE_URL=database_url).returncode == 0
    shown = evidence(tmp_path, "profile", "--group", GROUP, "--json", EVIDENCE_DATABASE_URL=database_url)
    assert [fact["text"] for fact in json.loads(shown.stdout)] == [LIKING[1:]]


def test_a_backup_made_during_chat_is_whole_and_keeps_every_upload(chat, tmp_path):
    folder = with_liking(chat).group.files.folder / "7f3a"
    folder.mkdir(parents=True)
    uploads = {"uv.lock": b"small", "search": b"large" * 2**15}
    for name, content in uploads.items():
        (folder / name).write_bytes(content)
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(back_up, chat.workspace, tmp_path / "backup")
        while not copying.done():
            chat.say(BOB, f"第 {chat.now} 句")
    assert copying.result() == 1
    with closing(Workspace(Settings(), tmp_path / "backup")) as restored:
        copy = Chat(restored)
        assert [record.seq for record in copy.records()] == list(range(1, copy.group.journal.state().last_seq + 1))
        assert {path.name: path.read_bytes() for path in (copy.group.files.folder / "7f3a").iterdir()} == uploads


def test_a_backup_that_fails_leaves_nothing_that_looks_like_one(chat, tmp_path):
    (with_liking(chat).group.folder / "state.json").write_bytes(b"{")
    with pytest.raises(StorageError):
        back_up(chat.workspace, tmp_path / "backup")
    assert not list((tmp_path / "backup").iterdir())


def test_a_backup_refuses_an_empty_source_and_a_used_or_nested_target(chat, tmp_path):
    with pytest.raises(InputError, match="nothing to back up"):
        back_up(chat.workspace, tmp_path / "backup")
    with_liking(chat)
    for target, reason in ((tmp_path, "not empty"), (tmp_path / "data" / "backup", "inside")):
        with pytest.raises(InputError, match=reason):
            back_up(chat.workspace, target)


def test_only_another_memory_file_can_be_loaded(chat, tmp_path):
    with closing(sqlite3.connect(foreign := tmp_path / "foreign.db")) as connection:
        connection.execute("CREATE TABLE other (a)")
    before = foreign.read_bytes()
    chat.facts()
    for file in (foreign, tmp_path / "missing.db", tmp_path, chat.workspace.folder / "memory.db"):
        with pytest.raises(InputError):
            load_database(chat.workspace, file)
    assert foreign.read_bytes() == before
    assert not (tmp_path / "missing.db").exists()
