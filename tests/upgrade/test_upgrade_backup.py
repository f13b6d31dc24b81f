"""The backup that is made before release 0.1.0's database is migrated."""

import json
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.journal.clocks import DAY
from nonebot_plugin_evidence.service.upkeep.derived import BackupBeforeUpgrade
from nonebot_plugin_evidence.service.upkeep.erasure import erase, forget_message, scrub

from ..loopback import connected, running_bot
from ..support import ANN, GROUP, Chat, eventually, evidence, evidence_process, files_holding
from .conftest import RELEASE, install

RELEASED_ROWS = json.loads((RELEASE / "rows.json").read_text("utf-8"))


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "data" / "before-upgrade"


@pytest.fixture
def upgraded(tmp_path, open_workspace):
    install(tmp_path / "data", None)
    chat = Chat(open_workspace())
    chat.now = int(time.time()) + 60
    for group_id in chat.workspace.group_ids():
        scrub(chat.workspace.group(group_id), chat.now)
    return chat


def assert_is_the_released_database(file):
    with closing(sqlite3.connect(file)) as copy:
        copy.row_factory = sqlite3.Row
        names = {row["name"] for row in copy.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        assert names == set(RELEASED_ROWS)
        for name, rows in RELEASED_ROWS.items():
            copied = [dict(row) for row in copy.execute(f"SELECT * FROM {name}")]
            assert len(copied) == len(rows)
            assert all(row in copied for row in rows)


def test_of_two_commands_at_once_one_backs_everything_up(tmp_path, database, backup):
    variables = {f"EVIDENCE_{name.upper()}": value for name, value in database.items()}
    with ThreadPoolExecutor() as pool:
        results = list(
            pool.map(lambda _: evidence_process(tmp_path, "profile", "--group", GROUP, **variables), range(2))
        )
    assert all("不喝可乐" in result.stdout for result in results)
    assert sum(str(backup) in result.stderr for result in results) == 1
    assert_is_the_released_database(backup / "memory.db")
    for file in (RELEASE / "data").rglob("*"):
        if file.is_file() and file.name != "state.json" and file.parent.name != "search":
            assert (backup / file.relative_to(RELEASE / "data")).read_bytes() == file.read_bytes()
    assert sys.platform == "win32" or backup.stat().st_mode & 0o077 == 0


def test_without_a_backup_nothing_is_migrated(database, open_workspace, backup):
    backup.write_text("in the way", "utf-8")
    group = open_workspace(**database).group(GROUP)
    with pytest.raises(StorageError, match=r"not upgraded, since no backup could be made in .*before-upgrade: \w"):
        group.facts(THE_OPERATOR)
    backup.unlink()
    assert group.facts(THE_OPERATOR)
    assert_is_the_released_database(backup / "memory.db")


def test_a_migration_that_breaks_off_leaves_the_whole_backup(database, open_workspace, backup):
    def break_off(_connection, _cursor, statement, *_):
        if "evidence_ticks" in statement:
            raise sa.exc.OperationalError(statement, None, OSError("the connection is lost"))

    workspace = open_workspace(**database)
    sa.event.listen(workspace.database._engine, "before_cursor_execute", break_off)
    with pytest.raises(StorageError, match="connection is lost"):
        workspace.group(GROUP).facts(THE_OPERATOR)
    assert open_workspace(**database).group(GROUP).facts(THE_OPERATOR)
    assert_is_the_released_database(backup / "memory.db")


def test_a_new_database_needs_none(chat, backup):
    chat.say(ANN, "我对花生过敏")
    with chat.group.store.reading():
        assert not backup.exists()


def test_it_outlasts_earlier_erasures_and_recalls_of_later_messages_but_not_two_weeks(upgraded, backup):
    upgraded.recall(upgraded.say(ANN, "发错群了"))
    scrub(upgraded.group, upgraded.now)
    for days, is_kept in ((13, True), (15, False)):
        BackupBeforeUpgrade(upgraded.group).catch_up(upgraded.now + days * DAY, upgraded.now + days * DAY)
        assert backup.exists() == is_kept


@pytest.mark.parametrize("is_erasure", [True, False])
def test_words_that_are_taken_back_do_not_stay_in_it(upgraded, backup, is_erasure):
    said = next(record for record in upgraded.records() if "手风琴" in record.text and record.kind == "message")
    assert files_holding(backup, said.text)
    if is_erasure:
        erase(upgraded.group, said.user, upgraded.now)
    else:
        forget_message(upgraded.group, said.user, said, upgraded.now)
    assert not backup.exists()
    assert not files_holding(backup.parent, said.text)


def test_this_release_can_restore_it_too(tmp_path, upgraded, backup):
    texts = upgraded.texts()
    assert evidence(tmp_path, "restore", backup, "--yes").returncode == 0
    assert upgraded.texts() == texts


async def test_a_bot_that_cannot_back_up_says_why_and_goes_on_recording(tmp_path, backup):
    install(tmp_path / "data", None)
    backup.write_text("in the way", "utf-8")
    with running_bot(tmp_path, {}) as bot:
        async with connected(bot) as peer:
            await peer.say(int(GROUP), int(ANN), "周六去爬山")
            await eventually(lambda: files_holding(bot.data / "groups", "周六去爬山"))
        await eventually(lambda: "no backup could be made" in bot.log.read_text("utf-8"))
    assert_is_the_released_database(bot.data / "memory.db")
