"""Check a clock against the journal, whose members' messages are stamped by QQ and not by this host."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .journal import Journal
from .marks import Mark
from .records import LAST_SECOND, Record

DAY = 86_400
LEAP = 7 * DAY
"""Time that moves this far in one step is doubted."""
_STEADY = 2 * DAY


class Heard(NamedTuple):
    time: int
    is_steady: bool
    """Whether days of talk led up to it. A stray stamp, or one wrong night, leaves no such trail."""


def talk_times(journal: Journal, since: int = 0, until: int = LAST_SECOND) -> Iterator[int]:
    """When members last spoke in each shard, newest shard first."""
    for shard in reversed(journal.shards(since, until)):
        talk = (record for record in journal.read(shard) if record.kind == "message" and record.origin != "listed")
        if times := [record.time for record in talk if since <= record.time <= until]:
            yield max(times)


def last_steady_talk(journal: Journal) -> Heard:
    """The end of the latest stretch of talk that lasted some days. Without one, the end of the first stretch."""
    end = later = 0
    for time in talk_times(journal):
        if not end or later - time > LEAP:
            end = time
        if end - time >= _STEADY:
            return Heard(end, True)
        later = time
    return Heard(end, False)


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
