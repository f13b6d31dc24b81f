"""Copy groups from one database to another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..system.deferred import sa
from . import tables
from .database import Database, migrate
from .usage import EVERY_GROUP

_BATCH = 2000


def copy_rows(
    source: Database, target: Database, groups: Sequence[str] | None = None, *, overwrite: bool = False
) -> int:
    """All or nothing. Without `overwrite`, it refuses a group that has a history in the target."""
    copied = 0
    with source.reading() as reading, target.writing() as writing:
        if not source.is_sqlite:
            reading.execution_options(isolation_level="REPEATABLE READ")
        listed = set(reading.scalars(sa.select(tables.groups.c.group_id))) - {EVERY_GROUP}
        wanted = sorted(listed if groups is None else groups)
        taken = set(writing.scalars(sa.select(tables.changes.c.group_id).distinct())).intersection(wanted)
        if taken and not overwrite:
            raise InputError(
                "The target database already has memory of group {taken}. Nothing was copied. Load into an empty database.",
                taken=min(taken),
            )
        for group in wanted:
            for table in tables.metadata.sorted_tables:
                writing.execute(table.delete().filter_by(group_id=group))
                for rows in reading.execute(sa.select(table).filter_by(group_id=group)).mappings().partitions(_BATCH):
                    writing.execute(table.insert(), [dict(row) for row in rows])
                    copied += len(rows)
    return copied


def copy_unmigrated(source: sa.Engine, revision: str, file: Path) -> None:
    """Write every row into a new SQLite file that has the same earlier schema."""
    target = sa.create_engine(sa.URL.create("sqlite", database=str(file)), poolclass=sa.NullPool, hide_parameters=True)
    migrate(target, revision)
    schema = sa.MetaData()
    schema.reflect(target)
    with source.connect() as reading, target.begin() as writing:
        if source.dialect.name != "sqlite":
            reading.execution_options(isolation_level="REPEATABLE READ")
        # A migration that broke off on MySQL may have dropped a table.
        present = set(sa.inspect(reading).get_table_names()) - {tables.VERSION_TABLE}
        for name in present.intersection(schema.tables):
            query = sa.select(schema.tables[name]).execution_options(yield_per=_BATCH)
            for rows in reading.execute(query).mappings().partitions():
                writing.execute(schema.tables[name].insert(), [dict(row) for row in rows])
