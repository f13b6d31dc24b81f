"""Take events off the event path, and write them to the journals from one thread."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import EvidenceError
from ..journal.gaps import WalkEnding
from ..journal.records import Record
from ..memory.workspace import Group, Workspace

FLUSH_SECONDS = 0.25
MAX_WAITING = 100_000
"""Records kept in memory while the disk refuses them. Beyond it, new messages are counted and lost."""
_RETRY_SECONDS = 5
log = logging.getLogger(__name__)


class Fetched(NamedTuple):
    """What came of fetching a group's history."""

    added: int
    ending: WalkEnding
    oldest: int
    leaves_gap: bool


@dataclass
class WriteFailure:
    error: EvidenceError
    retry_at: float
    lost: int = 0


class Recorder:
    def __init__(
        self, workspace: Workspace, clock: Callable[[], int], stored: Callable[[Group, list[Record]], None]
    ) -> None:
        """`stored` is called in the writer's thread with each group's new records."""
        self._workspace = workspace
        self._clock = clock
        self._stored = stored
        self._inbox: deque[tuple[str, Callable[[], Record]]] = deque()
        self._waiting: dict[str, list[Record]] = {}
        self._thread = ThreadPoolExecutor(1, "evidence-journal")
        self.troubles: dict[str, WriteFailure] = {}

    def add(self, scope: str, read: Callable[[], Record]) -> None:
        """`read` runs later, in the writer's thread."""
        self._inbox.append((scope, read))

    def waiting(self, scope: str) -> int:
        return len(self._waiting.get(scope, ()))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            if self._inbox or self._waiting:
                await self.flush(retry=False)

    async def flush(self, retry: bool = True) -> None:
        """Write everything added so far. With `retry`, a failing journal is tried again at once."""
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, self._write_all, retry))

    async def close(self) -> None:
        await self.flush()
        if self._inbox:  # A journal that has just recovered leaves a note of what it lost.
            await self.flush()
        for scope, trouble in self.troubles.items():
            lost = self.waiting(scope) + trouble.lost
            log.error("%d records of group %s are lost: the journal could not be written.", lost, scope)

    def _write_all(self, retry: bool) -> None:
        room = MAX_WAITING - sum(map(len, self._waiting.values()))
        for _ in range(len(self._inbox)):
            scope, read = self._inbox.popleft()
            record = self._read(scope, read)
            if room <= 0 and scope in self.troubles and record.kind != "recall":
                self.troubles[scope].lost += 1
            else:
                self._waiting.setdefault(scope, []).append(record)
                room -= 1
        for scope in list(self._waiting):
            if retry or scope not in self.troubles or time.monotonic() >= self.troubles[scope].retry_at:
                self._write(scope)

    def _read(self, scope: str, read: Callable[[], Record]) -> Record:
        try:
            return read()
        except Exception as error:  # noqa: BLE001 (a gateway can send anything)
            return self._unreadable(scope, error)

    def _unreadable(self, scope: str, error: Exception) -> Record:
        log.warning("An event of group %s could not be read: %s: %.200s", scope, type(error).__name__, error)
        return Record(kind="error", time=self._clock(), error=f"parse: {type(error).__name__}")

    def _store(self, group: Group, records: list[Record]) -> list[Record]:
        """Halve a batch until a record that can never be written stands alone, so that it holds up no other."""
        try:
            return group.record(records)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            if half := len(records) // 2:
                return self._store(group, records[:half]) + self._store(group, records[half:])
            return group.record([self._unreadable(group.id, error)])

    def _write(self, scope: str) -> None:
        group = self._workspace.group(scope)
        try:
            stored = self._store(group, self._waiting[scope])
        except Exception as error:  # noqa: BLE001 (one group must not stop the writer)
            known = (
                error if isinstance(error, EvidenceError) else EvidenceError("Unexpected {error}", error=repr(error))
            )
            if scope not in self.troubles:
                log.error("Group %s is held in memory until its journal can be written: %s", scope, known)
            trouble = self.troubles.setdefault(scope, WriteFailure(known, 0))
            trouble.error, trouble.retry_at = known, time.monotonic() + _RETRY_SECONDS
            return
        del self._waiting[scope]
        if over := self.troubles.pop(scope, None):
            log.warning("The journal of group %s is written again. %d records were lost.", scope, over.lost)
            if over.lost:
                note = Record(kind="error", time=self._clock(), error=f"journal full: {over.lost} records lost")
                self.add(scope, lambda: note)
        self._stored(group, stored)
