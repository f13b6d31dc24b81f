"""A command that came over OneBot: its sender's role, and how a reply is sent."""

import asyncio
import logging
import textwrap
from dataclasses import dataclass

from nonebot.adapters.onebot.v11 import Bot, GroupMessageEvent, Message, MessageEvent, MessageSegment

from ..chat.dream_settings import SWITCH
from ..chat.parsing import Command
from ..chat.request import Request
from ..journal.records import ADMIN_ROLES, Record
from ..journal.unread import NotRead
from ..service.recorder import Fetched
from ..workspace import Group
from .events import segments_of
from .gateway import API_ERRORS, attempt
from .media.parts import medium_in
from .runtime import Runtime

_PLAIN_CHARACTERS = 700
_NODE_CHARACTERS = 1400
_MAX_NODES = 30
_MAX_PARTS = 6
_FALLBACK_CHARACTERS = 300
_REPLY_REACH = 90 * 86_400
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OneBotRequest(Request):
    runtime: Runtime
    bot: Bot
    event: MessageEvent

    async def say(self, text: str, *, forward: bool = True) -> None:
        """Long text goes as a merged forward, or failing that as its beginning."""
        if not isinstance(self.event, GroupMessageEvent):
            await self._say_in_parts(text)
        elif len(text) <= _PLAIN_CHARACTERS or not forward:
            await self._send(
                MessageSegment.text(text if len(text) <= _NODE_CHARACTERS else text[:_NODE_CHARACTERS] + "……")
            )
        elif not await self._forward(text):
            beginning = text[:_FALLBACK_CHARACTERS].rpartition("\n")[0] or text[:_FALLBACK_CHARACTERS]
            await self._send(MessageSegment.text(f"{beginning}\n……内容太长，合并转发没发出去，只显示了开头。"))

    async def show(self, image: bytes, caption: str) -> bool:
        picture = MessageSegment.image(image)
        return await self._send(picture + MessageSegment.text(caption) if caption else picture)

    async def fetch_history(self, group: Group, since: int) -> Fetched | None:
        return await self.runtime.backfill_of(self.bot).recent(group, since)

    @property
    def is_reply(self) -> bool:
        return bool(self.event.original_message["reply"])

    async def replied_to(self, *, any_age: bool = False) -> Record | None:
        journal, reply = self.group.journal, self.event.reply
        if not (segments := self.event.original_message["reply"]):
            return None
        # The adapter has asked the gateway who said it and when. Without that, the id alone must do.
        user, message_id = str(reply.sender.user_id or "") if reply else "", str(segments[0].data.get("id"))
        reach = self.said_at if any_age else _REPLY_REACH
        found = await asyncio.to_thread(journal.id_of, user, message_id, self.said_at, reach)
        return await asyncio.to_thread(journal.find, found) if found else None

    async def read_media(self, message: Record | None) -> Record | None:
        if message:
            return await self.runtime.media.read_now(self.group, message)
        if self.event.reply and medium_in(segments_of(self.event.reply.message)):
            raise NotRead("unrecorded")
        return None

    async def _say_in_parts(self, text: str, ending: str = "") -> None:
        """For private chats, since a temporary session takes no merged forward."""
        *parts, last = _pages(text, _MAX_PARTS) if len(text) > _NODE_CHARACTERS else [text]
        for part in (*parts, f"{last}\n{ending}".strip()):
            await self._send(MessageSegment.text(part))

    async def _send(self, message: Message | MessageSegment) -> bool:
        """A failed send is never repeated: NapCat reports a time-out for messages that it delivered."""
        try:
            if isinstance(self.event, GroupMessageEvent):
                await self.bot.send(self.event, message)
            else:  # `send` would name a temporary session's group, where NapCat may then post the message.
                await self.bot.send_msg(message_type="private", user_id=self.event.user_id, message=Message(message))
        except API_ERRORS as error:
            log.warning("A reply in %s could not be sent: %r", self.group.id, error)
            return False
        return True

    async def _forward(self, text: str) -> bool:
        nodes = Message(
            MessageSegment.node_custom(int(self.bot.self_id), "群记忆", Message(MessageSegment.text(page)))
            for page in _pages(text, _MAX_NODES)
        )
        try:
            await self.bot.call_api("send_group_forward_msg", group_id=int(self.group.id), messages=nodes)
        except API_ERRORS as error:
            log.warning("A merged forward in %s could not be sent: %r", self.group.id, error)
            return False
        return True


def is_superuser(bot: Bot, user: str) -> bool:
    return bool({user, f"onebot:{user}"} & bot.config.superusers)


def names_group_as_superuser(bot: Bot, user: str, command: Command) -> bool:
    """Such a switch works from anywhere, as the bot may be muted in that group."""
    switch = SWITCH.fullmatch(command.argument) if command.name == "dream" else None
    return bool(switch and switch["group"]) and is_superuser(bot, user)


async def is_admin(bot: Bot, event: MessageEvent) -> bool:
    if is_superuser(bot, str(event.user_id)) or not isinstance(event, GroupMessageEvent):
        return True
    role = event.sender.role
    if role not in (*ADMIN_ROLES, "member") and not event.anonymous:
        # NapCat leaves the role out when its own lookup fails.
        member = await attempt(bot, "get_group_member_info", group_id=event.group_id, user_id=event.user_id)
        role = member.get("role") if isinstance(member, dict) else None
    return role in ADMIN_ROLES


def _pages(text: str, most: int) -> list[str]:
    pages = [""]
    for line in (piece for whole in text.split("\n") for piece in textwrap.wrap(whole, _NODE_CHARACTERS) or [""]):
        if len(pages[-1]) + len(line) > _NODE_CHARACTERS:
            pages.append("")
        pages[-1] += line + "\n"
    if len(pages) > most:
        pages[most:] = ["……后面还有，没有列出。"]
    return [page.strip() for page in pages]
