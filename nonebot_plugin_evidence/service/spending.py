"""What has been spent, for the fronts to show."""

from datetime import date
from typing import NamedTuple

from ..language.costs import Usage
from ..memory.usage import month_total, monthly_ceiling, total
from ..workspace import Workspace


class Spending(NamedTuple):
    today: Usage
    month: Usage
    ceiling: int | None
    """The month's, in picoyuan, for all groups together."""


def spending_of(workspace: Workspace, today: date, group_id: str | None = None) -> Spending:
    """Of one group, or of all."""
    with workspace.database.reading() as connection:
        day, month = total(connection, str(today), str(today), group_id), month_total(connection, str(today), group_id)
    return Spending(day, month, monthly_ceiling(workspace.settings))
