"""Figures across groups. They hold no one's words, so no group has to be settled first."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, TypeVar

import msgspec

from ..system.deferred import sa
from . import tables
from .rows import Row
from .runs import RunStatus
from .store import holds_on

_NAME_DAY = "%Y%m%d"
R = TypeVar("R", bound=Row)


@dataclass
class Day:
    day: date
    scanned: int = 0
    kept: int = 0
    changed: int = 0
    tokens: int = 0


def rows_by_group(connection: sa.Connection, kind: type[R], group: str | None = None) -> defaultdict[str, list[R]]:
    query, found = sa.select(kind.table()), defaultdict(list)
    for row in connection.execute(query.filter_by(group_id=group) if group else query):
        found[row.group_id].append(msgspec.convert(row, kind, from_attributes=True))
    return found


def standings(connection: sa.Connection, warning: str, group: str | None = None) -> list[tuple[str, RunStatus, bool]]:
    """Each group, how its runs have gone, and whether its last packet has that warning."""
    last = (
        sa.select(tables.packets.c.details)
        .where(tables.packets.c.group_id == tables.groups.c.group_id)
        .order_by(tables.packets.c.name.desc())
    )
    is_warned = last.limit(1).scalar_subquery().contains(warning, autoescape=True)
    query = sa.select(tables.groups, is_warned.label("is_warned"))
    rows = connection.execute(query.where(tables.groups.c.group_id == group) if group else query)
    return [(row.group_id, msgspec.convert(row, RunStatus, from_attributes=True), bool(row.is_warned)) for row in rows]


def count_facts(connection: sa.Connection, today: date, group: str | None = None) -> int:
    """The current facts of one group, or of all."""
    query = sa.select(sa.func.count()).where(holds_on(today.isoformat()))
    return connection.scalar(query.where(tables.facts.c.group_id == group) if group else query) or 0


def activity(connection: sa.Connection, last: date, days: int, group: str | None = None) -> list[Day]:
    """Each day up to `last`, for one group or summed over all."""
    span = [last - timedelta(ago) for ago in reversed(range(days))]
    by_name = {day.strftime(_NAME_DAY): Day(day) for day in span}
    # A packet's name starts with its day. Naming the groups too lets the primary key skip older packets.
    chosen: Any = sa.select(tables.groups.c.group_id) if group is None else [group]
    day_of = sa.func.substr(tables.packets.c.name, sa.literal_column("1"), sa.literal_column("8"))
    runs = sa.select(day_of, *(sa.func.sum(tables.packets.c[name]) for name in ("scanned", "kept", "applied"))).where(
        tables.packets.c.group_id.in_(chosen),
        tables.packets.c.name >= span[0].strftime(_NAME_DAY),
        tables.packets.c.status.in_(("done", "undone")),  # A failed packet's messages are read again, and count then.
    )
    for name, *sums in connection.execute(runs.group_by(day_of)):
        if day := by_name.get(name):
            day.scanned, day.kept, day.changed = map(int, sums)
    spent = sa.select(
        tables.usage.c.day, sa.func.sum(tables.usage.c.input_tokens + tables.usage.c.output_tokens)
    ).where(
        tables.usage.c.day.between(span[0].isoformat(), last.isoformat()),
        sa.true() if group is None else tables.usage.c.group_id == group,
    )
    for name, tokens in connection.execute(spent.group_by(tables.usage.c.day)):
        by_name[name.replace("-", "")].tokens = int(tokens)
    return list(by_name.values())
