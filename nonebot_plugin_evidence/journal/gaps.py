"""Spans in which the bot was away and whose messages the journal still lacks."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import msgspec

from ..system.disk import JsonFile
from .clocks import DAY, believable, is_behind
from .journal import Journal
from .records import Record

WalkEnding = Literal["reached", "exhausted", "capped", "stalled", "refused"]
"""Only the first two mean that the gateway gave all."""
_KEPT = 20
_QUIET_SECONDS = DAY // 2
"""A silence this long proves nothing about where an export begins or ends."""


class Gap(msgspec.Struct, frozen=True, order=True):
    since: int
    until: int
    given_up: bool = False


class Walk(NamedTuple):
    """What a walk back through a group's history brought."""

    records: list[Record]
    """Oldest first."""
    oldest: int | None
    """The earliest time that was reached. None if the gateway gave nothing."""
    ending: WalkEnding
    emptied: list[Record]
    """Messages that came back without content, as a recalled one does."""
    intact: list[Record]
    """All the others, wanted or not."""
    lags: bool = False
    """The history ends with the last message that the gateway heard, so a gap shows only behind a live one."""

    @classmethod
    def of(cls, found: Sequence[tuple[Record, bool]], since: int, cap: int, ending: WalkEnding) -> "Walk":
        """`found` is oldest first, and says of each message whether it has content."""
        intact = [record for record, has_content in found if has_content]
        emptied = [record for record, has_content in found if not has_content]
        wanted = [item for item in found if item[0].time >= since]
        if len(wanted) > cap:
            found = wanted = wanted[-cap:]
            ending = "capped"
        elif found and found[0][0].time < since:
            ending = "reached"
        records = [record for record, has_content in wanted if has_content]
        return cls(records, found[0][0].time if found else None, ending, emptied, intact)


def _file(journal: Journal) -> JsonFile[list[Gap]]:
    """Not a table: an absence is noted before the next message is stored, also while the database is down."""
    return JsonFile(journal.folder / "gaps.json", list[Gap], list, journal.locked, is_precious=True)


def read_gaps(journal: Journal) -> list[Gap]:
    """Oldest first."""
    return _file(journal).read()


def open_gaps(journal: Journal) -> list[Gap]:
    return [gap for gap in read_gaps(journal) if not gap.given_up]


def note_absence(journal: Journal, connected_at: int, earliest: int = 0) -> None:
    """Call before a connection's first message is stored, which would hide where the journal had stopped.

    `earliest` is where retention cuts the journal, if it does.
    """
    with journal.locked():
        _end_by(journal, connected_at)
        has_talk = any(
            record.origin != "listed" for shard in reversed(journal.shards()) for record in journal.read(shard)
        )
        if since := journal.last_heard(connected_at) if has_talk else earliest:
            add_gap(journal, Gap(min(max(since, earliest), connected_at), connected_at))


def _end_by(journal: Journal, now: int) -> None:
    """A gap that a wrong clock put in the future could never be filled."""
    gaps = read_gaps(journal)
    if not all(believable(gap.until, now) for gap in gaps) and not is_behind(journal, now):
        _file(journal).write([Gap(gap.since, min(gap.until, now), gap.given_up) for gap in gaps if gap.since < now])


def add_gap(journal: Journal, gap: Gap) -> None:
    with journal.locked():
        others = []
        for old in read_gaps(journal):
            if old.given_up == gap.given_up and old.since <= gap.until and gap.since <= old.until:
                gap = _joined(old, gap)
            elif not (old.given_up and gap.since <= old.since and old.until <= gap.until):
                others.append(old)
        gaps = sorted([*others, gap])
        _file(journal).write([_joined(*gaps[:2]), *gaps[2:]] if len(gaps) > _KEPT else gaps)


def narrow_gaps(journal: Journal, fetched: Collection[Gap], reached: int, *, give_up: bool) -> None:
    """History was stored back to `reached`. What lies before that remains of each fetched gap."""
    with journal.locked():
        gaps = [
            Gap(gap.since, min(gap.until, reached), give_up) if gap in fetched else gap
            for gap in read_gaps(journal)
            if gap not in fetched or gap.since < reached
        ]
        _file(journal).write(gaps)


def close_gaps(journal: Journal, first: int, last: int) -> None:
    """An export holds the messages from `first` to `last`. What it misses of a gap by more than a night remains."""
    with journal.locked():
        gaps, remaining = read_gaps(journal), []
        for gap in gaps:
            if last <= gap.since or gap.until <= first:
                remaining.append(gap)
            else:
                ends = Gap(gap.since, first, gap.given_up), Gap(last, gap.until, gap.given_up)
                remaining += (end for end in ends if end.until - end.since > _QUIET_SECONDS)
        if remaining != gaps:
            _file(journal).write(remaining)


def _joined(one: Gap, other: Gap) -> Gap:
    return Gap(min(one.since, other.since), max(one.until, other.until), one.given_up and other.given_up)
