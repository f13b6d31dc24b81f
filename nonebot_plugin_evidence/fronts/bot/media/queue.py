"""A bounded queue for one medium, in which each group takes its turn."""

import asyncio
from collections import Counter

from ....journal.records import Record

MAX_WAITING = 200
"""Messages of one group, and as many again of its admins' and essence pictures, which members' must not crowd out."""


class MediaQueue:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, bool], dict[str, Record]] = {}
        self._lost: Counter[tuple[str, bool]] = Counter()
        self._has_work = asyncio.Event()

    def add(self, group_id: str, message: Record, is_notable: bool = False) -> None:
        waiting = self._waiting.setdefault((group_id, is_notable), {})
        if len(waiting) < MAX_WAITING:
            waiting[message.id] = message
            self._has_work.set()
        elif message.id not in waiting:
            self._lost[group_id, is_notable] += 1

    async def take(self) -> tuple[str, Record, int]:
        """A group, its message, and with its last message, how many there was no room for."""
        while not self._waiting:
            self._has_work.clear()
            await self._has_work.wait()
        source = next(iter(self._waiting))
        waiting = self._waiting.pop(source)
        message = waiting.pop(next(iter(waiting)))
        if waiting:
            self._waiting[source] = waiting
        return source[0], message, 0 if waiting else self._lost.pop(source, 0)
