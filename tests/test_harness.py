"""The shortcuts that the other tests take give what the long way gives."""

import sqlite3
from contextlib import closing

from nonebot_plugin_evidence.memory.database import Database

from .support import ANN, evidence, evidence_process


def dump_of_new_database(folder):
    with closing(Database(None, folder)) as database, database.reading():
        pass
    with closing(sqlite3.connect(database.url.database)) as connection:
        return sorted(connection.iterdump()), connection.execute("PRAGMA journal_mode").fetchone()


def test_the_template_is_what_the_migrations_make(tmp_path, request):
    copied = dump_of_new_database(tmp_path / "copied")
    request.getfixturevalue("real_migrations")
    assert copied == dump_of_new_database(tmp_path / "migrated")


def test_a_command_in_process_warns_and_fails_as_a_process_does(tmp_path):
    inside, outside = (run(tmp_path, "import", "记录.txt", EVIDENCE_COLOUR="1") for run in (evidence, evidence_process))
    assert (inside.returncode, inside.stdout, inside.stderr) == (outside.returncode, outside.stdout, outside.stderr)
    assert "EVIDENCE_COLOUR" in inside.stderr and "记录.txt" in inside.stderr


def test_a_command_takes_the_clock_that_it_is_given(chat, tmp_path):
    chat.say(ANN, "我对花生过敏")
    assert "花生" in evidence(tmp_path, "packet", "--hours", 1, now=chat.now + 60).stdout
    assert "花生" not in evidence(tmp_path, "packet", "--hours", 1, now=chat.now + 7200).stdout
