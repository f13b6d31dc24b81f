"""How often a member may ask or send a command, and how long a request waits for its confirmation."""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Literal

from ..errors import InputError

_MAX_PENDING = 2
_CONFIRM_SECONDS = 300
_HASTY, _COMMANDS_KEPT = 5, 2000


@dataclass
class _Questions:
    free_at: float = 0
    pending: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class QuestionLimit:
    def __init__(self, cooldown: float) -> None:
        self._cooldown = cooldown
        self._askers: dict[tuple[str, str], _Questions] = {}

    @asynccontextmanager
    async def turn(self, group_id: str, member: str) -> AsyncIterator[None]:
        """A member's questions take turns, since each builds on the last."""
        now = time.monotonic()
        self._askers = {key: asker for key, asker in self._askers.items() if asker.free_at > now or asker.pending}
        asker = self._askers.setdefault((group_id, member), _Questions())
        if (wait := math.ceil(asker.free_at - now)) > 0:
            raise InputError("Cooling down.", f"问得太快了，请 {wait} 秒后再问")
        if asker.pending == _MAX_PENDING:
            raise InputError("Still answering.", "前面的问题还没答完，请稍等")
        asker.free_at = now + self._cooldown
        asker.pending += 1
        try:
            async with asker.turn:
                yield
        finally:
            asker.pending -= 1


class Confirmations:
    def __init__(self) -> None:
        self._asked_at: dict[tuple[str, str], int] = {}

    def confirm(self, group_id: str, member: str, now: int, confirmed: bool) -> bool:
        """A confirmation that follows no recent request counts as the request."""
        self._asked_at = {key: asked for key, asked in self._asked_at.items() if now - asked <= _CONFIRM_SECONDS}
        if confirmed and self._asked_at.pop((group_id, member), 0):
            return True
        self._asked_at[group_id, member] = now
        return False


class Allowance:
    """How much each key may spend within any stretch of so many seconds."""

    def __init__(self, limit: int, seconds: float) -> None:
        self._limit, self._seconds = limit, seconds
        self._history: deque[tuple[float, str, int]] = deque()
        self._spent: Counter[str] = Counter()

    def spend(self, key: str = "", amount: int = 1) -> bool:
        now = time.monotonic()
        while self._history and now - self._history[0][0] > self._seconds:
            _, spender, lapsed = self._history.popleft()
            self._spent[spender] -= lapsed
            if not self._spent[spender]:
                del self._spent[spender]
        if is_allowed := self._spent[key] + amount <= self._limit:
            self._history.append((now, key, amount))
            self._spent[key] += amount
        return is_allowed


@dataclass
class _Commands:
    costs: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=_COMMANDS_KEPT))
    """When each of the last minute's came, and what it counts for."""
    last: object = None
    pending: int = 0
    is_told: bool = False


class FloodLimit:
    """A member's commands in a minute, in all chats together. Ignored ones count too, so a flood gets one notice."""

    def __init__(self, per_minute: int) -> None:
        self._limit = per_minute
        self._members: dict[str, _Commands] = {}

    @contextmanager
    def command(self, member: str, words: object, is_admin: bool) -> Iterator[Literal["serve", "tell", "ignore"]]:
        """Serve it inside the block. One that repeats the last, or does not wait for replies, counts for a fifth."""
        now = time.monotonic()
        self._members = {key: old for key, old in self._members.items() if old.pending or now - old.costs[-1][0] < 60}
        own = self._members.setdefault(member, _Commands())
        is_hasty = words == own.last or own.pending > 1
        own.costs.append((now, max(self._limit / _HASTY, 1) if is_hasty else 0.5 if is_admin else 1))
        own.last = words
        if self._limit and sum(cost for at, cost in own.costs if now - at < 60) > self._limit:
            was_told, own.is_told = own.is_told, True
            yield "ignore" if was_told else "tell"
            return
        own.pending, own.is_told = own.pending + 1, False
        try:
            yield "serve"
        finally:
            own.pending -= 1
