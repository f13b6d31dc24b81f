"""How each group is doing. Every front shows this, and derives nothing itself."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from ...dream import attempts
from ...dream.attempts import ALL, INTERRUPTED, NEW, REVIEW, TIDY
from ...dream.batches import updater_name
from ...dream.updaters import CUT_PROMPT
from ...errors import LostMemoryError, StorageError
from ...journal.clocks import DAY, clock_error
from ...journal.gaps import Gap, read_gaps
from ...journal.journal import Journal
from ...journal.records import LAST_SECOND
from ...journal.state import State, pause_for_chat, pause_line
from ...journal.unread import SETTINGS, list_unread
from ...language.text import stamp
from ...memory import overview
from ...memory.read_state import ReadState
from ...memory.rows import Attempt, Cursor, Post, PostKind
from ...memory.runs import RunStatus
from ...memory.shares import QuestionDay
from ...memory.workspace import Workspace
from ...messages import OperatorLine, joined, say
from ...outbox.posts import in_doubt, undelivered
from ...settings import Settings, next_fire
from ...system.disk import DamagedError
from ...system.extras import install_command
from ..upkeep.nightly import next_night

Verdict = Literal["broken", "failed", "warning", "running", "ok", "new", "off"]
"""Worst first."""
_LABELS = {"running": "正在整理", "ok": "正常", "new": "等待首次整理", "off": "已停止记录"}
_GAP_ALARM_SECONDS, _GAP_NOTE_SECONDS = 14 * DAY, 90 * DAY
_NIGHT_SECONDS = 3 * 3600
"""A group may wait this long for its turn in a night."""
_NIGHTS_COUNTED = 999
Level = Literal["broken", "failed", "warning", "note"]
"""The group cannot be used; a run failed; something waits or is missing; old news or a limit of the gateway, which is no alarm."""
_GAPS_SHOWN = 3
_JOBS = {NEW: "The last run", REVIEW: "The last review", TIDY: "The night's deleting of recalled and old data"}
_POSTS: dict[PostKind, str] = {
    "digest": "The digest",
    "due": "A reminder",
    "reminder": "A member's reminder",
    "welcome": "A welcome",
    "answer": "An answer from the FAQ",
    "nudge": "A mention of those who have not ticked a task",
    "alert": "An alert for a superuser",
    "note": "A message",
}


class Problem(NamedTuple):
    kind: str
    level: Level
    label: str
    """A few Chinese characters, for a tag."""
    text: OperatorLine
    command: str = ""
    """For the operator's terminal. Empty if the remedy lies elsewhere, and then the wording gives it."""
    setting: str = ""
    """One that the operator could change to mend it."""
    for_chat: str = ""
    """Where `text` holds a path, or speaks to the operator alone."""
    job: str = ""
    """The run that mends it, for the console to link to in place of the command."""

    @property
    def chinese(self) -> str:
        """Without a full stop. § stands for the command prefix."""
        return self.for_chat or self.text.chinese.removesuffix("。")

    @property
    def english(self) -> str:
        return self._replace(command="").line.english

    @property
    def line(self) -> OperatorLine:
        setting = [say("See {setting}.", setting=self.setting)] if self.setting else []
        return joined(self.text, *setting, *([say("Run: {command}", command=self.command)] if self.command else []))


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
        found = [_unreadable(error)]
    health.problems = sorted(found, key=lambda problem: get_args(Level).index(problem.level))
    health.failures = max((attempt.failures for attempt in stored.attempts), default=0)
    health.next_run = next_night(workspace.settings, now) if health.is_recorded else None
    return health


def _troubles(
    workspace: Workspace, journal: Journal, state: State, health: Health, stored: _Stored, now: int
) -> Iterator[Problem]:
    group, settings, zone, gaps = health.id, workspace.settings, workspace.settings.zone, read_gaps(journal)
    if state.pause:
        yield Problem(
            "paused", "broken", "记录已暂停", pause_line(group, state.pause), for_chat=pause_for_chat(state.pause)
        )
    for attempt in sorted(stored.attempts, key=lambda attempt: -attempt.started_at):
        window = attempts.window_of(attempt)
        is_expected = {NEW: health.is_recorded, REVIEW: health.is_recorded and settings.llm_model}
        # A window's messages may have been erased, or have expired.
        if window.shards_in(journal) if window else is_expected.get(attempt.job, True):
            yield _unfinished(group, attempt, zone)
    if not health.is_recorded:  # Nothing else is expected of it.
        return
    if error := clock_error(state, now):
        text = say(
            "This machine's clock is {days} day(s) off QQ's. Nothing is deleted by age until it is set right.",
            days=abs(error) // DAY,
        )
        yield Problem("clock", "warning", "时间不对", text)
    yield from _missed(workspace.settings, group, journal, state, stored, now)
    own = Cursor(state.id, updater_name(settings))
    own = next((row for row in stored.cursors if (row.journal, row.updater) == (own.journal, own.updater)), own)
    is_told = health.is_running or any(attempt.job == ALL for attempt in stored.attempts)
    if not is_told and ReadState(own).has_unread_imports(journal, state.last_import_seq):
        text = say("Imported history is not learnt yet, and no night reads it.")
        yield Problem("imports", "warning", "导入未整理", text, _dream(group, "--all"), job=ALL)
    if fresh := [gap for gap in gaps if not gap.given_up or now - gap.until < _GAP_ALARM_SECONDS]:
        yield _missing_messages(group, fresh, "warning", zone)
    elif old := [gap for gap in gaps if now - gap.until < _GAP_NOTE_SECONDS]:
        yield _missing_messages(group, old, "note", zone)
    if stored.was_cut:
        text = say(
            "The server cut the last request. Raise its context (OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS."
        )
        yield Problem("context", "warning", "上下文太小", text, "evidence doctor --full-size", for_chat=CUT_PROMPT)
    for unread in list_unread(journal, now):
        command = install_command("ocr") if unread.reason == "no-engine" else ""
        level: Level = "note" if unread.reason == "unsupported" else "warning"
        yield Problem("media", level, "有内容没读出来", unread.line, command, SETTINGS.get(unread.reason, ""))
    yield from (undelivered_post(post, now, zone) for post in undelivered(stored.posts, now))
    if day := stored.questions:
        is_kept, askers = day.is_kept_for_admins(group), day.heaviest(group)
        names = [journal.live_roster().name_of(member) for member, has_used in askers if has_used or is_kept]
        if names or is_kept:
            yield _questions_used(names[:3], is_kept=is_kept)


def _missed(
    settings: Settings, group: str, journal: Journal, state: State, stored: _Stored, now: int
) -> Iterator[Problem]:
    """A night is owed to a group once the bot has served or heard it. One that failed is told as that."""
    heard = (r.time for r in journal.arrivals(state.last_import_seq, state.last_seq) if r.origin == "live")
    if since := stored.runs.last_nightly or next(heard, 0):
        failed = (attempt.started_at for attempt in stored.attempts if attempt.origin == "nightly" and attempt.error)
        first = next_night(settings, max(since, stored.runs.last_success, *failed))
        if first and first < now - _NIGHT_SECONDS:
            count, when = _count_nights(settings.dream_cron, settings.zone, first, now), stamp(first, settings.zone)
            text = say(
                "{count} nightly run(s) were missed since {when}. Check that the bot is running.",
                count=count,
                when=when,
            )
            yield Problem("missed", "warning", f"错过 {count} 次整理", text, _dream(group), job=NEW)


@lru_cache(256)
def _count_nights(cron: str, zone: ZoneInfo, first: int, now: int) -> str:
    night: int | None = first
    for count in range(_NIGHTS_COUNTED + 1):
        if not night or night > now:
            return str(count)
        night = next_fire(cron, zone, night)
    return f"{_NIGHTS_COUNTED}+"


def _unreadable(error: StorageError) -> Problem:
    if isinstance(error, LostMemoryError):
        return Problem("lost", "broken", "记忆丢失", error.line, "evidence restore BACKUP", for_chat=error.chinese)
    if not isinstance(error, DamagedError):
        return Problem("unreadable", "broken", "读不了", error.line, for_chat=error.chinese)
    command = f'del "{error.path}"' if os.name == "nt" else f"rm {shlex.quote(str(error.path))}"
    chinese = f"{error.path.name} 已损坏，删掉它就能继续使用，聊天记录不受影响"
    return Problem("unreadable", "broken", "读不了", error.line, command, for_chat=chinese)


def _unfinished(group: str, attempt: Attempt, zone: ZoneInfo) -> Problem:
    job, cause, count, when = attempt.job, attempt.error, attempt.unread, stamp(attempt.started_at, zone)
    name = say(_JOBS[job]) if job in _JOBS else say("The run of {when} over a window", when=when)
    if not cause:
        kind, label = ("backlog", "有积压") if job == NEW else ("unfinished", "没整理完")
        text = say("{name} reached its cap.", name=name)
    elif not attempt.failures:
        kind, label = "ceiling", "额度不够"
        text = say("{name} stopped at a spending ceiling: {cause}.", name=name, cause=cause)
    elif cause == INTERRUPTED:
        kind, label, text = "interrupted", "中断", say("{name} was interrupted.", name=name, cause=cause)
    else:
        kind, label = "failed", {NEW: "上次失败", REVIEW: "复查失败", TIDY: "清理失败"}.get(job, "整理失败")
        text = say("{name} failed: {cause}.", name=name, cause=cause)
    if count and job == NEW:
        text = joined(text, say("{count:,} messages wait.", count=count))
    elif count:
        text = joined(text, say("{count:,} of its messages are unread, and no night retries it.", count=count))
    if attempt.failures > 1:
        label = f"连续失败 {attempt.failures} 次"
        text = joined(text, say("That makes {count} failures in a row.", count=attempt.failures))
    commands = {REVIEW: f"evidence review --group {group}", TIDY: "evidence doctor"}
    command = commands.get(job) or _dream(group, _options(attempt, zone))
    level: Level = "failed" if attempt.failures else "warning"
    setting = "EVIDENCE_PACKETS_PER_RUN" if kind == "backlog" else ""
    return Problem(kind, level, label, text, command, setting, job="" if job == TIDY else job)


def _missing_messages(group: str, gaps: Sequence[Gap], level: Level, zone: ZoneInfo) -> Problem:
    lines = [say("The messages have {count} gap(s), most recently:", count=len(gaps))]
    for gap in gaps[-_GAPS_SHOWN:]:
        ends = {"since": stamp(gap.since, zone), "until": stamp(gap.until, zone)}
        state = say("cannot be fetched") if gap.given_up else say("not yet fetched")
        lines.append(say("{since} to {until} ({state}).", **ends, state=state))
    text = joined(*lines, say("An export of those days fills them."))
    return Problem("gaps", level, f"{len(gaps)} 段缺口", text, f"evidence import FILE --group {group}")


def undelivered_post(post: Post, now: int, zone: ZoneInfo) -> Problem:
    about = {"post": say(_POSTS[post.kind]), "when": stamp(post.last_event, zone, "%m-%d %H:%M")}
    if post.state == "unconfirmed":
        text = say(
            "{post} of {when} is unconfirmed, and may not have arrived. If that goes on, QQ may have restricted the account.",
            **about,
        )
        if not post.is_open and (copies := in_doubt(post)) > 1:
            text = joined(text, say("It was sent {count} times, and is not sent again.", count=copies))
        return Problem("posts", "warning" if now - post.tried_at < DAY else "note", "消息未确认", text)
    if post.state == "waiting":
        text = say(
            "{post} of {when} was not sent. Check that the gateway is connected, and its account in the group.", **about
        )
    else:
        advice = say("They must befriend the bot.") if post.recipient else say("Check whether the bot is muted.")
        text = say("{post} was refused by QQ {count} time(s), last at {when}.", **about, count=post.refusals)
        text = joined(text, advice)
    return Problem("posts", "warning", "消息没发出去", text)


def _questions_used(names: Sequence[str], *, is_kept: bool) -> Problem:
    """`names` have asked the most."""
    who = "、".join(names)
    if not is_kept:
        text = say("{who} used a whole share of today's questions.", who=who)
        return Problem("questions", "warning", "有人问满了", text, setting="EVIDENCE_ASK_MEMBER_PERCENT")
    text = say("What is left of today's questions is kept for admins.")
    text = joined(text, say("Most were asked by {who}.", who=who)) if who else text
    return Problem("questions", "warning", "问答额度不够", text)


def _dream(group: str, options: str = "") -> str:
    return f"evidence dream --group {group} {options}".strip()


def _options(attempt: Attempt, zone: ZoneInfo) -> str:
    if attempt.shards or attempt.job == ALL:
        return f"--file {attempt.shards}" if attempt.shards else "--all"
    ends = {"since": attempt.since, "until": attempt.until}
    return " ".join(
        f'--{end} "{stamp(time, zone, "%Y-%m-%d %H:%M:%S")}"' for end, time in ends.items() if 0 < time < LAST_SECOND
    )
