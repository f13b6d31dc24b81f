"""The service of a running process: its workspace, its recorder, its background work and its limits."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from ..answers.inquiry import Inquiry, Reply
from ..answers.planning import SearchPlan
from ..answers.recap.contents import Recap, missed_by
from ..dream import attempts
from ..dream.batches import Plan
from ..dream.review.run import require_model, review
from ..dream.run import Report, dream
from ..dream.typed_facts import replaced_by
from ..errors import EvidenceError, InputError
from ..journal.audience import ANYONE
from ..journal.records import Record
from ..journal.window import Window
from ..memory.facts import Fact
from ..memory.runs import Origin
from ..memory.workspace import Group, Workspace
from ..search.retrieval import check_length
from ..system.threads import in_thread
from .edits import Added, Draft, Person, store_draft
from .limits import Confirmations, QuestionLimit
from .recaps import Recaps
from .recorder import Recorder
from .upkeep.erasure import erase
from .upkeep.nightly import run_night

Work = Awaitable[object]
ChangeHook = Callable[[str, list[Fact]], Awaitable[object]]
_REFRESH_SECONDS, _RETRY_SECONDS = 30, 300
log = logging.getLogger(__name__)
ARRIVALS = 500
"""A search indexes this many messages itself, without a wait that anyone notices."""


@dataclass
class RunProgress:
    """A run that a front started. It goes on after its request."""

    job: str
    window: Window | None = None
    total: int | None = None
    """The messages to read, once they are counted."""
    done: int = 0
    report: Report | None = None
    """Set when the run has ended, however it ended."""

    def start(self, work: Plan) -> None:
        self.total = work.messages

    def advance(self, messages: int) -> None:
        self.done += messages

    async def follow(self, run: Awaitable[Report]) -> Report:
        report = Report(error=EvidenceError("The run was cut short.", "整理中途停止了"))
        try:
            report = await run
        except EvidenceError as error:
            report.error = error
            raise
        finally:
            self.report = report
        return report


class Service:
    """Queued events are written before a group is handed out and after a model call, as one may be a recall."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.recorder = Recorder(workspace, self.clock, lambda group, new: self.from_thread(self._stored, group, new))
        self.recaps = Recaps(self.recorder.flush)
        self.refreshers: list[Callable[[Group], Work]] = []
        self.after_run: list[Callable[[Group, Report], Work]] = []
        self.after_upload: list[Callable[[Group], Work]] = []
        self.after_store: list[Callable[[Group, list[Record]], None]] = []
        self.runs: dict[str, RunProgress] = {}
        """Each group's latest."""
        self._change_hooks: list[tuple[ChangeHook, asyncio.Lock]] = []
        self._questions = QuestionLimit(self.settings.ask_cooldown)
        self._erasures = Confirmations()
        self._summarising: set[tuple[str, str]] = set()
        self._indexed_to: dict[str, int] = {}
        self._night = asyncio.Lock()
        self._retry: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None

    def clock(self) -> int:
        return self.workspace.clock()

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.spawn(self.recorder.run())
        self.spawn(in_thread(index_every_group, self.workspace))

    async def stop(self) -> None:
        self._loop = None
        for task in self._tasks:
            task.cancel()
        await self.recorder.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await in_thread(self.workspace.close)

    def spawn(self, work: Work) -> asyncio.Task[None]:
        task = asyncio.create_task(logged(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def from_thread(self, call: Callable[..., object], *arguments: object) -> None:
        if loop := self._loop:
            loop.call_soon_threadsafe(call, *arguments)

    async def group(self, group_id: str) -> Group:
        await self.recorder.flush()
        return self.workspace.group(group_id)

    async def recorded_group(self, group_id: str) -> Group:
        """Refuses a group that has no journal."""
        return await in_thread(self.workspace.recorded, (await self.group(group_id)).id)

    async def group_ids(self) -> list[str]:
        await self.recorder.flush()
        return await in_thread(self.workspace.group_ids)

    async def record_history(self, group: Group, records: list[Record]) -> list[Record]:
        """Returns the records that were new. What also came live is stored as live."""
        await self.recorder.flush()
        stored = await in_thread(group.record, records)
        self._stored(group, stored)
        return stored

    async def refresh(self, group: Group) -> None:
        """Fetch what no event reports, such as a withdrawn announcement. A slow fetch goes on in the background."""
        if fetches := [self.spawn(refresher(group)) for refresher in self.refreshers]:
            await asyncio.wait(fetches, timeout=_REFRESH_SECONDS)

    def start_dream(
        self, group: Group, now: int, window: Window | None, origin: Origin = "chat"
    ) -> asyncio.Task[Report]:
        """Refuses at once while the last one runs, so that a front can acknowledge before it waits."""
        progress = self._claim(group, attempts.attempt_at(window, now, origin).job, window)

        async def read() -> Report:
            await self.refresh(group)
            return await dream(group, now, origin, window, started=progress.start, advance=progress.advance)

        async def run() -> Report:
            await self._ran(group, report := await progress.follow(read()))
            await self.recorder.flush()
            return report

        return asyncio.create_task(run())

    def start_review(self, group: Group, now: int) -> asyncio.Task[Report]:
        require_model(group)
        return asyncio.create_task(self._claim(group, attempts.REVIEW).follow(review(group, now)))

    async def add_fact(self, group: Group, draft: Draft) -> Added:
        """In place of the facts that a model finds it to contradict or repeat."""
        replaced = await replaced_by(group, draft.change)
        await self.recorder.flush()
        return await in_thread(store_draft, group, draft, replaced)

    async def night(self) -> None:
        if not await self._serve_night() and (not self._retry or self._retry.done()):
            self._retry = self.spawn(self._retry_night())

    @asynccontextmanager
    async def ask(
        self,
        group: Group,
        person: Person,
        question: str,
        now: int,
        record_id: Callable[[], str] = str,
        about: Record | None = None,
        plan: SearchPlan | None = None,
    ) -> AsyncIterator[Reply]:
        """Send the reply inside the block. `record_id` finds the question's own message, and may block.

        `about` is what the question replies to.
        """
        check_length(question)
        async with self._questions.turn(group.id, person.id):
            await self.recorder.flush()
            inquiry = await in_thread(
                lambda: Inquiry(group, person.audience, question, now, record=record_id(), about=about, plan=plan)
            )
            yield await inquiry.answer(self.recorder.flush)
            if inquiry.needs_summary and (group.id, person.id) not in self._summarising:
                self._summarising.add((group.id, person.id))
                self.spawn(self._summarise(inquiry, (group.id, person.id)))

    async def recap(self, group: Group, person: Person, window: Window | None, now: int) -> Recap:
        """Without a window, what the person missed. It counts as one of their questions."""
        if not (await in_thread(group.journal.state)).recording:
            raise InputError("Recording is off.", "本群已经关闭记录，没法回顾")
        async with self._questions.turn(group.id, person.id):
            window = window or await in_thread(missed_by, group, person.id, now)
            return await self.recaps.of(group, person.audience, window, now)

    async def forget_member(self, group: Group, member: str, now: int, *, confirmed: bool) -> bool:
        """Erase a member at their own wish and stop recording them. False until they have asked and then confirmed."""
        if is_sure := self._erasures.confirm(group.id, member, now, confirmed):
            await in_thread(erase, group, member, now, opt_out=True)
        return is_sure

    def on_change(self, hook: ChangeHook) -> None:
        """`hook` gets the group's id and the touched facts after each commit, in order."""
        self._change_hooks.append((hook, asyncio.Lock()))
        self.workspace.on_change = lambda group_id, facts: self.from_thread(self._changed, group_id, facts)

    def _claim(self, group: Group, job: str, window: Window | None = None) -> RunProgress:
        if group.id in self.runs and not self.runs[group.id].report:
            raise InputError("Already running.", "本群正在整理，请等这一次结束")
        self.runs[group.id] = RunProgress(job, window)
        return self.runs[group.id]

    async def _serve_night(self) -> bool:
        async with self._night:
            await self.recorder.flush()
            return await run_night(self.workspace, self.clock, self._ran, self.refresh)

    async def _retry_night(self) -> None:
        """When the database takes writes again. Only once, since a run that fails late has paid for its calls."""
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(EvidenceError):
                await in_thread(self.workspace.database.try_writing)
                break
        await self._serve_night()

    async def _summarise(self, inquiry: Inquiry, asker: tuple[str, str]) -> None:
        """In the background, so that the member's next answer does not wait for it."""
        try:
            await inquiry.summarise()
        finally:
            self._summarising.discard(asker)

    async def _ran(self, group: Group, report: Report) -> None:
        if report.error:
            log.error("The run of group %s failed: %s", group.id, report.error)
        for listener in self.after_run:
            await logged(listener(group, report))

    def _stored(self, group: Group, records: list[Record]) -> None:
        if any(record.kind == "recall" for record in records):
            self.spawn(in_thread(_apply_recalls, group))
        if records and records[-1].seq - self._indexed_to.get(group.id, 0) > ARRIVALS:
            self._indexed_to[group.id] = records[-1].seq
            self.spawn(in_thread(index_later, group))
        if any(record.file for record in records):
            for listener in self.after_upload:
                self.spawn(listener(group))
        for watcher in self.after_store:
            watcher(group, records)

    def _changed(self, group_id: str, facts: list[Fact]) -> None:
        async def call(hook: ChangeHook, in_order: asyncio.Lock) -> None:
            async with in_order:
                await hook(group_id, facts)

        for hook, in_order in self._change_hooks:
            self.spawn(call(hook, in_order))


def _apply_recalls(group: Group) -> None:
    """An upload goes even if the group has no database yet. Reading the facts withdraws them, and tells the hooks."""
    group.files.remove_hidden(group.journal.marks())
    group.facts(ANYONE)


async def logged(work: Work) -> None:
    try:
        await work
    except EvidenceError as error:
        log.error("%s", error)
    except Exception:
        log.exception("A background task crashed")


def index_later(group: Group) -> None:
    from ..search.index import Index  # A bot whose groups are small never needs NumPy for this.

    Index(group.journal).catch_up_later()


def index_every_group(workspace: Workspace) -> None:
    """At a start, since an upgrade or `evidence import` may have come before. It blocks."""
    for group in map(workspace.group, filter(workspace.serves, workspace.group_ids())):
        with suppress(EvidenceError):  # Health and the group's next message report a damaged journal.
            if group.journal.state().last_seq > ARRIVALS:
                index_later(group)
