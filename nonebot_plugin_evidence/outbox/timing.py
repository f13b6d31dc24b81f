"""When a digest is posted, and when a to-do or an event is announced. Every datetime is in the bot's zone."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from ..language.dates.moments import Due, part_of_day
from ..memory.rows import GroupSettings
from ..settings import Settings, next_fire

LATE_SECONDS = 4 * 3600
"""A bot that was away makes up a digest for this long."""
HOUR = timedelta(hours=1)
_NIGHT_BEGINS, _NIGHT_ENDS = time(23), time(7)
_EARLY = time(9)
"""What is due before this is announced on the evening before."""
_EVENING_BEGINS, _EVENING = time(17), time(20)
_MORNING_WORDS = ("凌晨", "清晨", "早", "早上", "早晨", "上午")


class Slot(NamedTuple):
    """The stretch in which a reminder is of use."""

    opens: datetime
    closes: datetime
    is_timed: bool

    def is_open(self, now: datetime) -> bool:
        return self.opens <= now < self.closes and not self._would_wake(now)

    def _would_wake(self, now: datetime) -> bool:
        if not is_night(now) or now < self.opens + HOUR / 2:
            return False
        if not self.is_timed:
            return True
        # Something in the small hours that was learnt late is told before midnight, or else an hour ahead.
        is_tonight = is_night(self.closes - HOUR) and now.time() >= _NIGHT_BEGINS
        return now < self.closes - HOUR and not is_tonight


def next_post_time(settings: Settings, after: int, at: str = "") -> int | None:
    """`at` is a group's own HH:MM, which stands in for the operator's schedule."""
    hour, _, minute = at.partition(":")
    return next_fire(f"{int(minute)} {int(hour)} * * *" if at else settings.digest_cron, settings.zone, after)


def this_morning(settings: Settings, now: int, at: str = "") -> int | None:
    """The latest scheduled time, unless it is too long ago."""
    latest = None
    while (morning := next_post_time(settings, latest or now - LATE_SECONDS, at)) and morning <= now:
        latest = morning
    return latest


def usual_time(settings: Settings, own: GroupSettings, now: datetime) -> time:
    midnight = datetime.combine(now.date(), time(), now.tzinfo)
    first = next_post_time(settings, int(midnight.timestamp()) - 1, own.remind_at)
    return datetime.fromtimestamp(first, settings.zone).time() if first else time(8, 30)


def is_night(moment: datetime) -> bool:
    return not _NIGHT_ENDS <= moment.time() < _NIGHT_BEGINS


def slot_of(due: Due, text: str, usual: time, now: datetime) -> Slot:
    """`usual` is the group's reminder time."""

    def on(day: date, clock: time) -> datetime:
        return datetime.combine(day, clock, now.tzinfo)

    day, speaks_of_tomorrow = date.fromisoformat(due.day), usual >= _EVENING_BEGINS
    eve = on(day - timedelta(1), usual if speaks_of_tomorrow else _EVENING)
    if due.time:
        moment = on(day, time.fromisoformat(due.time))
        return Slot(min(eve, moment - HOUR) if moment.time() < _EARLY else moment - HOUR, moment, True)
    part = part_of_day(text, now)
    if part in _MORNING_WORDS:
        return Slot(eve, on(day, time(12) if part == "上午" else _EARLY), False)
    closes = on(day, time(18) if part == "下午" else time.max)
    return Slot(eve if speaks_of_tomorrow else on(day, usual), closes, False)
