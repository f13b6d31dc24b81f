"""Which message a reply answers. Each of the bot's accounts knows a message by another id, which an echo gives."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from .journal import Journal, day_of
from .marks import CLOCK_SLACK
from .records import LAST_SECOND, SPOKEN, Record, time_of
from .shards import Shard, parse
from .window import said_order

_DAY = 86_400
_REACH = 30 * _DAY
_SHARDS_KEPT, _RECORDS_KEPT = 32, 64


class Replies:
    """It keeps the shards that it has read, so it is for one piece of work. `pending` are about to be written."""

    def __init__(self, journal: Journal, pending: Sequence[Record] = ()) -> None:
        self._journal = journal
        self._pending = pending
        self._content = lru_cache(_SHARDS_KEPT)(journal.content)
        self._parsed = lru_cache(2)(journal.read)
        # Not a cached method, whose cycle would keep each batch of an import until a collection.
        self._found: dict[str, Record | None] = {}
        self._parents: dict[str, Record | None] = {}

    def find(self, record_id: str) -> Record | None:
        if record_id not in self._found:
            if len(self._found) == _RECORDS_KEPT:
                del self._found[next(iter(self._found))]
            time = time_of(record_id)
            self._found[record_id] = next(self._having("id", record_id, time, time), None)
        return self._found[record_id]

    def reports_of(self, record: Record) -> list[Record]:
        """A message as each account heard it. For a reading, those of its message."""
        first = (self.find(record.target) if record.target else None) or record
        return [first, *(r for r in self._having("target", first.id, first.time, first.time) if r.kind == "echo")]

    def parent_of(self, record_id: str) -> Record | None:
        if record_id not in self._parents:
            record = self.find(record_id)
            self._parents[record_id] = self._parent(self.reports_of(record)) if record else None
        return self._parents[record_id]

    def naming(self, message_id: str, time: int) -> Iterator[Record]:
        """The records that may reply to the message with this OneBot id. Ids collide, so `parent_of` decides."""
        return self._having("reply_to", message_id, time - CLOCK_SLACK, time + _REACH)

    def between(self, since: int, until: int) -> list[Record]:
        stored = (record for shard in self._shards(since, until) for record in self._parsed(shard))
        return [record for record in (*stored, *self._pending) if since <= record.time <= until]

    def _parent(self, reports: list[Record]) -> Record | None:
        """Another account's id counts only if no account finds its own: some gateways agree on ids."""
        elsewhere = None
        for report in (report for report in reports if report.reply_to):
            for named in self._having("message_id", report.reply_to, report.time - _REACH, report.time + CLOCK_SLACK):
                if (named.kind in SPOKEN or named.kind == "echo") and (named.target or named.id) != reports[0].id:
                    if named.bot == report.bot:
                        return self.find(named.target) if named.target else named
                    elsewhere = elsewhere or named
        return self.find(elsewhere.target) if elsewhere and elsewhere.target else elsewhere

    def _having(self, field: str, value: str, since: int, until: int) -> Iterator[Record]:
        """Newest first. Only the lines that hold the value are parsed."""
        pending = (r for r in self._pending if since <= r.time <= until and getattr(r, field) == value)
        yield from sorted(pending, key=said_order, reverse=True)
        needle = f'"{field}":"{value}"'.encode()
        for shard in reversed(self._shards(since, until)):
            content = self._content(shard)
            start = len(content)
            while (at := content.rfind(needle, 0, start)) >= 0:
                start, end = content.rfind(b"\n", 0, at) + 1, content.find(b"\n", at)
                found = self._journal.without_secrets(parse([content[start : end if end >= 0 else None]]))
                yield from (r for r in found if getattr(r, field) == value and since <= r.time <= until)

    def _shards(self, since: int, until: int) -> list[Shard]:
        zone, listed = self._listing
        first, last = (day_of(min(max(time, _DAY), LAST_SECOND), zone) for time in (since, until))
        return [shard for shard in listed if first <= shard.day <= last]

    @cached_property
    def _listing(self) -> tuple[ZoneInfo, list[Shard]]:
        return ZoneInfo(self._journal.state().timezone), self._journal.shards()
