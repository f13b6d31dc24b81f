"""What ends with time: stale to-dos and errors, old packets, and the journal if the operator limits it."""

from datetime import date, timedelta

from ..dream.batches import read_up_to
from ..journal.announcements import standing_since
from ..journal.clocks import DAY, is_behind
from ..journal.records import READABLE, Record
from ..journal.shards import lines_of, parse
from ..memory.facts import Change, Fact
from ..workspace import Group
from .derived import STORES
from .wrong_clock import believed_time

OVERDUE_DAYS = 14
UNDATED_TODO_DAYS = 30
ERROR_DAYS = 14
_BEARABLE_LEAP = 31 * DAY
"""For facts, which can come back, and packets, which only explain a run. The journal waits after a smaller one."""


def apply_lifetimes(group: Group, now: int) -> None:
    _revive_facts(group, now)
    expire_facts(group, _unless_far(now, believed_time(group, now)))
    apply_retention(group, now)


def _unless_far(now: int, believed: int) -> int:
    return now if now - believed <= _BEARABLE_LEAP else believed


def _revive_facts(group: Group, now: int) -> None:
    """Take back the expiries that are dated in the future. What is stale all the same expires again."""
    with group.store.reading() as reader:
        early = [change for change in reader.changes("op", ["expire"]) if change.made_at > now + DAY]
    if early and not is_behind(group.journal, now):
        with group.store.writing() as transaction:
            transaction.delete(early)


def expire_facts(group: Group, now: int) -> None:
    today = group.workspace.today(now)
    if any(_is_stale(fact, today, now) for fact in group.facts()):
        with group.store.writing() as transaction:
            for fact in (fact for fact in transaction.facts() if _is_stale(fact, today, now)):
                transaction.write(Change(**fact.stated(source="clock"), fact=fact.number, op="expire", made_at=now))


def _is_stale(fact: Fact, today: date, now: int) -> bool:
    if fact.kind == "待办" and fact.due:
        return fact.due < (today - timedelta(OVERDUE_DAYS)).isoformat()
    days = {"待办": UNDATED_TODO_DAYS, "错误": ERROR_DAYS}.get(fact.kind)
    return days is not None and now - fact.said_at > days * DAY


def apply_retention(group: Group, now: int) -> None:
    believed = believed_time(group, now)
    if days := group.settings.journal_days:
        _trim_journal(group, believed - days * DAY)
    for store in STORES:
        store(group).catch_up(now, _unless_far(now, believed))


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
