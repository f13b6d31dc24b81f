"""Work that is the same in every test, done once. The tests' own process and warm bots take these shortcuts."""

import os
from contextlib import closing
from functools import cache

import sqlalchemy as sa

from nonebot_plugin_evidence.memory import database
from nonebot_plugin_evidence.memory.database import migrate
from nonebot_plugin_evidence.service.ops import doctor


def take_shortcuts():
    database.migrate = _copy_template
    doctor.ocr_fault = _no_fault
    # Waiting for the disk guards against a power cut. What a killed process wrote is kept without it.
    os.fsync = lambda _descriptor: None
    sa.event.listen(sa.Engine, "engine_connect", _hurry_sqlite)


async def _no_fault():
    """The trial loads the engine's models, which takes seconds."""
    return ""


@cache
def template():
    """What the real migrations leave in an empty SQLite database."""
    engine = sa.create_engine("sqlite://")
    migrate(engine, "head")
    with closing(engine.raw_connection()) as connection:
        dump = "\n".join(connection.driver_connection.iterdump())
    engine.dispose()
    return dump


def _copy_template(engine, revision):
    if engine.dialect.name != "sqlite" or revision != "head" or sa.inspect(engine).get_table_names():
        migrate(engine, revision)
        return
    with closing(engine.raw_connection()) as connection:
        connection.driver_connection.executescript(template())


class _Statements(dict):
    """SQLAlchemy's key starts with the engine's own dialect, so each new database would compile everything again."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


_statements = _Statements()


def _hurry_sqlite(connection):
    if connection.dialect.name == "sqlite":
        connection.execution_options(compiled_cache=_statements)
        if not connection.info.get("is_hurried"):
            connection.connection.driver_connection.execute("PRAGMA synchronous=OFF")
            connection.info["is_hurried"] = True
