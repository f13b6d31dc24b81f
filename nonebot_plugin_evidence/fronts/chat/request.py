"""One command being served: who asks, what, and how to answer. Each chat protocol supplies a subclass."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ...journal.audience import Audience
from ...journal.records import Record
from ...journal.unread import NotRead, explain
from ...memory.view import FactView
from ...memory.workspace import Group
from ...service.core import Service
from ...service.edits import Person
from ...service.recorder import Fetched
from .parsing import Command
from .recent import Recent, recent_of
from .table import spelled


@dataclass(frozen=True)
class Request(ABC):
    service: Service
    group: Group
    person: Person
    is_superuser: bool
    command: Command
    prefix: str
    """What starts a command on this bot."""
    account: str
    """The bot's own account, which heard the command."""
    message_id: str
    said_at: int
    """By QQ's clock, which stamps the messages that a switch divides, and is right when this host's is not."""
    now: int
    is_private: bool = field(default=False, kw_only=True)
    """The command came in a private chat about a group. Neither it nor the reply is in the group or its journal."""

    @abstractmethod
    async def say(self, text: str, *, forward: bool = True) -> None:
        """With `forward`, long text may go folded into one forwarded message."""

    @abstractmethod
    async def show(self, image: bytes, caption: str) -> bool:
        """Returns whether the image was sent."""

    @abstractmethod
    async def fetch_history(self, group: Group, since: int) -> Fetched | None:
        """Record what the group said before. None if the protocol gives no history."""

    @abstractmethod
    async def replied_to(self, *, any_age: bool = False) -> Record | None:
        """The recorded message that the command replies to. `replied_words` reads its media too.

        With `any_age`, the whole journal may be searched.
        """

    @property
    @abstractmethod
    def is_reply(self) -> bool: ...

    @abstractmethod
    async def read_media(self, message: Record | None) -> Record | None:
        """The reading of what `replied_to` gave, or None if it has no media. It waits a while, or raises NotRead."""

    async def members(self) -> list[str] | None:
        """The people in the group's cached member list, whose names the roster then has. None without a list."""
        return None

    async def unreachable_note(self) -> str:
        """A line for a member whom the bot cannot write to in private. Empty for anyone else."""
        return ""

    @property
    def audience(self) -> Audience:
        return self.person.audience

    @property
    def local(self) -> datetime:
        return datetime.fromtimestamp(self.now, self.group.settings.zone)

    @property
    def view(self) -> FactView:
        """It blocks."""
        return FactView(self.group.journal.roster(), self.local)

    @cached_property
    def recent(self) -> Recent:
        return recent_of(self.service, self.group.id, self.person.id, self.person.is_alone, self.now)

    async def replied_words(self) -> tuple[Record | None, str]:
        """The message that it replies to, or the reading of its media; and a sentence if that could not be read."""
        message = await self.replied_to()
        try:
            return await self.read_media(message) or message, ""
        except NotRead as error:
            return message, f"你回复的那条消息没读出来：{explain(error.reason).chinese}。"

    def hint(self, command: str, words: str) -> str:
        """发 /记忆 撤销 3, or for someone who only talks, 跟我说「撤销」."""
        if not self.person.is_talking:
            return self.with_prefix(f"发 §{command}")
        return f"{'跟' if self.person.is_alone else '@'}我说「{words}」"

    def undone_by(self, command: str, *numbers: int) -> str:
        """Note the command that takes this change back, which a bare 撤销 then runs. Returns it as a hint."""
        self.recent.opposite = " ".join([command, *map(str, numbers)])
        return self.hint(self.recent.opposite, "恢复" if command.endswith(" redo") else "撤销")

    def record_id(self) -> str:
        """The journal's id for this very message; empty if it is not recorded. It blocks."""
        return self.group.journal.id_of(self.person.id, self.message_id, self.said_at, 0)

    def with_prefix(self, text: str) -> str:
        """Our own text, with each hint such as `§memory why` in the form that the member used."""
        return spelled(text, self.prefix, self.command.chinese)
