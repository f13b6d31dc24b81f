"""Download a group's uploads in the background, soon after they appear and again after a restart."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from ...errors import EvidenceError
from ...files.download import NotFetched
from ...files.intake import Quota, read_again, take_in
from ...files.upload_store import PENDING, Report, UploadEntry
from ...gateway.results import GatewayError
from ...memory.workspace import Group, Workspace
from ...search.passage_index import PassageIndex
from ...system.threads import in_thread
from .accounts import Accounts

RETRY_SECONDS = {"unreachable": (2, 5, 60, 600), "expired": (2, 5), "mismatch": (2, 5)}
"""The waits between attempts, by the status that the last one ended in."""
_AT_ONCE = 3
log = logging.getLogger(__name__)


@dataclass
class _Job:
    reports: list[Report]
    news: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when another report or a new connection may bring a link."""


class Downloads:
    def __init__(self, workspace: Workspace, accounts: Accounts) -> None:
        self._accounts = accounts
        self.quota = Quota(workspace.folder, workspace.settings.file_quota_bytes)
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._jobs: dict[tuple[str, str], _Job] = {}
        self._indexing, self._reading_again = asyncio.Lock(), asyncio.Lock()

    async def pending(self, group: Group) -> list[UploadEntry]:
        """Oldest first."""
        return await in_thread(group.files.catch_up, group.settings.ignore_users)

    async def fetch_pending(self, group: Group, *, reconnected: bool = False) -> None:
        started = []
        for entry in await self.pending(group):
            if not (job := self._jobs.get((group.id, entry.record))):
                job = self._jobs[group.id, entry.record] = _Job(entry.reports)
                started.append(self._fetch(group, entry.record, job))
            elif reconnected or job.reports != entry.reports:
                job.reports = entry.reports
                job.news.set()
        await asyncio.gather(*started)

    async def make_searchable(self, group: Group) -> None:
        """After a start: what an earlier release or an interrupted run left."""
        await self._index(group)
        async with self._reading_again:
            await read_again(group.files)
        await self._index(group)

    async def _index(self, group: Group) -> None:
        """A step at a time, so that groups take turns and a shutdown need not wait."""
        is_done = False
        while not is_done:
            async with self._indexing:
                is_done = await in_thread(PassageIndex(group.files).catch_up, 0)

    async def _fetch(self, group: Group, record: str, job: _Job) -> None:
        failures = 0
        try:
            while True:
                job.news.clear()
                wait = await self._attempt(group, record, failures, job)
                if wait is None and not job.news.is_set():
                    break
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(job.news.wait(), wait)
                failures = 0 if job.news.is_set() else failures + 1
        except (EvidenceError, OSError) as error:
            log.error("An upload in group %s waits for the next upload or connection: %s", group.id, error)
        finally:
            del self._jobs[group.id, record]
        await self._index(group)

    async def _attempt(self, group: Group, record: str, failures: int, job: _Job) -> float | None:
        """Returns how long to wait for another attempt, or None if there is no use in one."""
        async with self._slots:
            entry = await in_thread(group.files.entry, record)
            if not entry or entry.status != PENDING:
                return None
            try:
                if folder := await take_in(group.files, entry, _links(self._accounts, group, entry), group.settings):
                    await in_thread(self.quota.enforce, folder)
            except NotFetched as failure:
                waits = RETRY_SECONDS.get(failure.status, ())
                if failures < len(waits):
                    return waits[failures]
                # While its account is away it stays pending, since the next connection may give a link.
                if waits and (
                    job.news.is_set() or not any(self._accounts.get(account) for account, _ in entry.reports)
                ):
                    return None
                log.warning("An upload in group %s was not fetched: %s.", group.id, failure)
                await in_thread(group.files.finish, entry, failure.status)
            return None


async def _links(accounts: Accounts, group: Group, entry: UploadEntry) -> AsyncIterator[str]:
    """Links that came with the upload, then fresh ones."""
    tried = dict.fromkeys(upload.url for _, upload in entry.reports if upload.url)
    for link in tried:
        yield link
    named = {(account_id, upload.id, upload.busid): upload for account_id, upload in entry.reports if upload.id}
    for (account_id, *_), upload in named.items():
        if not (account := accounts.get(account_id)):
            continue
        try:
            link = await account.gateway.file_link(group.id, upload)
        except GatewayError as error:
            if error.reason == "unanswered":
                raise NotFetched("unreachable", "the gateway did not answer") from error
            continue
        if link and link not in tried:
            tried[link] = None
            yield link
