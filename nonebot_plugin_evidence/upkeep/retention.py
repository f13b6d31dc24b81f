"""What is deleted with time: old packets, and the journal if the operator limits it."""

from ..dream.batches import read_up_to
from ..journal.announcements import standing_since
from ..journal.clocks import DAY
from ..journal.records import READABLE, Record
from ..journal.shards import lines_of, parse
from ..workspace import Group
from .derived import STORES
from .wrong_clock import believed_time

_BEARABLE_LEAP = 31 * DAY
"""For packets, which only explain a run. The journal waits after a smaller one."""


def apply_retention(group: Group, now: int) -> None:
    believed = believed_time(group, now)
    if days := group.settings.journal_days:
        _trim_journal(group, believed - days * DAY)
    for store in STORES:
        store(group).catch_up(now, now if now - believed <= _BEARABLE_LEAP else believed)


def _trim_journal(group: Group, before: int) -> None:
    """Delete the shards that are wholly old and wholly read, but for the announcements that still stand."""
    journal, read = group.journal, read_up_to(group)
    kept = standing_since(journal, before)

    def may_go(record: Record) -> bool:
        is_read = record.kind not in READABLE or record.seq <= (
            read.imported if record.origin == "import" else read.live
        )
        return is_read and record.time < before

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
