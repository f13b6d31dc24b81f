"""Whether this process can still store what it hears."""

import asyncio
import logging
import os
import time
from tempfile import TemporaryFile

from ..errors import StorageError
from ..messages import say
from ..system.threads import in_thread
from .core import Service

_FRESH_SECONDS = 2
_PATIENCE_SECONDS = 10
log = logging.getLogger(__name__)


class Liveness:
    """Anyone may ask, so there is one trial at a time, and its result serves for a moment."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._trial: asyncio.Task[None] | None = None
        self._began = 0.0
        self._fault: Exception | None = None

    async def is_well(self) -> bool:
        if not self._trial or (self._trial.done() and time.monotonic() - self._began > _FRESH_SECONDS):
            self._trial, self._began = self._service.spawn(self._try()), time.monotonic()
        finished, _ = await asyncio.wait([self._trial], timeout=_PATIENCE_SECONDS)
        if not finished:
            self._note(StorageError("The journal or the database does not answer.", "聊天记录或数据库没有响应"))
        return not self._fault

    async def _try(self) -> None:
        try:
            await self._service.recorder.flush(retry=False)
            await in_thread(self._write)
        except Exception as error:  # noqa: BLE001 (whatever went wrong, the bot is not well)
            self._note(error)
        else:
            self._note(next((trouble.error for trouble in list(self._service.recorder.troubles.values())), None))

    def _write(self) -> None:
        workspace = self._service.workspace
        with TemporaryFile(dir=workspace.folder, buffering=0) as probe:
            probe.write(b"probe")
            os.fsync(probe.fileno())
        if workspace.has_database:
            workspace.database.try_writing()

    def _note(self, fault: Exception | None) -> None:
        if fault and not self._fault:
            log.error(say("The health check fails: %s"), fault)
        self._fault = fault
