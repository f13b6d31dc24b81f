"""Keep files from the machine's other users."""

import os
import re
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..errors import StorageError
from ..settings import SQLITE_FILE, TOKEN_FILE, Settings

BEFORE_UPGRADE = "before-upgrade"
_OTHERS = 0o077
_OWN_FOLDERS = ("groups", "endpoints", BEFORE_UPGRADE)
_SYSTEM, _ADMINISTRATORS = "S-1-5-18", "S-1-5-32-544"


def create_privately() -> None:
    """For a process of our own. In someone else's bot the umask is theirs."""
    os.umask(_OTHERS)


def protect_data(folder: Path, settings: Settings) -> None:
    """Close what exists of the data folder and of a SQLite file. Creates nothing."""
    database = sqlite_file(folder, settings)
    try:
        if folder.is_dir():
            for name in _OWN_FOLDERS:
                _protect_tree(folder / name)
            for name in (TOKEN_FILE, SQLITE_FILE):
                protect(folder / name)
            if not is_shared(folder):
                _protect_tree(folder)
        if database and database.is_file():
            for suffix in ("", "-wal", "-shm", "-journal"):
                protect(Path(f"{database}{suffix}"))
    except OSError as error:
        raise StorageError(
            "Other users of this machine can read {filename}: {error}. Run the bot as its owner, on a disk that keeps permissions.",
            filename=error.filename,
            error=error,
        ) from error


def sqlite_file(folder: Path, settings: Settings) -> Path | None:
    if not settings.database_url:
        return folder / SQLITE_FILE
    if not (url := settings.database_url.get_secret_value()).startswith("sqlite"):
        return None
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    with suppress(ArgumentError, ValueError):  # Opening the database explains a bad URL.
        return Path(make_url(url).database or "")
    return None


def is_shared(folder: Path) -> bool:
    """Whether more than our data lives there, as in `~`, `.` or /srv. Then only our own entries are closed."""
    places = (Path.cwd(), Path(os.path.expanduser("~")))  # noqa: PTH111 (Path.home raises where there is no home)
    if folder.stat().st_mode & stat.S_ISVTX or any(place.resolve().is_relative_to(folder) for place in places):
        return True
    if folder.name == __name__.partition(".")[0]:  # The default, which is made for this plugin alone.
        return False
    return any(entry.is_dir() and entry.name not in (*_OWN_FOLDERS, "lost+found") for entry in folder.iterdir())


def protect(path: Path) -> None:
    if not _is_open(path):
        return
    if sys.platform == "win32":
        user = re.findall(r"S-1-[\d-]+", _run(path, "whoami", "/user", "/fo", "csv", "/nh"))[-1]
        rights = "(OI)(CI)F" if path.is_dir() else "F"
        grants = [f"*{account}:{rights}" for account in (user, _SYSTEM, _ADMINISTRATORS)]
        _run(path, "icacls", str(path), "/inheritance:r", "/grant:r", *grants)
    else:
        with suppress(FileNotFoundError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~_OTHERS)
    if _is_open(path):
        raise OSError(0, "the disk ignores permissions", str(path))


def write_privately(path: Path, text: str, newline: str | None = None) -> None:
    """The file is closed to others before the text goes in."""
    with open(
        path, "a", encoding="utf-8", newline=newline, opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        if path.is_file():  # Not /dev/stdout or a pipe.
            with suppress(OSError):  # A memory stick keeps no permissions.
                protect(path)
            file.truncate(0)
        file.write(text)


def _protect_tree(folder: Path) -> None:
    """A closed folder guards all that is in it, so only an open one is walked. On Windows its content inherits."""
    if sys.platform != "win32" and _is_open(folder):
        protect(folder)
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in folders + files):
                with suppress(OSError):
                    if not path.is_symlink():
                        protect(path)
    protect(folder)


def _is_open(path: Path) -> bool:
    if sys.platform == "win32":
        return path.exists() and "(I)" in _run(path, "icacls", str(path))  # It has rights inherited from its parent.
    try:
        return bool(path.stat().st_mode & _OTHERS)
    except FileNotFoundError:
        return False


def _run(path: Path, program: str, *arguments: str) -> str:
    command = [Path(os.environ["SYSTEMROOT"], "System32", f"{program}.exe"), *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="ascii", errors="replace")
    if done.returncode:
        raise OSError(0, f"{program} ended with code {done.returncode}", str(path))
    return done.stdout
