"""Greet new members, in groups that have asked for it."""

import asyncio
import logging
import time

from nonebot.adapters.onebot.v11 import Bot, Message, MessageSegment

from ..chat.welcome import welcome_text
from ..service.core import Service
from .events import Fields
from .gateway import API_ERRORS, trusted_bots

_GATHER_SECONDS = 3
_PAUSE_SECONDS = 30
"""Between two greetings in a group. Whoever joins meanwhile shares the next."""
_GREETED_SECONDS = 86_400
_MENTIONS = 20
log = logging.getLogger(__name__)


class Welcomer:
    def __init__(self, service: Service, command_prefix: str) -> None:
        self._service = service
        self._command_prefix = command_prefix
        self._joined: dict[tuple[str, str], float] = {}
        """Each account reports a joining, and some people leave and come back."""
        self._waiting: dict[str, list[tuple[str, str]]] = {}
        """Each newcomer, with the account that saw them join."""

    def heard(self, fields: Fields) -> None:
        if fields.get("notice_type") != "group_increase":
            return
        group_id, user, account = (str(fields.get(name)) for name in ("group_id", "user_id", "self_id"))
        is_person = user.isdecimal() and user not in (account, *trusted_bots(), *self._service.settings.ignore_users)
        now = time.monotonic()
        self._joined = {key: since for key, since in self._joined.items() if now - since < _GREETED_SECONDS}
        if not is_person or (group_id, user) in self._joined or not self._service.workspace.serves(group_id):
            return
        self._joined[group_id, user] = now
        if group_id not in self._waiting:
            self._service.spawn(self._greet_all(group_id))
        self._waiting.setdefault(group_id, []).append((user, account))

    async def _greet_all(self, group_id: str) -> None:
        try:
            await asyncio.sleep(_GATHER_SECONDS)
            while newcomers := self._waiting[group_id]:
                self._waiting[group_id] = []
                if await self._greet(group_id, newcomers):
                    await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            del self._waiting[group_id]

    async def _greet(self, group_id: str, newcomers: list[tuple[str, str]]) -> bool:
        group = await self._service.group(group_id)
        if not (await asyncio.to_thread(group.own_settings)).welcome:
            return False
        message = Message()
        for user, _ in newcomers[:_MENTIONS]:
            message += MessageSegment.at(user) + MessageSegment.text(" ")
        message += MessageSegment.text(await asyncio.to_thread(welcome_text, group, self._command_prefix))
        if isinstance(bot := trusted_bots().get(newcomers[-1][1]), Bot):
            try:
                await bot.send_group_msg(group_id=int(group_id), message=message)
            except API_ERRORS as error:
                log.warning("A welcome in %s could not be sent: %r", group_id, error)
        return True
