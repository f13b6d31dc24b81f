"""Run jobs at cron times, also after the host's clock has been set back."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from apscheduler.job import Job
from apscheduler.triggers.base import BaseTrigger

from ...settings import next_fire

_CHECK_SECONDS = 30


class Cron(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own trigger takes weekday 0 for Monday, and wants both the day and the weekday to match."""

    def __init__(self, cron: str, zone: ZoneInfo) -> None:
        self._cron = cron
        self._zone = zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        fire = next_fire(self._cron, self._zone, int(now.timestamp()))
        return datetime.fromtimestamp(fire, self._zone) if fire else None


async def follow_clock(jobs: Callable[[], list[Job]], clock: Callable[[], int]) -> None:
    """The scheduler sleeps until the time that it worked out, however the clock is set meanwhile.

    A job whose time no longer fits the clock runs at once, and finds out for itself whether anything is owed.
    """
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        for job in (job for job in jobs() if job.next_run_time):
            now = datetime.fromtimestamp(clock(), job.next_run_time.tzinfo)
            if job.next_run_time != job.trigger.get_next_fire_time(None, now):
                job.modify(next_run_time=now)
