"""All that knows of a wrong clock. It is checked against the journal, whose members' messages are stamped by QQ and not by this host."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .journal import Journal
from .marks import Mark
from .records import LAST_SECOND, Record
from .state import State

DAY = 86_400
LEAP = 7 * DAY
"""Time that moves this far in one step is doubted."""
_STEADY = 2 * DAY


class SteadyTalk(NamedTuple):
    time: int
    is_steady: bool
    """Whether days of talk led up to it. A stray stamp, or one wrong night, leaves no such trail."""


def believable(time: int, now: int) -> int:
    """A time that is still to come was read off a wrong clock, and counts as none."""
    return time if time <= now + DAY else 0


def clock_error(state: State, now: int) -> int:
    """Seconds by which this host is ahead of QQ. 0 if that is within a day, or if the clock has been set since."""
    by_qq, by_host = state.heard
    return by_host - by_qq if abs(by_host - by_qq) > DAY and abs(now - by_host) < abs(now - by_qq) else 0


def believed_time(journal: Journal, now: int, next_night: Callable[[int], int | None]) -> int:
    """For each night's deletions: `now`, or while that is in doubt, the last night that was not.

    A clock that has leapt is believed once a message agrees with it, or once it has run on for a silent week.
    """
    with journal.locked() as state:
        believed, leapt_at, latest = state.nights
        believed = believed or min(state.heard[0] or last_steady_talk(journal).time or now, now)
        if not latest - DAY <= now <= (next_night(latest or believed) or believed) + LEAP:
            leapt_at = now
        is_borne_out = abs(now - state.heard[0]) <= LEAP or now - leapt_at >= LEAP
        if is_borne_out and not clock_error(state, now):
            believed, leapt_at = now, 0
        state.nights = believed, leapt_at, now
        journal.save_state(state)
    return min(believed, now)


def last_steady_talk(journal: Journal) -> SteadyTalk:
    """The end of the latest stretch of talk that lasted some days. Without one, the end of the first stretch."""
    end = later = 0
    for shard in reversed(journal.shards()):
        talk = (record for record in journal.read(shard) if record.kind == "message" and record.origin != "listed")
        if not (time := max((record.time for record in talk), default=0)):
            continue
        if not end or later - time > LEAP:
            end = time
        if end - time >= _STEADY:
            return SteadyTalk(end, True)
        later = time
    return SteadyTalk(end, False)


def is_behind(journal: Journal, now: int) -> bool:
    """Tells a clock that has fallen back from one that was ahead and has been corrected."""
    return now + DAY < max(last_steady_talk(journal).time, journal.marks().heard)


def rewind_to_clock(journal: Journal, now: int) -> None:
    """Bring erasures and switches that are dated in the future back to the present."""
    with journal.locked():
        marks = journal.live_marks()
        if marks.latest > now + DAY and not marks.unscrubbed and not is_behind(journal, now):
            journal.add_marks([Mark("rewind", max(now, marks.heard))])


def rewind_to_talk(journal: Journal, arriving: Sequence[Record]) -> None:
    """The same, on the word of messages that are arriving live. The caller holds the lock."""
    marks = journal.live_marks()
    said = min((r.time for r in arriving if r.kind == "message" and r.origin == "live"), default=LAST_SECOND)
    if marks.latest > said + LEAP and not marks.unscrubbed and said >= marks.heard_steadily:
        heard = last_steady_talk(journal)
        if not heard.is_steady or said + DAY >= heard.time:
            journal.add_marks([Mark("rewind", said - 1)])
