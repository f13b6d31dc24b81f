"""Add the runs that are under way or unfinished."""

import sqlalchemy as sa
from alembic import op

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "8"
down_revision = "7"
_NUMBERS = "since until first_said last_said last_live last_import"


def upgrade() -> None:
    attempts = create(
        "attempts",
        {"window_key": sa.String(16)},
        {f"started_at unread {_NUMBERS}": sa.BigInteger, "shards error": sa.Text, "is_running is_repeat": sa.Boolean},
    )
    # A packet that is still open belongs to a run that was killed.
    killed = "SELECT group_id, MAX(started_at) FROM evidence_packets WHERE status = 'started' GROUP BY group_id"
    blank = {"window_key": "", "shards": "", "error": "", "is_repeat": False, **dict.fromkeys(_NUMBERS.split(), 0)}
    connection = op.get_bind()
    connection.execute(attempts.delete())
    for group, started_at in connection.execute(sa.text(killed)).all():
        row = {"group_id": group, "started_at": started_at, "unread": 1, "is_running": True}
        connection.execute(attempts.insert(), blank | row)
