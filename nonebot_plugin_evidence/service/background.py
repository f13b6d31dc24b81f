"""Runs that go on after the request that started them, and how far each has come."""

import asyncio
from dataclasses import dataclass

from ..dream.attempts import ALL, NEW, window_of
from ..dream.batches import Plan
from ..dream.run import Preview, Report, explained, preview
from ..errors import InputError
from ..journal.window import Window
from ..language.text import stamp
from ..memory.rows import Attempt
from ..memory.workspace import Group
from ..system.threads import in_thread
from .core import Service

AFRESH = "afresh"


@dataclass
class RunProgress:
    scope: str
    total: int | None = None
    """The messages to read, once they are counted."""
    done: int = 0
    report: Report | None = None
    """Set when the run has ended, however it ended."""

    def start(self, work: Plan) -> None:
        self.total = work.messages

    def advance(self, messages: int) -> None:
        self.done += messages


def scopes_of(group: Group) -> dict[str, tuple[str, Window | None]]:
    """What a run can be asked to read, by name: a label and a window."""
    scopes = {NEW: ("新消息", None), ALL: ("所有没读过的", Window())}
    with group.bookkeeping.reading() as reader:
        for attempt in reader.load_all(Attempt):
            if window := window_of(attempt):
                label = f"{stamp(attempt.started_at, group.settings.zone, '%m-%d %H:%M')} 没整理完的"
                scopes.setdefault(attempt.job, (label, window))
    return scopes | {AFRESH: ("全部重读", Window(afresh=True))}


def _window_named(group: Group, name: str) -> Window | None:
    if not (scope := scopes_of(group).get(name)):
        raise InputError("No such window is unfinished.", "这一段已经整理完了，或者没有这一段")
    return scope[1]


def cost_of(group: Group, now: int, scope: str) -> Preview:
    """The built-in updater is free and has no cap, so its messages are only counted."""
    return preview(group, now, _window_named(group, scope), only_count=not group.settings.llm_base_url)


class BackgroundRuns:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._starting = asyncio.Lock()
        self.latest: dict[str, RunProgress] = {}

    def is_running(self, group: Group) -> bool:
        return group.id in self.latest and not self.latest[group.id].report

    async def start(self, group: Group, scope: str, now: int) -> None:
        """Asked twice, as by a double click, it leaves the first run to go on."""
        async with self._starting:
            if self.is_running(group) and self.latest[group.id].scope == scope:
                return
            window, progress = await in_thread(_window_named, group, scope), RunProgress(scope)
            running = self._service.start_dream(
                group, now, window, "console", started=progress.start, advance=progress.advance
            )
            self.latest[group.id] = progress
            self._service.spawn(_follow(group, running, progress))


async def _follow(group: Group, running: asyncio.Task[Report], progress: RunProgress) -> None:
    try:
        progress.report = await running
    except Exception as error:  # noqa: BLE001 (`explained` logs it)
        progress.report = Report(error=explained(group, error))
