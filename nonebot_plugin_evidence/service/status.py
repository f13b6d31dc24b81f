"""How a group's recording and runs are doing."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from ..errors import StorageError
from ..journal.gaps import Gap, read_gaps
from ..journal.journal import Journal
from ..journal.state import explain_pause
from ..memory import overview
from ..memory.runs import PacketRun, RunStatus, by_run
from ..memory.store import every_run_status
from ..memory.usage import spending
from ..upkeep.nightly import next_night as next_night
from ..workspace import Group, Workspace

_FRESH_SECONDS = 7 * 86_400
log = logging.getLogger(__name__)


@dataclass
class Health:
    id: str
    runs: RunStatus
    gaps: list[Gap] = field(default_factory=list)
    has_fresh_gap: bool = False
    is_recorded: bool = True
    unreadable: str = ""
    pause: str = ""
    """Why recording stopped by itself. § stands for the command prefix."""


def health_of(group: Group, now: int) -> Health:
    with group.store.reading() as reader:
        runs = reader.run_status()
    return listed_health(group.workspace, group.id, runs, now)


def listed_health(workspace: Workspace, group_id: str, runs: RunStatus, now: int) -> Health:
    """For a list of many groups, where opening each would push the busy ones out of the cache."""
    journal = Journal(workspace.folder_of(group_id), workspace.settings.timezone)
    try:
        with journal.locked() as state:
            gaps = read_gaps(journal)
    except StorageError as error:
        log.error("Group %s cannot be read: %s", group_id, error)
        return Health(group_id, runs, unreadable=error.chinese)
    is_fresh = any(not gap.given_up or gap.until > now - _FRESH_SECONDS for gap in gaps)
    pause = state.pause and explain_pause(group_id, state.pause).chinese
    return Health(group_id, runs, gaps, is_fresh, workspace.serves(group_id) and state.recording, pause=pause)


def run_statuses(workspace: Workspace) -> defaultdict[str, RunStatus]:
    with workspace.database.reading() as connection:
        return defaultdict(RunStatus, every_run_status(connection))


def recent_runs(group: Group, count: int) -> list[PacketRun]:
    with group.store.reading() as reader:
        return by_run(reader.packets(1000))[:count]


def tokens_spent(group: Group, day: date) -> int:
    with group.workspace.database.reading() as connection:
        return sum(row.tokens for row in spending(connection, str(day), str(day)) if row.group == group.id)


def totals(workspace: Workspace, today: date, days: int, group_id: str | None = None) -> tuple[int, list[overview.Day]]:
    """The count of facts, and each day's activity, of one group or of all."""
    with workspace.database.reading() as connection:
        return overview.count_facts(connection, group_id), overview.activity(connection, today, days, group_id)
