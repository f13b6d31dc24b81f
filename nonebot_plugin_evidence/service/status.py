"""How a group's recording and runs are doing."""

from datetime import date

from ..dream.attempts import notice_killed as notice_killed
from ..memory import overview
from ..memory.runs import PacketRun, by_run
from ..memory.usage import spending
from ..ops.health import Health as Health
from ..ops.health import health_of as health_of
from ..ops.health import survey as survey
from ..workspace import Group, Workspace


def recent_runs(group: Group, count: int) -> list[PacketRun]:
    return by_run(recent_packets(group))[:count]


def recent_packets(group: Group) -> list[PacketRun]:
    notice_killed(group)
    with group.store.reading() as reader:
        return reader.packets(1000)


def tokens_spent(group: Group, day: date) -> int:
    with group.workspace.database.reading() as connection:
        return sum(row.tokens for row in spending(connection, str(day), str(day)) if row.group == group.id)


def totals(workspace: Workspace, today: date, days: int, group_id: str | None = None) -> tuple[int, list[overview.Day]]:
    """The count of facts, and each day's activity, of one group or of all."""
    with workspace.database.reading() as connection:
        return overview.count_facts(connection, today, group_id), overview.activity(connection, today, days, group_id)
