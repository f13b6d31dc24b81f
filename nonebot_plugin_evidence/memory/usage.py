"""Tokens and money spent, by day, group and purpose, and the ceilings on them."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple

from ..errors import CeilingError
from ..language.costs import PICOYUAN, USAGE_COUNTS, Usage, yuan
from ..messages import say
from ..settings import Settings
from ..system.deferred import sa
from . import shares, tables
from .database import Database
from .rows import GroupSettings
from .store import Reader, Transaction

Purpose = Literal["dream", "review", "ask", "summary", "recap", "file", "doctor"]
EVERY_GROUP = "*"


class MonthlyCeilingError(CeilingError):
    """Only `str()` has the amounts, since members read the rest."""

    is_shared = True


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
    columns = (
        tables.usage.c[name] for name in ("day", "group_id", "purpose", "calls", "input_tokens", "output_tokens")
    )
    return [
        Spent(*row)
        for row in connection.execute(sa.select(*columns).where(tables.usage.c.day.between(first_day, last_day)))
    ]


def total(connection: sa.Connection, first_day: str, last_day: str, group: str | None = None) -> Usage:
    """Of one group, or of all."""
    sums = sa.select(*(sa.func.sum(tables.usage.c[name]) for name in USAGE_COUNTS)).where(
        tables.usage.c.day.between(first_day, last_day),
        sa.true() if group is None else tables.usage.c.group_id == group,
    )
    return Usage(*(int(amount or 0) for amount in connection.execute(sums).one()))


def month_total(connection: sa.Connection, day: str, group: str | None = None) -> Usage:
    """The same for the calendar month that holds `day`."""
    return total(connection, day[:8] + "01", day[:8] + "31", group)


def monthly_ceiling(settings: Settings) -> int | None:
    """In picoyuan."""
    return None if settings.monthly_yuan is None else int(settings.monthly_yuan * PICOYUAN)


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
    used: Usage = field(default_factory=Usage)
    packet: str = ""
    """It is charged along with the day, so that a run that is killed still shows its cost."""

    def require(self, wanted: Usage) -> None:
        """Raise unless this much more would stay under the ceilings."""
        with self.database.reading() as connection:
            self._check(connection, wanted)

    def reserve(self, most: Usage) -> None:
        with self.database.writing() as connection:
            Transaction(connection, EVERY_GROUP)  # Holding this row makes the check and the booking one step.
            self._check(connection, most)
            self._add(connection, 1, most)

    def correct(self, difference: Usage) -> None:
        """Add the difference between what was reserved and what was used."""
        with self.database.writing() as connection:
            self._add(connection, 0, difference)

    def money_left(self) -> int | None:
        """What the monthly ceiling still allows, if there is one."""
        if (most := monthly_ceiling(self.settings)) is None:
            return None
        with self.database.reading() as connection:
            return max(most - month_total(connection, self.day).cost, 0)

    def left(self) -> int:
        """What the tightest token ceiling still allows today."""
        with self.database.reading() as connection:
            return max(min(ceiling.most - ceiling.used for ceiling in self._ceilings(connection)), 0)

    def _check(self, connection: sa.Connection, wanted: Usage) -> None:
        if self.purpose in shares.ANSWERING:
            shares.admit(connection, self.settings, self.group, self.day)
        if (limit := monthly_ceiling(self.settings)) is not None:
            spent = month_total(connection, self.day).cost
            if spent + wanted.cost > limit:
                raise MonthlyCeilingError(
                    "{spent} is spent this month, and a call of up to {cost} would pass EVIDENCE_MONTHLY_YUAN ({limit}).",
                    "这个月的额度不够了，下个月恢复",
                    spent=yuan(spent),
                    cost=yuan(wanted.cost, round_up=True),
                    limit=yuan(limit),
                )
        for used, most, setting, whose, is_shared in self._ceilings(connection):
            if used + wanted.tokens > most:
                error = CeilingError(
                    "{used:,} tokens are spent today, and a call of up to {tokens:,} would pass {setting} ({most:,}).",
                    f"{whose}今天的额度不够了，明天恢复",
                    used=used,
                    tokens=wanted.tokens,
                    setting=setting,
                    most=most,
                )
                error.is_shared = is_shared
                raise error

    def _ceilings(self, connection: sa.Connection) -> list[_Ceiling]:
        today = spending(connection, self.day, self.day)
        own = [spent for spent in today if spent.group == self.group]
        most = group_ceiling(self.settings, Reader(connection, self.group).load(GroupSettings()))
        is_lowered = most < self.settings.group_daily_tokens
        lowered_by = say("the group's `/dream set tokens`")
        ceilings = [
            (today, self.settings.daily_tokens, "EVIDENCE_DAILY_TOKENS", "所有群"),
            (own, most, lowered_by if is_lowered else "EVIDENCE_GROUP_DAILY_TOKENS", "本群"),
        ]
        if self.purpose in shares.ANSWERING:
            ceilings += [
                (
                    [s for s in rows if s.purpose in shares.ANSWERING],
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

    def _add(self, connection: sa.Connection, calls: int, more: Usage) -> None:
        key = {"group_id": self.group, "day": self.day, "purpose": self.purpose}
        amounts = {"calls": calls, **asdict(more)}
        sums = {name: tables.usage.c[name] + amount for name, amount in amounts.items()}
        if not connection.execute(tables.usage.update().filter_by(**key).values(sums)).rowcount:
            connection.execute(tables.usage.insert(), {**key, **amounts})
        if self.purpose in shares.ANSWERING:
            shares.charge(connection, self.group, self.day, more.tokens)
        if self.packet:
            charged = {name: tables.packets.c[name] + amount for name, amount in amounts.items()}
            connection.execute(tables.packets.update().filter_by(group_id=self.group, name=self.packet).values(charged))
        self.calls += calls
        self.used += more
