"""A group's runs, activity and spending, for the fronts to show."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from ..dream.attempts import ALL, NEW, is_running, window_of
from ..errors import StorageError
from ..journal.window import Window
from ..language.costs import Usage
from ..language.text import stamp
from ..memory import overview
from ..memory.rows import Attempt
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


def scopes_of(group: Group) -> dict[str, tuple[str, Window | None]]:
    """What a run can be asked to read, by name: a label and a window."""
    scopes = {NEW: ("新消息", None), ALL: ("所有没读过的", Window())}
    with group.bookkeeping.reading() as reader:
        for attempt in reader.load_all(Attempt):
            if window := window_of(attempt):
                label = f"{stamp(attempt.started_at, group.settings.zone, '%m-%d %H:%M')} 没整理完的"
                scopes.setdefault(attempt.job, (label, window))
    return scopes | {"afresh": ("全部重读", Window(afresh=True))}
