"""Connections, transactions and locks, on SQLite, PostgreSQL or MySQL."""

from __future__ import annotations

import mmap
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import BusyError, SettingsError, StorageError
from ..messages import say
from ..settings import SQLITE_FILE
from ..system.deferred import sa
from ..system.disk import lock_at
from ..system.extras import install_command
from ..system.sqlite_pages import wipe_leftovers
from . import tables

_WAIT_SECONDS = 60
_CHECKPOINT_SECONDS = 0.05
_WORDS = re.compile(rb"(?:[\xe3-\xe9][\x80-\xbf]{2}){2,}|[A-Za-z]{5,}")
"""Chinese in UTF-8, or a Latin word."""
_DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_DRIVERS["mariadb"] = _DRIVERS["mysql"]
_MIGRATING = threading.Lock()
"""Alembic keeps its context in module globals."""
Safeguard = Callable[["sa.Engine", str], AbstractContextManager[None]]
"""Entered with the old revision before existing tables are migrated. If it raises, they are not."""


def migrate(engine: sa.Engine, revision: str) -> None:
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with _MIGRATING, engine.execution_options(writes=True).begin() as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, revision)


def is_memory_file(file: Path) -> bool:
    """Opening any other file as a database would add tables to it."""
    if not file.is_file():
        return False
    try:
        with closing(sqlite3.connect(file)) as probe:
            return bool(probe.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [tables.VERSION_TABLE]).fetchone())
    except sqlite3.OperationalError as error:
        raise StorageError(
            "Cannot open {file}: {error}. Its folder must be writable, with room to spare.", file=file, error=error
        ) from error
    except sqlite3.DatabaseError:
        return False


def _is_intact(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as probe:
            return bool(probe.execute("PRAGMA quick_check").fetchone() == ("ok",))
    except sqlite3.OperationalError:
        return True  # Locked or unreadable, which says nothing of its content.
    except sqlite3.DatabaseError:
        return False


class Database:
    def __init__(self, url: str | sa.URL | None, folder: Path, safeguard: Safeguard | None = None) -> None:
        try:
            self.url = sa.make_url(url) if url else sa.URL.create("sqlite", database=str(folder / SQLITE_FILE))
            if "@" in (self.url.host or ""):
                raise ValueError("the rest of a password was taken for the host")
            backend = self.url.get_backend_name()
            self.is_sqlite = backend == "sqlite"
            # A URL copied from another plugin may name an async driver.
            self.url = self.url.set(drivername="sqlite" if self.is_sqlite else _DRIVERS[backend])
            self._engine = self._sqlite() if self.is_sqlite else self._server()
        except (sa.exc.ArgumentError, KeyError, ValueError):
            raise SettingsError(
                "Bad setting EVIDENCE_DATABASE_URL: expected sqlite:///file, postgresql://user:password@host/name or mysql://…, with any @ in the password written as %40.",
                "数据库地址配置有误",
            ) from None
        except ImportError:
            command = install_command(self.url.get_backend_name())
            raise SettingsError(
                "The database driver is missing. Run: {command}", "缺少数据库驱动", command=command
            ) from None
        self._safeguard = safeguard
        self._ready = False
        self._inode: int | None = None
        self._preparing = threading.Lock()

    @classmethod
    @contextmanager
    def copy_of(cls, file: Path) -> Iterator[Database]:
        """Opening the file itself would migrate it, and the release that made the backup could no longer read it."""
        with TemporaryDirectory() as folder:
            with closing(sqlite3.connect(file)) as old, closing(sqlite3.connect(Path(folder, SQLITE_FILE))) as new:
                old.backup(new)
            with closing(cls(None, Path(folder))) as copy:
                yield copy

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._explained():
            self._prepare()
            self._check_file()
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
        key = blake2b(f"evidence:{self.url.database}:{name}".encode(), digest_size=7).hexdigest()
        if self._engine.dialect.name == "postgresql":
            take, release = sa.func.pg_try_advisory_lock(int(key, 16)), sa.func.pg_advisory_unlock(int(key, 16))
        else:
            take, release = sa.func.get_lock(key, 0), sa.func.release_lock(key)
        with self._explained(), self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.detach()
            deadline = time.monotonic() + (_WAIT_SECONDS if wait else 0)
            while not connection.scalar(sa.select(take)):
                if time.monotonic() >= deadline:
                    raise BusyError("Another host is working on this group.", "另一台机器正在整理本群，请稍后再试")
                time.sleep(0.1)
            try:
                yield
            finally:
                # The server notices a closed connection only a moment later. A lost one has freed the lock already.
                with suppress(sa.exc.SQLAlchemyError):
                    connection.scalar(sa.select(release))

    def try_writing(self) -> None:
        """Changes nothing, and fails where a change would be refused."""
        with self.writing() as connection:
            connection.execute(tables.groups.delete().where(sa.false()))

    def purge(self, *, thoroughly_for: str = "") -> None:
        """Empty SQLite's write-ahead log. Deleted rows are overwritten anyway, but for a rare stray copy.

        Only a VACUUM removes that, and it stops every group's writes. So it is run if that group has one.
        """
        if not self.is_sqlite:
            return
        with self.reading() as connection:
            connection.execution_options(bare=True)
            if thoroughly_for and self._has_stray_words(thoroughly_for):
                connection.exec_driver_sql("VACUUM")
        # A checkpoint keeps writers out while it waits for a reader, so it waits in short turns.
        with self._explained(), closing(sqlite3.connect(self.url.database or "", timeout=_CHECKPOINT_SECONDS)) as own:
            deadline = time.monotonic() + _WAIT_SECONDS
            while own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() >= deadline:
                    raise StorageError("Another program keeps the database open for reading.", "数据库被其他程序占用")
                time.sleep(2 * _CHECKPOINT_SECONDS)

    def _has_stray_words(self, group: str) -> bool:
        """Whether free space holds words of the group's that no row does. Closing the file itself would drop locks."""
        with TemporaryDirectory() as folder:
            copy = Path(folder, SQLITE_FILE)
            with closing(sqlite3.connect(self.url.database or "")) as old, closing(sqlite3.connect(copy)) as new:
                new.execute("PRAGMA synchronous = OFF")
                old.backup(new)
            leftovers = [leftover for leftover in wipe_leftovers(copy) if group.encode() in leftover]
            words = {word for leftover in leftovers for word in _WORDS.findall(leftover)}
            with copy.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as rows:
                return any(rows.find(word) < 0 for word in words)

    def discard_if_damaged(self) -> None:
        """Delete a SQLite file that is no longer a database, so that it can be filled again."""
        file = Path(self.url.database or "")
        if self.is_sqlite and file.is_file() and not _is_intact(file):
            self.close()
            self._ready = False
            for suffix in ("-wal", "-shm", ""):
                file.with_name(file.name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        self._engine.dispose()
        self._inode = None

    def _check_file(self) -> None:
        """An open connection would go on writing to a file that was moved or deleted, and confirm what is lost."""
        if self.is_sqlite:
            try:
                inode = Path(self.url.database or "").stat().st_ino
            except OSError:
                inode = None
            self._inode = inode if self._inode is None else self._inode
            if inode is None or inode != self._inode:
                raise self._unusable(say("the file was moved or replaced while in use. Put it back, or restart"))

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
        except (sa.exc.SQLAlchemyError, sqlite3.Error) as error:
            cause = " ".join(str(getattr(error, "orig", None) or error).split())[:300]
            raise self._unusable(cause) from error

    def _unusable(self, cause: str) -> StorageError:
        # The query may hold a password too.
        where = self.url.database if self.is_sqlite else self.url.set(query={})
        return StorageError(
            "Cannot use the database {where}: {cause}", "数据库读写失败，详情请看机器人日志", where=where, cause=cause
        )

    def _prepare(self) -> None:
        with self._preparing:
            if not self._ready:
                with self._alone():
                    self._upgrade()
                self._ready = True

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """SQLite does not wait for its turn when two processes switch a new file to WAL at once."""
        if not self.is_sqlite:
            with self.exclusive("schema", wait=True):
                yield
            return
        try:
            Path(self.url.database or "").parent.mkdir(parents=True, exist_ok=True)
            with lock_at(Path(f"{self.url.database}.lock")).acquire(_WAIT_SECONDS):
                yield
        except OSError as error:
            raise self._unusable(str(error.strerror or error)) from error

    def _upgrade(self) -> None:
        with self._engine.connect() as connection:
            current = sa.inspect(connection).has_table(tables.VERSION_TABLE) and connection.scalar(
                sa.select(sa.column("version_num")).select_from(sa.table(tables.VERSION_TABLE))
            )
        if current == tables.REVISION:
            return
        if current and not (current.isdecimal() and int(current) < int(tables.REVISION)):
            raise StorageError(
                "The database has schema {current}, and this release reads up to {revision}. Upgrade the plugin.",
                "数据库是更新版本的插件写的，请升级插件",
                current=current,
                revision=tables.REVISION,
            )
        with self._safeguard(self._engine, current) if current and self._safeguard else nullcontext():
            migrate(self._engine, "head")
