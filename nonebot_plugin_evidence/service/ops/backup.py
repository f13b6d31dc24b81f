"""Copy a live data folder and its database, and load a copied database into another."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

from msgspec import structs

from ...errors import InputError, StorageError
from ...journal.copying import copy_small_files
from ...journal.shards import encode
from ...memory.copying import copy_rows
from ...memory.database import Database, is_memory_file
from ...memory.workspace import Group, Workspace
from ...settings import SQLITE_FILE
from ...system.disk import replace_file

UNFINISHED = "unfinished"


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
