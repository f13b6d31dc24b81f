"""Tell superusers, privately and once, of troubles that only they can fix."""

import asyncio

from nonebot import get_driver
from nonebot.adapters.onebot.v11 import Message, MessageSegment

from ..dream.run import Report
from ..manage.alerts import Alert, alert_for, mark_told
from ..workspace import Group
from .gateway import accounts, attempt


class Notifier:
    def __init__(self) -> None:
        self._untold: dict[tuple[str, str], tuple[Group, Alert]] = {}
        self._turn = asyncio.Lock()

    async def after_run(self, group: Group, report: Report) -> None:
        async with self._turn:
            if alert := await asyncio.to_thread(alert_for, group, report):
                self._untold[alert.scope, alert.cause] = group, alert
            await self._deliver()

    async def deliver(self) -> None:
        """Alerts wait while no account is connected."""
        async with self._turn:
            await self._deliver()

    async def _deliver(self) -> None:
        names = (name.removeprefix("onebot:") for name in get_driver().config.superusers)
        superusers = sorted({int(name) for name in names if name.isdecimal()})
        while self._untold and superusers and (bots := accounts()):
            _, (group, alert) = self._untold.popitem()
            await asyncio.to_thread(mark_told, group, alert)
            for user in superusers:
                await attempt(
                    bots[0],
                    "send_private_msg",
                    user_id=user,
                    message=Message(MessageSegment.text(f"【记忆提醒】{alert.text}")),
                )
