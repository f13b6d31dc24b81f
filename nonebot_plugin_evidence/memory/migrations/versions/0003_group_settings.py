"""Add what a group's admins can set."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"
_TABLE = "evidence_settings"


def upgrade() -> None:
    # MySQL cannot roll this back, so some columns may be there from an attempt that was stopped.
    present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(_TABLE)}
    for name, kind, default in (
        ("focus", sa.String(1000), ""),
        ("never", sa.String(1000), ""),
        ("digest_at", sa.String(16), ""),
        ("remind_at", sa.String(16), ""),
        ("pictures", sa.String(16), "admins"),
        ("welcome", sa.Boolean(), sa.false()),
    ):
        if name not in present:
            op.add_column(_TABLE, sa.Column(name, kind, nullable=False, server_default=default))
    if "daily_tokens" not in present:
        op.add_column(_TABLE, sa.Column("daily_tokens", sa.BigInteger))
