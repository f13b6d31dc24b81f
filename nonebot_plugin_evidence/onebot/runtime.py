"""Feed the service from OneBot: live events, and the history and uploads that were missed."""

import asyncio
from collections.abc import Collection

from nonebot.adapters.onebot.v11 import Bot

from ..chat.parsing import Parser
from ..journal.records import Origin, Record
from ..service.core import Service, logged
from ..upkeep.erasure import scrub
from ..workspace import Group
from . import events
from .backfill import Backfill, note_listing
from .commands import is_for_us, registered_command
from .gateway import groups_of, trusted_bots
from .history import History
from .media.reader import MediaReader
from .notices import Notices
from .notifier import Notifier
from .unrecorded import Unrecorded
from .uploads import Uploads


class Runtime:
    def __init__(self, service: Service, command_starts: Collection[str]) -> None:
        self.service = service
        self.workspace = service.workspace
        self.parser = Parser(command_starts, registered_command)
        self.notifier = Notifier(self.parser.prefix)
        self.unrecorded = Unrecorded()
        self._uploads = Uploads(self.workspace)
        self.media = MediaReader(service)
        self._notices = Notices(service)
        self._backfills: dict[str, Backfill] = {}
        service.refreshers += [self._notices.check, self._notices.check_members]
        service.after_run += [self.notifier.after_run, lambda group, _report: self.notifier.check_pause(group)]
        service.after_upload.append(self._uploads.fetch_pending)
        service.after_store.append(self.media.stored)

    async def start(self) -> None:
        await self.service.start()
        await self.media.start()
        self.service.spawn(self._resume())

    def scope_of(self, fields: events.Fields) -> str | None:
        scope = events.scope_of(fields)
        return scope if scope and self.workspace.serves(scope) else None

    def capture(self, fields: events.Fields) -> None:
        if (scope := self.scope_of(fields)) and not self.unrecorded.covers(scope, fields):
            now, account = self.service.clock(), str(fields.get("self_id"))
            bot = trusted_bots().get(account)
            # A connection's first event can come before its hook has run.
            backfill = self.backfill_of(bot) if isinstance(bot, Bot) else self._backfills.get(account)
            self.service.recorder.add(scope, lambda: self._heard(scope, fields, now, backfill))

    def capture_error(self, fields: events.Fields, cause: str) -> None:
        if (scope := self.scope_of(fields)) and not self.unrecorded.covers(scope, fields):
            record = Record(kind="error", time=self.service.clock(), user=str(fields.get("user_id")), error=cause)
            record.message_id = str(fields.get("message_id") or "")
            self.service.recorder.add(scope, lambda: record)

    async def connected(self, bot: Bot) -> None:
        """Fetch the messages and the uploads that were missed."""
        backfill = self.backfill_of(bot)
        await logged(self.notifier.deliver())
        recorded = list(filter(self.workspace.serves, await self.service.group_ids()))
        joined = await groups_of(bot) if recorded else None
        for group_id in recorded:
            if not backfill.history.is_connected:
                return
            await logged(self._catch_up(backfill, self.workspace.group(group_id), joined is None or group_id in joined))

    async def _resume(self) -> None:
        """Finish any erasure that a crash cut short, then make up the nights that were missed."""
        for group_id in await self.service.group_ids():
            group = self.workspace.group(group_id)
            await logged(asyncio.to_thread(note_listing, group, self.service.clock()))
            await logged(self.notifier.check_pause(group))
            await logged(asyncio.to_thread(_finish_erasure, group, self.service.clock()))
        await logged(asyncio.to_thread(self._uploads.quota.enforce))
        await self.service.night()

    def backfill_of(self, bot: Bot) -> Backfill:
        """NoneBot makes a new object for each connection."""
        known = self._backfills.get(bot.self_id)
        if not known or known.history.bot is not bot:
            history = History(bot, lambda fields: self._read(fields, self.service.clock(), "backfill"))
            known = self._backfills[bot.self_id] = Backfill(history, self.service.clock(), self.service.record_history)
        return known

    async def _catch_up(self, backfill: Backfill, group: Group, is_member: bool) -> None:
        if is_member and await asyncio.to_thread(backfill.note, group):
            await logged(backfill.fill(group))
        if is_member:
            self._notices.connected(group.id, backfill.history)
        await logged(self.media.resume(group, backfill.history.bot.self_id))
        self.service.spawn(self._uploads.make_searchable(group))
        if pending := await self._uploads.pending(group):
            if is_member:
                await backfill.revive_files(group, pending[0].time)
            self.service.spawn(self._uploads.fetch_pending(group, reconnected=True))

    def _heard(self, scope: str, fields: events.Fields, now: int, backfill: Backfill | None) -> Record:
        """Runs in the writer's thread, before the record is stored."""
        if backfill and not backfill.is_done_with(scope):
            group, is_message = self.workspace.group(scope), fields.get("post_type") == "message"
            if backfill.note(group, has_spoken=is_message) and is_message:
                self.service.from_thread(lambda: self.service.spawn(backfill.fill(group)))
        record = self._read(fields, now, "live")
        if backfill:
            self._notices.heard(scope, record, backfill.history)
        return record

    def _read(self, fields: events.Fields, now: int, origin: Origin) -> Record:
        record = events.record_of(fields, now, trusted_bots(), origin)
        record.command = self.parser.is_command(record.text) or is_for_us(
            fields, self.parser, self.workspace.settings.ask_on_mention
        )
        return record


def _finish_erasure(group: Group, now: int) -> None:
    if group.journal.marks().erased:
        scrub(group, now)
