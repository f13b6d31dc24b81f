"""Take one upload from its links to the shelf."""

import asyncio
import shutil
from collections.abc import AsyncIterable
from pathlib import Path

from msgspec import structs

from ..settings import Settings
from .download import TOO_LARGE, NotFetched, download
from .extract import extract
from .upload_store import UploadEntry, UploadStore, stored_name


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
