"""Keep every unfinished run in one table, and with each cursor the arrivals that were read out of turn."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.mysql import MEDIUMTEXT

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "11"
down_revision = "10"
_NUMBERS = "started_at since until last_seq unread failures"
_INTERRUPTED = "程序在整理途中退出了"
_EVERYTHING = (0, 4_102_444_800, "")


def upgrade() -> None:
    """MySQL cannot roll this back, so any step may be done already."""
    connection, text = op.get_bind(), sa.Text().with_variant(MEDIUMTEXT(), "mysql", "mariadb")
    columns = {_NUMBERS: sa.BigInteger, "origin": sa.String(16), "shards error": sa.Text}
    unfinished = create("unfinished", {"job": sa.String(16)}, columns)
    old = sa.MetaData()
    old.reflect(connection, only=lambda name, _: name.startswith("evidence_"))
    for name in ("ahead", "again"):
        if name not in old.tables["evidence_cursors"].c:
            default = None if connection.dialect.name == "mysql" else ""  # It allows none for text, and needs none.
            op.add_column("evidence_cursors", sa.Column(name, text, nullable=False, server_default=default))
    if "evidence_attempts" in old.tables:
        for (group, job), row in _rows(connection, old).items():
            connection.execute(unfinished.delete().filter_by(group_id=group, job=job))
            blank = {"origin": "cli", "shards": "", **dict.fromkeys(_NUMBERS.split(), 0)}
            connection.execute(unfinished.insert(), {"group_id": group, "job": job, **blank, **row})
        packets = old.tables["evidence_packets"]
        connection.execute(
            packets.update().filter_by(status="started").values(status="interrupted", error=_INTERRUPTED)
        )
        op.drop_table("evidence_attempts")
    with op.batch_alter_table("evidence_groups") as groups:
        for name in {"failures", "backlog", "last_error"}.intersection(old.tables["evidence_groups"].c.keys()):
            groups.drop_column(name)


def _rows(connection: sa.Connection, old: sa.MetaData) -> dict[tuple[str, str], dict[str, Any]]:
    rows, told = {}, set()
    for run in connection.execute(old.tables["evidence_attempts"].select()):
        error, ends = _INTERRUPTED if run.is_running else run.error, (run.since, run.until, run.shards)
        told.add((run.group_id, run.started_at, error))
        rows[run.group_id, "all" if ends == _EVERYTHING else run.window_key or "new"] = {
            **{name: getattr(run, name) for name in ("started_at", "unread", "since", "until", "shards")},
            "last_seq": max(run.last_live, run.last_import),
            "error": error,
            "failures": int(bool(error)),
        }
    for group in connection.execute(old.tables["evidence_groups"].select()).mappings():
        key, when, error = (group["group_id"], "new"), group["last_attempt"], group.get("last_error", "")
        error = "" if (key[0], when, error) in told else error
        if error or group.get("backlog"):
            failures = group["failures"] if error else 0
            rows.setdefault(key, {"started_at": when, "unread": group["backlog"], "error": error, "failures": failures})
    return rows
