"""How each group is doing. Every front shows this, and derives nothing itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from ...dream import attempts
from ...dream.batches import updater_name
from ...dream.updaters import CUT_PROMPT
from ...errors import StorageError
from ...journal.clocks import DAY, clock_error
from ...journal.gaps import read_gaps
from ...journal.journal import Journal
from ...journal.state import State
from ...journal.unread import list_unread
from ...memory import overview
from ...memory.read_state import ReadState
from ...memory.rows import Attempt, Cursor, Post
from ...memory.runs import RunStatus
from ...memory.shares import QuestionDay
from ...memory.workspace import Workspace
from ...outbox.posts import undelivered
from ...settings import next_fire
from ..upkeep.nightly import next_night
from . import problems
from .problems import Problem

Verdict = Literal["broken", "failed", "warning", "running", "ok", "new", "off"]
"""Worst first."""
_LABELS = {"running": "正在整理", "ok": "正常", "new": "等待首次整理", "off": "已停止记录"}
_GAP_ALARM_SECONDS, _GAP_NOTE_SECONDS = 14 * DAY, 90 * DAY
_NIGHT_SECONDS = 3 * 3600
"""A group may wait this long for its turn in a night."""
_NIGHTS_COUNTED = 999


@dataclass
class Health:
    id: str
    runs: RunStatus
    problems: list[Problem] = field(default_factory=list)
    """Worst first."""
    name: str = ""
    """As a gateway last gave it."""
    is_recorded: bool = False
    is_running: bool = False
    next_run: int | None = None
    failures: int = 0
    """In a row, of the job that has the most."""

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
    questions: QuestionDay | None = None


def survey(workspace: Workspace, now: int, only: str | None = None) -> list[Health]:
    """Every group, worst first. It takes the same few queries however many there are."""
    groups, running = [only] if only else workspace.group_ids(), set()
    for group in (group for group in groups if attempts.files_in(workspace.folder_of(group))):
        with suppress(StorageError):  # It is met again, and named, when the group is judged.
            running |= {group} if attempts.is_running(workspace.group(group)) else set()
    stored = defaultdict[str, _Stored](_Stored)
    if groups and workspace.has_database:
        with workspace.database.reading() as connection:
            tried = overview.rows_by_group(connection, Attempt, only)
            cursors = overview.rows_by_group(connection, Cursor, only)
            posts = overview.rows_by_group(connection, Post, only)
            questions = QuestionDay(connection, workspace.settings, str(workspace.today(now)))
            for group, runs, was_cut in overview.standings(connection, CUT_PROMPT, only):
                stored[group] = _Stored(runs, tried[group], cursors[group], posts[group], was_cut, questions)
    healths = [_judge(workspace, Health(g, stored[g].runs, is_running=g in running), stored[g], now) for g in groups]
    return sorted(healths, key=lambda health: get_args(Verdict).index(health.verdict))


def health_of(workspace: Workspace, group: str, now: int) -> Health:
    return survey(workspace, now, group)[0]


def _judge(workspace: Workspace, health: Health, stored: _Stored, now: int) -> Health:
    # A journal of its own reads the files afresh, and pushes no busy group out of the workspace's cache.
    group, journal = health.id, Journal(workspace.folder_of(health.id), workspace.settings.timezone)
    try:
        with journal.locked() as state:
            journal.live_roster()
            health.name, health.is_recorded = state.name, workspace.serves(group) and state.recording
            found = list(_troubles(workspace, journal, state, health, stored, now))
        is_uncounted = state.change_count is None and (journal.folder / "runs").exists()
        if is_uncounted or (state.change_count or 0) > stored.runs.last_change:
            workspace.group(group).check_database()
    except StorageError as error:
        found = [problems.unreadable(error)]
    health.problems = sorted(found, key=lambda problem: get_args(problems.Level).index(problem.level))
    health.failures = max((attempt.failures for attempt in stored.attempts), default=0)
    health.next_run = next_night(workspace.settings, now) if health.is_recorded else None
    return health


def _troubles(
    workspace: Workspace, journal: Journal, state: State, health: Health, stored: _Stored, now: int
) -> Iterator[Problem]:
    group, settings, zone, gaps = health.id, workspace.settings, workspace.settings.zone, read_gaps(journal)
    if state.pause:
        yield problems.paused(group, state.pause)
    for attempt in sorted(stored.attempts, key=lambda attempt: -attempt.started_at):
        window = attempts.window_of(attempt)
        is_expected = {attempts.NEW: health.is_recorded, attempts.REVIEW: health.is_recorded and settings.llm_model}
        # A window's messages may have been erased, or have expired.
        if window.shards_in(journal) if window else is_expected.get(attempt.job, True):
            yield problems.unfinished(group, attempt, zone)
    if not health.is_recorded:  # Nothing else is expected of it.
        return
    if error := clock_error(state, now):
        yield problems.wrong_clock(error)
    yield from _missed(workspace, group, journal, state, stored.runs, now)
    own = Cursor(state.id, updater_name(settings))
    own = next((row for row in stored.cursors if (row.journal, row.updater) == (own.journal, own.updater)), own)
    is_told = health.is_running or any(attempt.job == attempts.ALL for attempt in stored.attempts)
    if not is_told and ReadState(own).has_unread_imports(journal, state.last_import_seq):
        yield problems.unread_imports(group)
    if fresh := [gap for gap in gaps if not gap.given_up or now - gap.until < _GAP_ALARM_SECONDS]:
        yield problems.missing_messages(group, fresh, "warning", zone)
    elif old := [gap for gap in gaps if now - gap.until < _GAP_NOTE_SECONDS]:
        yield problems.missing_messages(group, old, "note", zone)
    if stored.was_cut:
        yield problems.cut_request()
    yield from map(problems.unread_media, list_unread(journal, now))
    yield from (problems.undelivered_post(post, now, zone) for post in undelivered(stored.posts, now))
    if day := stored.questions:
        is_kept, askers = day.is_kept_for_admins(group), day.heaviest(group)
        names = [journal.live_roster().name_of(member) for member, has_used in askers if has_used or is_kept]
        if names or is_kept:
            yield problems.questions_used(names[:3], is_kept=is_kept)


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
