"""Erase a member or a group, and scrub recalled words. The tombstone comes first; scrubbing can resume."""

from contextlib import suppress
from hashlib import blake2b

from ...errors import EvidenceError, InputError, StorageError
from ...journal.audience import THE_OPERATOR
from ...journal.clocks import DAY, last_steady_talk, rewind_to_clock
from ...journal.marks import EVERYONE, Mark
from ...journal.records import Record, time_of
from ...language.hidden_names import NAME_KEY, name_key
from ...memory import tables
from ...memory.rows import MarkProgress
from ...memory.workspace import Group, Workspace
from ...system.deferred import sa
from .derived import STORES


def erase(group: Group, member: str, now: int, *, opt_out: bool = False) -> None:
    """`member` may be EVERYONE. With `opt_out`, what they say later is not recorded either."""
    journal = group.journal
    members = journal.roster().members
    whose = {member, *(user for user, known in members.items() if known.is_bot)}
    # Whatever is stored is covered, however it is dated. Once it is deleted, a time in the future is rewound.
    later = (record for shard in journal.shards(now) for record in journal.read(shard) if record.time > now)
    ahead = {record.id: record.time for record in later if member == EVERYONE or record.user in whose}
    heard = last_steady_talk(journal)
    until = max(now, heard.time, _last_dated(group, member), *ahead.values())
    # The gateway's history may bring these again after the rewind.
    marks = [Mark("recall", now, record) for record, time in ahead.items() if time > max(now, heard.time) + DAY]
    # An export may give only a name for them.
    users = [member, *map(name_key, members[member].names if member in members else ())]
    marks += [Mark("erase", until, user=user, heard=heard.time, is_steady=heard.is_steady) for user in users]
    with journal.locked() as state:
        # While it is unknown who had opted out, an erasure may be the repeat of a member's own.
        opt_out = member != EVERYONE and (opt_out or bool(state.pause))
        earlier = journal.mark_count()
        journal.add_marks(marks + [Mark("opt-out", until, user=user) for user in users if opt_out])
    _scrub_now(group, now, earlier)


def _scrub_now(group: Group, now: int, done_at_most: int | None = None) -> None:
    try:
        scrub(group, now, done_at_most)
    except (EvidenceError, OSError) as error:
        raise StorageError(
            "The words are no longer used, but not all are deleted yet. Run this again, or the bot finishes it at its next start or night. Cause: {error}",
            "这些内容已经不再使用，但磁盘上还没删干净，机器人会在夜间或重启后接着删",
            error=error,
        ) from error


def forget_message(group: Group, member: str, message: Record, now: int) -> None:
    """As a recall, however old the message is, and deleted at once."""
    if message.user != member:
        raise InputError("The message is someone else's.", "这条消息不是你发的，只有本人能让我忘掉它")
    group.journal.add_marks([Mark("recall", now, message.id)])
    _scrub_now(group, now)


def _last_dated(group: Group, member: str) -> int:
    """The latest time on anything in the database that the erasure must cover."""
    with suppress(EvidenceError), group.store.reading() as reader:  # The tombstone must not wait for a database.
        changes = reader.changes("fact", [fact.number for fact in reader.facts(THE_OPERATOR, ended=True)])
        times = [change.said_at for change in changes if member in (EVERYONE, change.subject, change.author)]
        runs = [packet.started_at for packet in reader.packets(1) if member == EVERYONE]
        return max([0, *times, *runs])
    return 0


def has_opted_out(group: Group, member: str) -> bool:
    return member in group.journal.marks().opted_out


def opt_in(group: Group, member: str, time: int) -> bool:
    """Returns whether the member had opted out."""
    since = group.journal.marks().off_since
    if member in since:
        # Their names were opted out in the same step as their number.
        names = [user for user in since if user.startswith(NAME_KEY) and since[user] == since[member]]
        group.journal.add_marks([Mark("opt-in", time, user=user) for user in (member, *names)])
    return member in since


def scrub(group: Group, now: int, done_at_most: int | None = None) -> None:
    """Remove from every store whatever a tombstone covers. Marks after `done_at_most` are new, whatever a row says."""
    journal, state = group.journal, group.journal.state()
    with group.store.reading() as reader:
        rows = [reader.load(MarkProgress(state.id, store.name)) for store in STORES]
    with journal.locked():  # One view of the marks, so that no store gets ahead of one that it is made from.
        count = journal.mark_count()
        done = [row.marks if done_at_most is None else min(row.marks, done_at_most) for row in rows]
        news = {marks: journal.taken_back(marks) for marks in set(done) - {count}}
    for store, marks in zip(STORES, done, strict=True):
        if gone := news.get(marks):
            if gone.erased:
                store(group).rebuild(gone)
            elif gone.recalled:
                store(group).forget(gone)
            with group.store.writing() as transaction:
                transaction.save(MarkProgress(state.id, store.name, count))
    _conclude(group, count, now)


def _conclude(group: Group, done: int, now: int) -> None:
    """Note which erasures are complete, after which their times can be corrected."""
    journal = group.journal
    with journal.locked():
        marks = journal.live_marks()
        if marks.unscrubbed and not any(mark.kind == "erase" for mark in journal.marks_after(done)):
            journal.add_marks([Mark("scrubbed", marks.erased[user], user=user) for user in sorted(marks.unscrubbed)])
    rewind_to_clock(journal, now)


def private_record(member: str, message_id: str, said_at: int) -> str:
    """An id for a private message, by which its recall finds what it changed."""
    return f"{said_at}{_ending(member, message_id)}"


def withdraw_recalled(workspace: Workspace, member: str, message_id: str, now: int) -> None:
    if not workspace.has_database:
        return
    table = tables.evidence
    query = sa.select(table.c.group_id, table.c.record).filter_by(member=member)
    with workspace.database.reading() as connection:
        found = connection.execute(query.where(table.c.record.endswith(_ending(member, message_id)))).all()
    if found:
        group_id, record = max(found, key=lambda row: time_of(row.record))  # A gateway may use an id again.
        group = workspace.group(group_id)
        group.journal.add_marks([Mark("recall", now, record)])
        scrub(group, now)


def _ending(member: str, message_id: str) -> str:
    return f"-private-{blake2b(f'{member} {message_id}'.encode(), digest_size=8).hexdigest()}"
