"""One command being served: who asks, what, and how to answer. Each chat protocol supplies a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field

from ..audience import Audience
from ..journal.records import Record
from ..service.core import Service
from ..service.edits import Person
from ..service.recorder import Fetched
from ..workspace import Group
from .parsing import Command
from .vocabulary import spelled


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
        """The recorded message that the command replies to. `replied.replied_words` reads its media too.

        With `any_age`, the whole journal may be searched.
        """

    @property
    @abstractmethod
    def is_reply(self) -> bool: ...

    @abstractmethod
    async def read_media(self, message: Record | None) -> Record | None:
        """The reading of what `replied_to` gave, or None if it has no media. It waits a while, or raises NotRead."""

    @property
    def audience(self) -> Audience:
        return self.person.audience

    def split_action(self, actions: Collection[str]) -> tuple[str, str]:
        """The action that the argument starts with, if any, and the rest."""
        word, _, rest = self.command.argument.partition(" ")
        return (word, rest.strip()) if word in actions else ("", self.command.argument)

    def record_id(self) -> str:
        """The journal's id for this very message; empty if it is not recorded. It blocks."""
        return self.group.journal.id_of(self.person.id, self.message_id, self.said_at, 0)

    def with_prefix(self, text: str) -> str:
        """Our own text, with each hint such as `§memory why` in the form that the member used."""
        return spelled(text, self.prefix, self.command.chinese)
