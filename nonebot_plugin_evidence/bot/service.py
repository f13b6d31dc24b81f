"""What the running bot holds: the workspace, the recorder and the background tasks."""

import asyncio
import logging
import time
from collections.abc import Collection, Coroutine
from typing import Any

from nonebot import get_bots
from nonebot.adapters.onebot.v11 import MessageEvent

from ..dream.nightly import run_night
from ..dream.run import Report
from ..errors import EvidenceError
from ..journal.records import ANONYMOUS, Record
from ..workspace import Group, Workspace
from . import events
from .parsing import Claims, Command, Parser
from .recorder import Recorder

log = logging.getLogger(__name__)


def clock() -> int:
    return int(time.time())


class Service:
    def __init__(self, workspace: Workspace, command_starts: Collection[str]) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.parser = Parser(command_starts)
        self.claims = Claims()
        self.recorder = Recorder(workspace, clock, self._stored)
        self._tasks: set[asyncio.Task[None]] = set()
        self._night = asyncio.Lock()

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.spawn(self.recorder.run())
        self.spawn(self.night())

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.recorder.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.to_thread(self.workspace.close)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(_logged(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def night(self) -> None:
        """Also runs at start-up, where it finds the nights that were missed."""
        async with self._night:
            await self.recorder.flush()
            await run_night(self.workspace, clock)

    def scope_of(self, fields: events.Fields) -> str | None:
        scope = events.scope_of(fields)
        return scope if scope and self.workspace.serves(scope) else None

    def command_in(self, event: MessageEvent) -> Command | None:
        """Reads the adapter's `message`, from which a leading nickname or mention of this account is gone."""
        segments = events.segments_of(event.message)
        if not (command := self.parser.parse(segments)):
            return None
        user = str(event.user_id)
        is_for_another = segments[0]["type"] == "at" and not event.reply
        if is_for_another or user in get_bots() or user in self.settings.ignore_users or user == ANONYMOUS:
            return None
        return command if self.scope_of(events.fields_of(event)) else None

    async def ran(self, group: Group, report: Report) -> None:
        if report.error:
            log.error("The run of group %s failed: %s", group.id, report.error)

    def capture(self, fields: events.Fields) -> None:
        if scope := self.scope_of(fields):
            now = clock()
            self.recorder.add(scope, lambda: self.read(fields, now))

    def capture_error(self, fields: events.Fields, cause: str) -> None:
        if scope := self.scope_of(fields):
            record = Record(kind="error", time=clock(), user=str(fields.get("user_id")), error=cause)
            record.message_id = str(fields.get("message_id") or "")
            self.recorder.add(scope, lambda: record)

    def read(self, fields: events.Fields, now: int) -> Record:
        record = events.record_of(fields, now, get_bots())
        record.command = self.parser.is_command(record.text)
        return record

    def _stored(self, group: Group, records: list[Record]) -> None:
        """Runs in the writer's thread."""
        if any(record.kind == "recall" for record in records):
            self._loop.call_soon_threadsafe(lambda: self.spawn(asyncio.to_thread(group.settle, clock())))


async def _logged(work: Coroutine[Any, Any, None]) -> None:
    try:
        await work
    except EvidenceError as error:
        log.error("%s", error)
    except Exception:
        log.exception("A background task crashed")
