"""How each group is doing. Every front shows this, and derives nothing itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from ..dream.attempts import notice_killed
from ..dream.batches import updater_name
from ..dream.updaters import CUT_PROMPT
from ..errors import StorageError
from ..journal.clocks import DAY
from ..journal.gaps import read_gaps
from ..journal.journal import Journal
from ..journal.records import READABLE
from ..journal.state import State
from ..journal.unread import list_unread
from ..memory import overview
from ..memory.rows import Attempt, Cursor, Post
from ..memory.runs import RunStatus
from ..settings import next_fire
from ..upkeep.nightly import next_night
from ..workspace import Workspace
from . import problems
from .problems import Problem

Verdict = Literal["broken", "failed", "warning", "running", "ok", "new", "off"]
"""Worst first."""
_LABELS = {"running": "正在整理", "ok": "正常", "new": "等待首次整理", "off": "已停止记录"}
_GAP_ALARM_SECONDS, _GAP_NOTE_SECONDS, _POST_NEWS_SECONDS = 14 * DAY, 90 * DAY, 7 * DAY
_NIGHT_SECONDS = 3 * 3600
"""A group may wait this long for its turn in a night."""
_NIGHTS_COUNTED = 999


@dataclass
class Health:
    id: str
    runs: RunStatus
    problems: list[Problem] = field(default_factory=list)
    """Worst first."""
    is_recorded: bool = False
    is_running: bool = False
    next_run: int | None = None

    @property
    def alarms(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level != "note"]

    @property
    def verdict(self) -> Verdict:
        if self.problems and (level := self.problems[0].level) != "note":
            return level
        if self.is_running:
            return "running"
        return "off" if not self.is_recorded else "ok" if self.runs.last_attempt else "new"

    @property
    def label(self) -> str:
        return _LABELS.get(self.verdict) or self.problems[0].label

    def has(self, kind: str) -> bool:
        return any(problem.kind == kind for problem in self.alarms)


@dataclass
class _Stored:
    """What the database holds about one group."""

    runs: RunStatus = field(default_factory=RunStatus)
    attempts: Sequence[Attempt] = ()
    cursors: Sequence[Cursor] = ()
    posts: Sequence[Post] = ()
    was_cut: bool = False


def survey(workspace: Workspace, now: int) -> list[Health]:
    """Every group, worst first. It takes the same few queries however many there are."""
    groups = workspace.group_ids()
    stored = _load(workspace, None) if groups else {}
    healths = [_judge(workspace, group, stored[group], now) for group in groups]
    return sorted(healths, key=lambda health: get_args(Verdict).index(health.verdict))


def health_of(workspace: Workspace, group: str, now: int) -> Health:
    return _judge(workspace, group, _load(workspace, group)[group], now)


def _load(workspace: Workspace, only: str | None) -> dict[str, _Stored]:
    stored = defaultdict[str, _Stored](_Stored)
    if not workspace.has_database:
        return stored
    with workspace.database.reading() as connection:
        attempts = overview.rows_by_group(connection, Attempt, only)
    for group, own in attempts.items():
        if any(attempt.is_running for attempt in own) and workspace.folder_of(group).is_dir():
            with suppress(StorageError):  # It is met again, and named, when the group is judged.
                notice_killed(workspace.group(group))
    with workspace.database.reading() as connection:
        attempts = overview.rows_by_group(connection, Attempt, only)
        cursors, posts = (
            overview.rows_by_group(connection, Cursor, only),
            overview.rows_by_group(connection, Post, only),
        )
        for group, runs, was_cut in overview.standings(connection, CUT_PROMPT, only):
            stored[group] = _Stored(runs, attempts[group], cursors[group], posts[group], was_cut)
    return stored


def _judge(workspace: Workspace, group: str, stored: _Stored, now: int) -> Health:
    # A journal of its own reads the files afresh, and pushes no busy group out of the workspace's cache.
    journal, health = Journal(workspace.folder_of(group), workspace.settings.timezone), Health(group, stored.runs)
    try:
        with journal.locked() as state:
            journal.live_roster()
            health.is_recorded = workspace.serves(group) and state.recording
            found = list(_troubles(workspace, journal, state, health, stored, now))
        is_uncounted = state.change_count is None and (journal.folder / "runs").exists()
        if is_uncounted or (state.change_count or 0) > stored.runs.last_change:
            workspace.group(group).check_database()
    except StorageError as error:
        found = [problems.unreadable(error)]
    health.problems = sorted(found, key=lambda problem: get_args(problems.Level).index(problem.level))
    health.is_running = any(attempt.is_running for attempt in stored.attempts)
    health.next_run = next_night(workspace.settings, now) if health.is_recorded else None
    return health


def _troubles(
    workspace: Workspace, journal: Journal, state: State, health: Health, stored: _Stored, now: int
) -> Iterator[Problem]:
    group, runs, zone, gaps = health.id, stored.runs, workspace.settings.zone, read_gaps(journal)
    if state.pause:
        yield problems.paused(group, state.pause)
    stopped = [attempt for attempt in stored.attempts if not attempt.is_running]
    for attempt in stopped:
        if journal.shards(attempt.first_said, attempt.last_said):  # Else its messages were erased or have expired.
            yield problems.unfinished(group, attempt, zone)
    if not health.is_recorded:  # Nothing else is expected of it.
        return
    is_told = any((attempt.started_at, attempt.error) == (runs.last_attempt, runs.last_error) for attempt in stopped)
    if runs.last_error and not is_told:
        yield problems.failed_run(group, runs)
    elif runs.backlog:
        yield problems.backlog(group, runs.backlog)
    yield from _missed(workspace, group, journal, state, runs, now)
    if _has_unread_imports(workspace, journal, state, stored):
        yield problems.unread_imports(group)
    if fresh := [gap for gap in gaps if not gap.given_up or now - gap.until < _GAP_ALARM_SECONDS]:
        yield problems.missing_messages(group, fresh, "warning", zone)
    elif old := [gap for gap in gaps if now - gap.until < _GAP_NOTE_SECONDS]:
        yield problems.missing_messages(group, old, "note", zone)
    if stored.was_cut:
        yield problems.cut_request()
    yield from map(problems.unread_media, list_unread(journal, now))
    refused = (post for post in stored.posts if post.failures and abs(now - post.failed_at) < _POST_NEWS_SECONDS)
    yield from (problems.refused_post(post, zone) for post in refused)


def _has_unread_imports(workspace: Workspace, journal: Journal, state: State, stored: _Stored) -> bool:
    """Unless a run that is on record will read them all."""
    own = (state.id, updater_name(workspace.settings))
    learnt = next((cursor.imported for cursor in stored.cursors if (cursor.journal, cursor.updater) == own), 0)
    if state.last_import_seq <= learnt or any(attempt.is_everything for attempt in stored.attempts):
        return False
    imported = journal.search(journal.shards(), '"origin":"import"')  # They may since have been erased.
    return any(record.seq > learnt and record.origin == "import" and record.kind in READABLE for record in imported)


def _missed(
    workspace: Workspace, group: str, journal: Journal, state: State, runs: RunStatus, now: int
) -> Iterator[Problem]:
    """A night is owed to a group once the bot has served or heard it."""
    settings = workspace.settings
    heard = (
        record.time for record in journal.arrivals(state.last_import_seq, state.last_seq) if record.origin == "live"
    )
    if since := runs.last_nightly or next(heard, 0):
        first = next_night(settings, max(since, runs.last_success))
        if first and first < now - _NIGHT_SECONDS:
            count = _count_nights(settings.dream_cron, settings.zone, first, now)
            yield problems.missed_nights(group, count, first, settings.zone)


@lru_cache(256)
def _count_nights(cron: str, zone: ZoneInfo, first: int, now: int) -> str:
    night: int | None = first
    for count in range(_NIGHTS_COUNTED + 1):
        if not night or night > now:
            return str(count)
        night = next_fire(cron, zone, night)
    return f"{_NIGHTS_COUNTED}+"
