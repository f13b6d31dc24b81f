"""A span of a journal, and its records in the order they were said."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from .journal import Journal
from .marks import CLOCK_SLACK
from .records import LAST_SECOND, Record
from .shards import Damage, Shard

said_order = attrgetter("time", "seq")


@dataclass(frozen=True)
class Window:
    """Both ends are included. Without any field set, the whole journal."""

    since: int = 0
    until: int = LAST_SECOND
    shards: tuple[Shard, ...] = ()
    hours: int = 0
    afresh: bool = False
    """A run also reads what earlier runs have read. It always does for the last hours."""

    @classmethod
    def last(cls, hours: int, now: int) -> "Window":
        return cls(max(now - hours * 3600, 0), now, hours=hours)

    def shards_in(self, journal: Journal) -> list[Shard]:
        return sorted(set(self.shards)) or journal.shards(self.since, self.end)

    @property
    def end(self) -> int:
        # QQ's clock may run ahead of this host's, and "the last hours" must hold what was said a moment ago.
        return self.until + (CLOCK_SLACK if self.hours else 0)

    def span(self, first: int, last: int) -> tuple[int, int]:
        """The window's ends, with those of its messages where it is open."""
        since = self.since or first or (self.until if self.until < LAST_SECOND else 0)
        return since, self.until if self.until < LAST_SECOND else max(last, since)

    def holds(self, record: Record) -> bool:
        return self.since <= record.time <= self.end

    def read_shard(
        self, journal: Journal, shard: Shard, damage: Damage | None = None, *, verbatim: bool = False
    ) -> list[Record]:
        records = sorted(journal.read(shard, damage, verbatim=verbatim), key=said_order)
        is_inside = not records or (self.holds(records[0]) and self.holds(records[-1]))
        return records if is_inside else list(filter(self.holds, records))

    def read(self, journal: Journal, damage: Damage | None = None, *, verbatim: bool = False) -> Iterator[Record]:
        """Holds one shard at a time."""
        for shard in self.shards_in(journal):
            yield from self.read_shard(journal, shard, damage, verbatim=verbatim)
