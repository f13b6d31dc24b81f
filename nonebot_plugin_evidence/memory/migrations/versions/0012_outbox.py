"""Put members' reminders and how the last posts went into one outbox, and count what each member's questions cost."""

from collections.abc import Iterator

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
    for name, convert in (("own_reminders", _reminders), ("posts", _group_posts)):
        # MySQL cannot roll this back, so an attempt that was stopped may have done some of it.
        if sa.inspect(connection).has_table(f"evidence_{name}"):
            old = sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection)
            for row in connection.execute(old.select()).mappings().all():
                for values in convert(row):
                    connection.execute(outbox.delete().filter_by(group_id=row["group_id"], id=values["id"]))
                    connection.execute(outbox.insert(), {**blank, "group_id": row["group_id"], **values})
            op.drop_table(old.name)


def _reminders(row: sa.RowMapping) -> Iterator[dict[str, object]]:
    kept = ("member", "number", "at", "text", "fact", "said_at", "record", "message_id", "account")
    yield {
        **{name: row[name] for name in kept},
        **_tries(row),
        "id": f"{row['member']}-{row['number']}",
        "kind": "reminder",
        "recipient": row["member"],
        "is_private": bool(row["is_private"]) or row["group_id"].startswith("private-"),
        "lasts": _WEEK,
    }


def _group_posts(row: sa.RowMapping) -> Iterator[dict[str, object]]:
    """What is still owed is queued again, so a refusal is kept only for the status."""
    if kind := {"digest": "digest", "remind": "due"}.get(row["kind"]):
        if at := row["scheduled"]:
            yield {"id": f"{kind}-{at}", "kind": kind, "at": at, "state": "sent", "tried_at": at, "retry_at": _NEVER}
        if row["failures"]:
            yield {"id": f"{kind}-refused", "kind": kind, "retry_at": _NEVER, **_tries(row)}


def _tries(row: sa.RowMapping) -> dict[str, object]:
    count = row["failures"]
    return {"state": "failed" if count else "waiting", "tries": count, "refusals": count, "tried_at": row["failed_at"]}
