"""Runs that go on after the request that started them, and how far each has come."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple

from ..dream.attempts import window_of
from ..dream.batches import Plan, plan
from ..dream.run import Preview, Report, preview
from ..errors import EvidenceError, InputError
from ..journal.window import Window
from ..language.text import stamp
from ..memory.rows import Attempt
from ..workspace import Group
from .core import Service

NEW, ALL = "new", "all"


class Scope(NamedTuple):
    """What a run can be asked to read."""

    name: str
    label: str
    window: Window | None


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


def scopes_of(group: Group) -> list[Scope]:
    """New messages, everything, and each window that a run left unfinished."""
    with group.bookkeeping.reading() as reader:
        unfinished = [attempt for attempt in reader.load_all(Attempt) if attempt.window_key]
    everything = "全部历史（接着上次）" if any(attempt.is_everything for attempt in unfinished) else "全部历史"
    scopes = [Scope(NEW, "新消息", None), Scope(ALL, everything, Window())]
    for attempt in (attempt for attempt in unfinished if not attempt.is_everything):
        first, last = (stamp(time, group.settings.zone, "%Y-%m-%d") for time in (attempt.first_said, attempt.last_said))
        scopes.append(Scope(attempt.window_key, f"没整理完的 {first} 至 {last}", window_of(attempt)))
    return scopes


def _window_named(group: Group, name: str) -> Window | None:
    if not (scope := next((scope for scope in scopes_of(group) if scope.name == name), None)):
        raise InputError("No such window is unfinished.", "这一段已经整理完了，或者没有这一段")
    return scope.window


def cost_of(group: Group, now: int, scope: str) -> Preview:
    """The built-in updater is free and has no cap, so its messages are only counted."""
    window = _window_named(group, scope)
    if group.settings.llm_base_url:
        return preview(group, now, window)
    work = plan(group, window, None)
    return Preview(scanned=work.messages, unlearnt_imports=not window and work.has_unlearnt_imports())


class BackgroundRuns:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.latest: dict[str, RunProgress] = {}

    async def start(self, group: Group, scope: str, now: int) -> None:
        window, progress = await asyncio.to_thread(_window_named, group, scope), RunProgress(scope)
        running = self._service.start_dream(
            group, now, window, "console", started=progress.start, advance=progress.advance
        )
        self.latest[group.id] = progress
        self._service.spawn(_follow(running, progress))


async def _follow(running: asyncio.Task[Report], progress: RunProgress) -> None:
    try:
        progress.report = await running
    except EvidenceError as error:
        progress.report = Report(error=error)
    finally:
        progress.report = progress.report or Report(
            error=EvidenceError("The run crashed.", operator="整理时程序出错了。")
        )
