"""Download a group's uploads in the background, soon after they appear and again after a restart."""

import asyncio
import logging
from collections.abc import AsyncIterator

from nonebot import get_bots

from ..files.download import NotFetched
from ..files.intake import take_in
from ..files.shelf import PENDING, Entry, enforce_quota
from ..workspace import PRIVATE, Group
from .gateway import API_ERRORS

RETRY_SECONDS = (2, 5, 60)
"""The first retry also catches an upload's second report, which may bring the link."""
_AT_ONCE = 2
_FINAL = ("oversized", "refused")
log = logging.getLogger(__name__)


class Uploads:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._active: set[tuple[str, str]] = set()

    async def fetch_pending(self, group: Group) -> None:
        pending = await asyncio.to_thread(group.files.catch_up)
        wanted = {(group.id, entry.record) for entry in pending if entry.user not in group.settings.ignore_users}
        fresh = sorted(wanted - self._active)
        self._active.update(fresh)
        await asyncio.gather(*(self._fetch(group, record) for _, record in fresh))

    async def _fetch(self, group: Group, record: str) -> None:
        try:
            for wait in (*RETRY_SECONDS, 0):
                if await self._attempt(group, record, is_last=not wait):
                    return
                await asyncio.sleep(wait)
        finally:
            self._active.discard((group.id, record))

    async def _attempt(self, group: Group, record: str, is_last: bool) -> bool:
        """Returns whether the upload needs no further attempt."""
        async with self._slots:
            entry = await asyncio.to_thread(group.files.entry, record)
            if not entry or entry.status != PENDING:
                return True
            try:
                await take_in(group.files, entry, _links(group, entry), group.settings)
            except NotFetched as failure:
                # With no account connected it stays pending, since the next connection may give a link.
                if failure.status not in _FINAL and not (is_last and get_bots()):
                    return False
                log.warning("An upload in group %s was not fetched: %s.", group.id, failure)
                await asyncio.to_thread(group.files.finish, entry, failure.status)
            else:
                await asyncio.to_thread(enforce_quota, group.workspace.folder, group.settings.file_quota_bytes)
            return True


async def _links(group: Group, entry: Entry) -> AsyncIterator[str]:
    """Links that came with the upload, then fresh ones. `get_file` is never used: it gives a path on another machine."""
    for link in dict.fromkeys(upload.url for _, upload in entry.reports if upload.url):
        yield link
    for account, upload in entry.reports:
        if upload.id and (bot := get_bots().get(account)):
            try:
                if group.id.startswith(PRIVATE):
                    result = await bot.call_api("get_private_file_url", user_id=int(entry.user), file_id=upload.id)
                else:
                    result = await bot.call_api(
                        "get_group_file_url", group_id=int(group.id), file_id=upload.id, busid=upload.busid
                    )
            except API_ERRORS:
                continue
            if isinstance(result, dict) and result.get("url"):
                yield str(result["url"])
