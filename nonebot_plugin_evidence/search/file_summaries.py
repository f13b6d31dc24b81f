"""The summaries of a group's newest uploads, kept in memory until their files change."""

import os
import re
import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..files.upload_store import SUMMARY, UploadStore

FILES_SEARCHED = 200
"""Older uploads are found by name only."""
_MARKUP = re.compile(r"^(?:#* ?(?:提纲|开头|模型摘要)$|- )", re.MULTILINE)
_SETTLED_SECONDS = 2
"""File times are coarse, so one this recent may not show a second change."""


class Summary(NamedTuple):
    record: str
    time: int
    user: str
    text: str


_kept: WeakKeyDictionary[UploadStore, tuple[dict[str, float], list[Summary]]] = WeakKeyDictionary()


def summaries_on(shelf: UploadStore) -> list[Summary]:
    """Newest first. A tombstone may have covered one since it was read."""
    stamps, found = _kept.get(shelf, ({}, []))
    if stamps and all(_changed(path) == stamp for path, stamp in stamps.items()):
        return found
    began, entries = time.time(), str(shelf.folder / "uploads")
    stamps, found = {entries: _changed(entries)}, []
    for entry, summary in shelf.summaries(FILES_SEARCHED):
        path = str(shelf.folder / entry.folder / SUMMARY)
        stamps[path] = _changed(path)
        if body := _MARKUP.sub("", summary.partition("\n## ")[2]).strip():
            found.append(Summary(entry.record, entry.time, entry.user, f"{entry.name[:200]}：{body}"))
    _kept[shelf] = (stamps, found) if max(stamps.values()) < began - _SETTLED_SECONDS else ({}, [])
    return found


def _changed(path: str) -> float:
    try:
        return os.stat(path).st_mtime  # noqa: PTH116 (several times faster, and every search pays for each file)
    except FileNotFoundError:
        return 0
