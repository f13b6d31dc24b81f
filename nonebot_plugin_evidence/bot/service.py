"""What the running bot holds: the workspace, the recorder and the background work."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Coroutine
from typing import Any

from nonebot import get_bots
from nonebot.adapters.onebot.v11 import Bot

from ..dream.run import Report
from ..errors import EvidenceError
from ..journal.gaps import Gap, open_gap
from ..journal.records import Origin, Record
from ..manage.erasure import scrub
from ..manage.nightly import run_night
from ..workspace import PRIVATE, Group, Workspace
from . import events
from .backfill import History
from .gateway import groups_of
from .notifier import Notifier
from .parsing import Claims, Parser
from .recorder import Recorder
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
        self.notifier = Notifier()
        self._uploads = Uploads()
        self._histories: dict[str, History] = {}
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
        if self._loop:
            self._loop.call_soon_threadsafe(call)

    async def night(self) -> None:
        async with self._night:
            await self.recorder.flush()
            await run_night(self.workspace, clock, self.ran)

    async def ran(self, group: Group, report: Report) -> None:
        if report.error:
            log.error("The run of group %s failed: %s", group.id, report.error)
        await _logged(self.notifier.after_run(group, report))

    def scope_of(self, fields: events.Fields) -> str | None:
        scope = events.scope_of(fields)
        return scope if scope and self.workspace.serves(scope) else None

    def capture(self, fields: events.Fields) -> None:
        if scope := self.scope_of(fields):
            now = clock()
            self.recorder.add(scope, lambda: self._read(fields, now, "live"))

    def capture_error(self, fields: events.Fields, cause: str) -> None:
        if scope := self.scope_of(fields):
            record = Record(kind="error", time=clock(), user=str(fields.get("user_id")), error=cause)
            record.message_id = str(fields.get("message_id") or "")
            self.recorder.add(scope, lambda: record)

    async def connected(self, bot: Bot) -> None:
        """Fetch what was missed. Downloads resume after that, since NapCat knows a file again only from its history."""
        history = self._histories[bot.self_id] = History(bot, lambda fields: self._read(fields, clock(), "backfill"))
        connected_at = clock()
        await self.recorder.flush()
        recorded = [
            group_id
            for group_id in await asyncio.to_thread(self.workspace.group_ids)
            if self.workspace.serves(group_id)
        ]
        joined = await groups_of(bot) if recorded else None
        for group_id in recorded:
            group = self.workspace.group(group_id)
            if (
                self.settings.backfill_messages
                and not group_id.startswith(PRIVATE)
                and (joined is None or group_id in joined)
            ):
                await _logged(self._fill(history, group, connected_at))
            if await asyncio.to_thread(group.files.folder.exists):
                self.spawn(self._uploads.fetch_pending(group))
        await self.notifier.deliver()

    async def fetch_recent(self, bot: Bot, group: Group, since: int) -> int | None:
        """How many messages were new, or None if the gateway gives no history."""
        history = self._histories.get(bot.self_id)
        if not history or (stored := await history.recent(group, since)) is None:
            return None
        self._stored(group, stored)
        return sum(record.kind != "echo" for record in stored)

    async def _resume(self) -> None:
        """Finish any erasure that a crash cut short, then make up the nights that were missed."""
        for group_id in await asyncio.to_thread(self.workspace.group_ids):
            await _logged(asyncio.to_thread(_finish_erasure, self.workspace.group(group_id)))
        await self.night()

    async def _fill(self, history: History, group: Group, connected_at: int) -> None:
        def opened() -> Gap | None:
            return open_gap(group.journal, connected_at) if group.journal.state().recording else None

        if gap := await asyncio.to_thread(opened):
            self._stored(group, await history.fill(group, gap))

    async def _fill_again(self, history: History, group: Group, gap: Gap) -> None:
        self._stored(group, await history.fill(group, gap))

    def _read(self, fields: events.Fields, now: int, origin: Origin) -> Record:
        record = events.record_of(fields, now, get_bots(), origin)
        record.command = self.parser.is_command(record.text) or self.parser.is_question(fields)
        return record

    def _stored(self, group: Group, records: list[Record]) -> None:
        if any(record.kind == "recall" for record in records):
            self.spawn(asyncio.to_thread(group.settle, clock()))
        if any(record.file for record in records):
            self.spawn(self._uploads.fetch_pending(group))
        for account, history in self._histories.items():
            if group.id in history.waiting and any(r.origin == "live" and r.bot == account for r in records):
                self.spawn(self._fill_again(history, group, history.waiting.pop(group.id)))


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
