"""Each test gets an empty database of its own. `.ci/databases COMMAND` starts the servers."""

import os
import secrets
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

SERVERS = {"postgresql": "postgresql+psycopg", "mariadb": "mysql+pymysql"}


@pytest.fixture(params=["sqlite", *SERVERS])
def database_url(request, tmp_path):
    with empty_database(request.param, tmp_path) as url:
        yield url


@contextmanager
def empty_database(kind, folder):
    if kind == "sqlite":
        yield f"sqlite:///{(folder / 'shared.db').as_posix()}"
        return
    variable = f"EVIDENCE_TEST_{kind.upper()}_URL"
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set; run the tests through .ci/databases")
    url, name = sa.make_url(os.environ[variable]), f"evidence_test_{secrets.token_hex(4)}"
    server = sa.create_engine(url.set(drivername=SERVERS[kind]), isolation_level="AUTOCOMMIT")
    is_postgresql = kind == "postgresql"
    with server.connect() as connection:
        # Older MySQL servers default to latin1.
        connection.exec_driver_sql(f"CREATE DATABASE {name}" + ("" if is_postgresql else " CHARACTER SET latin1"))
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name}" + (" WITH (FORCE)" if is_postgresql else ""))
    server.dispose()


@pytest.fixture
def open_shared(database_url, open_workspace):
    return lambda **values: open_workspace(database_url=database_url, **values)
