"""How a group's recording and runs are doing."""

from contextlib import suppress
from datetime import date

from ..dream.attempts import is_running
from ..errors import StorageError
from ..memory import overview
from ..memory.runs import PacketRun
from ..memory.workspace import Group, Workspace


def recent_packets(group: Group, limit: int | None = 1000) -> list[PacketRun]:
    with suppress(StorageError):  # The group's health names it, and the runs can still be listed.
        is_running(group)  # It puts a killed run on record.
    with group.store.reading() as reader:
        return reader.packets(limit)


def totals(workspace: Workspace, today: date, days: int, group_id: str | None = None) -> tuple[int, list[overview.Day]]:
    """The count of facts, and each day's activity, of one group or of all."""
    with workspace.database.reading() as connection:
        return overview.count_facts(connection, today, group_id), overview.activity(connection, today, days, group_id)
