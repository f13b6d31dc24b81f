"""Decide which records a run reads, and cut them into batches of a packet each."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from ..journal.records import READABLE, Record
from ..journal.replies import Replies
from ..journal.shards import Damage, Shard
from ..journal.window import Window, said_order
from ..language.text import tokens
from ..memory.read_state import AGAIN, READ, ReadState
from ..memory.rows import Cursor, MarkProgress, Row
from ..memory.workspace import Group
from ..settings import Settings

MESSAGES_PER_PACKET = 1000
_STRETCHED = 3000
"""A backlog beyond the cap gets fewer, thinner packets, up to this many messages each, before any of it waits."""
_CONTEXT_RECORDS = 300
_ROW_TOKENS = 25


@dataclass
class Batch:
    records: list[Record]
    earlier: list[Record]
    damage: Damage
    window: Window | None = None
    progress: list[Row] = field(default_factory=list)
    """To be saved in the transaction that commits the batch."""

    @property
    def messages(self) -> int:
        return sum(record.kind in READABLE for record in self.records)


class Plan:
    """What no run has read of a window, or without one of the messages that the bot heard itself.

    It scans once to count, then yields batches oldest first, and holds one shard and one batch at a time.
    """

    def __init__(self, group: Group, window: Window | None, cap: int | None = None, *, last_seq: int = 0) -> None:
        """With `last_seq`, later arrivals are left out. The built-in updater is free, so it has no cap by default."""
        settings, state = group.settings, group.journal.state()
        self._group, self._journal, self._window, self._span = group, group.journal, window, window or Window()
        self._last_import, self.last_seq = state.last_import_seq, last_seq or state.last_seq
        self.covers_new = self._span == Window()
        self.is_afresh = self._span.afresh or bool(self._span.hours)
        self._read = read_state(group)
        self._released, self._marks_read = self._released_since()
        self.skipped = 0
        """The window's messages that were read before."""
        self._shards: list[Shard] = []
        costs = array("l")
        for shard in self._likely_shards():
            records = self._records_in(shard)
            self._read.mark(records if self.is_afresh else (), AGAIN)
            wanted = list(filter(self._wants, records))
            self._shards += [shard] if wanted else []
            costs.extend(_room_needed(record) for record in wanted if record.kind in READABLE)
            self.skipped += sum(record.kind in READABLE for record in records) if window else 0
        self.skipped -= len(costs) if window else 0
        cap = cap or (settings.packets_per_run if settings.llm_base_url else 0)
        largest = MESSAGES_PER_PACKET * 3 // 2 if window and not window.hours else _STRETCHED
        # Of "the last hours", the newest part matters most.
        order = -1 if self._span.hours else 1
        self._sizes = _cut(costs[::order], cap, largest, settings.packet_tokens // 2)[::order]
        self.packets, self.messages = len(self._sizes), sum(self._sizes)
        self.left = len(costs) - self.messages
        """How many the cap leaves out."""

    def batches(self) -> Iterator[Batch]:
        damage, earlier = Damage(), list[Record]()
        unread = (r for shard in self._shards for r in self._records_in(shard, damage) if self._wants(r))
        for _ in range(self.left if self._span.hours else 0):
            _take(unread, 1)
        is_whole = self.packets == 1 and not (self.left or self.skipped)
        for number, size in enumerate(self._sizes, 1):
            is_last = number == self.packets and (self._span.hours or not self.left)
            if not (records := sorted(unread if is_last else _take(unread, size), key=said_order)):
                return
            self._read.mark(records, READ)
            earlier = earlier or self._before(records[0])
            yield Batch(records, earlier, Damage(damage.lines), self._window if is_whole else None, [self.cursor()])
            # Where nothing lies between two batches, the journal need not be read again for the context.
            damage.lines, earlier = 0, records[-_CONTEXT_RECORDS:] if self._window and not self.skipped else []

    def cursor(self) -> Cursor:
        return self._read.row(self._last_import)

    def has_unread_imports(self) -> bool:
        return self._read.has_unread_imports(self._journal, self._last_import)

    def finish(self) -> bool:
        """Once every batch is committed, spare the next run the scan. Returns whether imports remain unread."""
        is_caught_up = self.covers_new and not self.left
        if is_caught_up:
            self._read.cursor.live = self.last_seq
        if not (has_imports := self.has_unread_imports()):
            self._read.cursor.imported = self._last_import
        with self._group.bookkeeping.writing() as transaction:
            transaction.save(self.cursor(), *([self._marks_read] if is_caught_up else []))
        return has_imports

    def _likely_shards(self) -> list[Shard]:
        if self._window:
            return self._window.shards_in(self._journal)
        released = (shard for time in self._released.values() for shard in self._journal.shards(time, time))
        return sorted({*self._journal.arrived_after(self._read.cursor.live), *released})

    def _records_in(self, shard: Shard, damage: Damage | None = None) -> list[Record]:
        return [r for r in self._span.read_shard(self._journal, shard, damage) if r.seq <= self.last_seq]

    def _wants(self, record: Record) -> bool:
        if self._read.has_read(record):
            return record.id in self._released or bool(self._window and self._read.is_wanted_again(record))
        return bool(self._window) or record.origin != "import"

    def _released_since(self) -> tuple[dict[str, int], MarkProgress]:
        """The ids and times of the messages that a run may have passed while they were held back."""
        cursor = self._read.cursor
        with self._group.bookkeeping.reading() as reader:
            read = reader.load(MarkProgress(cursor.journal, f"{cursor.updater} run"))
            news = self._journal.taken_back(read.marks)
            held = news.no_longer_held if self.covers_new else set()
            # One that was held only after a run had learnt from it gets those facts back instead.
            held -= {words.record for change in reader.citing("record", held) for words in change.evidence}
        released = {record.id: record.time for record in filter(None, map(Replies(self._journal).find, held))}
        return released, structs.replace(read, marks=news.marks.count)

    def _before(self, first: Record) -> list[Record]:
        recent = Window(max(first.time - self._group.settings.window_hours * 3600, self._span.since), first.time)
        found: list[Record] = []
        for shard in reversed(recent.shards_in(self._journal)):
            if len(found) < _CONTEXT_RECORDS and shard in (self._span.shards or [shard]):
                found[:0] = (r for r in recent.read_shard(self._journal, shard) if said_order(r) < said_order(first))
        return found[-_CONTEXT_RECORDS:]


def _room_needed(record: Record) -> int:
    """Announcements and essence messages arrive all at once, and each deserves a row."""
    return round(tokens(record.text)) + _ROW_TOKENS if record.origin == "listed" else 0


def _cut(costs: Sequence[int], cap: int, largest: int, room: int) -> list[int]:
    """How many messages each batch gets."""
    packets = max(round(len(costs) / MESSAGES_PER_PACKET), 1)
    size = min(math.ceil(len(costs) / min(packets, cap or packets)), largest)
    sizes, spent = list[int](), 0
    for cost in costs:
        if not sizes or sizes[-1] == size or (spent and cost and spent + cost > room):
            sizes.append(spent := 0)
        sizes[-1] += 1
        spent += cost
    return sizes[: cap or None]


def _take(records: Iterable[Record], messages: int) -> list[Record]:
    taken = []
    for record in records:
        taken.append(record)
        if not (messages := messages - (record.kind in READABLE)):
            break
    return taken


def updater_name(settings: Settings) -> str:
    return "model" if settings.llm_base_url else "builtin"


def read_state(group: Group) -> ReadState:
    """Each updater has its own, so that a model set up later still judges what the built-in updater has read."""
    unread = Cursor(group.journal.state().id, updater_name(group.settings))
    with group.store.reading() as reader:
        return ReadState(reader.load(unread))
