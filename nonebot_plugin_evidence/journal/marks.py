"""Tombstones and other marks on records. They are written before what they concern is touched."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Literal

import msgspec

from .records import Record
from .shards import lines_of

EVERYONE = "*"
CLOCK_SLACK = 120
"""Seconds by which a notice may seem to precede its message: gateways stamp notices with their own clock."""


def name_key(name: str) -> str:
    """Stands for an erased member in exports that give a name but no QQ number."""
    return "name-" + blake2b(name.encode(), digest_size=6).hexdigest()


class Mark(msgspec.Struct, omit_defaults=True, frozen=True):
    kind: Literal["recall", "essence", "plain", "withhold", "erase", "opt-out", "opt-in"]
    time: int
    target: str = ""
    user: str = ""
    message_id: str = ""


@dataclass
class Marks:
    recalled: set[str] = field(default_factory=set)
    essence: set[str] = field(default_factory=set)
    awaited: dict[tuple[str, str], int] = field(default_factory=dict)
    """Recalls that came before their message: the time of each, by author and OneBot id."""
    withheld: set[str] = field(default_factory=set)
    """Records that a provider's moderation refuses."""
    erased: dict[str, int] = field(default_factory=dict)
    """Up to when each member's words are erased. EVERYONE stands for the whole group."""
    opted_out: set[str] = field(default_factory=set)
    count: int = 0

    def add(self, marks: Iterable[Mark]) -> None:
        for mark in marks:
            self.count += 1
            if mark.kind in ("erase", "opt-in"):
                # Opting in moves the tombstone up, so that a backfill cannot fetch what was said in between.
                self.erased[mark.user] = max(mark.time, self.erased.get(mark.user, 0))
                if mark.kind == "opt-in":
                    self.opted_out.discard(mark.user)
            elif mark.kind == "opt-out":
                self.opted_out.add(mark.user)
            elif mark.kind == "withhold":
                self.withheld.add(mark.target)
            elif mark.kind == "essence":
                self.essence.add(mark.target)
            elif mark.kind == "plain":
                self.essence.discard(mark.target)
            elif mark.target:
                self.recalled.add(mark.target)
            else:
                self.awaited[mark.user, mark.message_id] = mark.time

    def awaits(self, record: Record) -> bool:
        return record.time - CLOCK_SLACK <= self.awaited.get((record.user, record.message_id), -1 - CLOCK_SLACK)

    def erases(self, user: str, time: int) -> bool:
        return user in self.opted_out or time <= self.erased.get(user, -1) or time <= self.erased.get(EVERYONE, -1)

    def covers(self, record_id: str, user: str, time: int) -> bool:
        """For what was derived from a record, and knows only this much of it."""
        return record_id in self.recalled or self.erases(user, time)

    def hides(self, record: Record) -> bool:
        """Whether every reader must act as if the record's words were gone."""
        if record.kind == "recalled" or record.id in self.recalled:
            return True
        return bool(self.erased or self.opted_out) and self.erases(record.user, record.time)

    def copy(self) -> "Marks":
        return Marks(**{name: copy(value) for name, value in vars(self).items()})


def read_marks(path: Path) -> list[Mark]:
    marks = []
    for line in lines_of(path.read_bytes()) if path.exists() else ():
        try:
            marks.append(msgspec.json.decode(line, type=Mark))
        except msgspec.DecodeError:
            continue  # A torn line was never acknowledged, so its writer tried again.
    return marks
