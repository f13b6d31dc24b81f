"""What has been spent, for the fronts to show."""

from datetime import date
from typing import NamedTuple

from ..language.costs import Usage
from ..memory.usage import month_total, monthly_ceiling, total
from ..memory.workspace import Workspace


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
