"""A run for one group: the same code for `/dream`, the nightly job and the command line."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import BusyError, CeilingError, EvidenceError, ModelError, StorageError
from ..journal.records import Record
from ..journal.window import Window
from ..language.costs import Usage
from ..language.text import Masked
from ..llm.client import ESTIMATE_MARGIN, input_tokens
from ..memory.facts import Change
from ..memory.rows import Attempt
from ..memory.runs import Details, Origin, PacketRun
from ..memory.workspace import Group
from ..settings import Settings
from ..system.threads import in_thread
from . import attempts, briefing, folders
from .batches import Plan
from .preparing import prepare
from .steps import Outcome, dream_batch
from .updaters import check_input, check_tokens, most_usage

log = logging.getLogger(__name__)


@dataclass
class Report:
    packets: list[PacketRun] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    diff: str = ""
    left: int = 0
    """Messages that the cap, a ceiling or a failure left for later."""
    unlearnt_imports: bool = False
    error: EvidenceError | None = None
    failures: int = 0
    """How often in a row this job has now failed."""
    is_noted: bool = False
    """Whether the run got the group's lock, and its outcome reached the database."""

    def add(self, outcome: Outcome) -> None:
        """Raises the outcome's error."""
        self.packets += filter(None, [outcome.packet])
        self.changes += outcome.changes
        self.diff += outcome.diff
        if outcome.error:
            raise outcome.error

    @property
    def run(self) -> str:
        return self.packets[0].run if self.packets else ""

    def total(self, count: str) -> int:
        return sum(getattr(packet, count) for packet in self.packets)

    @property
    def usage(self) -> Usage:
        return sum((packet.usage for packet in self.packets), Usage())

    @property
    def messages(self) -> int:
        return sum(members_messages(packet.scanned, packet.details.dropped) for packet in self.packets)

    @property
    def reviewed(self) -> int:
        return len({packet.details.subject for packet in self.packets if packet.status == "done"})

    @property
    def refused(self) -> int:
        return sum(len(packet.details.refusals) for packet in self.packets)

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for packet in self.packets for warning in packet.details.warnings))


@dataclass
class Preview:
    scanned: int = 0
    messages: int = 0
    kept: int = 0
    calls: int = 0
    most: Usage = field(default_factory=Usage)
    left: int = 0
    skipped: int = 0
    unlearnt_imports: bool = False
    allowance: int | None = None
    """What the daily ceilings still allow, if that is less than the run could cost."""
    money_left: int | None = None
    """The same for the monthly ceiling."""


def members_messages(scanned: int, dropped: Mapping[Any, int]) -> int:
    """As a person would count them: without commands and what bots said."""
    return scanned - dropped.get("空命令", 0) - dropped.get("机器人", 0)


def call_ceiling(settings: Settings) -> int:
    """The most tokens that one call can take, in and out, whatever the chat and the profiles."""
    return max(_input_ceilings(settings)) + settings.llm_max_tokens


def packet_ceiling(settings: Settings) -> int:
    """The same for a packet's two calls."""
    return sum(_input_ceilings(settings)) + 2 * settings.llm_max_tokens


def _input_ceilings(settings: Settings) -> tuple[int, int]:
    variable = settings.packet_tokens + briefing.PROFILE_TOKENS + briefing.HINT_TOKENS
    first = input_tokens(briefing.question(Masked(""), 0)) + round(ESTIMATE_MARGIN * variable)
    return first, check_input(check_tokens(settings))


def packets_bound(settings: Settings, packets: int) -> Usage:
    """The same for several packets, with what they could cost."""
    written = 2 * settings.llm_max_tokens
    return Usage(packets * (packet_ceiling(settings) - written), packets * written).at(settings.prices())


def preview(
    group: Group, now: int, window: Window | None = None, cap: int | None = None, *, only_count: bool = False
) -> Preview:
    """What a run would read and could cost. It calls no model and moves nothing."""
    work = Plan(group, window, cap)
    result = Preview(left=work.left, skipped=work.skipped, unlearnt_imports=not window and work.has_unread_imports())
    if only_count:
        return replace(result, scanned=work.messages)
    for batch in work.batches():
        prepared = prepare(group, batch, now)
        result.scanned += prepared.packet.tally.scanned
        result.messages += members_messages(prepared.packet.tally.scanned, prepared.packet.tally.dropped)
        result.kept += len(prepared.packet.rows)
        if group.settings.llm_base_url and prepared.packet.has_evidence:
            result.calls += 2
            result.most += most_usage(prepared, group.settings)
    if result.calls:
        meter = group.meter("dream", now)
        if (tokens := meter.left()) < result.most.tokens:
            result.allowance = tokens
        if (money := meter.money_left()) is not None and money < result.most.cost:
            result.money_left = money
    return result


async def dream(
    group: Group,
    now: int,
    origin: Origin,
    window: Window | None = None,
    *,
    cap: int | None = None,
    started: Callable[[Plan], object] = lambda _plan: None,
    advance: Callable[[int], object] = lambda _messages: None,
) -> Report:
    """Raises only if another run holds the group. Any failure is in the report, beside what was done."""
    attempt = attempts.attempt_at(window, now, origin)

    def begin(report: Report) -> Plan:
        work = Plan(group, window, cap)
        attempt.last_seq, attempt.unread = work.last_seq, work.messages + work.left
        report.left = attempt.unread
        attempts.save_file(group, attempt)
        if work.is_afresh:
            with group.bookkeeping.writing() as transaction:
                transaction.save(work.cursor())
        return work

    async def read(report: Report) -> None:
        started(work := await in_thread(begin, report))
        batches, model = work.batches(), group.settings.llm_model
        while batch := await in_thread(next, batches, None):
            blank = PacketRun(name="", run=report.run, origin=origin, started_at=now, model=model, details=Details())
            outcome = await dream_batch(group, batch, blank)
            if not outcome.packet or outcome.packet.status == "done":
                report.left = attempt.unread = attempt.unread - batch.messages
                advance(batch.messages)
            report.add(outcome)
        report.left = attempt.unread = work.left  # Some may have been erased since they were counted.
        report.unlearnt_imports = await in_thread(work.finish)

    return await run_job(group, attempt, read)


async def run_job(group: Group, attempt: Attempt, work: Callable[[Report], Awaitable[None]]) -> Report:
    """Do `work` under the group's lock, and put its outcome on record, however early it fails."""
    report, lock, has_lock = Report(), ExitStack(), False
    try:
        try:
            await in_thread(lock.enter_context, attempts.run_lock(group))
            has_lock = True
            await in_thread(_prepare, group, attempt)
            await work(report)
        except BusyError:
            raise
        except Exception as error:  # noqa: BLE001 (`explained` logs it)
            report.error = explained(group, error)
        report.is_noted = await in_thread(conclude, group, attempt, report) and has_lock
        if report.is_noted and attempt.last_seq:
            await in_thread(_follow_up, group, attempt, report)
    finally:
        await in_thread(lock.close)
    return report


def explained(group: Group, error: Exception) -> EvidenceError:
    if isinstance(error, EvidenceError):
        return error
    if isinstance(error, OSError):
        return attempts.unwritable(group, error)
    log.error("A run of group %s crashed", group.id, exc_info=error)
    return EvidenceError("Unexpected {error}", error=repr(error))


def conclude(group: Group, attempt: Attempt, report: Report) -> bool:
    """False if the database cannot take the outcome, which then waits in the attempt's file."""
    if report.error:
        attempt.error, attempt.failures = report.error.chinese, int(not isinstance(report.error, CeilingError))
    try:
        report.failures = attempts.record(group, attempt)
    except EvidenceError as unnoted:
        report.error = report.error or unnoted
        attempt.error, attempt.failures = report.error.chinese, 1
        with suppress(OSError):
            attempts.save_file(group, attempt)
        return False
    return True


def _prepare(group: Group, attempt: Attempt) -> None:
    attempts.record_leftovers(group)
    attempts.save_file(group, attempt)
    folders.render_pending(group)


def _follow_up(group: Group, attempt: Attempt, report: Report) -> None:
    with suppress(StorageError):  # The next run counts again.
        attempts.recount(group, has_succeeded=not report.error)
        if isinstance(report.error, ModelError):
            group.record([Record(kind="error", time=attempt.started_at, error=f"model call: {attempt.error}")])
