"""Tell superusers, privately and once, of troubles that only they can fix."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from nonebot import get_driver
from nonebot.adapters.onebot.v11 import ActionFailed, Message, MessageSegment, NetworkError
from nonebot.exception import ApiNotAvailable

from ..dream.run import Report
from ..errors import StorageError
from ..journal.state import explain_pause
from ..upkeep.alerts import Alert, alert_for, mark_told, storage_alert
from ..workspace import Group
from .gateway import accounts

_RETRY_SECONDS = 3600
"""QQ punishes an account that keeps sending messages which it refuses."""
log = logging.getLogger(__name__)


@dataclass
class PendingAlert:
    group: Group
    alert: Alert
    retry_at: float = 0


class Notifier:
    def __init__(self, command_prefix: str) -> None:
        self._command_prefix = command_prefix
        self._paused: set[str] = set()
        self._pending: dict[tuple[str, str], PendingAlert] = {}
        self._unwritable: set[str] = set()
        self._turn = asyncio.Lock()

    async def after_run(self, group: Group, report: Report) -> None:
        async with self._turn:
            if not report.error and report.packets:
                self._pending = {key: old for key, old in self._pending.items() if old.group.id != group.id}
            if alert := await asyncio.to_thread(self._alert_for, group, report):
                self._pending.setdefault((alert.cause, alert.reason or alert.scope), PendingAlert(group, alert))
            await self._deliver(
                [pending for pending in self._pending.items() if pending[1].retry_at <= time.monotonic()]
            )

    async def check_pause(self, group: Group) -> None:
        """A group that stopped recording by itself is told of once after each start, until an admin decides."""
        pause = (await asyncio.to_thread(group.journal.state)).pause
        if not pause:
            self._paused.discard(group.id)
        elif group.id not in self._paused:
            self._paused.add(group.id)
            explanation = explain_pause(group.id, pause)
            log.error("%s", explanation.english)
            text = f"群 {group.id}：{explanation.chinese.replace('§', self._command_prefix)}。evidence doctor 会列出所有暂停的群。"
            if len(self._paused) == 1:
                self._pending["pause", ""] = PendingAlert(group, Alert(group.id, "pause", "", text))
                await self.deliver()

    async def deliver(self) -> None:
        """Alerts wait while no account is connected, or none can reach a superuser."""
        async with self._turn:
            await self._deliver(list(self._pending.items()))

    def _alert_for(self, group: Group, report: Report) -> Alert | None:
        if report.is_noted or not isinstance(report.error, StorageError):
            self._unwritable.discard(group.id)
            return alert_for(group, report, int(time.time()))
        is_news = not self._unwritable
        self._unwritable.add(group.id)
        return storage_alert(group) if is_news else None

    async def _deliver(self, waiting: list[tuple[tuple[str, str], PendingAlert]]) -> None:
        names = (name.removeprefix("onebot:") for name in get_driver().config.superusers)
        superusers = sorted({int(name) for name in names if name.isdecimal()})
        for key, pending in waiting if superusers and accounts() else ():
            reached = [user for user in superusers if await _send(user, pending.alert.text)]
            if not reached:
                log.warning("No account can send a superuser a private message. Make them friends.")
                pending.retry_at = time.monotonic() + _RETRY_SECONDS
                continue
            del self._pending[key]
            with suppress(StorageError):  # At worst it is told again.
                await asyncio.to_thread(mark_told, pending.group, pending.alert, int(time.time()))


async def _send(user: int, text: str) -> bool:
    for bot in accounts():
        try:
            await bot.send_private_msg(user_id=user, message=Message(MessageSegment.text(f"【记忆提醒】{text}")))
        except (ActionFailed, ApiNotAvailable):
            continue
        except NetworkError:
            pass  # A send that timed out has usually arrived.
        return True
    return False
