"""A run for one group: the same code for `/dream`, the nightly job and the command line."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import structs

from ..errors import CeilingError, EvidenceError, ModelError, StorageError
from ..journal.records import Record
from ..journal.window import Window
from ..language.costs import Usage
from ..language.text import Masked
from ..llm.client import ESTIMATE_MARGIN, input_tokens
from ..memory.facts import Change
from ..memory.runs import Details, Origin, PacketRun
from ..settings import Settings
from ..workspace import Group
from . import attempts, briefing, folders
from .attempts import run_lock
from .batches import Plan, plan
from .preparing import prepare
from .steps import Outcome, dream_batch
from .updaters import check_input, check_tokens, most_usage


@dataclass(frozen=True)
class Report:
    packets: list[PacketRun] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    diff: str = ""
    left: int = 0
    """Messages that the cap, a ceiling or a failure left for later."""
    unlearnt_imports: bool = False
    error: EvidenceError | None = None
    is_noted: bool = False
    """Whether the outcome reached the database, and so shows in the status."""

    @classmethod
    def of(cls, outcomes: list[Outcome], **rest: Any) -> "Report":
        packets = [outcome.packet for outcome in outcomes if outcome.packet]
        changes = [change for outcome in outcomes for change in outcome.changes]
        return cls(packets, changes, "".join(outcome.diff for outcome in outcomes), **rest)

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
    unlearnt_imports: bool = False
    allowance: int | None = None
    """What the daily ceilings still allow, if that is less than the run could cost."""
    money_left: int | None = None
    """The same for the monthly ceiling."""

    @property
    def input_tokens(self) -> int:
        return self.most.input_tokens

    @property
    def output_tokens(self) -> int:
        return self.most.output_tokens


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


def preview(group: Group, now: int, window: Window | None = None, cap: int | None = None) -> Preview:
    """What a run would read and could cost. It calls no model and moves nothing."""
    work = plan(group, window, cap)
    result = Preview(left=work.left, unlearnt_imports=not window and work.has_unlearnt_imports())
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
    """Raises if the group's lock cannot be taken. Any later failure is in the report, beside what was done."""
    outcomes: list[Outcome] = []
    left, unlearnt_imports, error = 0, False, None
    async with locked(group):
        try:
            await asyncio.to_thread(recover, group)
            work = await asyncio.to_thread(plan, group, window, cap)
            left, batches = work.messages + work.left, work.batches()
            attempt = await asyncio.to_thread(attempts.begin, group, work, now)
            started(work)
            while not error and (batch := await asyncio.to_thread(next, batches, None)):
                run = next((outcome.packet.run for outcome in outcomes if outcome.packet), "")
                blank = PacketRun(
                    name="", run=run, origin=origin, started_at=now, model=group.settings.llm_model, details=Details()
                )
                batch.progress.append(structs.replace(attempt, unread=left - batch.messages))
                outcomes.append(outcome := await dream_batch(group, batch, blank))
                error = outcome.error
                if not outcome.packet or outcome.packet.status == "done":
                    left -= batch.messages
                    advance(batch.messages)
            unlearnt_imports = not error and await asyncio.to_thread(work.has_unlearnt_imports)
        except EvidenceError as failure:
            error = failure
        except OSError as failure:
            error = attempts.unwritable(group, failure)
        except Exception as bug:
            await asyncio.to_thread(
                _conclude,
                group,
                Report(left=left, error=EvidenceError(repr(bug), operator=f"程序出错：{bug!r}")),
                now,
                window,
            )
            raise  # A bug keeps its traceback, and still counts as a failure.
        report = Report.of(outcomes, left=left, unlearnt_imports=unlearnt_imports, error=error)
        return await asyncio.to_thread(_conclude, group, report, now, window)


@asynccontextmanager
async def locked(group: Group) -> AsyncIterator[None]:
    stack = ExitStack()
    await asyncio.to_thread(stack.enter_context, run_lock(group))
    try:
        yield
    finally:
        await asyncio.to_thread(stack.close)


def recover(group: Group) -> None:
    """Finish the paperwork of a run that was killed."""
    attempts.close_killed(group)
    folders.render_pending(group)


def _conclude(group: Group, report: Report, now: int, window: Window | None) -> Report:
    error, moved_cursor = report.error, window is None
    try:
        with group.bookkeeping.writing() as transaction:
            status = transaction.run_status()
            transaction.set_run_status(
                last_attempt=now,
                last_success=now if moved_cursor and not error else status.last_success,
                failures=status.failures + (not isinstance(error, CeilingError)) if error else 0,
                last_error=error.chinese if error else "",
                backlog=report.left if moved_cursor else status.backlog,
            )
        report = replace(report, is_noted=True)
        attempts.end(group, error.chinese if error else "")
        if isinstance(error, ModelError):
            group.record([Record(kind="error", time=now, error=f"model call: {error.chinese}")])
    except StorageError as unnoted:
        return replace(report, error=error or unnoted)
    return report
