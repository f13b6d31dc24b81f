"""One command being served: who asks, and how to answer them."""

import asyncio
import logging
import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from nonebot.adapters.onebot.v11 import (
    Bot,
    GroupMessageEvent,
    Message,
    MessageEvent,
    MessageSegment,
)

from ..journal.records import ADMIN_ROLES
from ..onebot.events import seconds_of
from ..onebot.gateway import API_ERRORS, attempt
from ..onebot.runtime import Service
from ..workspace import Group
from .parsing import Command

_PLAIN_CHARACTERS = 700
_NODE_CHARACTERS = 1400
_MAX_NODES = 30
_FALLBACK_CHARACTERS = 300
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    service: Service
    bot: Bot
    event: MessageEvent
    group: Group
    command: Command
    now: int

    @property
    def user(self) -> str:
        return str(self.event.user_id)

    @property
    def said_at(self) -> int:
        """By QQ's clock, which stamps the messages that a switch divides, and is right when this host's is not."""
        return seconds_of(self.event.time, self.now)

    @property
    def is_superuser(self) -> bool:
        return is_superuser(self.bot, self.user)

    def words(self, actions: Collection[str]) -> tuple[str, str]:
        """The action that the argument starts with, if any, and the rest. 完成3 and 忘记我 need no space."""
        names = "|".join(sorted(actions, key=len, reverse=True))
        found = re.match(rf"({names})(?=$|[\s0-9#⟦:：]|我(?:\s*确认)?$)[\s:：]*", self.command.argument, re.I | re.A)
        return (
            (found[1].lower(), self.command.argument[found.end() :].strip()) if found else ("", self.command.argument)
        )

    async def is_admin(self) -> bool:
        if self.is_superuser or not isinstance(self.event, GroupMessageEvent):
            return True
        role = self.event.sender.role
        if role not in (*ADMIN_ROLES, "member") and not self.event.anonymous:
            # NapCat leaves the role out when its own lookup fails.
            member = await attempt(
                self.bot, "get_group_member_info", group_id=self.event.group_id, user_id=self.event.user_id
            )
            role = member.get("role") if isinstance(member, dict) else None
        return role in ADMIN_ROLES

    async def record_id(self) -> str:
        """The journal's id for this very message; empty if it is not recorded."""
        await self.service.recorder.flush()
        return await asyncio.to_thread(
            self.group.journal.id_of, self.user, str(self.event.message_id), self.event.time, 0
        )

    def spelt(self, text: str) -> str:
        """Our own text, with commands written as this bot expects them."""
        return text.replace("§", self.service.parser.prefix)

    async def send(self, message: Message | MessageSegment) -> dict[str, Any] | None:
        """A failed send is never repeated: NapCat reports a time-out for messages that it delivered."""
        try:
            return await self.bot.send(self.event, message) or {}
        except API_ERRORS as error:
            log.warning("A reply in %s could not be sent: %r", self.group.id, error)
            return None

    async def say(self, text: str, *, forward: bool = True) -> None:
        """Long text goes as a merged forward, or failing that as its beginning."""
        if len(text) <= _PLAIN_CHARACTERS or not forward or not isinstance(self.event, GroupMessageEvent):
            await self.send(
                MessageSegment.text(text if len(text) <= _NODE_CHARACTERS else text[:_NODE_CHARACTERS] + "……")
            )
        elif not await self._forward(text):
            beginning = text[:_FALLBACK_CHARACTERS].rpartition("\n")[0] or text[:_FALLBACK_CHARACTERS]
            await self.send(MessageSegment.text(f"{beginning}\n……内容太长，合并转发没发出去，只显示了开头。"))

    async def _forward(self, text: str) -> bool:
        nodes = Message(
            MessageSegment.node_custom(int(self.bot.self_id), "群记忆", Message(MessageSegment.text(page)))
            for page in _pages(text)
        )
        try:
            await self.bot.call_api("send_group_forward_msg", group_id=int(self.group.id), messages=nodes)
        except API_ERRORS as error:
            log.warning("A merged forward in %s could not be sent: %r", self.group.id, error)
            return False
        return True


def is_superuser(bot: Bot, user: str) -> bool:
    return bool({user, f"onebot:{user}"} & bot.config.superusers)


def _pages(text: str) -> list[str]:
    pages = [""]
    for line in (piece for whole in text.split("\n") for piece in textwrap.wrap(whole, _NODE_CHARACTERS) or [""]):
        if len(pages[-1]) + len(line) > _NODE_CHARACTERS:
            pages.append("")
        pages[-1] += line + "\n"
    if len(pages) > _MAX_NODES:
        pages[_MAX_NODES:] = ["……后面还有，没有列出。"]
    return [page.strip() for page in pages]
