"""File writes that leave either the old content or the new one."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from filelock import BaseFileLock, FileLock

from ..errors import StorageError

T = TypeVar("T")


class DamagedError(StorageError):
    """A file cannot be decoded, and deleting it lets the work go on."""

    path: Path

    def at(self, path: Path) -> "DamagedError":
        self.path = path
        return self


@dataclass(frozen=True)
class JsonFile(Generic[T]):
    """A small file of one shape. A missing one reads as `empty()`."""

    path: Path
    shape: type[T]
    empty: Callable[[], T]
    locked: Callable[[], AbstractContextManager[object]] = nullcontext
    """Reading takes the lock too, since Windows cannot replace a file that is open."""
    is_precious: bool = False
    """Damage is then an error. Any other file only saves work, and a damaged one reads as empty."""

    def read(self) -> T:
        try:
            with self.locked():
                # Inside the lock, since the journal's turns a missing file into an error of its own.
                content = self.path.read_bytes() if self.path.exists() else None
            return self.empty() if content is None else msgspec.json.decode(content, type=self.shape)
        except FileNotFoundError:
            return self.empty()
        except (msgspec.DecodeError, UnicodeDecodeError):
            if not self.is_precious:
                return self.empty()
            raise DamagedError("{path} is damaged. Delete it, and enter what it held again.", path=self.path).at(
                self.path
            ) from None

    def write(self, value: T) -> None:
        with self.locked():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self.path, msgspec.json.encode(value))

    @contextmanager
    def changing(self) -> Iterator[T]:
        """Writes the value back if the block has changed it."""
        with self.locked():
            before = msgspec.json.encode(value := self.read())
            yield value
            if msgspec.json.encode(value) != before:
                self.write(value)


def replace_file(path: Path, content: bytes) -> None:
    """Swap in new content. The caller holds a lock that covers `path`."""
    draft = path.with_name(path.name + ".tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def append_lines(path: Path, lines: Iterable[bytes]) -> None:
    """Append whole lines, first closing a line that a crash left torn."""
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")
        file.write(b"".join(line + b"\n" for line in lines))
        file.flush()
        os.fsync(file.fileno())


def lock_at(path: Path, *, thread_local: bool = True) -> BaseFileLock:
    """Its file is private whatever the umask, which some releases of filelock ignore."""
    return FileLock(path, mode=0o600, thread_local=thread_local)
