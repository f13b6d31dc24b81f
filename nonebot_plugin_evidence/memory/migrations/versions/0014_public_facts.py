"""Tell what a member told the bot in front of the group. What was typed until now stays out of others' searches."""

import sqlalchemy as sa
from alembic import op

revision = "14"
down_revision = "13"


def upgrade() -> None:
    for table in ("evidence_facts", "evidence_changes"):
        # MySQL cannot roll this back, so the column may be there from an attempt that was stopped.
        if all(column["name"] != "is_public" for column in sa.inspect(op.get_bind()).get_columns(table)):
            op.add_column(table, sa.Column("is_public", sa.Boolean, nullable=False, server_default=sa.false()))
