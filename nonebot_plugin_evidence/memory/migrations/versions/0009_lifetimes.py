"""Add a fact's topic and its end. Stored facts get their last day, and weekly ones lose the one date they were given."""

from datetime import date

import msgspec
import sqlalchemy as sa
from alembic import op

from nonebot_plugin_evidence.language.dates.repeats import is_routine, without_pinned_day
from nonebot_plugin_evidence.memory.facts import Statement, last_day_of

revision = "9"
down_revision = "8"
_ANY_DAY = date(2026, 1, 1)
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
        stated = {str(name): value for name, value in row._asdict().items()}  # Fields that came later have defaults.
        if last_day := last_day_of(msgspec.convert(stated, Statement, strict=False)):
            update = facts.update().filter_by(group_id=row.group_id, number=row.number)
            connection.execute(update.values(last_day=last_day))


def _unpin(connection: sa.Connection, table: sa.Table) -> None:
    is_learnt = table.c.source != "person"
    for text in set(connection.scalars(sa.select(table.c.text).where(is_learnt))):
        mended = without_pinned_day(text)
        if mended != text or is_routine(text, _ANY_DAY):
            undated = {"due": "", "due_time": ""} if is_routine(mended, _ANY_DAY) else {}
            connection.execute(table.update().where(table.c.text == text, is_learnt).values(text=mended, **undated))
