"""How every migration makes a table. Running it again is harmless, since MySQL cannot roll it back."""

from typing import Any

import sqlalchemy as sa
from alembic import op


def create(name: str, keys: dict[str, Any], columns: dict[str, Any], *constraints: sa.Constraint) -> sa.Table:
    return op.create_table(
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
