"""Queue the media of newly stored messages, read each once, and store the text beside its message."""

import asyncio
import logging
import shutil
from collections import Counter, deque

from ....errors import EvidenceError
from ....files import ocr
from ....gateway.protocol import Gateway
from ....journal.audience import ANYONE
from ....journal.readings import reading_of
from ....journal.records import Record, reading_id
from ....journal.unread import NotRead, Reason, clear_unread, note_unread
from ....memory.workspace import Group
from ....service.core import Service, logged
from ....system.threads import in_thread
from ..accounts import Accounts
from . import policy
from .forwards import Forward
from .pictures import FOLDER, MediaText, Pictures
from .policy import PLACEHOLDERS, Readable, forward_id, likely_medium, medium_in, pictures_in, stored_segments

MAX_WAITING = 200
"""Messages of one group, and as many again of its admins' and essence pictures, which members' must not crowd out."""
COMMAND_WAIT_SECONDS = 30.0
PAUSE_SECONDS = 0.1
"""Between two readings of one medium. It spares the gateway, and leaves the journal's lock to the recorder."""
_MAX_UNSORTED, _MAX_AT_ONCE, _TRIED_KEPT = 5000, 12, 1000
_PASSING: tuple[Reason, ...] = ("unanswered", "unreachable", "no-engine")
"""These are tried again on the next connection."""
log = logging.getLogger(__name__)


class MediaQueue:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, bool], dict[str, Record]] = {}
        self._lost: Counter[tuple[str, bool]] = Counter()
        self._has_work = asyncio.Event()

    def add(self, group_id: str, message: Record, is_notable: bool = False) -> None:
        waiting = self._waiting.setdefault((group_id, is_notable), {})
        if len(waiting) < MAX_WAITING:
            waiting[message.id] = message
            self._has_work.set()
        elif message.id not in waiting:
            self._lost[group_id, is_notable] += 1

    async def take(self) -> tuple[str, Record, int]:
        """A group, its message, and with its last message, how many there was no room for."""
        while not self._waiting:
            self._has_work.clear()
            await self._has_work.wait()
        source = next(iter(self._waiting))
        waiting = self._waiting.pop(source)
        message = waiting.pop(next(iter(waiting)))
        if waiting:
            self._waiting[source] = waiting
        return source[0], message, 0 if waiting else self._lost.pop(source, 0)


class MediaReader:
    def __init__(self, service: Service, accounts: Accounts) -> None:
        self._service, self._accounts = service, accounts
        self._is_on = service.settings.read_media
        self._queues = {medium: MediaQueue() for medium in PLACEHOLDERS}
        self._unsorted: dict[str, deque[Record]] = {}
        self._running: dict[tuple[str, str], asyncio.Future[Reason | None]] = {}
        self._tried: deque[tuple[Gateway, str, str]] = deque(maxlen=_TRIED_KEPT)
        """What arrives as a connection opens is also found by the look for unfinished messages."""

    async def start(self) -> None:
        await in_thread(shutil.rmtree, self._service.workspace.folder / FOLDER, ignore_errors=True)
        for medium in self._queues if self._is_on else ():
            self._service.spawn(self._serve(medium))
        self._service.spawn(_close_engine_at_exit())

    def stored(self, group: Group, records: list[Record]) -> None:
        """It runs on the event loop for every batch, so it only looks at the text."""
        for record in records if self._is_on else ():
            medium = likely_medium(record)
            if medium == "picture" or record.kind in ("essence", "recall"):
                if group.id not in self._unsorted:
                    self._unsorted[group.id] = deque(maxlen=_MAX_UNSORTED)
                    self._service.spawn(self._sort_pictures(group))
                self._unsorted[group.id].append(record)
            elif medium:
                self._queues[medium].add(group.id, record)

    async def resume(self, group: Group, account: str) -> None:
        """Pick up what was waiting when the bot stopped or the account went away."""
        if self._is_on:
            self.stored(group, await in_thread(policy.unfinished, group, account, self._service.clock()))

    async def read_now(self, group: Group, message: Record) -> Record | None:
        """For a member's command, ahead of the queues. None if the message has no media. Raises NotRead."""
        if not medium_in(stored_segments(message)) or message.kind != "message":
            return None
        key = group.id, message.id
        if not (reading := await in_thread(group.journal.find, reading_id(message.id))):
            if not self._is_on:
                raise NotRead("switched-off")
            if key not in self._running and len(self._running) >= _MAX_AT_ONCE:
                raise NotRead("overflow")
            try:
                failure = await asyncio.wait_for(self._read_even_if_repeat(group, message), COMMAND_WAIT_SECONDS)
            except asyncio.TimeoutError:
                raise NotRead("slow") from None
            if not (reading := await in_thread(group.journal.find, reading_id(message.id))):
                raise NotRead(failure or "unrecorded")
        marks = await in_thread(group.journal.marks)
        if not ANYONE.sees(reading, marks):
            raise NotRead("unrecorded")
        return reading

    async def _read_even_if_repeat(self, group: Group, message: Record) -> Reason | None:
        """A reading that is already under way may skip the message as a repeat."""
        running = self._running.get((group.id, message.id))
        return (await asyncio.shield(running) if running else None) or await self._once(group, message, is_asked=True)

    async def _sort_pictures(self, group: Group) -> None:
        """In batches, since the group's choice is in the database."""
        try:
            while unsorted := self._unsorted[group.id]:
                batch = list(unsorted)
                unsorted.clear()
                wanted = await in_thread(policy.pictures_to_read, group, batch, self._service.clock())
                for message, is_notable in wanted:
                    self._queues["picture"].add(group.id, message, is_notable)
        except (EvidenceError, OSError) as error:
            await self._broke(group, "picture", error)
        finally:
            del self._unsorted[group.id]

    async def _broke(self, group: Group, medium: Readable, error: Exception) -> None:
        log.error("Media in group %s waits for the next connection: %s", group.id, error)
        await logged(in_thread(note_unread, group.journal, medium, "error", self._service.clock()))

    async def _serve(self, medium: Readable) -> None:
        while True:
            group_id, message, lost = await self._queues[medium].take()
            group = self._service.workspace.group(group_id)
            await self._once(group, message, is_asked=False)
            if lost:
                now = self._service.clock()
                await logged(in_thread(note_unread, group.journal, medium, "overflow", now, lost))
            await asyncio.sleep(PAUSE_SECONDS)

    async def _once(self, group: Group, message: Record, *, is_asked: bool) -> Reason | None:
        """The reading goes on when a command stops waiting for it."""
        key = group.id, message.id

        async def run() -> None:
            failure: Reason | None = "error"
            try:
                failure = await self._read(group, message, is_asked)
            except (EvidenceError, OSError) as error:
                await self._broke(group, likely_medium(message) or "picture", error)
            finally:
                self._running.pop(key).set_result(failure)

        if key not in self._running:
            self._running[key] = asyncio.get_running_loop().create_future()
            self._service.spawn(run())
        return await asyncio.shield(self._running[key])

    async def _read(self, group: Group, message: Record, is_asked: bool) -> Reason | None:
        """Returns why no text came of it. None also if it was skipped as a repeat, or read before."""
        medium = medium_in(stored_segments(message))
        earlier = await in_thread(group.journal.find, reading_id(message.id))
        if earlier or not medium:
            return None
        if not await in_thread(policy.may_read, group, message):
            return "unrecorded"
        if medium == "picture" and await in_thread(policy.whose_pictures, group) == "none":
            return "switched-off"
        if not (account := self._accounts.get(message.bot)):  # Only the account that heard a message knows its ids.
            return "unanswered"
        if not is_asked and (account.gateway, group.id, message.id) in self._tried:
            return None
        try:
            outcome = await self._words(group, message, medium, account.gateway, is_asked)
        except NotRead as error:
            outcome = MediaText("", error.reason)
        if outcome and outcome.failure != "daily-limit":  # A repeat, or one over the limit, may yet become essence.
            self._tried.append((account.gateway, group.id, message.id))
        if outcome and outcome.text.strip():
            await self._service.record_history(group, [reading_of(message, medium, outcome.text, outcome.authors)])
        elif outcome and outcome.failure and not account.gateway.is_connected:
            return "unanswered"
        await in_thread(_note, group, message, medium, outcome, self._service.clock())
        return outcome and (outcome.failure or (None if outcome.text.strip() else "blank"))

    async def _words(
        self, group: Group, message: Record, medium: Readable, gateway: Gateway, is_asked: bool
    ) -> MediaText | None:
        segments, now = stored_segments(message), self._service.clock()
        if medium == "voice":
            return MediaText(await gateway.transcribe(message.message_id))
        if medium == "picture":
            if await in_thread(policy.is_used_up, group, message, now):
                raise NotRead("daily-limit")
            return await Pictures(group, message, gateway, now).read(pictures_in(segments), skips_repeats=not is_asked)
        forward = Forward(gateway)
        await forward.fetch(next(filter(None, map(forward_id, segments))))
        text, authors = await in_thread(lambda: forward.text(policy.left_out_of_forwards(group)))
        return MediaText(text, authors=authors)


async def _close_engine_at_exit() -> None:
    try:
        await asyncio.Event().wait()
    finally:
        await ocr.close()


def _note(group: Group, message: Record, medium: Readable, outcome: MediaText | None, now: int) -> None:
    if outcome and outcome.failure:
        note_unread(group.journal, medium, outcome.failure, now)
    elif outcome:
        clear_unread(group.journal, medium)
    if not outcome or not (outcome.text.strip() or outcome.failure in _PASSING):
        policy.give_up(group, message, now)
