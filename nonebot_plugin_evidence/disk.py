"""File writes that leave either the old content or the new one."""

import os
from collections.abc import Iterable
from pathlib import Path

from filelock import BaseFileLock, FileLock

from .errors import StorageError


class DamagedError(StorageError):
    """A file cannot be decoded, and deleting it lets the work go on."""

    path: Path

    def at(self, path: Path) -> "DamagedError":
        self.path = path
        return self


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
