"""The backup that is made before the database is migrated, laid out as a data folder of the earlier release."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import StorageError
from ...journal.clocks import DAY
from ...journal.copying import copy_small_files
from ...journal.journal import Journal
from ...journal.marks import read_marks
from ...journal.records import time_of
from ...messages import say
from ...settings import SQLITE_FILE, TOKEN_FILE
from ...system.deferred import sa
from ...system.disk import lock_at
from ...system.ownership import BEFORE_UPGRADE, protect
from ..copying import copy_unmigrated

KEPT_DAYS = 14
_LOCK_SECONDS = 60
log = logging.getLogger(__name__)


class UpgradeBackup:
    def __init__(self, data_folder: Path) -> None:
        self._data = data_folder
        self.folder = data_folder / BEFORE_UPGRADE
        self._draft = self.folder / "unfinished"
        self._migrating = self.folder / "migrating"

    @contextmanager
    def around_migration(self, engine: sa.Engine, revision: str) -> Iterator[None]:
        """The caller holds the schema's lock, so only one process comes here."""
        # MySQL cannot roll a migration back, so after a broken one the first backup is the only whole one.
        if not (engine.dialect.name == "mysql" and self._migrating.exists()):
            self._back_up(engine, revision)
        yield
        self._migrating.unlink(missing_ok=True)
        line = say("The database is upgraded. A backup from before is in %s, for %d days or until the next erasure.")
        log.warning(line, self.folder, KEPT_DAYS)

    def drop_if_taken_back(self, journal: Journal) -> None:
        """Scrubbing it would take the earlier release's code, so it goes whole."""
        if not (made := self._made_at()):
            return
        copied = self.folder / journal.folder.relative_to(self._data)
        known = set(read_marks(copied / journal.marks_file.name))
        for mark in journal.marks_after(0):
            is_old_recall = mark.kind == "recall" and any(time_of(record) <= made for record in mark.records)
            if mark not in known and (mark.kind == "erase" or is_old_recall):
                self._drop(say("it held words that were since erased or recalled"))
                return

    def drop_if_lapsed(self, now: int) -> None:
        if (made := self._made_at()) and now - made > KEPT_DAYS * DAY:
            self._drop(say("it was {kept_days} days old", kept_days=KEPT_DAYS))

    def _made_at(self) -> float:
        try:
            return self.folder.stat().st_mtime
        except FileNotFoundError:
            return 0

    def _drop(self, reason: str) -> None:
        with suppress(FileNotFoundError):  # Another group's night is deleting it.
            shutil.rmtree(self.folder)
            log.warning(say("The backup in %s is deleted, since %s."), self.folder, reason)

    def _back_up(self, engine: sa.Engine, revision: str) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            protect(self.folder)
            shutil.rmtree(self._draft, ignore_errors=True)
            self._check_room()
            (self._draft / "groups").mkdir(parents=True)
            # The database goes first: a cursor may lag behind its journal, and must never lead it.
            copy_unmigrated(engine, revision, self._draft / SQLITE_FILE)
            for shards in self._data.glob("groups/*/journal"):
                _copy_group(shards.parent, self._draft / "groups" / shards.parent.name)
            with suppress(FileNotFoundError):
                shutil.copy2(self._data / TOKEN_FILE, self._draft)
            shutil.rmtree(self.folder / "groups", ignore_errors=True)  # Of an earlier upgrade.
            for entry in list(self._draft.iterdir()):
                entry.replace(self.folder / entry.name)
            self._migrating.touch(0o600)
        except (OSError, sa.exc.SQLAlchemyError) as error:
            cause = error if isinstance(error, OSError) else str(getattr(error, "orig", None) or error)[:300]
            raise StorageError(
                "The database was not upgraded, since no backup could be made in {folder}: {cause}.",
                "升级前的备份没做成，数据库保持原样，请机器人的主人运行 evidence doctor",
                folder=self.folder,
                cause=cause,
            ) from error
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)
            with suppress(OSError):
                self.folder.rmdir()  # Only if it is empty.

    def _check_room(self) -> None:
        """Each use of the database tries again, and must not fill the disk under the journal every time."""
        patterns = (SQLITE_FILE, "groups/*/journal/*.jsonl", "groups/*/runs/*/*")
        needed = sum(file.stat().st_size for pattern in patterns for file in self._data.glob(pattern))
        if (free := shutil.disk_usage(self._data).free) < needed:
            wanted, left = f"{needed / 1e6:.1f} MB", f"{free / 1e6:.1f} MB"
            raise OSError(0, say("it needs {wanted}, and {left} are free", wanted=wanted, left=left))


def _copy_group(source: Path, target: Path) -> None:
    """File by file as it lies: opening the journal would rewrite its state, or refuse a damaged one."""
    with lock_at(source / "journal.lock").acquire(_LOCK_SECONDS):
        for old, new in copy_small_files(source, target):
            try:
                os.link(old, new)  # An upload is never changed in place.
            except OSError:
                shutil.copy2(old, new)
