"""Spans in which the bot was away and whose messages the journal still lacks."""

import msgspec

from ..disk import replace_file
from .journal import Journal
from .marks import CLOCK_SLACK
from .records import SPOKEN
from .shards import encode

_KEPT = 20


class Gap(msgspec.Struct, frozen=True):
    since: int
    until: int
    given_up: bool = False


def read_gaps(journal: Journal) -> list[Gap]:
    with journal.locked():
        path = journal.folder / "gaps.json"
        return msgspec.json.decode(path.read_bytes(), type=list[Gap]) if path.exists() else []


def set_gap(journal: Journal, gap: Gap | None) -> None:
    """Replace the one gap that is still to be fetched."""
    with journal.locked():
        gaps = [old for old in read_gaps(journal) if old.given_up and not (gap and old.since == gap.since)]
        replace_file(journal.folder / "gaps.json", encode([*gaps, *([gap] if gap else [])][-_KEPT:]))


def open_gap(journal: Journal, connected_at: int) -> Gap | None:
    """Note the time away before fetching it, so that a restart halfway forgets nothing."""
    starts = [gap.since for gap in read_gaps(journal) if not gap.given_up] or _last_heard(journal, connected_at)
    if not starts:
        return None
    gap = Gap(starts[0], connected_at)
    set_gap(journal, gap)
    return gap


def _last_heard(journal: Journal, connected_at: int) -> list[int]:
    """Messages that arrived since the connection must not count, and QQ's clock is not ours."""
    recent: list[int] = []
    for shard in reversed(journal.shards()):
        times = [r.time for r in journal.read(shard) if r.kind in SPOKEN and r.origin != "import"]
        if before := [time for time in times if time < connected_at - CLOCK_SLACK]:
            return [max(before)]
        recent += times
    return sorted(recent)[:1]
