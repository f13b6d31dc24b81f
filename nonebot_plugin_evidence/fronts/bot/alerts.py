"""Tell superusers, privately and once, of troubles that only they can fix."""

import asyncio
import logging

from ...dream.run import Report
from ...errors import StorageError
from ...gateway.protocol import Outgoing
from ...gateway.results import GatewayError
from ...journal.state import pause_for_chat, pause_line
from ...memory.workspace import PRIVATE, Group
from ...outbox.alerts import HEADING, Alert, alert_for, queue_alert
from ...service.core import Service
from ...system.threads import in_thread
from .accounts import Accounts, superusers

_RETRY_SECONDS, _UNCONNECTED_SECONDS = 3600, 1
log = logging.getLogger(__name__)


class Alerts:
    def __init__(self, service: Service, accounts: Accounts) -> None:
        self._service, self._accounts = service, accounts
        self._paused: set[str] = set()
        self._unwritable: set[str] = set()
        self._turn = asyncio.Lock()

    async def after_run(self, group: Group, report: Report) -> None:
        if not report.is_noted and isinstance(report.error, StorageError):
            if not self._unwritable:
                text = f"整理群 {group.id} 时，数据库或数据目录写不进去。请检查磁盘和数据库，或运行 evidence doctor。"
                for user in superusers():
                    self._service.spawn(self._tell_directly(user, text))
            self._unwritable.add(group.id)
            return
        self._unwritable.discard(group.id)
        async with self._turn:
            await self._queue(group, await in_thread(alert_for, group, report, self._service.clock()))

    async def check_pause(self, group: Group) -> None:
        """A group that stopped recording by itself is told of once after each start, until an admin decides."""
        pause = (await in_thread(group.journal.state)).pause
        if not pause:
            self._paused.discard(group.id)
        elif group.id not in self._paused:
            self._paused.add(group.id)
            log.error("%s", pause_line(group.id, pause))
            text = f"群 {group.id}：{pause_for_chat(pause)}。evidence doctor 会列出所有暂停的群。"
            await self._queue(group, Alert(group.id, "pause", "", text) if len(self._paused) == 1 else None)

    async def _queue(self, group: Group, alert: Alert | None) -> None:
        if alert and (users := superusers()):
            await in_thread(queue_alert, group, alert, users, self._service.clock())

    async def _tell_directly(self, user: str, text: str) -> None:
        """The one post that cannot be a row, since it says that rows cannot be written."""
        while self._unwritable:
            for account in (accounts := self._accounts.connected()):
                try:
                    await account.send_now(PRIVATE + user, Outgoing(HEADING + text), is_recorded=False)
                except GatewayError as error:
                    if not error.may_have_acted:
                        continue
                return
            await asyncio.sleep(_RETRY_SECONDS if accounts else _UNCONNECTED_SECONDS)
