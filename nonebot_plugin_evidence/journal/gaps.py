"""Spans in which the bot was away and whose messages the journal still lacks."""

from collections.abc import Collection

import msgspec

from ..disk import DamagedError, replace_file
from .clocks import DAY, is_behind
from .journal import Journal
from .shards import encode

_FILE = "gaps.json"
_KEPT = 20
_QUIET_SECONDS = DAY // 2
"""A silence this long proves nothing about where an export begins or ends."""


class Gap(msgspec.Struct, frozen=True, order=True):
    since: int
    until: int
    given_up: bool = False


def read_gaps(journal: Journal) -> list[Gap]:
    """Oldest first."""
    path = journal.folder / _FILE
    with journal.locked():
        try:
            return msgspec.json.decode(path.read_bytes(), type=list[Gap]) if path.exists() else []
        except msgspec.DecodeError as error:
            raise DamagedError(
                f"{path} is damaged ({error}). Restore it, or delete it.",
                "记录缺口的文件损坏，详情请看机器人日志",
                operator=f"{path} 已损坏（{error}）。请从备份恢复，或者删掉它。",
            ).at(path) from None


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
    if any(gap.until > now + DAY for gap in gaps) and not is_behind(journal, now):
        _save(journal, [Gap(gap.since, min(gap.until, now), gap.given_up) for gap in gaps if gap.since < now])


def add_gap(journal: Journal, gap: Gap) -> None:
    with journal.locked():
        others = []
        for old in read_gaps(journal):
            if old.given_up == gap.given_up and old.since <= gap.until and gap.since <= old.until:
                gap = _joined(old, gap)
            elif not (old.given_up and gap.since <= old.since and old.until <= gap.until):
                others.append(old)
        gaps = sorted([*others, gap])
        _save(journal, [_joined(*gaps[:2]), *gaps[2:]] if len(gaps) > _KEPT else gaps)


def narrow_gaps(journal: Journal, fetched: Collection[Gap], reached: int, *, give_up: bool) -> None:
    """History was stored back to `reached`. What lies before that remains of each fetched gap."""
    with journal.locked():
        gaps = [
            Gap(gap.since, min(gap.until, reached), give_up) if gap in fetched else gap
            for gap in read_gaps(journal)
            if gap not in fetched or gap.since < reached
        ]
        _save(journal, gaps)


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
            _save(journal, remaining)


def _joined(one: Gap, other: Gap) -> Gap:
    return Gap(min(one.since, other.since), max(one.until, other.until), one.given_up and other.given_up)


def _save(journal: Journal, gaps: list[Gap]) -> None:
    replace_file(journal.folder / _FILE, encode(gaps))
