"""Take one upload from its links to the upload store."""

import shutil
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from ..settings import Settings
from ..system.threads import in_thread
from .download import TOO_LARGE, NotFetched, download
from .extract import extract, read
from .upload_store import EXTRACTED, READING, UploadEntry, UploadStore, stored_name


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
        # A recall or an erasure removes the download_folder at once.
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
