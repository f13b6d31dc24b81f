"""Post the digests and reminders that groups have opted in to."""

import asyncio
import logging
from functools import partial

from nonebot.adapters.onebot.v11 import Bot, Message, MessageSegment

from ..errors import EvidenceError
from ..recap.contents import Recap
from ..reports import subscriptions, wording
from ..reports.cards import image_of
from ..service.core import Service
from ..workspace import Group
from .gateway import API_ERRORS, accounts, groups_of

_PAUSE_SECONDS = 1
"""QQ restricts an account that posts to many groups at once."""
log = logging.getLogger(__name__)


class MorningPoster:
    def __init__(self, service: Service, command_prefix: str) -> None:
        self._command_prefix = command_prefix
        self._service = service
        self._turn = asyncio.Lock()
        self._looked = service.clock()

    async def post_due(self) -> None:
        """Runs every minute, since a group may have its own time, and may set it from another process."""
        now = self._service.clock()
        await self.post(after=min(self._looked, now - 60))
        self._looked = now

    async def post(self, after: int = 0) -> None:
        """Also runs whenever an account connects, since none may have been there on time."""
        async with self._turn:
            if not accounts():
                return
            workspace, now = self._service.workspace, self._service.clock()
            joined: dict[Bot, set[str] | None] = {}
            for group_id in await asyncio.to_thread(subscriptions.groups_owed, workspace, now, after):
                try:
                    await self._serve(await self._service.group(group_id), now, joined)
                except EvidenceError as error:
                    log.error("Group %s gets no morning post: %s", group_id, error)
                except Exception:
                    log.exception("The morning post of group %s crashed", group_id)

    async def _serve(self, group: Group, began: int, joined: dict[Bot, set[str] | None]) -> None:
        owed = await asyncio.to_thread(subscriptions.owed, group, began)
        if not owed or not (bot := await _account_in(group, owed.settings.account, joined)):
            return
        now = self._service.clock()
        window = subscriptions.digest_window(owed.settings, owed.digest, now) if owed.digest else None
        recap = await self._service.recaps.of(group, window, now) if window else None
        for compose, morning in ((partial(self._digest, recap=recap), owed.digest), (self._reminder, owed.reminders)):
            if morning and (segment := await asyncio.to_thread(compose, group, morning)):
                try:
                    await bot.send_group_msg(group_id=int(group.id), message=Message(segment))
                except API_ERRORS as error:
                    # It is not tried again: NapCat reports a time-out for messages that it delivered.
                    log.warning("A morning post in %s could not be sent: %r", group.id, error)
                await asyncio.sleep(_PAUSE_SECONDS)

    def _digest(self, group: Group, morning: int, recap: Recap | None) -> MessageSegment | None:
        if not (card := subscriptions.take_digest(group, morning, self._service.clock(), recap)):
            return None
        image = image_of(group, card)
        return MessageSegment.image(image) if image else MessageSegment.text(wording.digest_text(card))

    def _reminder(self, group: Group, morning: int) -> MessageSegment | None:
        todos = subscriptions.take_reminders(group, morning, self._service.clock())
        return MessageSegment.text(wording.reminder_text(todos, self._command_prefix)) if todos else None


async def _account_in(group: Group, preferred: str, joined: dict[Bot, set[str] | None]) -> Bot | None:
    for bot in sorted(accounts(), key=lambda bot: bot.self_id != preferred):
        if bot not in joined:
            joined[bot] = await groups_of(bot)
        groups = joined[bot]
        # Where the gateway lists no groups, only the account that an admin spoke to is known to be there.
        is_member = (bot.self_id == preferred) if groups is None else (group.id in groups)
        if is_member:
            return bot
    return None
