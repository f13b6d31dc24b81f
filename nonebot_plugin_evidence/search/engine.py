"""What the indexes of messages and of passages share: one SQLite file, written in short steps under one lock."""

import logging
import math
import shutil
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from filelock import Timeout

from ..errors import BusyError, EvidenceError, StorageError
from ..system.disk import lock_at
from ..system.sqlite_pages import wipe_leftovers
from .postings import TABLES

T = TypeVar("T")
READER_WAIT_SECONDS, _KEEPER_WAIT_SECONDS = 5.0, 1800
"""Searches that waited out an erasure would take up every worker thread of the bot."""
_VERSION = 8
_CACHE_KIB = 32_000
_POLL_SECONDS = 0.005
_unfinished: dict[Path, "SteppedIndex"] = {}
"""The background thread runs while this holds anything, and takes them in turn."""
_queueing = threading.Lock()
log = logging.getLogger(__name__)


class SteppedIndex(ABC):
    """It is derived, so a damaged one is begun again. It is opened for each use: Windows cannot delete an open file."""

    def __init__(self, file: Path, tables: str) -> None:
        """The file has its folder to itself."""
        self._file, self._folder, self._tables = file, file.parent, tables

    @abstractmethod
    def _step(self, database: sqlite3.Connection) -> bool:
        """Index about half a second's worth, newest first. True if nothing is left."""

    @property
    def exists(self) -> bool:
        return self._folder.is_dir()

    def catch_up(self, seconds: float = math.inf) -> bool:
        """Whether everything is indexed. It stops at the first step past `seconds`."""
        deadline = time.monotonic() + seconds
        while not (is_done := self._use(self._step)) and time.monotonic() < deadline:
            time.sleep(2 * _POLL_SECONDS)  # A waiting search takes the lock here.
        return is_done

    def catch_up_later(self) -> None:
        with _queueing:
            if not _unfinished:
                threading.Thread(target=_work_in_background, name="evidence-index").start()
            _unfinished[self._file] = self

    def drop(self) -> None:
        self._locked(self._remove, _KEEPER_WAIT_SECONDS)

    def _read(self, reader: Callable[[sqlite3.Connection], T], seconds: float) -> T:
        """After catching up for about so long at most. The rest is left to the background."""
        deadline = time.monotonic() + seconds

        def attempt(database: sqlite3.Connection) -> list[T]:
            if not self._step(database):
                if time.monotonic() < deadline:
                    return []
                self.catch_up_later()
            return [reader(database)]

        while not (outcome := self._use(attempt, READER_WAIT_SECONDS)):
            time.sleep(2 * _POLL_SECONDS)
        return outcome[0]

    def _delete(self, delete: Callable[[sqlite3.Connection], None]) -> None:
        """Afterwards no copy of a deleted row is left. It waits for a first step that is under way."""

        def thoroughly() -> None:
            if self.exists:
                self._mended(delete)
                wipe_leftovers(self._file)

        self._locked(thoroughly, _KEEPER_WAIT_SECONDS)

    def _use(self, use: Callable[[sqlite3.Connection], T], wait: float = _KEEPER_WAIT_SECONDS) -> T:
        return self._locked(lambda: self._mended(use), wait)

    def _locked(self, work: Callable[[], T], wait: float) -> T:
        try:
            with lock_at(self._folder.with_suffix(".lock")).acquire(wait, poll_interval=_POLL_SECONDS):
                return work()
        except Timeout:
            raise BusyError("The search index is busy. Try again shortly.", "搜索索引还在建，请稍后再试") from None
        except (OSError, ValueError, IndexError, sqlite3.DatabaseError) as error:
            raise StorageError(
                "Cannot use the search index in {folder}: {error!s:.300}",
                "搜索索引读写失败",
                folder=self._folder,
                error=error,
            ) from error

    def _mended(self, use: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return self._in_transaction(use)
        except (ValueError, IndexError, sqlite3.DatabaseError) as error:
            if "disk is full" in str(error):  # That is no damage, and a new index would not fit either.
                raise
            log.warning("The search index in %s is being built again: %.300s", self._folder, error)
        self._remove()
        return self._in_transaction(use)

    def _in_transaction(self, use: Callable[[sqlite3.Connection], T]) -> T:
        self._folder.mkdir(exist_ok=True)
        is_new = not any(self._folder.iterdir())
        with closing(sqlite3.connect(self._file)) as database:
            database.executescript(f"PRAGMA secure_delete = ON; PRAGMA cache_size = -{_CACHE_KIB}")
            if is_new:
                database.executescript(f"BEGIN; {TABLES} {self._tables} PRAGMA user_version = {_VERSION}; COMMIT")
            if database.execute("PRAGMA user_version").fetchone() != (_VERSION,):
                raise ValueError("it belongs to another release")
            with database:
                return use(database)

    def _remove(self) -> None:
        if self.exists:
            shutil.rmtree(self._folder)


def _work_in_background() -> None:
    """It does not keep the process alive."""
    is_idle = False
    while not is_idle and threading.main_thread().is_alive():
        with _queueing:
            file, index = next(iter(_unfinished.items()))
        try:
            is_done = not file.parent.parent.is_dir() or index.catch_up(0)
        except Exception as error:  # One group must not stop the others.
            is_done = True
            log.error("Indexing waits for the next search: %s", error, exc_info=not isinstance(error, EvidenceError))
        with _queueing:
            if (latest := _unfinished.pop(file)) is not index or not is_done:
                _unfinished[file] = latest
            is_idle = not _unfinished
        time.sleep(2 * _POLL_SECONDS)
