"""Tokens spent, by day, group and purpose, and the ceilings on them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from ..errors import CeilingError
from ..settings import Settings
from .database import Database
from .rows import GroupSettings
from .store import Reader, Transaction
from .tables import usage

Purpose = Literal["dream", "ask", "summary", "recap", "file", "doctor"]
EVERY_GROUP = "*"
_ANSWERING = ("ask", "summary", "recap")


class Spent(NamedTuple):
    day: str
    group: str
    purpose: str
    calls: int
    input_tokens: int
    output_tokens: int

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class _Ceiling(NamedTuple):
    used: int
    most: int
    setting: str
    whose: str
    is_shared: bool


def spending(connection: sa.Connection, first_day: str, last_day: str) -> list[Spent]:
    columns = (usage.c[name] for name in ("day", "group_id", "purpose", "calls", "input_tokens", "output_tokens"))
    return [
        Spent(*row) for row in connection.execute(sa.select(*columns).where(usage.c.day.between(first_day, last_day)))
    ]


def group_ceiling(settings: Settings, own: GroupSettings) -> int:
    """The operator may have lowered theirs since the group set its own."""
    most = settings.group_daily_tokens
    return most if own.daily_tokens is None else min(own.daily_tokens, most)


@dataclass
class Meter:
    """Books each call at its worst case first, so that calls in flight together cannot pass a ceiling."""

    database: Database
    settings: Settings
    group: str
    day: str
    purpose: Purpose
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def require(self, wanted: int) -> None:
        """Raise unless this much more would stay under the ceilings."""
        with self.database.reading() as connection:
            self._check(connection, wanted)

    def reserve(self, input_tokens: int, output_tokens: int) -> None:
        with self.database.writing() as connection:
            Transaction(connection, EVERY_GROUP)  # Holding this row makes the check and the booking one step.
            self._check(connection, input_tokens + output_tokens)
            self._add(connection, 1, input_tokens, output_tokens)

    def correct(self, input_tokens: int, output_tokens: int) -> None:
        """Add the difference between what was reserved and what was used."""
        with self.database.writing() as connection:
            self._add(connection, 0, input_tokens, output_tokens)

    def left(self) -> int:
        """What the tightest ceiling still allows today."""
        with self.database.reading() as connection:
            return max(min(ceiling.most - ceiling.used for ceiling in self._ceilings(connection)), 0)

    def _check(self, connection: sa.Connection, wanted: int) -> None:
        for used, most, setting, whose, is_shared in self._ceilings(connection):
            if used + wanted > most:
                error = CeilingError(
                    f"{used:,} tokens are spent today, and a call of up to {wanted:,} would pass {setting} ({most:,}).",
                    f"{whose}今天的额度不够了，明天恢复",
                )
                error.is_shared = is_shared
                raise error

    def _ceilings(self, connection: sa.Connection) -> list[_Ceiling]:
        today = spending(connection, self.day, self.day)
        own = [spent for spent in today if spent.group == self.group]
        most = group_ceiling(self.settings, Reader(connection, self.group).load(GroupSettings()))
        is_lowered = most < self.settings.group_daily_tokens
        ceilings = [
            (today, self.settings.daily_tokens, "EVIDENCE_DAILY_TOKENS", "所有群"),
            (own, most, "the group's `/dream set tokens`" if is_lowered else "EVIDENCE_GROUP_DAILY_TOKENS", "本群"),
        ]
        if self.purpose in _ANSWERING:
            ceilings += [
                (
                    [s for s in rows if s.purpose in _ANSWERING],
                    ceiling * self.settings.ask_daily_percent // 100,
                    "EVIDENCE_ASK_DAILY_PERCENT",
                    whose + "问答",
                )
                for rows, ceiling, _, whose in ceilings
            ]
        return [
            _Ceiling(sum(spent.tokens for spent in rows), ceiling, setting, whose, rows is today)
            for rows, ceiling, setting, whose in ceilings
        ]

    def _add(self, connection: sa.Connection, calls: int, input_tokens: int, output_tokens: int) -> None:
        key = {"group_id": self.group, "day": self.day, "purpose": self.purpose}
        amounts = {"calls": calls, "input_tokens": input_tokens, "output_tokens": output_tokens}
        sums = {name: usage.c[name] + amount for name, amount in amounts.items()}
        if not connection.execute(usage.update().filter_by(**key).values(sums)).rowcount:
            connection.execute(usage.insert(), {**key, **amounts})
        self.calls += calls
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
