"""What is deleted with time: old packets, and the journal if the operator limits it."""

from functools import partial

from msgspec import structs

from ...dream.batches import read_state
from ...journal.announcements import standing_since
from ...journal.clocks import DAY, believed_time, clock_error, is_behind
from ...journal.records import READABLE, Record, time_of
from ...journal.shards import lines_of, parse
from ...memory.workspace import Group
from ...settings import next_fire
from .derived import STORES

_BEARABLE_LEAP = 31 * DAY
"""For packets, which only explain a run. The journal waits after a smaller one."""


def apply_retention(group: Group, now: int) -> None:
    _redate_runs(group, now)
    believed = believed_time(group.journal, now, partial(next_fire, group.settings.dream_cron, group.settings.zone))
    if days := group.settings.journal_days:
        _trim_journal(group, believed - days * DAY)
    if now - believed <= _BEARABLE_LEAP and not clock_error(group.journal.state(), now):
        believed = now
    for store in STORES:
        store(group).catch_up(now, believed)


def _trim_journal(group: Group, before: int) -> None:
    """Delete the shards that are wholly old and wholly read, but for the announcements that still stand."""
    journal, read = group.journal, read_state(group)
    kept = standing_since(journal, before)

    def may_go(record: Record) -> bool:
        return record.time < before and (record.kind not in READABLE or read.has_read(record))

    for shard in journal.shards(0, before):
        with journal.locked():
            # The last arrival is the likeliest to be unread. A shard that nothing can parse has not been read either.
            verdicts = map(may_go, parse(reversed(lines_of(journal.content(shard)))))
            if not (next(verdicts, False) and all(verdicts)):
                continue
            if not (records := {record.id for record in journal.read(shard)} - kept):
                continue
            journal.rewrite(shard, lambda record: record if record.id in kept else None, keep_damaged=False)
        for store in STORES:
            store(group).trim(records)


def _redate_runs(group: Group, now: int) -> None:
    """A run that is dated in the future would stay the newest. It gets the time of the last message that it read."""
    with group.store.reading() as reader:
        ahead = any(packet.started_at > now + DAY for packet in reader.packets(1))
    if ahead and not is_behind(group.journal, now):
        with group.store.writing() as transaction:
            for packet in (packet for packet in transaction.packets() if packet.started_at > now + DAY):
                times = (time_of(record) for row in packet.details.rows for record in row)
                read = max((time for time in times if time < now), default=now - 1)
                transaction.save_packet(structs.replace(packet, started_at=read, rendered=False))
