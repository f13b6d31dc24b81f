"""A bounded queue for one medium, in which each group takes its turn."""

import asyncio
from collections import Counter
from typing import NamedTuple

from ...journal.records import Record

MAX_WAITING = 200
"""Messages for each `Source`."""


class Source(NamedTuple):
    group_id: str
    is_notable: bool = False
    """Admins' and essence pictures wait apart, so that members' pictures cannot crowd them out."""


class Turn(NamedTuple):
    group_id: str
    message: Record
    lost: int
    """With a source's last message, how many it had no room for."""


class Lane:
    def __init__(self) -> None:
        self._waiting: dict[Source, dict[str, Record]] = {}
        self._lost: Counter[Source] = Counter()
        self._has_work = asyncio.Event()

    def add(self, source: Source, message: Record) -> None:
        waiting = self._waiting.setdefault(source, {})
        if len(waiting) < MAX_WAITING:
            waiting[message.id] = message
            self._has_work.set()
        elif message.id not in waiting:
            self._lost[source] += 1

    async def take(self) -> Turn:
        while not self._waiting:
            self._has_work.clear()
            await self._has_work.wait()
        source = next(iter(self._waiting))
        waiting = self._waiting.pop(source)
        message = waiting.pop(next(iter(waiting)))
        if waiting:
            self._waiting[source] = waiting
        return Turn(source.group_id, message, 0 if waiting else self._lost.pop(source, 0))
