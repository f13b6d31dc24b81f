"""Let a group have the FAQ's answers volunteered."""

import sqlalchemy as sa
from alembic import op

revision = "13"
down_revision = "12"


def upgrade() -> None:
    # MySQL cannot roll this back, so the column may be there from an attempt that was stopped.
    if all(column["name"] != "answers" for column in sa.inspect(op.get_bind()).get_columns("evidence_settings")):
        op.add_column("evidence_settings", sa.Column("answers", sa.Boolean, nullable=False, server_default=sa.false()))
