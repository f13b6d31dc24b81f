"""What release 0.1.0 left on disk and in each kind of database. `generate.py`, beside the sample, wrote it."""

import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

import nonebot_plugin_evidence

from ..memory.conftest import SERVERS, database_url  # noqa: F401
from ..support import SAMPLES

RELEASE = SAMPLES / "release-0.1.0"


def install(folder, url):
    """Lay out the data folder, and fill a database that has the first schema and no later one."""
    shutil.copytree(RELEASE / "data", folder)
    url = sa.make_url(url or f"sqlite:///{(folder / 'memory.db').as_posix()}")
    drivers = {"postgresql": SERVERS["postgresql"], "mysql": SERVERS["mariadb"]}
    engine = sa.create_engine(url.set(drivername=drivers.get(url.drivername, url.drivername)))
    (migrations,) = Path(nonebot_plugin_evidence.__file__).parent.rglob("migrations")
    settings = config.Config()
    settings.set_main_option("script_location", str(migrations).replace("%", "%%"))
    rows = json.loads((RELEASE / "rows.json").read_text("utf-8"))
    (version,) = rows.pop("evidence_version")
    with engine.begin() as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, version["version_num"])
        for name, values in rows.items():
            connection.execute(sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), values)
    engine.dispose()


@pytest.fixture
def database(database_url, tmp_path):  # noqa: F811
    """The settings that name the database. SQLite's is the data folder's own memory.db."""
    url = None if database_url.startswith("sqlite") else database_url
    install(tmp_path / "data", url)
    return {"database_url": url} if url else {}
