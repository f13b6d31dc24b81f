"""A group's runs, activity and spending, for the fronts to show."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from ..dream.attempts import is_running
from ..errors import StorageError
from ..language.costs import Usage
from ..memory import overview
from ..memory.runs import PacketRun
from ..memory.usage import month_total, monthly_ceiling, total
from ..memory.workspace import Group, Workspace


class Spending(NamedTuple):
    today: Usage
    month: Usage
    ceiling: int | None
    """The month's, in picoyuan, for all groups together."""
    left: int | None


def spending_of(workspace: Workspace, today: date, group_id: str | None = None) -> Spending:
    """Of one group, or of all."""
    with workspace.database.reading() as connection:
        day, month = total(connection, str(today), str(today), group_id), month_total(connection, str(today), group_id)
        every = month_total(connection, str(today)) if group_id else month
    most = monthly_ceiling(workspace.settings)
    return Spending(day, month, most, None if most is None else max(most - every.cost, 0))


def recent_packets(group: Group, limit: int | None = 1000) -> list[PacketRun]:
    with suppress(StorageError):  # The group's health names it, and the runs can still be listed.
        is_running(group)  # It puts a killed run on record.
    with group.store.reading() as reader:
        return reader.packets(limit)


def totals(workspace: Workspace, today: date, days: int, group_id: str | None = None) -> tuple[int, list[overview.Day]]:
    """The count of facts, and each day's activity, of one group or of all."""
    with workspace.database.reading() as connection:
        return overview.count_facts(connection, today, group_id), overview.activity(connection, today, days, group_id)
