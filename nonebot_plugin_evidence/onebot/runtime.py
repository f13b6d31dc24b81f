"""What the running bot holds: the workspace, the recorder and the background work."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Coroutine
from typing import Any

from nonebot.adapters.onebot.v11 import Bot

from ..chat.parsing import Claims, Parser
from ..dream.run import Report
from ..errors import EvidenceError
from ..journal.records import Origin, Record
from ..service.recorder import Recorder
from ..upkeep.erasure import scrub
from ..upkeep.nightly import run_night
from ..workspace import Group, Workspace
from . import events
from .backfill import Backfill, Fetched, note_listing
from .gateway import groups_of, trusted_bots
from .history import History
from .notifier import Notifier
from .uploads import Uploads

log = logging.getLogger(__name__)
Work = Coroutine[Any, Any, object]


def clock() -> int:
    return int(time.time())


class Service:
    def __init__(self, workspace: Workspace, command_starts: Collection[str]) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.parser = Parser(command_starts, workspace.settings.ask_on_mention)
        self.claims = Claims()
        self.recorder = Recorder(
            workspace, clock, lambda group, records: self.from_thread(lambda: self._stored(group, records))
        )
        self.notifier = Notifier(self.parser.prefix)
        self._uploads = Uploads(workspace)
        self._backfills: dict[str, Backfill] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._night = asyncio.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.spawn(self.recorder.run())
        self.spawn(self._resume())

    async def stop(self) -> None:
        self._loop = None
        for task in self._tasks:
            task.cancel()
        await self.recorder.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.to_thread(self.workspace.close)

    def spawn(self, work: Work) -> None:
        task = asyncio.create_task(_logged(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def from_thread(self, call: Callable[[], object]) -> None:
        if loop := self._loop:
            loop.call_soon_threadsafe(call)

    async def night(self) -> None:
        async with self._night:
            await self.recorder.flush()
            await run_night(self.workspace, clock, self.ran)

    async def ran(self, group: Group, report: Report) -> None:
        if report.error:
            log.error("The run of group %s failed: %s", group.id, report.error)
        await _logged(self.notifier.after_run(group, report))
        await _logged(self.notifier.check_pause(group))

    def scope_of(self, fields: events.Fields) -> str | None:
        scope = events.scope_of(fields)
        return scope if scope and self.workspace.serves(scope) else None

    def capture(self, fields: events.Fields) -> None:
        if scope := self.scope_of(fields):
            now, account = clock(), str(fields.get("self_id"))
            bot = trusted_bots().get(account)
            # A connection's first event can come before its hook has run.
            backfill = self._backfill_of(bot) if isinstance(bot, Bot) else self._backfills.get(account)
            self.recorder.add(scope, lambda: self._heard(scope, fields, now, backfill))

    def capture_error(self, fields: events.Fields, cause: str) -> None:
        if scope := self.scope_of(fields):
            record = Record(kind="error", time=clock(), user=str(fields.get("user_id")), error=cause)
            record.message_id = str(fields.get("message_id") or "")
            self.recorder.add(scope, lambda: record)

    async def connected(self, bot: Bot) -> None:
        """Fetch the messages and the uploads that were missed."""
        backfill = self._backfill_of(bot)
        await _logged(self.notifier.deliver())
        await self.recorder.flush()
        recorded = list(filter(self.workspace.serves, await asyncio.to_thread(self.workspace.group_ids)))
        joined = await groups_of(bot) if recorded else None
        for group_id in recorded:
            if not backfill.history.is_connected:
                return
            await _logged(
                self._catch_up(backfill, self.workspace.group(group_id), joined is None or group_id in joined)
            )

    async def fetch_recent(self, bot: Bot, group: Group, since: int) -> Fetched | None:
        """None if the gateway gives no history."""
        return await self._backfill_of(bot).recent(group, since)

    async def _resume(self) -> None:
        """Finish any erasure that a crash cut short, then make up the nights that were missed."""
        for group_id in await asyncio.to_thread(self.workspace.group_ids):
            group = self.workspace.group(group_id)
            await _logged(asyncio.to_thread(note_listing, group, clock()))
            await _logged(self.notifier.check_pause(group))
            await _logged(asyncio.to_thread(_finish_erasure, group))
        await _logged(asyncio.to_thread(self._uploads.quota.enforce))
        await self.night()

    def _backfill_of(self, bot: Bot) -> Backfill:
        """NoneBot makes a new object for each connection."""
        known = self._backfills.get(bot.self_id)
        if not known or known.history.bot is not bot:
            history = History(bot, lambda fields: self._read(fields, clock(), "backfill"))
            known = self._backfills[bot.self_id] = Backfill(history, clock(), self._keep)
        return known

    async def _catch_up(self, backfill: Backfill, group: Group, is_member: bool) -> None:
        if is_member and await asyncio.to_thread(backfill.note, group):
            await _logged(backfill.fill(group))
        if pending := await self._uploads.pending(group):
            if is_member:
                await backfill.revive_files(group, pending[0].time)
            self.spawn(self._uploads.fetch_pending(group, reconnected=True))

    async def _keep(self, group: Group, records: list[Record]) -> list[Record]:
        await self.recorder.flush()  # What also came live is stored as live.
        stored = await asyncio.to_thread(group.record, records)
        self._stored(group, stored)
        return stored

    def _heard(self, scope: str, fields: events.Fields, now: int, backfill: Backfill | None) -> Record:
        """Runs in the writer's thread, before the record is stored."""
        if backfill and not backfill.is_done_with(scope):
            group, is_message = self.workspace.group(scope), fields.get("post_type") == "message"
            if backfill.note(group, has_spoken=is_message) and is_message:
                self.from_thread(lambda: self.spawn(backfill.fill(group)))
        return self._read(fields, now, "live")

    def _read(self, fields: events.Fields, now: int, origin: Origin) -> Record:
        record = events.record_of(fields, now, trusted_bots(), origin)
        record.command = self.parser.is_command(record.text) or self.parser.is_question(fields)
        return record

    def _stored(self, group: Group, records: list[Record]) -> None:
        if any(record.kind == "recall" for record in records):
            self.spawn(asyncio.to_thread(group.facts))
        if any(record.file for record in records):
            self.spawn(self._uploads.fetch_pending(group))


def _finish_erasure(group: Group) -> None:
    if group.journal.marks().erased:
        scrub(group, clock())


async def _logged(work: Work) -> None:
    try:
        await work
    except EvidenceError as error:
        log.error("%s", error)
    except Exception:
        log.exception("A background task crashed")
