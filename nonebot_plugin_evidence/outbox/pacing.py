"""Space out what is sent, since QQ bans an account that sends in bursts."""

import asyncio
import time

_KEYS_KEPT = 1000


class Pace:
    """For each key, `burst` messages at once, and then one in each `interval`."""

    def __init__(self, interval: float, burst: int) -> None:
        self.interval, self._burst = interval, burst
        self._last: dict[str, float] = {}

    async def wait(self, key: str) -> None:
        now = time.monotonic()
        rested = now - self._burst * self.interval
        if len(self._last) > _KEYS_KEPT:
            self._last = {other: last for other, last in self._last.items() if last > rested}
        turn = self._last[key] = max(self._last.get(key, rested), rested) + self.interval
        await asyncio.sleep(turn - now)


class Pacing:
    """Replies and posts alike wait for their chat, and then for their account."""

    def __init__(self, interval: float) -> None:
        self.chats, self.accounts = Pace(2 * interval, 5), Pace(interval, 10)
