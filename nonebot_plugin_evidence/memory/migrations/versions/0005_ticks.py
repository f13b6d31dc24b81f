"""Add each member's ticks on tasks for everyone."""

import sqlalchemy as sa

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "5"
down_revision = "4"


def upgrade() -> None:
    create(
        "ticks",
        {"fact": sa.Integer, "member": sa.String(100)},
        {"is_done": sa.Boolean, "said_at": sa.BigInteger, "record packet": sa.String(40)},
    )
