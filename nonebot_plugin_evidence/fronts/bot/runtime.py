"""Feed the service from the gateways: live events, and the history and uploads that were missed."""

import asyncio
from collections.abc import Collection

from msgspec.structs import replace
from nonebot.rule import TrieRule

from ...gateway.protocol import ChatEvent
from ...journal.records import ANONYMOUS, SPOKEN, Record
from ...language.secrets.finder import hide_secrets
from ...language.text import well_formed
from ...memory.workspace import PRIVATE, Group
from ...outbox import addressed, reminders
from ...outbox.sender import Pacing, Sender
from ...service.core import Service, logged
from ...service.upkeep.erasure import scrub
from ...service.volunteer import Volunteer
from ...system.threads import in_thread
from ..chat.parsing import Parser
from .accounts import Account, Accounts
from .alerts import Alerts
from .backfill import Backfill, note_listing
from .media.reader import MediaReader
from .notices import Notices
from .uploads import Downloads


def registered_command(text: str) -> str:
    """The longest command that a plugin has registered with NoneBot and the text starts with."""
    return str(TrieRule.prefix.longest_prefix(text).key or "")


class Runtime:
    def __init__(self, service: Service, command_starts: Collection[str]) -> None:
        self.service, self.workspace = service, service.workspace
        self.parser = Parser(command_starts, registered_command)
        self.accounts = Accounts(pacing := Pacing(service.settings.send_interval))
        self.sender = Sender(
            self.workspace,
            self.parser.prefix,
            self.accounts.connected,
            pacing,
            service.spawn,
            service.recorder.flush,
            service.recaps.of,
        )
        self.media = MediaReader(service, self.accounts)
        self._alerts = Alerts(service, self.accounts)
        self._downloads = Downloads(self.workspace, self.accounts)
        self._notices = Notices(service, self.judged)
        self._backfills: dict[str, Backfill] = {}
        self._greeting = asyncio.Lock()
        self.workspace.on_post = lambda: service.from_thread(self.sender.wake)
        service.refreshers += [self._notices.check, self._notices.check_members]
        service.after_run += [self._alerts.after_run, lambda group, _report: self._alerts.check_pause(group)]
        service.after_upload.append(self._downloads.fetch_pending)
        service.after_store += [self.media.stored, Volunteer(service).stored]

    async def start(self) -> None:
        await self.service.start()
        await self.media.start()
        self.service.spawn(self.sender.run())
        self.service.spawn(self._resume())

    def is_person(self, user: str) -> bool:
        return not self.accounts.is_own(user) and user not in self.service.settings.ignore_users and user != ANONYMOUS

    def hear(self, account: Account, event: ChatEvent, *, is_command: bool) -> None:
        account.hear(event)
        self.capture(account, event, is_command=is_command)
        if event.kind == "recall" and not event.scope.startswith(PRIVATE):
            request = event.scope, event.user, event.message_id
            self.service.spawn(in_thread(reminders.cancel_recalled, self.workspace, *request))
        elif event.kind == "join" and self.workspace.serves(event.scope) and self.is_person(event.user):
            self.service.spawn(self._greet(account, event))

    def capture(self, account: Account, event: ChatEvent, *, is_command: bool = False) -> None:
        if self.workspace.serves(event.scope) and not account.is_unrecorded(event):
            now, backfill = self.service.clock(), self.backfill_of(account)
            self.service.recorder.add(event.scope, lambda: self._read(event, now, backfill, is_command))

    def capture_error(self, account: Account, event: ChatEvent, where: str, error: Exception) -> None:
        if self.workspace.serves(event.scope) and not account.is_unrecorded(event):
            record = Record(kind="error", time=self.service.clock(), user=event.user, message_id=event.message_id)
            kind, words = f"{where} {type(error).__name__}", well_formed(str(error)[:1000])
            self.service.recorder.add(
                event.scope, lambda: replace(record, error=f"{kind}: {hide_secrets(words)[:300]}")
            )

    def judged(self, record: Record, is_command: bool = False) -> Record:
        """Add what no gateway knows: whether one of the bot's accounts said it, and whether it is a command."""
        if record.kind in SPOKEN and (record.user == record.bot or self.accounts.is_own(record.user)):
            record.kind = "self"
        record.command = is_command or self.parser.is_command(record.text)
        return record

    def backfill_of(self, account: Account) -> Backfill:
        """Each connection has its own. An event that outlives its connection uses the latest."""
        known = self._backfills.get(account.id)
        if not known or (known.account is not account and account.gateway.is_connected):
            known = self._backfills[account.id] = Backfill(account, self.service, self.judged)
        return known

    async def connected(self, account: Account) -> None:
        """Send what waits, and fetch the messages and the uploads that were missed."""
        backfill = self.backfill_of(account)
        self.service.spawn(self.sender.plan(has_connected=True))
        joined = []
        for group_id in filter(self.workspace.serves, await self.service.group_ids()):
            if not account.gateway.is_connected:
                return
            is_member = await account.is_in(group_id) is not False
            await logged(self._catch_up(backfill, self.workspace.group(group_id), is_member))
            joined += [group_id] * is_member
        await self._notices.connected(joined, account)

    async def _greet(self, account: Account, event: ChatEvent) -> None:
        async with self._greeting:  # In the order in which they joined.
            await in_thread(
                addressed.greet, self.workspace.group(event.scope), event.user, account.id, self.service.clock()
            )

    async def _resume(self) -> None:
        """Finish any erasure that a crash cut short, then make up the nights that were missed."""
        for group_id in await self.service.group_ids():
            group = self.workspace.group(group_id)
            await logged(in_thread(note_listing, group, self.service.clock()))
            await logged(self._alerts.check_pause(group))
            await logged(in_thread(_finish_erasure, group, self.service.clock()))
        await logged(in_thread(self._downloads.quota.enforce))
        await self.service.night()

    async def _catch_up(self, backfill: Backfill, group: Group, is_member: bool) -> None:
        if is_member and await in_thread(backfill.note, group):
            await logged(backfill.fill(group))
        await logged(self.media.resume(group, backfill.account.id))
        self.service.spawn(self._downloads.make_searchable(group))
        if pending := await self._downloads.pending(group):
            if is_member:
                await backfill.revive_files(group, pending[0].time)
            self.service.spawn(self._downloads.fetch_pending(group, reconnected=True))

    def _read(self, event: ChatEvent, now: int, backfill: Backfill, is_command: bool) -> Record:
        """Runs in the writer's thread, before the record is stored."""
        if not backfill.is_done_with(event.scope):
            group, is_message = self.workspace.group(event.scope), event.kind == "message"
            if backfill.note(group, has_spoken=is_message) and is_message:
                self.service.from_thread(lambda: self.service.spawn(backfill.fill(group)))
        record = self.judged(event.read(now), is_command)
        self._notices.heard(event.scope, record, backfill.account)
        return record


def _finish_erasure(group: Group, now: int) -> None:
    if group.journal.marks().erased:
        scrub(group, now)
