"""A command that came over a gateway, and how its replies are sent."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ...gateway.protocol import ChatEvent, Outgoing
from ...journal.member_list import note_member_list
from ...journal.records import SPOKEN, Record
from ...journal.unread import NotRead
from ...journal.window import Window
from ...memory.shares import asking
from ...memory.workspace import PRIVATE, Group
from ...service.edits import Person
from ...service.recorder import Fetched
from ...service.upkeep.erasure import private_record
from ...system.threads import in_thread
from ..chat import commands
from ..chat.parsing import Command
from ..chat.request import Request
from .accounts import Account, superusers
from .media.policy import medium_in
from .runtime import Runtime

_PLAIN_CHARACTERS = 700
_NODE_CHARACTERS = 1400
_MAX_NODES = 30
_MAX_PARTS = 6
_FALLBACK_CHARACTERS = 300
_REPLY_REACH = 90 * 86_400


class AboutGroup(NamedTuple):
    """What a command in a private chat about a group has besides."""

    group_id: str
    message_id: str
    """The command's, which is not the event's after a choice from the menu."""
    footer: str
    """Names the group."""
    on_sent: Callable[[str], None]
    """Gets the id of each reply."""


@dataclass(frozen=True)
class GatewayRequest(Request):
    runtime: Runtime
    heard_by: Account
    event: ChatEvent
    about: AboutGroup | None

    @classmethod
    async def of(
        cls,
        runtime: Runtime,
        account: Account,
        event: ChatEvent,
        command: Command,
        is_admin: bool,
        about: AboutGroup | None = None,
    ) -> "GatewayRequest":
        service, is_superuser = runtime.service, event.user in superusers()
        group, now = await service.group(about.group_id if about else event.scope), service.clock()
        if about and command.name in ("memory", "talk") and ("@" in command.argument or "＠" in command.argument):
            # A private chat has no mentions, so a member is named by typing @ and their card.
            argument = await in_thread(lambda: group.journal.roster().link_typed(command.argument))
            command = command._replace(argument=argument)
        return cls(
            service,
            group,
            Person(event.user, is_admin or is_superuser, event.scope.startswith(PRIVATE), command.name == "talk"),
            is_superuser,
            command,
            prefix=runtime.parser.prefix,
            account=account.id,
            message_id=about.message_id if about else event.message_id,
            said_at=event.time or now,
            now=now,
            is_private=bool(about),
            runtime=runtime,
            heard_by=account,
            event=event,
            about=about,
        )

    async def serve(self) -> None:
        with asking(self.person.id, is_admin=self.person.is_admin, is_exempt=self.is_superuser):
            await commands.serve(self)

    async def say(self, text: str, *, forward: bool = True) -> None:
        """Long text goes as a merged forward, or failing that as its beginning. A private chat takes it in parts."""
        if self.event.scope.startswith(PRIVATE):
            *parts, last = _pages(text, _MAX_PARTS) if len(text) > _NODE_CHARACTERS else [text]
            for part in (*parts, self._with_footer(last)):
                await self._send(Outgoing(part))
        elif len(text) <= _PLAIN_CHARACTERS or not forward:
            await self._send(Outgoing(text if len(text) <= _NODE_CHARACTERS else text[:_NODE_CHARACTERS] + "……"))
        elif not await self._send(Outgoing(pages=_pages(text, _MAX_NODES))):
            beginning = text[:_FALLBACK_CHARACTERS].rpartition("\n")[0] or text[:_FALLBACK_CHARACTERS]
            await self._send(Outgoing(f"{beginning}\n……内容太长，合并转发没发出去，只显示了开头。"))

    async def show(self, image: bytes, caption: str) -> bool:
        return await self._send(Outgoing(self._with_footer(caption), image))

    async def members(self) -> list[str] | None:
        if not (listed := await self.heard_by.members(self.group.id)):
            return None
        people = [member for member in listed.values() if self.runtime.is_person(member.user)]
        await in_thread(note_member_list, self.group.journal, people, self.now)
        return [member.user for member in people]

    async def unreachable_note(self) -> str:
        if await self._account.is_friend(self.person.id) is not False:
            return ""
        otherwise = "否则可能收不到" if self.person.is_alone else "否则到时只能在群里 @ 你，不带内容"
        return f"\n你还不是我的好友，请先加我为好友，{otherwise}。"

    async def fetch_history(self, group: Group, since: int) -> Fetched | None:
        return await self.runtime.backfill_of(self._account).recent(group, since)

    @property
    def is_reply(self) -> bool:
        """A private message's id could be that of some message in the group."""
        return bool(self.event.reply_to) and not self.about

    async def replied_to(self, *, any_age: bool = False) -> Record | None:
        return await in_thread(self._replied_to, self.said_at if any_age else _REPLY_REACH) if self.is_reply else None

    async def read_media(self, message: Record | None) -> Record | None:
        if message:
            return await self.runtime.media.read_now(self.group, message)
        if self.event.replied and medium_in(self.event.replied.segments):
            raise NotRead("unrecorded")
        return None

    def record_id(self) -> str:
        return private_record(self.person.id, self.message_id, self.said_at) if self.about else super().record_id()

    @property
    def _account(self) -> Account:
        """A slow command may outlast its connection."""
        return self.runtime.accounts.get(self.account) or self.heard_by

    def _replied_to(self, reach: int) -> Record | None:
        journal, replied = self.group.journal, self.event.replied
        # The adapter has asked the gateway who said it and when. Without that, the id alone must do.
        if found := journal.id_of(replied.user if replied else "", self.event.reply_to, self.said_at, reach):
            return journal.find(found)
        # What another gateway stored has another id, and is known by its sender and its second.
        near = Window(replied.time, replied.time).read(journal) if replied and replied.time else ()
        same = [record for record in near if replied and record.kind in SPOKEN and record.user == replied.user]
        return same[0] if len(same) == 1 else None

    def _with_footer(self, text: str) -> str:
        return f"{text}\n{self.with_prefix(self.about.footer)}".strip() if self.about else text

    async def _send(self, message: Outgoing) -> bool:
        message_id = await self._account.reply(self.event, message, is_recorded=not self.about)
        if message_id and self.about:
            self.about.on_sent(message_id)
        return message_id is not None


def _pages(text: str, most: int) -> list[str]:
    pages = [""]
    for line in (piece for whole in text.split("\n") for piece in textwrap.wrap(whole, _NODE_CHARACTERS) or [""]):
        if len(pages[-1]) + len(line) > _NODE_CHARACTERS:
            pages.append("")
        pages[-1] += line + "\n"
    if len(pages) > most:
        pages[most:] = ["……后面还有，没有列出。"]
    return [page.strip() for page in pages]
