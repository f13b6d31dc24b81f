"""Post the digests and reminders that groups have opted in to, and those that members have asked for."""

import asyncio
import logging
from typing import Any

from nonebot.adapters.onebot.v11 import (
    ActionFailed,
    Bot,
    Event,
    GroupRecallNoticeEvent,
    Message,
    MessageSegment,
)
from nonebot.exception import ApiNotAvailable

from ..audience import ANYONE
from ..memory.rows import PostKind
from ..reports import own_reminders, posts, reminders, subscriptions, wording
from ..reports.cards import image_of
from ..service.core import Service, logged
from ..workspace import Group
from .gateway import API_ERRORS, accounts, groups_of

_PAUSE_SECONDS = 1
"""QQ restricts an account that posts to many groups at once."""
_LISTS_KEPT_SECONDS = 300
log = logging.getLogger(__name__)


class MorningPoster:
    def __init__(self, service: Service, command_prefix: str) -> None:
        self._command_prefix = command_prefix
        self._service = service
        self._turn, self._own_turn = asyncio.Lock(), asyncio.Lock()
        self._joined: dict[Bot, set[str] | None] = {}
        self._listed_at = 0

    async def post(self) -> None:
        """Runs every minute, and whenever an account connects, since none may have been there on time."""
        if accounts():
            await self._service.recorder.flush()
            await asyncio.gather(logged(self._post_to_members()), logged(self._post_to_groups()))

    def hear(self, event: Event) -> None:
        if isinstance(event, GroupRecallNoticeEvent):
            request = self._service.workspace, str(event.user_id), str(event.message_id)
            self._service.spawn(asyncio.to_thread(own_reminders.cancel_recalled, *request))

    async def _post_to_groups(self) -> None:
        async with self._turn:
            workspace, now = self._service.workspace, self._service.clock()
            for group_id in await asyncio.to_thread(subscriptions.groups_owed, workspace, now):
                await logged(self._serve(await self._service.group(group_id), now))

    async def _post_to_members(self) -> None:
        """On a turn of its own, so that it never waits for a digest's model."""
        async with self._own_turn:
            workspace, now = self._service.workspace, self._service.clock()
            for group_id in await asyncio.to_thread(own_reminders.groups_owing, workspace, now):
                await logged(self._remind_members(await self._service.group(group_id)))

    async def _serve(self, group: Group, began: int) -> None:
        owed = await asyncio.to_thread(subscriptions.owed, group, began)
        if not owed or not (bot := await self._account_in(group, owed.settings.account)):
            return
        if owed.digest:
            await logged(self._digest(bot, group, owed, owed.digest))
        now = self._service.clock()
        if owed.reminders and (facts := await asyncio.to_thread(reminders.take_reminders, group, now)):
            text = await asyncio.to_thread(wording.reminder_text, group, facts, now, self._command_prefix)
            if not await self._post(bot, group, "remind", MessageSegment.text(text)):
                await asyncio.to_thread(reminders.give_back, group, facts)

    async def _digest(self, bot: Bot, group: Group, owed: subscriptions.Owed, morning: int) -> None:
        now = self._service.clock()
        window = subscriptions.digest_window(owed.settings, morning, now)
        recap = await self._service.recaps.of(group, ANYONE, window, now) if window else None
        if not (card := await asyncio.to_thread(subscriptions.take_digest, group, morning, now, recap)):
            return
        image = await asyncio.to_thread(image_of, group, card)
        text = wording.digest_text(card, self._command_prefix)
        if await self._post(bot, group, "digest", MessageSegment.image(image) if image else MessageSegment.text(text)):
            await asyncio.to_thread(subscriptions.note_digest, group, card, morning, now)
        else:
            await asyncio.to_thread(subscriptions.give_back_digest, group, owed.settings)

    async def _post(self, bot: Bot, group: Group, kind: PostKind, segment: MessageSegment) -> bool:
        is_sent = await _send(bot, "send_group_msg", group_id=int(group.id), message=Message(segment))
        await asyncio.to_thread(posts.note_outcome, group, kind, self._service.clock(), is_refused=not is_sent)
        await asyncio.sleep(_PAUSE_SECONDS)
        return is_sent

    async def _remind_members(self, group: Group) -> None:
        while accounts() and (due := await asyncio.to_thread(own_reminders.take, group, self._service.clock())):
            now, rows = self._service.clock(), [row for row, _ in due]
            text = await asyncio.to_thread(wording.own_reminder_text, group, due, now)
            is_sent = await _send_in_private(rows[0].member, rows[0].account, text)
            if not is_sent:
                await asyncio.to_thread(own_reminders.give_back, group, rows, now)
            await asyncio.to_thread(posts.note_outcome, group, "own", now, is_refused=not is_sent)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _account_in(self, group: Group, preferred: str) -> Bot | None:
        if not 0 <= self._service.clock() - self._listed_at < _LISTS_KEPT_SECONDS:
            self._joined, self._listed_at = {}, self._service.clock()
        for bot in sorted(accounts(), key=lambda bot: bot.self_id != preferred):
            if bot not in self._joined:
                self._joined[bot] = await groups_of(bot)
            groups = self._joined[bot]
            # Where the gateway lists no groups, only the account that an admin spoke to is known to be there.
            is_member = (bot.self_id == preferred) if groups is None else (group.id in groups)
            if is_member:
                return bot
        return None


async def _send_in_private(member: str, preferred: str, text: str) -> bool:
    """It names no group, where NapCat would post the message if it failed to look the member up."""
    message = Message(MessageSegment.text(text))
    for bot in sorted(accounts(), key=lambda bot: bot.self_id != preferred):
        if await _send(bot, "send_private_msg", user_id=int(member), message=message):
            return True
    return False


async def _send(bot: Bot, api: str, **params: Any) -> bool:
    """False only if it surely did not go out: NapCat reports a time-out for messages that it delivered."""
    try:
        await bot.call_api(api, **params)
    except API_ERRORS as error:
        log.warning("A digest or a reminder could not be sent: %r", error)
        said = str(error.info).lower() if isinstance(error, ActionFailed) else ""
        timed_out = any(word in said for word in ("timeout", "timed out", "超时"))
        return timed_out or not isinstance(error, ActionFailed | ApiNotAvailable)
    return True
