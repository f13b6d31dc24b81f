"""Add the time of day of a to-do or an event."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    for table in ("evidence_facts", "evidence_changes"):
        # MySQL cannot roll this back, so the column may be there from an attempt that was stopped.
        if all(column["name"] != "due_time" for column in sa.inspect(op.get_bind()).get_columns(table)):
            op.add_column(table, sa.Column("due_time", sa.String(16), nullable=False, server_default=""))
