"""Connections, transactions and locks, on SQLite, PostgreSQL or MySQL."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from ..errors import BusyError, SettingsError, StorageError
from .tables import REVISION, VERSION_TABLE

_WAIT_SECONDS = 60
_DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_DRIVERS["mariadb"] = _DRIVERS["mysql"]


class Database:
    def __init__(self, url: str | None, folder: Path) -> None:
        try:
            self.url = sa.make_url(url) if url else sa.URL.create("sqlite", database=str(folder / "memory.db"))
            backend = self.url.get_backend_name()
            self.is_sqlite = backend == "sqlite"
            # A URL copied from another plugin may name an async driver.
            self.url = self.url.set(drivername="sqlite" if self.is_sqlite else _DRIVERS[backend])
            self._engine = self._sqlite() if self.is_sqlite else self._server()
        except (ArgumentError, KeyError, ValueError):
            raise SettingsError(
                "Bad setting EVIDENCE_DATABASE_URL: expected sqlite:///file, postgresql://… or mysql://….",
                "数据库地址配置有误",
            ) from None
        except ImportError:
            extra = self.url.get_backend_name()
            raise SettingsError(
                f"The database driver is missing. Install nonebot-plugin-evidence[{extra}].", "缺少数据库驱动"
            ) from None
        self._ready = False
        self._preparing = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._explained():
            self._prepare()
            with self._engine.connect() as connection:
                yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.reading() as connection, connection.execution_options(writes=True).begin():
            yield connection

    @contextmanager
    def exclusive(self, name: str, wait: bool = False) -> Iterator[None]:
        """A lock among all hosts that share a server. It ends with its connection, so a crash frees it."""
        if self.is_sqlite:
            yield
            return
        with self._explained(), self._engine.connect() as connection:
            connection.detach()
            key = f"evidence:{self.url.database}:{name}"[-64:]
            number = sa.cast(zlib.crc32(key.encode()) << 31 | zlib.adler32(key.encode()) >> 1, sa.BigInteger)
            if connection.dialect.name != "postgresql":
                taken = connection.scalar(sa.select(sa.func.get_lock(key, _WAIT_SECONDS if wait else 0)))
            elif wait:
                taken = connection.execute(sa.select(sa.func.pg_advisory_lock(number)))
            else:
                taken = connection.scalar(sa.select(sa.func.pg_try_advisory_lock(number)))
            connection.commit()
            if not taken:
                raise BusyError("Another host is working on this group.", "另一台机器正在整理本群，请稍后再试")
            yield

    def purge(self) -> None:
        """Leave no deleted row in SQLite's file or its write-ahead log."""
        if self.is_sqlite:
            with self.reading() as connection:
                connection.execution_options(bare=True).exec_driver_sql("VACUUM")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    raise StorageError("Another program keeps the database open for reading.", "数据库被其他程序占用")

    def close(self) -> None:
        self._engine.dispose()

    def _sqlite(self) -> sa.Engine:
        if self.url.database in (None, "", ":memory:"):
            raise ValueError("an in-memory database would lose everything")
        engine = sa.create_engine(
            self.url,
            connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
            hide_parameters=True,
            max_overflow=-1,
        )

        @sa.event.listens_for(engine, "connect")
        def configure(connection: Any, _record: object) -> None:
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON")

        @sa.event.listens_for(engine, "begin")
        def begin(connection: sa.Connection) -> None:
            # A writer takes the lock at once: a read that later turns into a write fails instead of waiting.
            options = connection.get_execution_options()
            if not options.get("bare"):
                connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")

        return engine

    def _server(self) -> sa.Engine:
        return sa.create_engine(
            self.url,
            connect_args={"connect_timeout": 10},
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
            max_overflow=40,
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            cause = " ".join(str(getattr(error, "orig", None) or error).split())[:300]
            raise StorageError(
                f"Cannot use the database {self.url}: {cause}", "数据库读写失败，详情请看机器人日志"
            ) from error

    def _prepare(self) -> None:
        with self._preparing:
            if self._ready:
                return
            if self.is_sqlite:
                Path(self.url.database or "").parent.mkdir(parents=True, exist_ok=True)
            with self._engine.connect() as connection:
                current = sa.inspect(connection).has_table(VERSION_TABLE) and connection.scalar(
                    sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE))
                )
            if int(current or 0) > int(REVISION):
                raise StorageError(
                    f"The database has schema {current}, and this release reads up to {REVISION}. Upgrade the plugin.",
                    "数据库是更新版本的插件写的，请升级插件",
                )
            if current != REVISION:
                self._migrate()
            self._ready = True

    def _migrate(self) -> None:
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.exclusive("schema", wait=True), self._engine.execution_options(writes=True).begin() as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
