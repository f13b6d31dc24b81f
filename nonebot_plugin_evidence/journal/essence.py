"""Bring a group's essence list into its journal."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .identity import PAIRING_SECONDS, words_of
from .journal import Journal
from .marks import EVERYONE, Marks
from .records import SPOKEN, Record
from .window import Window


class Essence(NamedTuple):
    record: Record
    is_dated: bool
    """If not, the record has the time at which it was made essence, and was said at any time before."""


def essence_records(journal: Journal, items: Sequence[Essence], earliest: int) -> list[Record]:
    """The messages that the journal lacks, and a notice that marks each. Retention has removed what precedes `earliest`."""
    marks, held = journal.marks(), _held(journal, items)
    records = []
    for at, item in enumerate(items):
        message = item.record
        notice = Record(
            kind="essence", time=message.time, user=message.user, text="add", bot=message.bot, origin="listed"
        )
        if old := held.get(at):
            notice.time, notice.target, notice.message_id = old.time, old.id, old.message_id or old.id
            records.append(notice)
        elif message.text and message.time >= earliest and (item.is_dated or not _may_be_unwanted(message, marks)):
            notice.message_id = message.message_id
            records += [message, notice]
    return records


def _held(journal: Journal, items: Sequence[Essence]) -> dict[int, Record]:
    """The stored message of each item, by its place. One pass, as an undated one may be anywhere."""
    by_user: defaultdict[str, list[tuple[int, Essence, str]]] = defaultdict(list)
    for at, item in enumerate(items):
        by_user[item.record.user].append((at, item, words_of(item.record)))
    shards = {
        shard
        for record, is_dated in items
        for shard in journal.shards(record.time - PAIRING_SECONDS if is_dated else 0, record.time + PAIRING_SECONDS)
    }
    by_id, by_words = {}, {}
    for old in Window(shards=tuple(shards)).read(journal, verbatim=True) if shards else ():
        if old.kind in SPOKEN and old.user in by_user and old.medium != "announcement":
            said = words_of(old)
            for at, (record, is_dated), words in by_user[old.user]:
                earlier_by = record.time - old.time
                if earlier_by < -PAIRING_SECONDS or (is_dated and earlier_by > PAIRING_SECONDS):
                    continue
                if old.message_id == record.message_id:
                    by_id[at] = old
                elif words and words == said:
                    by_words[at] = old
    return by_words | by_id


def _may_be_unwanted(message: Record, marks: Marks) -> bool:
    """Whether an undated message could be from before an erasure, or from a time when recording was off."""
    return any(
        who in marks.erased or any(since <= message.time for since, _ in marks.off_periods.get(who, ()))
        for who in (EVERYONE, message.user)
    )
