"""Put members' reminders and the last digest into one outbox, and count what each member's questions cost."""

import sqlalchemy as sa
from alembic import op

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "12"
down_revision = "11"

_NEVER, _WEEK = 4_102_444_800, 7 * 86_400
_COLUMNS = {
    "kind state": sa.String(16),
    "at lasts said_at tried_at retry_at": sa.BigInteger,
    "number fact tries refusals timeouts": sa.Integer,
    "text mentions rule": sa.Text,
    "record": sa.String(40),
    "recipient member message_id reply_to account": sa.String(100),
    "is_private": sa.Boolean,
}


def upgrade() -> None:
    create(
        "askers", {"member": sa.String(100)}, {"day": sa.String(10), "tokens": sa.BigInteger, "is_admin": sa.Boolean}
    )
    outbox, connection = create("outbox", {"id": sa.String(40)}, _COLUMNS), op.get_bind()
    blank = {column.name: column.type.python_type() for column in outbox.columns}
    for name, kind, convert in (("own_reminders", "reminder", _reminder), ("posts", "digest", _digest)):
        # MySQL cannot roll this back, so an attempt that was stopped may have done some of it.
        if sa.inspect(connection).has_table(f"evidence_{name}"):
            old = sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection)
            connection.execute(outbox.delete().filter_by(kind=kind))
            for row in connection.execute(old.select()).mappings().all():
                if values := convert(row):
                    connection.execute(outbox.insert(), {**blank, "group_id": row["group_id"], "kind": kind, **values})
            op.drop_table(old.name)


def _reminder(row: sa.RowMapping) -> dict[str, object]:
    kept = ("member", "number", "at", "text", "fact", "said_at", "record", "message_id", "account")
    return {
        **{name: row[name] for name in kept},
        "id": f"{row['member']}-{row['number']}",
        "recipient": row["member"],
        "is_private": bool(row["is_private"]) or row["group_id"].startswith("private-"),
        "lasts": _WEEK,
        "state": "failed" if row["failures"] else "waiting",
        "tries": row["failures"],
        "refusals": row["failures"],
        "tried_at": row["failed_at"],
    }


def _digest(row: sa.RowMapping) -> dict[str, object]:
    """Other kinds only counted failures, and what they were owed is queued again."""
    at = row["scheduled"] if row["kind"] == "digest" else 0
    return {"id": f"digest-{at}", "at": at, "state": "sent", "tried_at": at, "retry_at": _NEVER} if at else {}
