"""Add a fact's topic and its end. Stored facts get their last day, and weekly ones lose the one date they were given."""

import msgspec
import sqlalchemy as sa
from alembic import op

from nonebot_plugin_evidence.language.dates import without_pinned_day
from nonebot_plugin_evidence.memory.facts import Statement
from nonebot_plugin_evidence.memory.lifetimes import last_day_of

revision = "9"
down_revision = "8"
_ADDED = {
    "evidence_facts": {"until": 16, "topic": 40, "last_day": 16},
    "evidence_changes": {"until": 16, "topic": 40},
}


def upgrade() -> None:
    connection = op.get_bind()
    for table, sizes in _ADDED.items():
        # MySQL cannot roll this back, so a column may be there from an attempt that was stopped.
        present = {column["name"] for column in sa.inspect(connection).get_columns(table)}
        for name in (name for name in sizes if name not in present):
            op.add_column(table, sa.Column(name, sa.String(sizes[name]), nullable=False, server_default=""))
        _unpin(connection, sa.Table(table, sa.MetaData(), autoload_with=connection))
    facts = sa.Table("evidence_facts", sa.MetaData(), autoload_with=connection)
    for row in connection.execute(sa.select(facts)).all():
        if last_day := last_day_of(msgspec.convert(row, Statement, from_attributes=True)):
            update = facts.update().filter_by(group_id=row.group_id, number=row.number)
            connection.execute(update.values(last_day=last_day))


def _unpin(connection: sa.Connection, table: sa.Table) -> None:
    for text in set(connection.scalars(sa.select(table.c.text).where(table.c.source != "person"))):
        if (mended := without_pinned_day(text)) != text:
            update = table.update().where(table.c.text == text, table.c.source != "person")
            connection.execute(update.values(text=mended, due="", due_time=""))
