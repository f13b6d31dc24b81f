"""Doubt a host clock that has leapt ahead, and mend what one left behind."""

from msgspec import structs

from ..journal.clocks import DAY, LEAP, is_behind, last_steady_talk, talk_times
from ..journal.journal import Journal
from ..journal.records import time_of
from ..memory.rows import ClockReadings
from ..workspace import Group

_LONGEST_PAUSE = 32 * DAY
"""Between two readings of the same clock, under a monthly schedule."""


def believed_time(group: Group, now: int) -> int:
    """`now`, unless the clock has leapt. Then the time before the leap, until a later night bears the clock out.

    It is borne out once members' messages agree with it, or once it has run on for a week in a silent group.
    """
    heard = last_steady_talk(group.journal)
    start = heard.time or now
    with group.bookkeeping.reading() as reader:
        readings = reader.load(ClockReadings(start, start))
    if heard.is_steady:
        readings.believed = max(readings.believed, heard.time)
    if now - readings.believed <= LEAP:
        readings.believed, readings.leapt_at = now, 0
    elif not readings.leapt_at or abs(now - readings.latest) > _LONGEST_PAUSE:
        readings.leapt_at, readings.leapt_seq = now, group.journal.state().last_seq
    elif _is_borne_out(group.journal, readings, now):
        readings.believed, readings.leapt_at = now, 0
    readings.latest = now
    with group.bookkeeping.writing() as transaction:
        transaction.save(readings)
    return readings.believed


def _is_borne_out(journal: Journal, readings: ClockReadings, now: int) -> bool:
    held = now - readings.leapt_at
    if any(talk_times(journal, readings.leapt_at - DAY, now)):
        return held >= DAY // 2
    # Talk that goes on under other dates says that the clock is still wrong.
    arrivals = journal.arrivals(readings.leapt_seq, journal.state().last_seq)
    return held >= LEAP and not any(record.kind == "message" and record.origin == "live" for record in arrivals)


def redate_runs(group: Group, now: int) -> None:
    """A run that is dated in the future would stay the newest. It gets the time of the last message that it read."""
    with group.store.reading() as reader:
        ahead = any(packet.started_at > now + DAY for packet in reader.packets(1))
    if ahead and not is_behind(group.journal, now):
        with group.store.writing() as transaction:
            for packet in (packet for packet in transaction.packets() if packet.started_at > now + DAY):
                times = (time_of(record) for row in packet.details.rows for record in row)
                read = max((time for time in times if time < now), default=now - 1)
                transaction.save_packet(structs.replace(packet, started_at=read, rendered=False))
