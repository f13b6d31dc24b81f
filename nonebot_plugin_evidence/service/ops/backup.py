"""Copy a live data folder and its database, and put a copy back, keeping what has been taken back since."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import structs

from ...dream.attempts import run_lock
from ...errors import InputError, StorageError
from ...journal.copying import copy_small_files
from ...journal.journal import Journal
from ...journal.marks import Mark, read_marks
from ...journal.shards import encode
from ...journal.state import State
from ...memory.copying import copy_rows
from ...memory.database import Database, is_memory_file
from ...memory.workspace import Group, Workspace
from ...settings import SQLITE_FILE
from ...system.disk import replace_file
from ..upkeep.erasure import scrub

UNFINISHED = "unfinished"
_DRAFT = "restoring"
_LAST_REPLACED = ("marks.jsonl", "state.json")


def back_up(workspace: Workspace, target: Path) -> int:
    """Write a data folder that works as it is, with the memory in SQLite. Returns the number of groups."""
    if not (group_ids := workspace.group_ids()):
        raise InputError("There is no group in {folder}, so there is nothing to back up.", folder=workspace.folder)
    if target.resolve().is_relative_to(workspace.folder.resolve()):
        raise InputError("A backup cannot lie inside the data folder.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError("{target} is not empty. Name a new folder.", target=target)
    draft = target / UNFINISHED
    try:
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The database goes first: a cursor may lag behind its journal, and must never lead it.
        with closing(Database(None, draft)) as copy:
            copy_rows(workspace.database, copy, group_ids)
        for group_id in group_ids:
            _copy_group(workspace.group(group_id), draft / "groups" / group_id)
        for name in (SQLITE_FILE, "groups"):
            (draft / name).rename(target / name)
    except OSError as error:
        raise StorageError("No backup was made in {target}: {error}.", target=target, error=error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return len(group_ids)


def _copy_group(group: Group, target: Path) -> None:
    with group.journal.locked() as state:
        uploads = copy_small_files(group.folder, target)
        # Used as a data folder, the copy records nothing until an admin says so. Its database was copied earlier.
        replace_file(target / "state.json", encode(structs.replace(state, pause="backup", change_count=None)))
    for source, destination in uploads:
        with suppress(FileNotFoundError):  # Evicted or erased meanwhile.
            shutil.copy2(source, destination)


def load_database(workspace: Workspace, file: Path) -> int:
    """Copy a SQLite file's rows into the configured database. Returns the number of rows."""
    if not is_memory_file(file):
        raise InputError("{file} is not a memory.db of this plugin.", file=file)
    if workspace.database.is_sqlite and Path(workspace.database.url.database or "").resolve() == file.resolve():
        raise InputError(
            "{file} is the configured database itself. Set EVIDENCE_DATABASE_URL to the new one.", file=file
        )
    with Database.copy_of(file) as source:
        return copy_rows(source, workspace.database)


def groups_in(workspace: Workspace, backup: Path) -> list[str]:
    if backup.resolve() == workspace.folder.resolve():
        raise InputError(
            "{backup} is the data folder itself. Set EVIDENCE_DATA_DIR to the folder to restore into.", backup=backup
        )
    groups = Workspace(workspace.settings, backup).group_ids()
    if not groups or not is_memory_file(backup / SQLITE_FILE):
        raise InputError(
            "{backup} is not a backup: it needs groups/ and a {sqlite_file}.", backup=backup, sqlite_file=SQLITE_FILE
        )
    return groups


def restore(workspace: Workspace, backup: Path, now: int) -> list[Group]:
    """Safe to repeat after a failure. A group whose later choices cannot be read comes back paused."""
    group_ids = groups_in(workspace, backup)
    drafts = workspace.folder / _DRAFT
    try:
        # Everything is copied and opened first, so that a bad backup changes nothing.
        shutil.rmtree(drafts, ignore_errors=True)
        for group_id in group_ids:
            _draft(workspace.group(group_id), backup / "groups" / group_id, drafts / group_id)
        with Database.copy_of(backup / SQLITE_FILE) as source:
            with source.reading():
                workspace.database.discard_if_damaged()
            copy_rows(source, workspace.database, group_ids, overwrite=True)
        groups = [workspace.group(group_id) for group_id in group_ids]
        for group in groups:
            _swap_in(group, drafts / group.id)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    for group in groups:
        scrub(group, now)
    return groups


def _draft(group: Group, source: Path, draft: Path) -> None:
    shutil.copytree(source, draft, ignore=lambda folder, names: ["search"] if Path(folder) == source else [])
    later, is_complete = _present_marks(group)
    try:
        state = msgspec.json.decode((draft / "state.json").read_bytes(), type=State)
    except msgspec.DecodeError as error:
        raise InputError(
            "{source} is damaged ({error}). Nothing was restored.", source=source / "state.json", error=error
        ) from None
    state.pause, state.change_count = "" if is_complete else "backup", None
    replace_file(draft / "state.json", encode(state))
    journal = Journal(draft, group.settings.timezone)
    known = set(journal.marks_after(0))
    # A redo writes the same mark as the forget did, and must follow its undo again.
    journal.add_marks([mark for mark in later if mark not in known or mark.kind in ("forget", "restore")])


def _present_marks(group: Group) -> tuple[list[Mark], bool]:
    """The marks in the data folder, and whether they are surely all."""
    is_complete = False
    if group.journal.exists:
        with suppress(StorageError):
            is_complete = not group.journal.state().pause
    return read_marks(group.journal.marks_file), is_complete


def _swap_in(group: Group, draft: Path) -> None:
    group.folder.mkdir(parents=True, exist_ok=True)
    with run_lock(group):
        for old in group.folder.iterdir():
            if old.is_dir():
                shutil.rmtree(old)
            elif old.suffix != ".lock" and old.name not in _LAST_REPLACED:
                old.unlink()
        for new in sorted(draft.iterdir(), key=lambda path: (path.name in _LAST_REPLACED, path.name)):
            if new.suffix != ".lock":
                new.replace(group.folder / new.name)
