"""Fetch what groups said while the bot was away, and keep account of what is still missing."""

import asyncio
import logging
from collections.abc import Callable

from ...journal.clocks import DAY
from ...journal.gaps import Gap, Walk, WalkEnding, add_gap, narrow_gaps, note_absence, open_gaps, read_gaps
from ...journal.identity import words_of
from ...journal.marks import CLOCK_SLACK, EVERYONE, Mark
from ...journal.records import HEARD, SPOKEN, Record
from ...journal.window import Window
from ...memory.workspace import PRIVATE, Group
from ...service.core import Service
from ...service.recorder import Fetched
from ...system.threads import in_thread
from .accounts import Account

_TRIES = 3
_CAUSES: dict[WalkEnding, str] = {
    "capped": "EVIDENCE_BACKFILL_MESSAGES was reached",
    "exhausted": "the gateway has no more",
    "stalled": "the gateway gives the same page again",
    "refused": "the gateway refused the rest",
}
log = logging.getLogger(__name__)


class Backfill:
    """The work of one connection. It walks one group at a time."""

    def __init__(self, account: Account, service: Service, judged: Callable[[Record], Record]) -> None:
        self.account, self._service, self._judged = account, service, judged
        self._connected_at = service.clock()
        self._turn, self._renumbering = asyncio.Lock(), asyncio.Lock()
        self._tries_left: dict[str, int] = {}
        """For each group whose absence is noted. 0 once there is nothing to fetch."""
        self._spoken: set[str] = set()
        self._queued: set[str] = set()

    def is_done_with(self, group_id: str) -> bool:
        return self._tries_left.get(group_id) == 0

    def note(self, group: Group, *, has_spoken: bool = False) -> bool:
        """Note the group's absence, once. Blocks, and must precede this connection's first write to the journal.

        Returns whether `fill` has work to do.
        """
        if has_spoken:
            self._spoken.add(group.id)
        if group.id not in self._tries_left:
            try:
                self._note(group)
            except Exception as error:  # noqa: BLE001 (the message that follows must still be stored)
                log.error("What group %s said while the bot was away cannot be fetched: %s", group.id, error)
        return self._tries_left.setdefault(group.id, 0) > 0 and group.id not in self._queued

    async def fill(self, group: Group) -> None:
        """Fetch the group's open gaps. What fails is tried again when the group next speaks."""
        if group.id in self._queued:
            return
        self._queued.add(group.id)
        async with self._turn:
            self._queued.discard(group.id)
            if self._tries_left[group.id]:
                self._tries_left[group.id] -= 1
                if await self._fill(group):
                    self._tries_left[group.id] = 0

    async def recent(self, group: Group, since: int) -> Fetched | None:
        """None if the gateway gives no history."""
        since = max(since, self._earliest(group))
        async with self._turn:
            walk = await self.account.gateway.history(group.id, since, group.settings.backfill_messages)
        if walk.oldest is None:
            return None
        stored = await self._keep(group, walk.records)
        await self._keep(group, await in_thread(_missed_recalls, group, walk, self._connected_at))
        leaves_gap = False
        if walk.ending not in ("reached", "exhausted"):
            unfetched = Gap(since, walk.oldest, given_up=walk.ending != "refused")
            leaves_gap = await in_thread(_note_unfetched, group, unfetched)
        return Fetched(sum(record.kind != "echo" for record in stored), walk.ending, walk.oldest, leaves_gap)

    async def revive_files(self, group: Group, since: int) -> None:
        if not group.id.startswith(PRIVATE):
            async with self._turn:
                cap = max(group.settings.backfill_messages, 1)
                await self.account.gateway.revive_files(group.id, since - CLOCK_SLACK, cap)

    def _note(self, group: Group) -> None:
        if not group.journal.exists:
            return
        note_listing(group, self._connected_at)
        if not group.settings.backfill_messages or group.id.startswith(PRIVATE):
            return
        with group.journal.locked() as state:
            if group.id not in self._tries_left and state.recording:
                note_absence(group.journal, self._connected_at, self._earliest(group))
                self._tries_left[group.id] = _TRIES if open_gaps(group.journal) else 0

    async def _fill(self, group: Group) -> bool:
        """Returns whether nothing is left to try."""
        gaps = await in_thread(_wanted_gaps, group)
        if not gaps:
            return True
        has_spoken = group.id in self._spoken
        walk = await self.account.gateway.history(group.id, gaps[0].since, group.settings.backfill_messages)
        await self._keep(group, [record for record in walk.records if _is_missed(record, gaps)])
        echoes = await self._renumber(group, [record for record in walk.intact if not _is_missed(record, gaps)])
        if await in_thread(_has_moved, group, echoes):
            self._service.spawn(self._renumber_earlier(group))
        await self._keep(group, await in_thread(_missed_recalls, group, walk, self._connected_at))
        if walk.oldest is None or (walk.lags and not has_spoken):
            return False
        give_up = walk.ending != "refused"
        await in_thread(narrow_gaps, group.journal, gaps, walk.oldest, give_up=give_up)
        if walk.oldest > gaps[0].since:
            cause = _CAUSES[walk.ending]
            log.warning("Some of what group %s said while the bot was away is missing: %s.", group.id, cause)
        return give_up

    async def _renumber_earlier(self, group: Group) -> None:
        """An admin can recall a message of any age. No other group's gap waits for this."""
        async with self._renumbering:
            walk = await self.account.gateway.history(group.id, self._earliest(group), group.settings.backfill_messages)
            await self._renumber(group, walk.intact)

    async def _renumber(self, group: Group, fetched: list[Record]) -> list[Record]:
        """Note the ids by which messages that another gateway or protocol stored are now recalled."""
        return await self._keep(group, await in_thread(_stored_under_other_ids, group, fetched))

    async def _keep(self, group: Group, records: list[Record]) -> list[Record]:
        """Returns those that were new."""
        return await self._service.record_history(group, await in_thread(list, map(self._judged, records)))

    def _earliest(self, group: Group) -> int:
        """What retention has removed must not come back."""
        days = group.settings.journal_days
        return max(self._connected_at - days * DAY, 0) if days else 0


def note_listing(group: Group, now: int) -> None:
    """A group that EVIDENCE_GROUPS left out for a while was off for that while."""
    journal, is_unlisted = group.journal, not group.workspace.serves(group.id)
    with journal.locked() as state:
        if state.is_unlisted != is_unlisted:
            if not is_unlisted and state.recording and (since := journal.last_heard(now)):
                journal.add_marks([Mark("off", since, user=EVERYONE), Mark("on", now, user=EVERYONE)])
            state.is_unlisted = is_unlisted
            journal.save_state(state)


def _note_unfetched(group: Group, span: Gap) -> bool:
    """Returns whether the journal lacks part of the span. Once a group has been heard, its absences are noted anyway."""
    journal = group.journal
    if not journal.last_heard(span.since - CLOCK_SLACK):
        held = Window(span.since, span.until).read(journal)
        first = next((old.time for old in held if old.kind in SPOKEN and old.origin in HEARD), span.until)
        add_gap(journal, Gap(span.since, first, span.given_up))
    return any(gap.since <= span.until and span.since <= gap.until for gap in read_gaps(journal))


def _missed_recalls(group: Group, walk: Walk, now: int) -> list[Record]:
    """Recall notices for the stored messages that the history now shows empty."""
    if not walk.emptied:
        return []
    # Another account or gateway may have stored a message under another id. Then its second must tell.
    by_id = {(record.user, record.time, record.message_id) for record in walk.emptied}
    by_second = {(record.user, record.time) for record in walk.emptied} - {(r.user, r.time) for r in walk.intact}
    return [
        Record(kind="recall", time=max(now, old.time), user=old.user, message_id=old.message_id, origin="backfill")
        for old in Window(walk.emptied[0].time, walk.emptied[-1].time).read(group.journal)
        if old.kind in ("message", "file") and old.text and old.medium != "announcement"
        if (old.user, old.time, old.message_id) in by_id or (old.user, old.time) in by_second
    ]


def _has_moved(group: Group, echoes: list[Record]) -> bool:
    """Whether the very account that heard a message now has another id for it."""
    pairs = ((echo, group.journal.find(echo.target)) for echo in echoes if echo.kind == "echo")
    return any(old and old.kind == "message" and old.bot == echo.bot for echo, old in pairs)


def _stored_under_other_ids(group: Group, fetched: list[Record]) -> list[Record]:
    stored = Window(fetched[0].time, fetched[-1].time).read(group.journal) if fetched else ()
    ids = {(old.user, old.time, words_of(old)): old.message_id for old in stored if old.kind in SPOKEN}
    return [new for new in fetched if ids.get((new.user, new.time, words_of(new)), new.message_id) != new.message_id]


def _wanted_gaps(group: Group) -> list[Gap]:
    return open_gaps(group.journal) if group.journal.state().recording else []


def _is_missed(record: Record, gaps: list[Gap]) -> bool:
    """The last gap has no end, in case this host's clock is slow."""
    return record.time >= gaps[-1].since or any(gap.since <= record.time <= gap.until + CLOCK_SLACK for gap in gaps)
