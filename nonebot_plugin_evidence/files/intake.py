"""Take one upload from its links to the shelf."""

import asyncio
import shutil
from collections.abc import AsyncIterable
from pathlib import Path

import msgspec
from msgspec import structs

from ..settings import Settings
from .download import TOO_LARGE, NotFetched, download
from .extract import extract, in_own_process
from .parsers import PARSERS
from .upload_store import EXTRACTED, PLACES, UploadEntry, UploadStore, stored_name


async def take_in(shelf: UploadStore, entry: UploadEntry, links: AsyncIterable[str], settings: Settings) -> Path | None:
    """Returns the content's folder, or None if the upload was withdrawn or changed meanwhile. Raises NotFetched."""
    if entry.size > settings.file_max_bytes or not settings.file_max_bytes:
        raise NotFetched("oversized", TOO_LARGE)
    if not await asyncio.to_thread(shelf.begin, entry):
        return None
    bench = shelf.download_folder(entry)
    original = bench / stored_name(entry.name)
    try:
        digest, size = await _first_that_works(links, original, entry.size, settings)
        found = await extract(original)
        done = structs.replace(entry, size=size, parser=found.parser, preview=found.preview)
        return await asyncio.to_thread(shelf.finish, done, found.status, bench, digest)
    except FileNotFoundError:
        # A recall or an erasure removes the download_folder at once.
        if await asyncio.to_thread(shelf.entry, entry.record):
            raise
        return None
    finally:
        await asyncio.to_thread(shutil.rmtree, bench, ignore_errors=True)


async def find_places(shelf: UploadStore) -> None:
    """Read again the originals that an earlier release read without noting their pages, rows and table cells."""

    def unplaced() -> dict[Path, UploadEntry]:
        read = (entry for entry in shelf.entries() if entry.status == "extracted" and entry.parser in PARSERS)
        old = (entry for entry in read if not (shelf.folder / entry.folder / PLACES).exists())
        return {original: entry for entry in old if (original := shelf.original(entry))}

    for original, entry in (await asyncio.to_thread(unplaced)).items():
        parsed = await in_own_process(original, entry.parser)
        stored = await asyncio.to_thread(shelf.text, entry, EXTRACTED)
        # A reading that fails or ends early must not cost text. It leaves a note, so that it is not tried each time.
        contents = {PLACES: b"null"}
        if parsed.text and not (parsed.is_cut and len(parsed.text) < len(stored)):
            contents = {EXTRACTED: parsed.text.encode(), PLACES: msgspec.json.encode(parsed.places)}
        await asyncio.to_thread(shelf.rewrite, entry, contents)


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
