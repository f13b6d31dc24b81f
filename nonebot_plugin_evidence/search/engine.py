"""What the indexes of messages and of passages both need of Tantivy."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
import tantivy

T = TypeVar("T")
_HEAP_BYTES = 48_000_000


class UnusableError(Exception):
    """The index is damaged, or was made for another journal or by another release."""


def watched(use: Callable[[], T]) -> T:
    try:
        return use()
    except BaseException as error:
        # Tantivy has one error, and panics on some damage. The class of a panic cannot be imported.
        if (
            isinstance(error, ValueError | msgspec.DecodeError | sqlite3.DatabaseError)
            or type(error).__name__ == "PanicException"
        ):
            raise UnusableError(str(error)[:300]) from None
        raise


@contextmanager
def writing(index: tantivy.Index) -> Iterator["tantivy.IndexWriter"]:  # Older releases do not export the class.
    writer = index.writer(_HEAP_BYTES, 1)
    try:
        yield writer
        writer.commit()
    finally:
        writer.wait_merging_threads()  # This also frees the writer's lock.
    index.reload()
