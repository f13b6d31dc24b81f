import socket

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from nonebot_plugin_evidence.errors import SettingsError, StorageError
from nonebot_plugin_evidence.journal.audience import THE_OPERATOR
from nonebot_plugin_evidence.memory import tables
from nonebot_plugin_evidence.memory.database import Database

from ..support import GROUP
from .test_store import change, together

pytestmark = pytest.mark.usefixtures("real_migrations")
VERSION = sa.table(tables.VERSION_TABLE, sa.column("version_num"))


def differences(workspace):
    with workspace.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert context.get_current_revision() == tables.REVISION
        return compare_metadata(context, tables.metadata)


def test_the_migrations_make_the_tables_that_the_code_uses(open_shared):
    workspaces = [open_shared() for _ in range(4)]
    assert together(4, lambda number: differences(workspaces[number])) == [[]] * 4


def test_a_migration_that_stopped_halfway_is_finished(open_shared):
    with open_shared().group(GROUP).store.writing() as transaction:
        transaction.write(change("还在"))
    with open_shared().database.writing() as connection:
        connection.execute(VERSION.delete())
        tables.usage.drop(connection)
    workspace = open_shared()
    assert differences(workspace) == []
    assert [fact.text for fact in workspace.group(GROUP).facts(THE_OPERATOR)] == ["还在"]


@pytest.mark.parametrize("version", ["99", "a1b2"])
def test_a_newer_schema_is_refused_and_left_alone(open_shared, version):
    newer = open_shared().database
    with newer.writing() as connection:
        connection.execute(VERSION.update().values(version_num=version))
    with pytest.raises(StorageError, match="Upgrade the plugin"):
        open_shared().group(GROUP).facts(THE_OPERATOR)
    with newer.reading() as connection:
        assert connection.scalar(sa.select(VERSION)) == version


@pytest.mark.parametrize("url", ["nonsense", "oracle://a", "sqlite://", "mysql://a:b@c:d/e", "mysql://a:se@cret@b/c"])
def test_a_bad_url_is_one_clear_error(tmp_path, url):
    with pytest.raises(SettingsError, match="Bad setting EVIDENCE_DATABASE_URL") as raised:
        Database(url, tmp_path)
    assert "cret" not in str(raised.value)


@pytest.mark.parametrize(("scheme", "driver"), [("postgresql+asyncpg", "psycopg"), ("mysql+aiomysql", "pymysql")])
def test_a_server_that_is_down_is_named_without_its_password(open_workspace, scheme, driver):
    pytest.importorskip(driver)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"{scheme}://bot:hunter2@127.0.0.1:{deaf.getsockname()[1]}/memory?password=hunter2"
        with pytest.raises(StorageError, match=r"127\.0\.0\.1") as raised:
            open_workspace(database_url=url).group(GROUP).facts(THE_OPERATOR)
    assert "hunter2" not in str(raised.value)


def test_a_damaged_file_is_an_error_and_is_not_overwritten(open_workspace, tmp_path):
    (file := tmp_path / "damaged.db").write_bytes(b"damaged" * 1000)
    with pytest.raises(StorageError, match="not a database"):
        open_workspace(database_url=f"sqlite:///{file.as_posix()}").group(GROUP).facts(THE_OPERATOR)
    assert file.read_bytes() == b"damaged" * 1000
