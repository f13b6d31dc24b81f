"""Shard files: their names, their order, and reading their lines."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import StorageError
from ..system.disk import append_lines
from .records import FORMAT_VERSION, NO_SEGMENTS, Record

_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:-(\d{3,}))?\.jsonl")
_decode = msgspec.json.Decoder(Record).decode
encode = msgspec.json.Encoder().encode


class Shard(NamedTuple):
    """Sorts in reading order, which file names do not: `-001` sorts before `.jsonl`."""

    day: str
    part: int = 0

    @property
    def name(self) -> str:
        return f"{self.day}-{self.part:03d}.jsonl" if self.part else f"{self.day}.jsonl"


@dataclass
class Damage:
    """Counts the lines that a reader had to skip."""

    lines: int = 0


@lru_cache(8192)
def shard_named(name: str) -> Shard | None:
    match = _NAME.fullmatch(name)
    return Shard(match[1], int(match[2] or 0)) if match else None


def list_shards(folder: Path) -> list[Shard]:
    if not folder.is_dir():
        return []
    return sorted(filter(None, map(shard_named, os.listdir(folder))))  # noqa: PTH208 (paths are ten times slower)


def parse(lines: Iterable[bytes], damage: Damage | None = None) -> Iterator[Record]:
    for line in lines:
        try:
            record = _decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if damage and line.strip():
                damage.lines += 1
            continue
        if record.v > FORMAT_VERSION:
            raise newer_format(record.v)
        yield record


def line_of(record: Record) -> bytes:
    # msgspec omits only the default object itself. Any other empty Raw would be written as invalid JSON.
    record.segments = record.segments or NO_SEGMENTS
    return encode(record)


def newer_format(version: int) -> StorageError:
    return StorageError(
        "The journal has format {version}, and this release reads up to {format_version}. Upgrade the plugin.",
        "聊天记录是更新版本的插件写的，请升级插件",
        version=version,
        format_version=FORMAT_VERSION,
    )


def lines_of(content: bytes) -> list[bytes]:
    return content.removeprefix(b"\xef\xbb\xbf").split(b"\n")


def append_to_day(folder: Path, last: Shard, records: Iterable[Record], limit: int) -> None:
    """Append after a day's last shard, rolling to the next part before a line would pass the limit."""
    path = folder / last.name
    size = path.stat().st_size if path.exists() else 0
    parts: dict[Shard, list[bytes]] = {}
    for record in records:
        line = line_of(record)
        if size and size + len(line) >= limit:
            last, size = Shard(last.day, last.part + 1), 0
        parts.setdefault(last, []).append(line)
        size += len(line) + 1
    for shard, lines in parts.items():
        append_lines(folder / shard.name, lines)
