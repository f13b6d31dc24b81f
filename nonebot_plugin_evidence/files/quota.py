"""Keep the originals of all groups within a disk quota. Their text and summaries stay."""

import logging
import threading
from contextlib import suppress
from pathlib import Path

from .upload_store import CONTENT_FOLDERS, originals_in

log = logging.getLogger(__name__)


class Quota:
    """Searches the data folder once. After that its work depends on the originals kept, not on all there ever were."""

    def __init__(self, data: Path, limit: int) -> None:
        self._data = data
        self._limit = limit
        self._lock = threading.Lock()
        self._sizes: dict[Path, int] | None = None
        """By content folder, oldest first."""

    def enforce(self, added: Path | None = None) -> None:
        """Drop the oldest originals until the rest fit. `added` is the folder of the newest."""
        with self._lock:
            if self._sizes is None:
                folders = self._data.glob(f"groups/*/files/{CONTENT_FOLDERS}")
                found = sorted((*_age_and_size(folder), folder) for folder in folders)
                self._sizes = {folder: size for _, size, folder in found if size}
            if added:
                self._sizes.pop(added, None)
                self._sizes[added] = _age_and_size(added)[1]
            if sum(self._sizes.values()) <= self._limit:
                return
            # Recalls and erasures have freed room unseen.
            sizes = self._sizes = {folder: size for folder, size in self._sizes.items() if folder.exists()}
            excess = sum(sizes.values()) - self._limit
            # One that could never fit goes first, so that it does not take the others with it.
            for folder in sorted(sizes, key=lambda folder: sizes[folder] <= self._limit):
                if excess <= 0:
                    break
                try:
                    for original in originals_in(folder):
                        original.unlink(missing_ok=True)
                except PermissionError as error:
                    # Windows keeps a file that someone has open. The next one goes in its place.
                    log.warning("The quota cannot drop an original for now: %s", error)
                else:
                    excess -= sizes.pop(folder)


def _age_and_size(folder: Path) -> tuple[int, int]:
    for original in originals_in(folder):
        with suppress(FileNotFoundError):
            stat = original.stat()
            return stat.st_mtime_ns, stat.st_size
    return 0, 0
