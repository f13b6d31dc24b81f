"""Add what calls cost. Earlier rows have no priced tokens, which tells them from calls that were free."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    for table in ("evidence_usage", "evidence_packets"):
        # MySQL cannot roll this back, so a column may be there from an attempt that was stopped.
        present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(table)}
        for name in ("cached_tokens", "estimated_tokens", "priced_tokens", "cost"):
            if name not in present:
                op.add_column(table, sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
