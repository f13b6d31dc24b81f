"""Keep a private exchange about a group out of that chat's own journal, where private chats are recorded."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from .events import Fields

_MESSAGES_KEPT = 2000


class Unrecorded:
    def __init__(self) -> None:
        self._messages: dict[tuple[str, str], None] = {}
        self._sending: Counter[str] = Counter()

    def add(self, scope: str, message_id: object) -> None:
        self._messages[scope, str(message_id)] = None
        if len(self._messages) > _MESSAGES_KEPT:
            del self._messages[next(iter(self._messages))]

    @contextmanager
    def sending(self, scope: str) -> Iterator[None]:
        """A gateway may report the bot's message before it has given that message's id."""
        self._sending[scope] += 1
        try:
            yield
        finally:
            self._sending -= Counter([scope])

    def covers(self, scope: str, fields: Fields) -> bool:
        is_own = str(fields.get("user_id")) == str(fields.get("self_id"))
        return (is_own and scope in self._sending) or (scope, str(fields.get("message_id"))) in self._messages
