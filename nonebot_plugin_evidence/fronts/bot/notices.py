"""Decide when a group's announcements, essence list and member list are fetched, and store what they bring."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection

from ...gateway.protocol import JoinedGroup
from ...journal.announcements import AnnouncementIndex, Comparison, index_file, scanned_index
from ...journal.cards import card_in
from ...journal.clocks import DAY
from ...journal.essence import essence_records
from ...journal.marks import EVERYONE
from ...journal.member_list import note_member_list
from ...journal.records import ADMIN_ROLES, Record
from ...journal.unread import NotRead, Source, clear_unread, note_unread
from ...memory.workspace import PRIVATE, Group
from ...service.announcement_edits import carry_facts
from ...service.core import Service, logged
from ...system.threads import in_thread
from .accounts import LIST_SECONDS, Account

RECHECK_SECONDS = 2.0
_MEMBERS_SOONEST = 3600
"""Before a run, and after a join."""


class Notices:
    def __init__(self, service: Service, judged: Callable[[Record], Record]) -> None:
        self._service, self._judged = service, judged
        self._accounts: dict[str, Account] = {}
        """By group, a connection whose account is in it."""
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: set[str] = set()
        self._members_due: dict[str, int] = {}

    def heard(self, group_id: str, record: Record, account: Account) -> None:
        """Runs in the writer's thread, for each live event."""
        service, now = self._service, self._service.clock()
        is_new = self._meet(group_id, account)
        if is_new or (record.role != "member" and (card := card_in(record.segments)) and card.medium == "announcement"):
            service.from_thread(self._check_soon, group_id)
        if is_new or record.kind == "join" or now >= self._members_due.get(group_id, 0):
            self._members_due[group_id] = now + _MEMBERS_SOONEST
            age = _MEMBERS_SOONEST if record.kind == "join" else LIST_SECONDS
            service.from_thread(lambda: service.spawn(self.check_members(service.workspace.group(group_id), age)))

    async def connected(self, group_ids: Collection[str], account: Account) -> None:
        """A group at a time, so that a command's own call need not queue behind them all."""
        for group_id in group_ids:
            self._meet(group_id, account)
        for group in map(self._service.workspace.group, group_ids):
            await logged(self.check_members(group))
            await logged(self.check(group))

    async def check(self, group: Group) -> None:
        async with self._turns[group.id]:
            self._waiting.discard(group.id)
            if not (account := await self._account_in(group)):
                return
            index = await in_thread(scanned_index, group.journal, group.id)
            await self._noting(group, "announcement", self._announcements(group, account, index))
            await in_thread(index_file(group.journal).write, index)
            await self._noting(group, "essence", self._essence(group, account, index))

    async def check_members(self, group: Group, age: int = _MEMBERS_SOONEST) -> None:
        """Masking needs the names of those who never speak. The group's own name comes along."""
        if not (account := await self._account_in(group)):
            return
        joined = (await account.groups() or {}).get(group.id, JoinedGroup())
        await in_thread(_note_name, group, joined.name)
        if listed := await account.members(group.id, age):
            is_whole, now = account.id in listed and len(listed) >= joined.size, self._service.clock()
            await in_thread(note_member_list, group.journal, [*listed.values()], now, account.id, is_whole=is_whole)

    async def _account_in(self, group: Group) -> Account | None:
        """None too for a group that is not recorded."""
        account = self._accounts.get(group.id)
        if not account or not account.gateway.is_connected or group.id.startswith(PRIVATE):
            return None
        await self._service.recorder.flush()
        return account if await in_thread(_is_recorded, group) else None

    def _meet(self, group_id: str, account: Account) -> bool:
        """Returns whether the group had no connection."""
        known = self._accounts.get(group_id)
        if known is account or (known and known.gateway.is_connected):
            return False
        self._accounts[group_id] = account
        return True

    def _check_soon(self, group_id: str) -> None:
        if group_id not in self._waiting:
            self._waiting.add(group_id)
            self._service.spawn(self.check(self._service.workspace.group(group_id)))

    async def _noting(self, group: Group, source: Source, fetch: Awaitable[int | None]) -> None:
        """`fetch` gives the number of entries that could not be read, or None if it asked for none."""
        try:
            unreadable = await fetch
        except NotRead as error:
            await in_thread(note_unread, group.journal, source, error.reason, self._service.clock())
            return
        if unreadable is not None:
            await in_thread(clear_unread, group.journal, source)
        if unreadable:
            await in_thread(note_unread, group.journal, source, "malformed", self._service.clock(), unreadable)

    async def _announcements(self, group: Group, account: Account, index: AnnouncementIndex) -> int:
        listing = await account.gateway.announcements(group.id)
        if index.held and not listing.announcements:  # A gateway may answer a failure with an empty list.
            await asyncio.sleep(RECHECK_SECONDS)
            listing = await account.gateway.announcements(group.id)
        for listed in listing.announcements:
            if listed.notice not in index.known:
                await _name_author(account, group, listed.record)
        comparison = await in_thread(Comparison, group.journal, index, listing, self._service.clock())
        if comparison.edits:
            await in_thread(carry_facts, group, comparison.edits)
        await self._service.record_history(group, comparison.records)
        return listing.unreadable

    async def _essence(self, group: Group, account: Account, index: AnnouncementIndex) -> int | None:
        """Once, and again after each time that the group is switched on. In between, events tell."""
        rounds = len((await in_thread(group.journal.marks)).off_periods.get(EVERYONE, ()))
        if index.essence_round == rounds:
            return None
        if not (entries := await account.gateway.essence(group.id)):
            return 0  # NapCat answers a failure with an empty list, so it is asked for again the next time.
        items = sorted(filter(None, entries), key=lambda item: item.record.time)
        for item in items:
            await _name_author(account, group, self._judged(item.record))
        await self._service.recorder.flush()
        days = group.settings.journal_days
        earliest = self._service.clock() - days * DAY if days else 0
        await self._service.record_history(group, await in_thread(essence_records, group.journal, items, earliest))
        index.essence_round = rounds
        await in_thread(index_file(group.journal).write, index)
        return len(entries) - sum(bool(item.record.text) for item in items)


async def _name_author(account: Account, group: Group, record: Record) -> None:
    """Masking needs their names. An announcement stays an admin's, whatever its author is today."""
    if member := await account.member(group.id, record.user):
        record.card, record.nickname = member.card, member.nickname or record.nickname
        record.role = member.role if member.role in ADMIN_ROLES else record.role
    record.role = record.role or "member"


def _note_name(group: Group, name: str) -> None:
    with group.journal.locked() as state:
        if name and name != state.name:
            state.name = name
            group.journal.save_state(state)


def _is_recorded(group: Group) -> bool:
    return group.workspace.serves(group.id) and group.journal.exists and group.journal.state().recording
