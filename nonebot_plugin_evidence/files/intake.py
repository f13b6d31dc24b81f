"""Take one upload from its links to the shelf."""

import asyncio
import shutil
from collections.abc import AsyncIterable

from msgspec import structs

from ..settings import Settings
from .download import NotFetched, download
from .extract import extract
from .shelf import Entry, Shelf, stored_name


async def take_in(shelf: Shelf, entry: Entry, links: AsyncIterable[str], settings: Settings) -> None:
    """Try each link in turn. Raises NotFetched, for the last of them, if none gave the file."""
    if entry.size > settings.file_max_bytes or not settings.file_max_bytes:
        raise NotFetched("oversized", "it is larger than EVIDENCE_FILE_MAX_BYTES")
    bench, failure = shelf.workbench(entry), NotFetched("expired", "the gateway gave no link")
    original = bench / stored_name(entry.name)
    try:
        await asyncio.to_thread(shutil.rmtree, bench, ignore_errors=True)
        await asyncio.to_thread(bench.mkdir, parents=True, exist_ok=True)
        async for link in links:
            try:
                digest, size = await download(
                    link,
                    original,
                    size=entry.size,
                    limit=settings.file_max_bytes,
                    private_hosts=settings.file_private_hosts,
                )
            except NotFetched as error:
                if error.status == "oversized":
                    raise
                failure = error
                continue
            found = await asyncio.to_thread(extract, original)
            done = structs.replace(entry, size=size, parser=found.parser, preview=found.preview)
            await asyncio.to_thread(shelf.finish, done, found.status, bench, digest)
            return
        raise failure
    finally:
        await asyncio.to_thread(shutil.rmtree, bench, ignore_errors=True)
