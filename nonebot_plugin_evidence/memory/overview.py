"""Figures across groups. They hold no one's words, so no group has to be settled first."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from .tables import facts, groups, packets, usage

_NAME_DAY = "%Y%m%d"


@dataclass
class Day:
    day: date
    scanned: int = 0
    kept: int = 0
    changed: int = 0
    tokens: int = 0


def count_facts(connection: sa.Connection, group: str | None = None) -> int:
    """The current facts of one group, or of all."""
    query = sa.select(sa.func.count()).where(facts.c.state == "current")
    return connection.scalar(query.where(facts.c.group_id == group) if group else query) or 0


def activity(connection: sa.Connection, last: date, days: int, group: str | None = None) -> list[Day]:
    """Each day up to `last`, for one group or summed over all."""
    span = [last - timedelta(ago) for ago in reversed(range(days))]
    by_name = {day.strftime(_NAME_DAY): Day(day) for day in span}
    # A packet's name starts with its day. Naming the groups too lets the primary key skip older packets.
    chosen: Any = sa.select(groups.c.group_id) if group is None else [group]
    day_of = sa.func.substr(packets.c.name, sa.literal_column("1"), sa.literal_column("8"))
    runs = sa.select(day_of, *(sa.func.sum(packets.c[name]) for name in ("scanned", "kept", "applied"))).where(
        packets.c.group_id.in_(chosen),
        packets.c.name >= span[0].strftime(_NAME_DAY),
        packets.c.status.in_(("done", "undone")),  # A failed packet's messages are read again, and count then.
    )
    for name, *sums in connection.execute(runs.group_by(day_of)):
        if day := by_name.get(name):
            day.scanned, day.kept, day.changed = map(int, sums)
    spent = sa.select(usage.c.day, sa.func.sum(usage.c.input_tokens + usage.c.output_tokens)).where(
        usage.c.day.between(span[0].isoformat(), last.isoformat()),
        sa.true() if group is None else usage.c.group_id == group,
    )
    for name, tokens in connection.execute(spent.group_by(usage.c.day)):
        by_name[name.replace("-", "")].tokens = int(tokens)
    return list(by_name.values())
