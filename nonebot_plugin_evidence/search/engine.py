"""What the indexes of messages and of passages both need: a SQLite file from which a deleted row is wholly gone."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from ..sqlite_pages import wipe_leftovers
from .postings import TABLES

T = TypeVar("T")
_VERSION = 7
_CACHE_KIB = 32_000


class UnusableError(Exception):
    """The index is damaged, or was made for another journal or by another release."""


def watched(use: Callable[[], T]) -> T:
    try:
        return use()
    except (ValueError, IndexError, msgspec.DecodeError, sqlite3.DatabaseError) as error:
        raise UnusableError(str(error)[:300]) from None


@contextmanager
def connected(path: Path, tables: str) -> Iterator[sqlite3.Connection]:
    """The file has its folder to itself, and the caller holds that folder's lock."""
    path.parent.mkdir(exist_ok=True)
    is_new = not any(path.parent.iterdir())
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA secure_delete = ON; PRAGMA cache_size = -{_CACHE_KIB}")
        if is_new:
            database.executescript(f"BEGIN; {TABLES} {tables} PRAGMA user_version = {_VERSION}; COMMIT")
        if database.execute("PRAGMA user_version").fetchone() != (_VERSION,):
            raise UnusableError("it belongs to another release")
        yield database


@contextmanager
def deleting(path: Path, tables: str) -> Iterator[sqlite3.Connection]:
    """One transaction, after which no copy of a deleted row is left."""
    with connected(path, tables) as database, database:
        yield database
    wipe_leftovers(path)
