"""The one sender. Each post has a task of its own, so none waits for another's model, chat or account."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import msgspec

from ..answers.recap.contents import Recap
from ..errors import EvidenceError
from ..gateway.protocol import Gateway, Outgoing
from ..gateway.results import GatewayError
from ..journal.audience import ANYONE, Audience
from ..journal.clocks import DAY
from ..journal.records import LAST_SECOND
from ..journal.window import Window
from ..memory import tables
from ..memory.rows import Post, PostKind
from ..memory.store import Reader
from ..memory.workspace import PRIVATE, Group, Workspace
from ..system.deferred import sa
from ..system.threads import in_thread
from . import addressed, alerts, digest, due, posts, reminders
from .posts import Composed, Delivery, Occasion, Standing

_KEYS_KEPT = 1000
REPEAT_MARK = "\n（重发：上一次可能没送到，如有重复请忽略）"
STEADY_SECONDS = 10.0
"""A connection that keeps breaking would multiply a reminder, so after one repeat it must first hold this long."""
_MINUTE = 60
_ABANDONED_SECONDS = 300
"""Until then, a post that an account of another process has claimed may still be on its way."""
_DIGEST_WAIT_SECONDS = 120
log = logging.getLogger(__name__)


class Pace:
    """For each key, `burst` messages at once, and then one in each `interval`."""

    def __init__(self, interval: float, burst: int) -> None:
        self.interval, self._burst = interval, burst
        self._last: dict[str, float] = {}

    async def wait(self, key: str) -> None:
        now = time.monotonic()
        rested = now - self._burst * self.interval
        if len(self._last) > _KEYS_KEPT:
            self._last = {other: last for other, last in self._last.items() if last > rested}
        turn = self._last[key] = max(self._last.get(key, rested), rested) + self.interval
        await asyncio.sleep(turn - now)


class Pacing:
    """QQ bans an account that sends in bursts. Replies and posts alike wait for their chat, and then for their account."""

    def __init__(self, interval: float) -> None:
        self.chats, self.accounts = Pace(2 * interval, 5), Pace(interval, 10)


class Poster(Protocol):
    """A connected account."""

    id: str
    gateway: Gateway

    async def is_in(self, group_id: str) -> bool | None: ...
    async def is_friend(self, user: str) -> bool | None: ...
    async def standing(self, group_id: str, user: str) -> Standing: ...
    async def send_now(self, scope: str, message: Outgoing, *, is_recorded: bool) -> str: ...


def _note(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    """Words that were fixed when the post was queued. § stands for the command prefix."""
    with group.store.reading() as reader:
        if not posts.is_wanted(reader, post, group.journal.marks()):
            return None
    return Composed(group.journal.roster().with_names(post.text).replace("§", occasion.prefix))


COMPOSERS: dict[PostKind, Callable[[Group, Post, Occasion], Composed | None]] = {
    "reminder": reminders.compose,
    "due": due.compose,
    "digest": digest.compose,
    "welcome": addressed.compose_welcome,
    "alert": alerts.compose,
    "note": _note,
    "answer": addressed.compose_answer,
    "nudge": addressed.compose_nudge,
}
"""Each checks its post against its audience, and gives None if nothing is left to say."""


class Sender:
    def __init__(
        self,
        workspace: Workspace,
        prefix: str,
        accounts: Callable[[], Sequence[Poster]],
        pacing: Pacing,
        spawn: Callable[[Coroutine[Any, Any, object]], "asyncio.Task[None]"],
        flush: Callable[[], Awaitable[None]],
        recap: Callable[[Group, Audience, Window, int], Awaitable[Recap]],
    ) -> None:
        """`flush` stores the events that wait, as one may be a recall."""
        self._workspace, self._prefix, self._accounts, self._pacing = workspace, prefix, accounts, pacing
        self._spawn, self._flush, self._recap = spawn, flush, recap
        self.running: dict[tuple[str, PostKind, str], asyncio.Task[None]] = {}
        self._woken = asyncio.Event()
        self._retries_at_once = False
        self._turns: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._silent: WeakKeyDictionary[Gateway, tuple[int, int]] = WeakKeyDictionary()
        """For a connection that left sends unanswered: how many, and when it is next asked."""

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            wait = _MINUTE
            try:
                wait = await self.start_ready()
            except Exception as error:  # noqa: BLE001 (the next round may find the database back)
                log.error("The outbox cannot be read: %s", error)
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._woken.wait(), wait)

    async def plan(self, *, has_connected: bool = False) -> None:
        """Queue what the groups are owed. It runs every minute. A new connection may succeed where the last failed."""
        self._retries_at_once |= has_connected
        self.wake()
        if self._accounts():
            await self._flush()
            for group_id, post in await in_thread(owed, self._workspace, self._workspace.clock()):
                await in_thread(posts.queue, self._workspace.group(group_id), post)

    async def start_ready(self) -> int:
        """Returns the seconds until the next post is ready, or a minute."""
        if not self._accounts():
            return _MINUTE
        is_eager, self._retries_at_once = self._retries_at_once, False
        now, wait, busy = self._workspace.clock(), _MINUTE, set(self.running)
        for group_id, post in await in_thread(_coming, self._workspace, now):
            if (begins := max(post.at, 0 if is_eager else post.retry_at)) > now:
                wait = min(wait, begins - now)
            elif (key := (group_id, post.kind, post.id)) not in busy and key not in self.running:
                self.running[key] = self._spawn(self._run(key, post))
        return wait

    async def _run(self, key: tuple[str, PostKind, str], post: Post) -> None:
        try:
            is_owed_again = await self._deliver(self._workspace.group(key[0]), post)
        finally:
            del self.running[key]
        if is_owed_again:
            self.wake()

    async def _deliver(self, group: Group, post: Post) -> bool:
        """Returns whether it is to go again at once."""
        now = self._workspace.clock()
        if post.rule:
            await in_thread(reminders.advance, group, post, now)
            return True
        if post.state == "sending":  # A kill left it so.
            is_ours = any(account.id == post.account for account in self._accounts())
            if not is_ours and now - post.tried_at < _ABANDONED_SECONDS:
                return False
            if not (post := await in_thread(posts.settle, group, post, "interrupted", now)).is_open:
                return False
        if not (accounts := await self._able(group, post)):
            return False
        occasion, is_first = await self._prepare(group, post, accounts[0]), not post.refusals
        for account in accounts:
            if not (tried := await self._send(account, group, post, occasion)):
                return not account.gateway.is_connected
            if (post := tried).state != "failed":
                return post.is_open
        if post.kind == "reminder" and is_first:
            await in_thread(reminders.tell_in_group, group, post, now)
        return False

    async def _able(self, group: Group, post: Post) -> list[Poster]:
        """Where a gateway lists no groups, only the account that was spoken to is known to be there."""
        able = []
        for account in sorted(self._accounts(), key=lambda account: account.id != post.account):
            if await self._answers(account):
                is_in = bool(post.recipient) or await account.is_in(group.id)
                able += [account] if is_in or (is_in is None and account.id == post.account) else []
        return able

    async def _answers(self, account: Poster) -> bool:
        """After a send that got no answer, the account rests, and must then answer a harmless call."""
        if not (silence := self._silent.get(account.gateway)):
            return True
        if self._workspace.clock() < silence[1]:
            return False
        try:
            await account.gateway.implementation()
        except GatewayError as error:
            return error.reason != "unanswered"
        return True

    async def _prepare(self, group: Group, post: Post, account: Poster) -> Occasion:
        occasion = Occasion(now := self._workspace.clock(), self._prefix)
        if post.kind == "digest" and (window := await in_thread(digest.window_of, group, post, now)):
            return occasion._replace(recap=await self._recap(group, ANYONE, window, now))
        if post.kind == "due":  # The group's digest may make it needless.
            if digests := [task for key, task in self.running.items() if key[:2] == (group.id, "digest")]:
                await asyncio.wait(digests, timeout=_DIGEST_WAIT_SECONDS)
        if post.recipient and post.fact:
            return occasion._replace(standing=await account.standing(group.id, post.recipient))
        return occasion

    async def _send(self, account: Poster, group: Group, post: Post, occasion: Occasion) -> Post | None:
        """The post as it was settled. None if it was not tried."""
        scope = PRIVATE + post.recipient if post.recipient else group.id
        if posts.in_doubt(post) > 1:
            await asyncio.wait([account.gateway.closed], timeout=STEADY_SECONDS)
        # To someone who is no friend and has opened no chat, a gateway may say yes and send nothing.
        is_shut = bool(post.recipient) and not post.is_private and await account.is_friend(post.recipient) is False
        await self._pacing.chats.wait(scope)
        # One at a time, and kinds take turns, so that a reminder does not queue behind a hundred digests.
        async with self._turns[account.id, post.kind], self._turns[account.id]:
            await self._pacing.accounts.wait(account.id)
            await self._flush()
            if not account.gateway.is_connected or not await self._answers(account):
                return None
            occasion = occasion._replace(now=self._workspace.clock())
            if not (ready := await in_thread(take, group, post, account.id, occasion)):
                return None
            post, composed, message = ready
            delivery = "refused" if is_shut else await self._transmit(account, scope, message)
            post = await in_thread(posts.settle, group, post, delivery, self._workspace.clock(), composed)
            await asyncio.sleep(self._pacing.accounts.interval)
        return post

    async def _transmit(self, account: Poster, scope: str, message: Outgoing) -> Delivery:
        gateway, is_private = account.gateway, scope.startswith(PRIVATE)
        unanswered, _ = self._silent.pop(gateway, (0, 0))
        try:
            await account.send_now(scope, message, is_recorded=not is_private)
        except GatewayError as error:
            advice = " Make them friends with the bot." * (is_private and not error.may_have_acted)
            log.warning("A post to %s was not confirmed: %s.%s", scope, error, advice)
            if not gateway.is_connected:
                return "interrupted"
            if error.reason == "unanswered":
                self._silent[gateway] = unanswered + 1, self._workspace.clock() + posts.pause_after(unanswered + 1)
            return "timeout" if error.may_have_acted else "refused"
        return "sent"


def owed(workspace: Workspace, now: int) -> list[tuple[str, Post]]:
    """The digests and announcements that are not yet queued. It opens a group only if one is."""
    found: list[tuple[str, Post]] = []
    for group_id, own in digest.subscribers(workspace).items():
        with workspace.database.reading() as connection:
            reader = Reader(connection, group_id, str(workspace.today(now)))
            planned = [plan(reader, workspace.settings, own, now) for plan in (digest.owed, due.owed)]
        try:
            if any(planned) and workspace.group(group_id).journal.state().recording:
                found += [(group_id, post) for post in planned if post]
        except EvidenceError as error:
            log.error("%s", error)
    return found


def _coming(workspace: Workspace, now: int) -> list[tuple[str, Post]]:
    """The open posts that are due within a minute, and not yet too late. Those that were tried least come first."""
    if not workspace.has_database:
        return []
    table, found = tables.outbox, []
    is_ahead = (table.c.rule != "") & (table.c.tried_at > now + DAY)  # A wrong clock moved this series on.
    query = sa.select(table).where((table.c.retry_at < LAST_SECOND) & (table.c.at <= now + _MINUTE) | is_ahead)
    with workspace.database.reading() as connection:
        for row in connection.execute(query).all():
            post = msgspec.convert(row, Post, from_attributes=True)
            reader = Reader(connection, row.group_id, str(workspace.today(now)))
            post.at = reminders.time_of(workspace.settings, reader, post, now)
            if post.rule:
                post.at, post.retry_at = now if post.tried_at > now + DAY else post.at, 0
            if (post.rule or now < post.at + post.lasts) and (post.kind == "alert" or workspace.serves(row.group_id)):
                found.append((row.group_id, post))
    return sorted(found, key=lambda entry: (entry[1].tries, entry[1].at))


def take(group: Group, waiting: Post, account: str, occasion: Occasion) -> tuple[Post, Composed, Outgoing] | None:
    """Compose a post and claim it. None if nothing is to be sent."""
    if not (post := posts.reloaded(group, waiting)):
        return None
    composed, mentions = COMPOSERS[post.kind](group, post, occasion), post.mentions.split()
    if mentions:
        left = group.journal.roster().left
        mentions = [user for user in mentions if user not in left][: addressed.MOST_MENTIONS]
    if not composed or (post.mentions and not mentions):
        posts.drop(group, post)
        return None
    text = composed.text + REPEAT_MARK * bool(posts.in_doubt(post))
    # Only the account that heard a message knows its id.
    message = Outgoing(text, composed.image, mentions, post.reply_to if account == post.account else "")
    claimed = posts.claim(group, post, account, occasion.now)
    return (claimed, composed, message) if claimed else None
