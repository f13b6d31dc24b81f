"""Read one message's pictures: on this machine if the engine is installed, else through the gateway."""

import asyncio
import hashlib
import shutil
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

from ....files import ocr
from ....files.download import NotFetched, download
from ....gateway.protocol import Gateway
from ....gateway.results import GatewayError
from ....journal.audience import THE_OPERATOR
from ....journal.reading_log import Seen, log_file
from ....journal.records import Record, reading_id
from ....journal.segments import Segment
from ....journal.unread import NotRead, Reason
from ....memory.workspace import Group
from ....system.threads import in_thread
from .policy import take_from_allowance

MAX_PER_MESSAGE = 9
MAX_BYTES = 20 * 2**20
FOLDER = "pictures.tmp"
"""In the data folder. A picture lies there only while it is read."""
_DOWNLOAD_SECONDS = 30
_DOWNLOAD_REASONS: dict[str, Reason] = {"expired": "expired", "oversized": "oversized", "refused": "refused"}
_ENGINE_REASONS: dict[str, Reason] = {"oversized": "oversized", "corrupt": "corrupt"}


class MediaText(NamedTuple):
    text: str
    failure: Reason | None = None
    """It may come with the text of the message's other pictures."""
    authors: tuple[str, ...] = ()
    """For a forward, as in its record."""


class Pictures:
    def __init__(self, group: Group, message: Record, gateway: Gateway, now: int) -> None:
        self._group, self._message, self._gateway, self._now = group, message, gateway, now
        self._folder = group.workspace.folder / FOLDER / uuid.uuid4().hex

    async def read(self, pictures: list[Segment], *, skips_repeats: bool) -> MediaText | None:
        """None for a repeat."""
        is_local = await in_thread(ocr.is_installed)
        if not is_local and not self._gateway.may_have_ocr:
            return MediaText("", "no-engine")
        chosen = pictures[:MAX_PER_MESSAGE]
        try:
            names = [await (self._fetch(picture) if is_local else _name_of(picture)) for picture in chosen]
            digest = hashlib.sha256(repr(names).encode()).hexdigest()[:32]
            is_whole = all(isinstance(name, str) for name in names)
            if is_whole and skips_repeats and await in_thread(self._note_if_repeat, digest):
                return None
            read = self._by_engine if is_local else self._by_gateway
            outcomes = [
                await self._counted(read, picture, name) if isinstance(name, str) else name
                for picture, name in zip(chosen, names, strict=True)
            ]
        finally:
            await in_thread(shutil.rmtree, self._folder, ignore_errors=True)
        outcome = _joined(outcomes + [MediaText("", "too-many")] * (len(pictures) - len(chosen)))
        if not outcome.failure:
            await in_thread(self._note_seen, digest, bool(outcome.text))
        return outcome

    async def _links(self, picture: Segment) -> AsyncIterator[str]:
        """The link that came with it, then a fresh one."""
        file = str(picture.get("file") or "")
        if (link := str(picture.get("url") or file)).startswith(("http://", "https://")):
            yield link
        try:
            link = await self._gateway.picture_link(file) if file else ""
        except GatewayError:
            return
        if link.startswith(("http://", "https://")):
            yield link

    async def _fetch(self, picture: Segment) -> str | MediaText:
        """The content's digest, which also names its file, or why it could not be had."""
        await in_thread(self._folder.mkdir, parents=True, exist_ok=True)
        draft, hosts = self._folder / "draft", self._group.settings.file_private_hosts
        reason: Reason = "expired"
        async for link in self._links(picture):
            try:
                fetching = download(link, draft, size=0, limit=MAX_BYTES, private_hosts=hosts)
                digest, _ = await asyncio.wait_for(fetching, _DOWNLOAD_SECONDS)
            except NotFetched as error:
                reason = _DOWNLOAD_REASONS.get(error.status, "unreachable")
            except asyncio.TimeoutError:
                reason = "unreachable"
            else:
                await in_thread(draft.replace, self._folder / digest)
                return digest
            if reason == "oversized":
                break
        return MediaText("", reason)

    async def _counted(self, read: Callable[[Segment, str], Awaitable[str]], picture: Segment, name: str) -> MediaText:
        if not await in_thread(take_from_allowance, self._group, self._message, self._now):
            return MediaText("", "daily-limit")
        try:
            return MediaText((await read(picture, name)).strip())
        except NotRead as error:
            return MediaText("", error.reason)

    async def _by_engine(self, _picture: Segment, digest: str) -> str:
        try:
            return await ocr.read_picture(self._folder / digest)
        except ocr.UnreadablePicture as error:
            if error.reason == "animated":
                return ""  # A sticker in all but name.
            raise NotRead(_ENGINE_REASONS.get(error.reason, "engine")) from error

    async def _by_gateway(self, picture: Segment, _name: str) -> str:
        failure = NotRead("expired")
        async for link in self._links(picture):
            try:
                return await self._gateway.recognise(link)
            except NotRead as error:
                failure = error
        raise failure

    def _note_if_repeat(self, digest: str) -> bool:
        with log_file(self._group.journal).changing() as log:
            log.drop_old(self._now)
            seen = log.seen.get(digest)
            if not seen or (seen.has_text and not self._stands_for_this(seen)):
                return False
            seen.add_repeat(self._message.id)
            return True

    def _stands_for_this(self, seen: Seen) -> bool:
        """The earlier reading must still be there, and carry as much authority."""
        journal, message = self._group.journal, self._message
        first, marks = journal.find(reading_id(seen.record)), journal.live_marks()
        if not first or not THE_OPERATOR.sees(first, marks):
            return False
        gains_essence = message.id in marks.essence and seen.record not in marks.essence
        return not gains_essence and (first.by_admin or not message.by_admin)

    def _note_seen(self, digest: str, has_text: bool) -> None:
        with log_file(self._group.journal).changing() as log:
            if THE_OPERATOR.sees(self._message, self._group.journal.live_marks()):
                earlier = log.seen[digest].repeats if digest in log.seen else []
                repeats = [record for record in earlier if record != self._message.id]
                log.seen[digest] = Seen(self._message.id, self._message.user, self._now, has_text, repeats)


async def _name_of(picture: Segment) -> str:
    """QQ names a picture after its content's hash. That must do where the gateway reads it and nothing is downloaded."""
    return str(picture.get("file") or picture.get("url"))


def _joined(outcomes: list[MediaText]) -> MediaText:
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    texts = list(dict.fromkeys(outcome.text for outcome in outcomes if outcome.text))
    if texts and failures:
        texts.append(f"（另有 {len(failures)} 张图片没读出来）")
    return MediaText("\n".join(texts), failures[0] if failures else None)
