"""Alembic revisions. MySQL cannot roll a schema change back, so every step must be safe to repeat."""
