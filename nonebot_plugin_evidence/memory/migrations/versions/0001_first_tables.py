"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.mysql import MEDIUMTEXT

revision = "1"
down_revision = None


def _create(name: str, keys: dict[str, Any], columns: dict[str, Any], *constraints: sa.Constraint) -> None:
    op.create_table(
        f"evidence_{name}",
        *(
            sa.Column(key, kind, primary_key=True, autoincrement=False)
            for key, kind in {"group_id": sa.String(40), **keys}.items()
        ),
        *(sa.Column(column, kind, nullable=False) for names, kind in columns.items() for column in names.split()),
        *constraints,
        if_not_exists=True,
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
        mariadb_charset="utf8mb4",
        mariadb_collate="utf8mb4_bin",
    )


def upgrade() -> None:
    statement = {
        "subject author": sa.String(100),
        "kind due source": sa.String(16),
        "text": sa.Text,
        "by_admin": sa.Boolean,
        "said_at": sa.BigInteger,
    }
    _create(
        "groups",
        {},
        {
            "last_fact last_change failures backlog": sa.Integer,
            "last_attempt last_success last_nightly": sa.BigInteger,
            "last_error": sa.Text,
        },
    )
    _create("positions", {"journal": sa.String(16), "name": sa.String(100)}, {"value": sa.Text})
    _create("facts", {"number": sa.Integer}, {"state": sa.String(16), **statement})
    _create(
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
    _create(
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
    _create(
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
    _create(
        "usage",
        {"day": sa.String(10), "purpose": sa.String(16)},
        {"calls input_tokens output_tokens": sa.BigInteger},
        sa.UniqueConstraint("day", "group_id", "purpose", name="evidence_usage_by_day"),
    )
