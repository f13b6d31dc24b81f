"""The passages of a group's uploads. They are cut when first needed, and kept in each upload's own folder."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary
from zlib import crc32

import msgspec

from ..errors import StorageError
from ..language.masking import one_line, without_credentials
from .passage_privacy import is_held_back, opening_of
from .passages import MODEL_SUMMARY, Passage, cut
from .places import FilePlace
from .upload_store import EXTRACTED, PASSAGES, PLACES, SUMMARY, UploadEntry, UploadStore

_SETTLED_SECONDS = 2
"""File times are coarse, so one this recent may not show a second change."""
_READ_BYTES = 2**18
_decode = msgspec.json.Decoder(Passage).decode
_OPENING_CHARACTERS = 200
_OUTLINED_PASSAGES, _TITLES = 2000, 12


class FileContent(NamedTuple):
    id: str
    """It changes with anything that the passages or their index are made from."""
    uploads: list[UploadEntry]
    """Those that share the content, newest first. A tombstone may have covered one since it was read."""


_kept: WeakKeyDictionary[UploadStore, tuple[float, dict[str, FileContent]]] = WeakKeyDictionary()


class PassageStore:
    def __init__(self, uploads: UploadStore) -> None:
        self._uploads = uploads

    def contents(self) -> dict[str, FileContent]:
        """By id, newest first. They are kept in memory until an upload's entry is written."""
        began, changed = time.time(), _stat(f"{self._uploads.folder}/uploads")[0]
        stamp, contents = _kept.get(self._uploads, (0, {}))
        if changed != stamp:
            sharing: dict[str, list[UploadEntry]] = {}
            for entry in self._uploads.entries():
                if entry.folder and entry.status != "lapsed":
                    sharing.setdefault(entry.folder, []).append(entry)
            contents = {content.id: content for content in filter(None, map(self._content, sharing.values()))}
            _kept[self._uploads] = (changed if changed < began - _SETTLED_SECONDS else -1, contents)
        return contents

    def of(self, entry: UploadEntry) -> Iterator[Passage]:
        """Those of the file's own text."""
        content = self._content([entry]) if entry.status != "lapsed" else None
        return (passage for _, passage in (self.read(content, 0) if content else ()) if passage.place != MODEL_SUMMARY)

    def read(self, content: FileContent, offset: int) -> Iterator[tuple[int, Passage]]:
        """From an offset on, each with its own. The file is not held open, since Windows could then not delete it."""
        while lines := self._lines(content, [offset], _READ_BYTES)[0]:
            for line in lines:
                yield offset, self._decoded(content, line)
                offset += len(line)

    def at(self, content: FileContent, offsets: Iterable[int]) -> list[tuple[int, Passage]]:
        offsets = sorted(offsets)
        found = zip(offsets, self._lines(content, offsets, 1), strict=True)
        return [(offset, self._decoded(content, lines[0])) for offset, lines in found if lines]

    def _content(self, uploads: list[UploadEntry]) -> FileContent | None:
        first = uploads[-1]
        stats = [_stat(f"{self._uploads.folder}/{first.folder}/{name}") for name in (EXTRACTED, PLACES, SUMMARY)]
        version = crc32(ascii((stats, first.name)).encode())
        return FileContent(f"{first.folder}-{version:x}", uploads) if first.folder and stats[0][1] else None

    def _lines(self, content: FileContent, offsets: list[int], size: int) -> list[list[bytes]]:
        path = self._uploads.folder / content.uploads[0].folder / PASSAGES
        if not path.exists():
            self._cut(content)
        with suppress(FileNotFoundError), path.open("rb") as file:
            if self._content(content.uploads) == content:
                return [file.readlines(size) for offset in offsets if file.seek(offset) == offset]
        return [[] for _ in offsets]  # It was recalled or changed meanwhile.

    def _decoded(self, content: FileContent, line: bytes) -> Passage:
        try:
            return _decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            path = self._uploads.folder / content.uploads[0].folder / PASSAGES
            path.unlink(missing_ok=True)
            raise StorageError(
                "{path} was damaged. Try again.", "文件索引有损坏，已经清理，请再试一次", path=path
            ) from None

    def _cut(self, content: FileContent) -> None:
        entry, uploads = content.uploads[0], self._uploads
        places = None
        with suppress(msgspec.DecodeError):
            places = msgspec.json.decode(uploads.text(entry, PLACES), type=list[FilePlace])
        parser = next((upload.parser for upload in content.uploads if upload.parser), "text")
        summary = [Passage(MODEL_SUMMARY, "", text) for text in [uploads.model_summary(entry)] if text]
        written = bytearray()
        for passage in chain(summary, cut(uploads.text(entry, EXTRACTED), places, parser)):
            written += msgspec.json.encode(passage) + b"\n"
        uploads.keep_passages(entry, bytes(written), lambda: self._content(content.uploads) == content)


def _stat(path: str) -> tuple[float, int]:
    try:
        stat = os.stat(path)  # noqa: PTH116 (several times faster, and there may be thousands)
    except FileNotFoundError:
        return 0, 0
    return stat.st_mtime, stat.st_size


class FileSummary(NamedTuple):
    by_model: str
    outline: str
    opening: str


def summary_of(uploads: UploadStore, entry: UploadEntry) -> FileSummary:
    """Not `summary.md`, which is the operator's and holds nothing back."""
    passages = list(islice(PassageStore(uploads).of(entry), _OUTLINED_PASSAGES))
    titles = filter(None, dict.fromkeys(passage.title for passage in passages))
    outline = islice((title for title in titles if not is_held_back(Passage("", title))), _TITLES)
    return FileSummary(
        uploads.model_summary(entry) if passages else "",
        without_credentials("；".join(outline)),
        "\n".join(map(one_line, opening_of(passages, _OPENING_CHARACTERS))),
    )
