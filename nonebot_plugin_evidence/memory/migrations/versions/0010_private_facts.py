"""Keep in a column what was typed in private. Until now, only the id of its record told."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    connection = op.get_bind()
    op.drop_table("evidence_clock_readings", if_exists=True)  # The journal's state has its place.
    for table in ("evidence_facts", "evidence_changes"):
        # MySQL cannot roll this back, so the column may be there from an attempt that was stopped.
        if all(column["name"] != "is_private" for column in sa.inspect(connection).get_columns(table)):
            op.add_column(table, sa.Column("is_private", sa.Boolean, nullable=False, server_default=sa.false()))
    facts, changes, quotes = (
        sa.Table(f"evidence_{name}", sa.MetaData(), autoload_with=connection) for name in ("facts", "changes", "quotes")
    )
    is_cited = (quotes.c.group_id == changes.c.group_id) & (quotes.c.change_id == changes.c.id)
    typed = sa.exists().where(is_cited, quotes.c.record.contains("-private"))
    connection.execute(changes.update().where(typed).values(is_private=True))
    is_own = (changes.c.group_id == facts.c.group_id) & (changes.c.fact == facts.c.number)
    in_force = sa.exists().where(is_own, changes.c.is_private.is_(True), changes.c.revoked.in_(("", "undo", "retract")))
    connection.execute(facts.update().where(in_force, facts.c.subject != "group").values(is_private=True))
