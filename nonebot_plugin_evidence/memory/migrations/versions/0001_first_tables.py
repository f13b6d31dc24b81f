"""The first tables."""

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import MEDIUMTEXT

from nonebot_plugin_evidence.memory.migrations.creating import create

revision = "1"
down_revision = None


def upgrade() -> None:
    statement = {
        "subject author": sa.String(100),
        "kind due source": sa.String(16),
        "text": sa.Text,
        "by_admin": sa.Boolean,
        "said_at": sa.BigInteger,
    }
    create(
        "groups",
        {},
        {
            "last_fact last_change failures backlog": sa.Integer,
            "last_attempt last_success last_nightly": sa.BigInteger,
            "last_error": sa.Text,
        },
    )
    create("positions", {"journal": sa.String(16), "name": sa.String(100)}, {"value": sa.Text})
    create("facts", {"number": sa.Integer}, {"state": sa.String(16), **statement})
    create(
        "changes",
        {"id": sa.Integer},
        {
            "fact": sa.Integer,
            "op revoked": sa.String(16),
            "packet": sa.String(40),
            "made_at revoked_at": sa.BigInteger,
            **statement,
        },
        sa.UniqueConstraint("group_id", "fact", "id", name="evidence_changes_by_fact"),
    )
    create(
        "quotes",
        {"change_id": sa.Integer, "record": sa.String(40)},
        {
            "member": sa.String(100),
            "said_at": sa.BigInteger,
            "quote": sa.Text,
            "line": sa.Integer,
            "authorises suffices recalled": sa.Boolean,
        },
        sa.UniqueConstraint("group_id", "record", "change_id", name="evidence_quotes_by_record"),
    )
    create(
        "packets",
        {"name": sa.String(40)},
        {
            "run": sa.String(40),
            "origin status": sa.String(16),
            "started_at": sa.BigInteger,
            "seconds": sa.Double,
            "scanned kept applied calls input_tokens output_tokens": sa.Integer,
            "model note error": sa.Text,
            "details": sa.Text().with_variant(MEDIUMTEXT(), "mysql", "mariadb"),
            "rendered": sa.Boolean,
        },
    )
    create(
        "usage",
        {"day": sa.String(10), "purpose": sa.String(16)},
        {"calls input_tokens output_tokens": sa.BigInteger},
        sa.UniqueConstraint("day", "group_id", "purpose", name="evidence_usage_by_day"),
    )
