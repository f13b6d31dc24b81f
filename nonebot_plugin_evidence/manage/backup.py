"""Copy a live data folder and its database, and load a copied database into another."""

import shutil
from contextlib import closing
from pathlib import Path

from ..errors import InputError
from ..memory.copying import copy_rows
from ..memory.database import Database
from ..workspace import Workspace

_DERIVED = shutil.ignore_patterns("*.lock", "search", "incoming")


def back_up(workspace: Workspace, target: Path) -> int:
    """Write a data folder that works as it is, with the memory in SQLite. Returns the number of groups."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not empty. Name a new folder.")
    if target.resolve().is_relative_to(workspace.folder):
        raise InputError("A backup cannot lie inside the data folder.")
    group_ids = workspace.group_ids()
    # The database goes first: a cursor may lag behind its journal, and must never lead it.
    with closing(Database(None, target)) as copy:
        copy_rows(workspace.database, copy, group_ids)
    for group in map(workspace.group, group_ids):
        with group.journal.locked():
            shutil.copytree(group.folder, target / "groups" / group.id, ignore=_DERIVED)
    return len(group_ids)


def load_database(workspace: Workspace, file: Path) -> int:
    """Copy a SQLite file's rows into the configured database. Returns the number of rows."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    with closing(Database(f"sqlite:///{file.resolve().as_posix()}", file.parent)) as source:
        return copy_rows(source, workspace.database)
