"""Decide which records a run reads, and cut them into batches of a packet each."""

import math
from abc import ABC, abstractmethod
from array import array
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

from ..journal.records import SPOKEN, Record
from ..journal.shards import Damage, Shard
from ..journal.window import Window, said_order
from ..memory.store import Transaction
from ..workspace import Group

MESSAGES_PER_PACKET = 1000
_STRETCHED = 3000
"""A backlog beyond the cap gets fewer, thinner packets, up to this many messages each, before any of it waits."""
_CONTEXT_RECORDS = 300


@dataclass
class Batch:
    records: list[Record]
    earlier: list[Record]
    damage: Damage
    window: Window | None = None
    positions: dict[str, object] = field(default_factory=dict)
    """To be saved in the transaction that commits the batch."""

    @property
    def messages(self) -> int:
        return sum(record.kind in SPOKEN for record in self.records)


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
        self._updater = _updater(group)
        self._group = group
        self._imports = f"{self._updater} imports"

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    def save(self, transaction: Transaction, batch: Batch) -> None:
        for name, value in batch.positions.items():
            transaction.set_position(self._state.id, name, value)

    def has_unlearnt_imports(self) -> bool:
        return self._state.last_import_seq > read_up_to(self._group).imported

    def _position(self, name: str) -> str:
        with self._group.store.reading() as reader:
            return reader.position(self._state.id, name)

    def _cut(self, total: int, cap: int, largest: int) -> int:
        """Set the counts, and return the size of a batch."""
        self.packets = min(max(round(total / MESSAGES_PER_PACKET), min(total, 1)), cap or total)
        size = min(math.ceil(total / max(self.packets, 1)), largest)
        self.messages = min(total, size * self.packets)
        self.left = total - self.messages
        return size


class CursorPlan(Plan):
    """What arrived since the last success."""

    def __init__(self, group: Group, cap: int) -> None:
        super().__init__(group)
        self._cursor = read_up_to(group).live
        self._spans: dict[Shard, tuple[int, int]] = {}
        arrivals = array("q")
        for shard in self._journal.arrived_after(self._cursor):
            if new := self._new_in(shard, self._cursor, self._state.last_seq):
                self._spans[shard] = new[0].seq, new[-1].seq
                arrivals.extend(record.seq for record in new if record.kind in SPOKEN)
        size = self._cut(len(arrivals), cap, _STRETCHED)
        in_order = sorted(arrivals)
        self._ends = in_order[size - 1 : self.messages - 1 : size] if size else []
        self._ends.append(in_order[self.messages - 1] if self.left else self._state.last_seq)

    def batches(self) -> Iterator[Batch]:
        start = self._cursor
        for end in self._ends:
            if end > start:
                damage = Damage()
                shards = [shard for shard, (first, last) in self._spans.items() if first <= end and last > start]
                records = sorted(
                    (r for shard in shards for r in self._new_in(shard, start, end, damage)), key=said_order
                )
                yield Batch(records, self._before(records, start), damage, positions={self._updater: end})
            start = end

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
        self._window = window
        key = blake2b(repr((window, self._state.last_import_seq)).encode(), digest_size=8).hexdigest()
        self._bookmark = f"{self._updater} bookmark {key}"
        self._after = tuple(map(int, self._position(self._bookmark).split()))
        self.resumed = bool(self._after)
        total = sum(1 for _ in self._messages())
        self._size = self._cut(total, cap, _STRETCHED if window.hours else MESSAGES_PER_PACKET * 3 // 2)

    def batches(self) -> Iterator[Batch]:
        damage = Damage()
        spoken = self._messages(damage)
        # "The last hours" moves with the clock, so it cannot be resumed. Its newest part matters most.
        recent = deque(
            (record for _, record in islice(spoken, self.left if self._window.hours else 0)), _CONTEXT_RECORDS
        )
        for number in range(1, self.packets + 1):
            placed = list(islice(spoken, self._size))
            if not placed:
                return
            records = sorted((record for _, record in placed), key=said_order)
            is_whole = self.packets == 1 and not self.left and not self.resumed
            batch = Batch(records, list(recent), Damage(damage.lines), self._window if is_whole else None)
            is_last = number == self.packets and not self.left
            if not self._window.hours and not is_whole:
                batch.positions[self._bookmark] = "" if is_last else " ".join(map(str, placed[-1][0]))
            if is_last and self._covers_imports():
                batch.positions[self._imports] = self._state.last_import_seq
            yield batch
            recent.extend(records)
            damage.lines = 0

    def _messages(self, damage: Damage | None = None) -> Iterator[tuple[tuple[int, ...], Record]]:
        """Each with its place in reading order. Time alone is none: a day's later shard may hold its earlier talk."""
        for shard in self._window.shards_in(self._journal):
            where = int(shard.day.replace("-", "")), shard.part
            for record in self._window.read_shard(self._journal, shard, damage) if where >= self._after[:2] else ():
                place = (*where, *said_order(record))
                if record.kind in SPOKEN and record.seq <= self._state.last_seq and place > self._after:
                    yield place, record

    def _covers_imports(self) -> bool:
        learnt = read_up_to(self._group).imported
        if self._window == Window() or self._state.last_import_seq <= learnt:
            return True
        inside = set(self._window.shards_in(self._journal))
        return all(
            shard in inside and self._window.holds(record)
            for shard in self._journal.arrived_after(learnt)
            for record in self._journal.read(shard)
            if record.origin == "import" and record.seq > learnt
        )


def plan(group: Group, window: Window | None, cap: int | None) -> Plan:
    """The built-in updater costs nothing, so only a model's packets are capped by default."""
    cap = cap or (group.settings.packets_per_run if group.settings.llm_base_url else 0)
    return WindowPlan(group, window, cap) if window else CursorPlan(group, cap)


class Judged(NamedTuple):
    """The arrival numbers up to which records have been judged."""

    live: int
    imported: int


def read_up_to(group: Group) -> Judged:
    journal = group.journal.state().id
    with group.store.reading() as reader:
        live, imported = (int(reader.position(journal, _updater(group) + suffix) or 0) for suffix in ("", " imports"))
    return Judged(live, imported)


def _updater(group: Group) -> str:
    """Each has positions of its own, so that a model set up later still judges what the built-in updater has read."""
    return "model" if group.settings.llm_base_url else "builtin"
