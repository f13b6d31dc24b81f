"""Copy a group's folder for a backup."""

import shutil
from pathlib import Path

_MADE_AGAIN = ("attempts", "search", "passages", "files/incoming", "files/*/.passages.jsonl", "*.lock")
_LARGE_BYTES = 2**16


def copy_small_files(source: Path, target: Path) -> list[tuple[str, str]]:
    """The caller holds the journal's lock. Uploads can be gigabytes, so it is given their paths to copy afterwards."""
    left_out = {path for pattern in _MADE_AGAIN for path in source.glob(pattern)}
    uploads: list[tuple[str, str]] = []

    def ignored(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder, name) in left_out]

    def copy(old: str, new: str) -> None:
        if Path(old).is_relative_to(source / "files") and Path(old).stat().st_size > _LARGE_BYTES:
            uploads.append((old, new))
        else:
            shutil.copy2(old, new)

    shutil.copytree(source, target, ignore=ignored, copy_function=copy)
    return uploads
