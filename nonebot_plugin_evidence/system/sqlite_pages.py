"""What `secure_delete` misses: when SQLite moves a row to another page, a copy may stay in the old page's free space."""

from collections.abc import Iterator
from pathlib import Path

from .deferred import np

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of a page that holds rows or keys. See "B-tree Pages" in SQLite's file format."""
_PAGES_AT_ONCE = 1024


def wipe_leftovers(path: Path) -> list[bytes]:
    """Zero the free space of every page, and return what lay there. No connection may have the file open."""
    found = []
    with path.open("r+b") as file:
        size = int.from_bytes(file.read(18)[16:], "big")
        # The first page holds only the schema.
        for first in range(size, path.stat().st_size, size * _PAGES_AT_ONCE) if size else ():
            file.seek(first)
            for start, leftover in _leftovers(file.read(size * _PAGES_AT_ONCE), size):
                file.seek(first + start)
                file.write(bytes(len(leftover)))
                found.append(leftover)
    return found


def _leftovers(content: bytes, size: int) -> Iterator[tuple[int, bytes]]:
    for number, head in enumerate(np.frombuffer(content, np.uint8).reshape(-1, size)[:, :7].tolist()):
        if header := _HEADER_BYTES.get(head[0]):
            cells, first_cell = head[3] << 8 | head[4], head[5] << 8 | head[6]
            start = number * size + header + 2 * cells
            free = content[start : number * size + min(first_cell, size)]
            if free != bytes(len(free)):
                yield start, free
