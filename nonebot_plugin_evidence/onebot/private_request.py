"""A command from a private chat about a group, and replies that no journal sees."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from nonebot.adapters.onebot.v11 import Bot, Message, MessageEvent, MessageSegment

from ..chat.parsing import Command
from ..journal.records import Record
from ..service.edits import Person
from ..service.private_facts import private_record
from ..workspace import PRIVATE
from .events import seconds_of
from .gateway import API_ERRORS
from .request import OneBotRequest, is_superuser
from .runtime import Runtime

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PrivateRequest(OneBotRequest):
    footer: str
    """Names the group."""
    on_sent: Callable[[str], None]
    """Gets the id of each reply."""

    @classmethod
    async def about(
        cls,
        runtime: Runtime,
        bot: Bot,
        event: MessageEvent,
        command: Command,
        message_id: str,
        group_id: str,
        is_admin: bool,
        footer: str,
        on_sent: Callable[[str], None],
    ) -> "PrivateRequest":
        """`message_id` is the command's, which is not the event's after a choice from the menu."""
        service, user = runtime.service, event.get_user_id()
        group, now = await service.group(group_id), service.clock()
        if command.name == "memory" and ("@" in command.argument or "＠" in command.argument):
            # A private chat has no mentions, so a member is named by typing @ and their card.
            roster = await asyncio.to_thread(group.journal.roster)
            command = command._replace(argument=await asyncio.to_thread(roster.link_typed, command.argument))
        return cls(
            service,
            group,
            Person(user, is_admin or is_superuser(bot, user), is_alone=True),
            is_superuser(bot, user),
            command,
            prefix=runtime.parser.prefix,
            account=bot.self_id,
            message_id=message_id,
            said_at=seconds_of(event.time, now),
            now=now,
            is_private=True,
            runtime=runtime,
            bot=bot,
            event=event,
            footer=footer,
            on_sent=on_sent,
        )

    async def say(self, text: str, *, forward: bool = True) -> None:
        await self._say_in_parts(text, self.with_prefix(self.footer))

    async def show(self, image: bytes, caption: str) -> bool:
        return await super().show(image, f"{caption}\n{self.with_prefix(self.footer)}".strip())

    @property
    def is_reply(self) -> bool:
        return False

    async def replied_to(self, *, any_age: bool = False) -> Record | None:
        """A private message's id could be that of some message in the group."""
        return None

    def record_id(self) -> str:
        return private_record(self.person.id, self.message_id, self.said_at)

    async def _send(self, message: Message | MessageSegment) -> bool:
        if message_id := await send_privately(self.runtime, self.bot, self.event, message):
            self.on_sent(message_id)
        return message_id is not None


async def send_privately(
    runtime: Runtime, bot: Bot, event: MessageEvent, message: Message | MessageSegment
) -> str | None:
    """The message's id, which may be empty. None if it could not be sent."""
    scope = PRIVATE + event.get_user_id()
    with runtime.unrecorded.sending(scope):
        try:
            result = await bot.send_msg(message_type="private", user_id=event.user_id, message=Message(message))
        except API_ERRORS as error:
            log.warning("A private reply could not be sent: %r", error)
            return None
        message_id = str(result.get("message_id") or "") if isinstance(result, dict) else ""
        runtime.unrecorded.add(scope, message_id)
    return message_id
