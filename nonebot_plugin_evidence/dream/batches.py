"""Decide which records a run reads, and cut them into batches of a packet each."""

import math
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import islice

from msgspec import Struct, structs

from ..journal.records import READABLE, Record
from ..journal.replies import Replies
from ..journal.shards import Damage, Shard
from ..journal.window import Window, said_order
from ..language.text import tokens
from ..memory.rows import Bookmark, Cursor, MarkProgress, Row
from ..settings import Settings
from ..workspace import Group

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


class Extent(Struct):
    """When some messages were said, and the last arrival among those that were heard and those that were imported."""

    first_said: int = 0
    last_said: int = 0
    last_live: int = 0
    last_import: int = 0

    def add(self, record: Record) -> None:
        self.first_said = min(self.first_said or record.time, record.time)
        self.last_said = max(self.last_said, record.time)
        if record.origin == "import":
            self.last_import = max(self.last_import, record.seq)
        else:
            self.last_live = max(self.last_live, record.seq)


class Plan(ABC):
    """Scans once to count, then yields batches oldest first. It holds one shard and one batch at a time."""

    messages: int
    """How many this run will read."""
    left: int = 0
    """How many the cap leaves out."""
    packets: int
    resumed = False

    def __init__(self, group: Group) -> None:
        self._journal = group.journal
        self._state = group.journal.state()
        self._start = read_up_to(group)
        self._group = group

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    def has_unlearnt_imports(self) -> bool:
        return self._state.last_import_seq > read_up_to(self._group).imported

    def _cut(self, total: int, cap: int, largest: int) -> int:
        """Set the counts, and return the size of a batch."""
        wanted = max(round(total / MESSAGES_PER_PACKET), 1) if total else 0
        self.packets = min(wanted, cap) if cap else wanted
        size = min(math.ceil(total / max(self.packets, 1)), largest)
        self.messages = min(total, size * self.packets)
        self.left = total - self.messages
        return size


class CursorPlan(Plan):
    """What arrived since the last success, and what has been released since."""

    def __init__(self, group: Group, cap: int) -> None:
        super().__init__(group)
        self._cursor = self._start.live
        self._spans: dict[Shard, tuple[int, int]] = {}
        arrivals, listed = array("q"), list[Record]()
        for shard in self._journal.arrived_after(self._cursor):
            if new := self._new_in(shard, self._cursor, self._state.last_seq):
                self._spans[shard] = new[0].seq, new[-1].seq
                arrivals.extend(record.seq for record in new if record.kind in READABLE)
                listed += (record for record in new if record.origin == "listed" and record.kind in READABLE)
        size = self._cut(len(arrivals), cap, _STRETCHED)
        in_order = sorted(arrivals)
        self._ends = in_order[size - 1 : self.messages - 1 : size] if size else []
        self._ends.append(in_order[self.messages - 1] if self.left else self._state.last_seq)
        if cuts := [seq for seq in _cuts_among(listed, group.settings.packet_tokens // 2) if seq < self._ends[-1]]:
            self._ends = sorted({*self._ends, *cuts})[: cap or None]
            self.packets, self.messages = len(self._ends), bisect_right(in_order, self._ends[-1])
            self.left = len(in_order) - self.messages
        self._released, self._marks_read = self._released_since()
        self.messages += len(self._released)
        self.packets = self.packets or int(bool(self._released))

    def batches(self) -> Iterator[Batch]:
        start, released = self._cursor, self._released
        for end in self._ends:
            if end > start or released:
                damage = Damage()
                shards = [shard for shard, (first, last) in self._spans.items() if first <= end and last > start]
                new = (r for shard in shards for r in self._new_in(shard, start, end, damage))
                records = sorted((*released, *new), key=said_order)
                earlier = [record for record in self._before(records, start) if record not in released]
                yield Batch(
                    records, earlier, damage, progress=[structs.replace(self._start, live=end), self._marks_read]
                )
            start, released = end, []

    def _released_since(self) -> tuple[list[Record], MarkProgress]:
        """The messages that were held back when the cursor passed them."""
        with self._group.bookkeeping.reading() as reader:
            read = reader.load(MarkProgress(self._start.journal, f"{self._start.updater} run"))
            news = self._journal.taken_back(read.marks)
            held = news.no_longer_held
            # One that was held only after a run had learnt from it gets those facts back instead.
            held -= {words.record for change in reader.citing("record", held) for words in change.evidence}
        passed = [
            record
            for record in filter(None, map(Replies(self._journal).find, sorted(held)))
            if record.seq <= (self._start.imported if record.origin == "import" else self._start.live)
        ]
        return passed, structs.replace(read, marks=news.marks.count)

    def _new_in(self, shard: Shard, start: int, end: int, damage: Damage | None = None) -> list[Record]:
        return [r for r in self._journal.read(shard, damage) if start < r.seq <= end and r.origin != "import"]

    def _before(self, records: list[Record], start: int) -> list[Record]:
        if not records:
            return []
        window = Window(records[0].time - self._group.settings.window_hours * 3600, records[0].time)
        found: list[Record] = []
        for shard in reversed(window.shards_in(self._journal)):
            found[:0] = (r for r in window.read_shard(self._journal, shard) if r.seq <= start or r.origin == "import")
            if len(found) >= _CONTEXT_RECORDS:
                break
        return found[-_CONTEXT_RECORDS:]


class WindowPlan(Plan):
    """An explicit window. A bookmark lets the same command go on after an interruption, or past the cap."""

    def __init__(self, group: Group, window: Window, cap: int) -> None:
        super().__init__(group)
        self.window = window
        key = blake2b(repr((window, self._state.last_import_seq)).encode(), digest_size=8).hexdigest()
        self._bookmark = partial(Bookmark, self._start.journal, self._start.updater, key)
        with group.bookkeeping.reading() as reader:
            last = reader.load(self._bookmark())
        self._after, self.resumed = (last.day, last.part, last.time, last.seq), bool(last.seq)
        total, self.extent = 0, Extent()
        for _, record in self._messages():
            total += 1
            self.extent.add(record)
        self._size = self._cut(total, cap, _STRETCHED if window.hours else MESSAGES_PER_PACKET * 3 // 2)

    def batches(self) -> Iterator[Batch]:
        damage = Damage()
        spoken = self._messages(damage)
        # "The last hours" moves with the clock, so it cannot be resumed. Its newest part matters most.
        recent = deque(
            (record for _, record in islice(spoken, self.left if self.window.hours else 0)), _CONTEXT_RECORDS
        )
        for number in range(1, self.packets + 1):
            placed = list(islice(spoken, self._size))
            if not placed:
                return
            records = sorted((record for _, record in placed), key=said_order)
            is_whole = self.packets == 1 and not self.left and not self.resumed
            batch = Batch(records, list(recent), Damage(damage.lines), self.window if is_whole else None)
            is_last = number == self.packets and not self.left
            if not self.window.hours and not is_whole:
                batch.progress.append(self._bookmark() if is_last else self._bookmark(*placed[-1][0]))
            if is_last and self._covers_imports():
                batch.progress.append(structs.replace(self._start, imported=self._state.last_import_seq))
            yield batch
            recent.extend(records)
            damage.lines = 0

    def _messages(self, damage: Damage | None = None) -> Iterator[tuple[tuple[int, ...], Record]]:
        """Each with its place in reading order. Time alone is none: a day's later shard may hold its earlier talk."""
        for shard in self.window.shards_in(self._journal):
            where = int(shard.day.replace("-", "")), shard.part
            for record in self.window.read_shard(self._journal, shard, damage) if where >= self._after[:2] else ():
                place = (*where, *said_order(record))
                if record.kind in READABLE and record.seq <= self._state.last_seq and place > self._after:
                    yield place, record

    def _covers_imports(self) -> bool:
        learnt = self._start.imported
        if self.window == Window() or self._state.last_import_seq <= learnt:
            return True
        inside = set(self.window.shards_in(self._journal))
        return all(
            shard in inside and self.window.holds(record)
            for shard in self._journal.arrived_after(learnt)
            for record in self._journal.read(shard)
            if record.origin == "import" and record.seq > learnt
        )


def _cuts_among(listed: list[Record], room: int) -> Iterator[int]:
    """Announcements and essence messages arrive all at once, and each deserves a row. These ends leave room for that."""
    spent = 0.0
    for record in sorted(listed, key=lambda record: record.seq):
        cost = tokens(record.text) + _ROW_TOKENS
        if spent and spent + cost > room:
            yield record.seq - 1
            spent = 0
        spent += cost


def plan(group: Group, window: Window | None, cap: int | None) -> Plan:
    """The built-in updater costs nothing, so only a model's packets are capped by default."""
    cap = cap or (group.settings.packets_per_run if group.settings.llm_base_url else 0)
    return WindowPlan(group, window, cap) if window else CursorPlan(group, cap)


def updater_name(settings: Settings) -> str:
    return "model" if settings.llm_base_url else "builtin"


def read_up_to(group: Group) -> Cursor:
    """Each updater has its own, so that a model set up later still judges what the built-in updater has read."""
    unread = Cursor(group.journal.state().id, updater_name(group.settings))
    with group.bookkeeping.reading() as reader:
        return reader.load(unread)
