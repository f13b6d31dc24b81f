"""Add members' own reminders, how each group's posts went, and when a reminder was sent."""

import sqlalchemy as sa
from alembic import op

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "6"
down_revision = "5"


def upgrade() -> None:
    create(
        "own_reminders",
        {"member": sa.String(100), "number": sa.Integer},
        {
            "at said_at failed_at": sa.BigInteger,
            "fact failures": sa.Integer,
            "text": sa.Text,
            "record": sa.String(40),
            "message_id account": sa.String(100),
            "is_private": sa.Boolean,
        },
    )
    create(
        "posts",
        {"kind": sa.String(16)},
        {"scheduled failed_at": sa.BigInteger, "schedule": sa.String(100), "failures": sa.Integer},
    )
    if all(column["name"] != "sent_at" for column in sa.inspect(op.get_bind()).get_columns("evidence_reminders")):
        op.add_column("evidence_reminders", sa.Column("sent_at", sa.BigInteger, nullable=False, server_default="0"))
