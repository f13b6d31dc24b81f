"""Take an upload from its links to the store: download it, read it in a process of its own, and keep to the quota."""

import io
import logging
import re
import shutil
from collections.abc import AsyncIterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

import msgspec
from msgspec import structs

from ..language.text import inert, size_text
from ..settings import Settings
from ..system.threads import in_thread
from . import parsers
from .child import RESIDENT_BYTES, Child, Parsed, in_turn
from .download import TOO_LARGE, NotFetched, download
from .parsers import parser_for
from .passage_privacy import without_column_secrets
from .passages import HEADING
from .upload_store import (
    CONTENT_FOLDERS,
    EXTRACTED,
    PLACES,
    READING,
    STATUS_NAMES,
    SUMMARY,
    UploadEntry,
    UploadStore,
    originals_in,
    stored_name,
)

TIME_LIMIT = 60.0
_WATCHERS = ThreadPoolExecutor(2, "parser")
"""Each runs one parser at a time. Two at their ceiling leave half of a 2 GB server to the bot and the system."""
_PREVIEW_CHARACTERS = 400
_LINE_CHARACTERS = 160
_OPENING_LINES = 8
_HEADINGS = 12
log = logging.getLogger(__name__)


class Extraction(NamedTuple):
    status: str
    parser: str
    preview: str
    is_cut: bool
    contents: dict[str, bytes]
    """The files to keep beside the original."""


async def extract(original: Path) -> Extraction:
    found = await read(original, original.name)
    for name, content in found.contents.items():
        await in_thread(original.with_name(name).write_bytes, content)
    return found


async def read(original: Path, name: str) -> Extraction:
    def in_own_process(abandoned: Event) -> Parsed:
        with closing(Child(parsers.__name__)) as child:
            return child.read(original, parser, TIME_LIMIT, RESIDENT_BYTES, abandoned)

    parsed = await in_turn(_WATCHERS, in_own_process) if (parser := parser_for(name)) else Parsed("unsupported")
    if parsed.status == "crashed":
        log.warning("The %s parser failed: %s.", parser, parsed.fault)
    return await in_thread(extraction_of, original, parser, parsed)


def extraction_of(original: Path, parser: str, parsed: Parsed) -> Extraction:
    # Once the lines are run together, no mask could tell a column of passwords.
    opening = without_column_secrets(parsed.text[: 10 * _PREVIEW_CHARACTERS], parsed.places, parser)
    contents = {PLACES: msgspec.json.encode(parsed.places), EXTRACTED: parsed.text.encode()} if parsed.text else {}
    contents[SUMMARY] = _summary(parser, parsed, opening, original.stat().st_size).encode()
    return Extraction(parsed.status, parser, _opening(opening, _PREVIEW_CHARACTERS), parsed.is_cut, contents)


def _opening(text: str, length: int) -> str:
    opening = " ".join(re.sub(r"(?m)^#+ ", "", text[: 10 * length]).split())
    if len(opening) <= length:
        return opening
    # Half a key or phone number would no longer be recognised by the masks.
    return re.sub(r"[\d -]{0,30}[!-~]{0,100}$", "", opening[:length]) + "…"


def _summary(parser: str, parsed: Parsed, opening: str, size: int) -> str:
    """It leaves out the file's name, since several uploads may share the content."""
    count = parsed.text.count("\n", 0, -1) + 1
    # Not a list, which for a million short lines would cost the bot 100 MB.
    for_headings, for_opening = (map(str.strip, io.StringIO(text)) for text in (parsed.text, opening))
    parts = [
        "# 文件摘要",
        "",
        f"- 状态：{STATUS_NAMES[parsed.status]}",
        f"- 大小：{size_text(size)}",
        f"- 解析器：{parser or '无'}",
    ]
    if parsed.text:
        amount = f"{count} 个文件" if parsed.status == "listed" else f"{count} 行，{len(parsed.text)} 字"
        parts.append(f"- 内容：{amount}" + ("（只提取了开头）" if parsed.is_cut else ""))
    # In code, `#` starts a comment.
    headings = (found[1] for line in for_headings if parser != "text" and (found := HEADING.fullmatch(line)))
    for title, lines, most in (("提纲", headings, _HEADINGS), ("开头", for_opening, _OPENING_LINES)):
        if chosen := list(islice(lines, most)):
            parts += ["", f"## {title}", "", *(f"- {inert(_opening(line, _LINE_CHARACTERS))}" for line in chosen)]
    return "\n".join(parts) + "\n"


async def take_in(
    uploads: UploadStore, entry: UploadEntry, links: AsyncIterable[str], settings: Settings
) -> Path | None:
    """Returns the content's folder, or None if the upload was withdrawn or changed meanwhile. Raises NotFetched."""
    if entry.size > settings.file_max_bytes or not settings.file_max_bytes:
        raise NotFetched("oversized", TOO_LARGE)
    if not await in_thread(uploads.begin, entry):
        return None
    folder = uploads.download_folder(entry)
    original = folder / stored_name(entry.name)
    try:
        digest, size = await _first_that_works(links, original, entry.size, settings)
        found = await extract(original)
        done = structs.replace(entry, size=size, parser=found.parser, preview=found.preview, reading=READING)
        return await in_thread(uploads.finish, done, found.status, folder, digest)
    except FileNotFoundError:
        # A recall or an erasure removes the folder at once.
        if await in_thread(uploads.entry, entry.record):
            raise
        return None
    finally:
        await in_thread(shutil.rmtree, folder, ignore_errors=True)


async def read_again(uploads: UploadStore) -> None:
    """Once, what an earlier release may have misread or refused. Without an original, only the passages are cut anew."""
    for old in await in_thread(uploads.outdated):
        new, contents = old, {}
        if original := await in_thread(uploads.original, old):
            with suppress(FileNotFoundError):  # The quota or a recall came first.
                found = await read(original, old.name)
                stored = (await in_thread(uploads.text, old, EXTRACTED)).encode()
                # A reading that fails or ends early must not cost text.
                size = len(found.contents.get(EXTRACTED, b""))
                if size >= len(stored) or (size and not found.is_cut):
                    new = structs.replace(old, status=found.status, parser=found.parser, preview=found.preview)
                    contents = found.contents
        await in_thread(uploads.renew, old, new, contents)


async def _first_that_works(links: AsyncIterable[str], target: Path, size: int, settings: Settings) -> tuple[str, int]:
    failure = NotFetched("expired", "the gateway gave no link")
    async for link in links:
        try:
            return await download(
                link, target, size=size, limit=settings.file_max_bytes, private_hosts=settings.file_private_hosts
            )
        except NotFetched as error:
            if error.status == "oversized":
                raise
            failure = error
    raise failure


class Quota:
    """For the originals of all groups. Their text and summaries stay.

    It searches the data folder once. After that its work depends on the originals kept, not on all there ever were.
    """

    def __init__(self, data: Path, limit: int) -> None:
        self._data = data
        self._limit = limit
        self._lock = Lock()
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
