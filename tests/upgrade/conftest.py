"""What each release left on disk and in each kind of database. `generate.py`, beside each sample, wrote it."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from nonebot_plugin_evidence.memory.database import migrate

from ..memory.conftest import SERVERS, database_url  # noqa: F401
from ..support import SAMPLES

RELEASE = SAMPLES / "release-0.1.0"


def engine_of(address):
    url = sa.make_url(address)
    drivers = {"postgresql": SERVERS["postgresql"], "mysql": SERVERS["mariadb"]}
    return sa.create_engine(url.set(drivername=drivers.get(url.drivername, url.drivername)))


def install(folder, url, release=RELEASE):
    """Lay out the data folder, and fill a database that has that release's schema and no later one."""
    shutil.copytree(release / "data", folder)
    engine = engine_of(url or f"sqlite:///{(folder / 'memory.db').as_posix()}")
    rows = json.loads((release / "rows.json").read_text("utf-8"))
    if not url and (release / "schema.sql").exists():
        with closing(sqlite3.connect(folder / "memory.db")) as connection:
            connection.executescript(f"BEGIN; {(release / 'schema.sql').read_text('utf-8')} COMMIT;")
    else:
        migrate(engine, rows.pop("evidence_version")[0]["version_num"])
    with engine.begin() as connection:
        for name, values in rows.items():
            connection.execute(sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), values)
    engine.dispose()


@pytest.fixture
def database(database_url, tmp_path):  # noqa: F811
    """The settings that name the database. SQLite's is the data folder's own memory.db."""
    url = None if database_url.startswith("sqlite") else database_url
    install(tmp_path / "data", url)
    return {"database_url": url} if url else {}
