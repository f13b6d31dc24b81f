"""Tombstones and other marks on records. They are written before what they concern is touched."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from .records import Record, reading_id
from .shards import lines_of

EVERYONE = "*"
CLOCK_SLACK = 120
"""Seconds by which a notice may seem to precede its message: gateways stamp notices with their own clock."""


MarkKind = Literal[
    "recall",
    "essence",
    "plain",  # An essence mark was taken off.
    "withhold",  # A provider's moderation refuses the record.
    "confidence",
    "unshown",  # The same for a command or the bot's answer. No reader is shown those, so it only holds back replies.
    "echo",  # Another account's id for a held message.
    "cleared",  # The screening no longer holds the record.
    "release",  # A person has said that it is no confidence, which no screening overrules.
    "secrecy",  # Release 0.2.0 wrote one for each request such as 别外传.
    "forget",  # Its speaker had a fact from the record forgotten.
    "restore",  # That was undone.
    "secret",  # The record gives a password, as only its exchange shows.
    "erase",
    "scrubbed",  # What an erasure covers has been deleted.
    "rewind",  # Erasures and switches with a later time were dated by a wrong clock, and count as made now.
    "opt-out",
    "opt-in",
    "off",
    "on",
    "lost",  # Holds the place of a damaged line, since readers count the marks that they have obeyed.
]
CHOICES: frozenset[MarkKind] = frozenset(
    {"release", "forget", "restore", "erase", "rewind", "opt-out", "opt-in", "off", "on"}
)
"""What people decided. Nothing else tells of these, so the journal's state keeps a second copy."""
HOLDING: frozenset[MarkKind] = frozenset({"confidence", "forget"})
FREEING: frozenset[MarkKind] = frozenset({"cleared", "release", "restore"})


class Mark(msgspec.Struct, omit_defaults=True, frozen=True):
    kind: MarkKind
    time: int
    target: str = ""
    user: str = ""
    message_id: str = ""
    heard: int = 0
    """For an erasure, the last talk that preceded it: no right clock shows an earlier time."""
    is_steady: bool = False
    because: str = ""
    """The held record that this one answers or repeats, or the request that covers it."""
    cuts: tuple[tuple[int, int], ...] | None = None
    """The forgotten stretches of a record's words. Empty for all of them, and None from release 0.2.0."""
    length: int = 0
    """Of the words that were cut. If that has changed since, the cuts no longer fit, and all is hidden."""

    @property
    def records(self) -> tuple[str, ...]:
        """Its target, with whatever was or will be read from it."""
        return (self.target, reading_id(self.target)) if self.target else ()


@dataclass
class Marks:
    recalled: set[str] = field(default_factory=set)
    essence: set[str] = field(default_factory=set)
    awaited: dict[tuple[str, str], int] = field(default_factory=dict)
    """Recalls that came before their message: the time of each, by author and OneBot id."""
    withheld: set[str] = field(default_factory=set)
    """Records that a provider's moderation refuses."""
    held: dict[str, Mark] = field(default_factory=dict)
    """The screening's guesses that stand, by record."""
    held_ids: dict[str, str] = field(default_factory=dict)
    """The records that were ever held, by each OneBot id that a reply may name."""
    ever_held: set[str] = field(default_factory=set)
    released: set[str] = field(default_factory=set)
    confidences: set[str] = field(default_factory=set)
    """The held talk, with what was read from it."""
    forgotten: dict[str, Mark] = field(default_factory=dict)
    secrecy_requests: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """When each member made one."""
    private: set[str] = field(default_factory=set)
    """Confidences, and the words behind forgotten facts. They stay in the journal, for the operator alone."""
    secrets: set[str] = field(default_factory=set)
    """Records that are read with [密码] in place of their values."""
    erased: dict[str, int] = field(default_factory=dict)
    """Up to when each member's words are erased. EVERYONE stands for the whole group."""
    off_since: dict[str, int] = field(default_factory=dict)
    """The members who are opted out, and EVERYONE while the group is off."""
    off_periods: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    """The same, for the periods that have ended."""
    unscrubbed: set[str] = field(default_factory=set)
    """The erasures whose words may still be stored. Until none is left, a rewind could uncover some."""
    latest: int = 0
    """The time of the latest erasure or switch."""
    heard: int = 0
    heard_steadily: int = 0
    count: int = 0

    def add(self, marks: Iterable[Mark]) -> None:
        for mark in marks:
            self.count += 1
            if mark.kind in ("erase", "opt-out", "opt-in", "off", "on"):
                self.latest = max(self.latest, mark.time)
            match mark.kind:
                case "erase":
                    self.erased[mark.user] = max(mark.time, self.erased.get(mark.user, 0))
                    self.unscrubbed.add(mark.user)
                    self.heard = max(self.heard, mark.heard)
                    self.heard_steadily = max(self.heard_steadily, mark.heard if mark.is_steady else 0)
                case "scrubbed" if mark.time == self.erased.get(mark.user):
                    self.unscrubbed.discard(mark.user)
                case "rewind":
                    self._rewind(mark.time)
                case "opt-out" | "off":
                    self.off_since.setdefault(mark.user, mark.time)
                case "opt-in" | "on" if mark.user in self.off_since:
                    period = self.off_since.pop(mark.user), mark.time
                    self.off_periods[mark.user] = (*self.off_periods.get(mark.user, ()), period)
                case "confidence" | "unshown" | "echo" | "cleared" | "release" | "forget" | "restore":
                    self._add_private(mark)
                case "secrecy":
                    self.secrecy_requests[mark.user] = (*self.secrecy_requests.get(mark.user, ()), mark.time)
                case "secret":
                    self.secrets.add(mark.target)
                case "withhold":
                    self.withheld.add(mark.target)
                case "essence":
                    self.essence.update(mark.records)
                case "plain":
                    self.essence.difference_update(mark.records)
                case "recall" if mark.target:
                    self.recalled.update(mark.records)
                case "recall":
                    self.awaited[mark.user, mark.message_id] = mark.time

    def _add_private(self, mark: Mark) -> None:
        match mark.kind:
            case "confidence" | "unshown":
                self.held[mark.target] = mark
                self.ever_held.add(mark.target)
            case "cleared":
                self.held.pop(mark.target, None)
            case "release":
                self.released.update(mark.records)
                for record in mark.records:
                    self.held.pop(record, None)
            case "forget":
                self.forgotten[mark.target] = mark
            case "restore":
                self.forgotten.pop(mark.target, None)
        if mark.message_id:
            self.held_ids[mark.message_id] = mark.target
        for record in mark.records:
            message = record[:-1]  # It names a record only if this one is a reading.
            guesses = filter(None, (self.held.get(record), self.held.get(message)))
            is_held = any(guess.kind == "confidence" for guess in guesses)
            is_forgotten = record in self.forgotten or (message in self.forgotten and not self.forgotten[message].cuts)
            (self.confidences.add if is_held else self.confidences.discard)(record)
            (self.private.add if is_held or is_forgotten else self.private.discard)(record)

    def _rewind(self, now: int) -> None:
        self.latest, self.heard = min(self.latest, now), min(self.heard, now)
        self.erased = {user: min(until, now) for user, until in self.erased.items()}
        self.off_since = {user: min(since, now) for user, since in self.off_since.items()}
        self.off_periods = {
            user: tuple((min(since, now), min(until, now)) for since, until in periods)
            for user, periods in self.off_periods.items()
        }

    @property
    def is_off(self) -> bool:
        return EVERYONE in self.off_since

    @property
    def opted_out(self) -> set[str]:
        return self.off_since.keys() - {EVERYONE}

    def was_off(self, user: str, time: int) -> bool:
        """Whether the group was off at that time, or the member opted out."""
        return any(
            self.off_since.get(who, time + 1) <= time
            or any(since <= time <= until for since, until in self.off_periods.get(who, ()))
            for who in (EVERYONE, user)
        )

    def awaits(self, record: Record) -> bool:
        return record.time - CLOCK_SLACK <= self.awaited.get((record.user, record.message_id), -1 - CLOCK_SLACK)

    def erases(self, user: str, time: int) -> bool:
        return user in self.off_since or time <= self.erased.get(user, -1) or time <= self.erased.get(EVERYONE, -1)

    def covers(self, record_id: str, user: str, time: int) -> bool:
        """For what was derived from a record, and knows only this much of it."""
        return record_id in self.recalled or self.erases(user, time)

    def hides(self, record: Record) -> bool:
        """Whether every reader must act as if the record's words were gone."""
        if record.kind == "recalled" or record.id in self.recalled:
            return True
        return bool(self.erased or self.off_since) and self.erases(record.user, record.time)

    def takes_back(self, record_id: str) -> bool:
        """Whether a record was recalled or is private. Either way, what repeats its words must not be shown."""
        return record_id in self.recalled or record_id in self.private

    def is_cut(self, record_id: str) -> bool:
        """Whether a private record is only partly forgotten, so that the rest of it may be shown."""
        return bool((mark := self.forgotten.get(record_id)) and mark.cuts) and record_id not in self.confidences

    def copy(self) -> "Marks":
        return Marks(**{name: copy(value) for name, value in vars(self).items()})


class TakenBack:
    """What the marks that a store has not yet dealt with ask it to forget."""

    def __init__(self, marks: Marks, new: Sequence[Mark]) -> None:
        self.marks = marks
        self.recalled = {record: mark.time for mark in new if mark.kind == "recall" for record in mark.records}
        self.private = {record for mark in new if mark.kind in HOLDING for record in mark.records}
        self.freed = {record for mark in new if mark.kind in FREEING for record in mark.records}
        self.secrets = {mark.target for mark in new if mark.kind == "secret"}
        self.erased = {mark.user: marks.erased[mark.user] for mark in new if mark.kind == "erase"}

    @property
    def no_longer_held(self) -> set[str]:
        """The records that were held as confidences, and may be read again."""
        freed = self.freed - self.marks.private
        return {record for record in freed if not self.marks.ever_held.isdisjoint((record, record[:-1]))}


def read_marks(path: Path) -> list[Mark]:
    marks = []
    for line in lines_of(path.read_bytes()) if path.exists() else ():
        try:
            marks.append(msgspec.json.decode(line, type=Mark))
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue  # The journal's state tells a torn line, which was never acknowledged, from a lost one.
    return marks


def count_lines(path: Path) -> int:
    return sum(bool(line.strip()) for line in lines_of(path.read_bytes())) if path.exists() else 0
