"""Decide when a group's announcements, essence list and member list are fetched, and store what they bring."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from ..journal.announcements import Board, Comparison, save_board, scanned_board
from ..journal.cards import card_in, decoded
from ..journal.clocks import DAY
from ..journal.essence import essence_records
from ..journal.marks import EVERYONE
from ..journal.member_list import note_member_list
from ..journal.records import Record
from ..journal.unread import NotRead, Source, clear_unread, note_unread
from ..service.announcement_edits import carry_facts
from ..service.core import Service
from ..workspace import PRIVATE, Group
from .history import History
from .notice_lists import NoticeLists

_MEMBERS_SECONDS = 6 * 3600
_MEMBERS_SOONEST = 3600
"""Before a run, after a join, and after a fetch that failed."""
_LOOK_SECONDS = 60


class Notices:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._by_account: dict[str, NoticeLists] = {}
        self._by_group: dict[str, History] = {}
        """A connection whose account is in the group."""
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: set[str] = set()
        self._members_asked: dict[str, int] = {}
        self._members_due: dict[str, int] = {}

    def heard(self, group_id: str, record: Record, history: History) -> None:
        """Runs in the writer's thread, for each live event."""
        is_new = self._meet(group_id, history)
        if is_new or (record.role != "member" and (card := card_in(record.segments)) and card.medium == "announcement"):
            self._service.from_thread(self._check_soon, group_id)
        now = self._service.clock()
        if record.kind == "join" or not 0 < self._members_due.get(group_id, 0) - now <= _MEMBERS_SECONDS:
            self._members_due[group_id] = now + _LOOK_SECONDS  # A group that is off may be switched on.
            self._service.from_thread(self._check_members_soon, group_id)

    def connected(self, group_id: str, history: History) -> None:
        self._meet(group_id, history)
        self._check_soon(group_id)
        self._check_members_soon(group_id)

    async def check(self, group: Group) -> None:
        """Does nothing for a group that is not recorded, or that no connected account is known to be in."""
        async with self._turns[group.id]:
            self._waiting.discard(group.id)
            history = self._by_group.get(group.id)
            if not history or not history.is_connected or group.id.startswith(PRIVATE):
                return
            await self._service.recorder.flush()
            if not await asyncio.to_thread(_is_recorded, group):
                return
            lists, board = self._lists_of(history), await asyncio.to_thread(scanned_board, group.journal, group.id)
            await self._announcements(group, lists, board)
            await self._essence(group, lists, board)

    async def check_members(self, group: Group) -> None:
        """Masking needs the names of those who never speak."""
        history = self._by_group.get(group.id)
        if not history or not history.is_connected or group.id.startswith(PRIVATE):
            return
        await self._service.recorder.flush()
        if not await asyncio.to_thread(_is_recorded, group):
            return
        now, asked = self._service.clock(), self._members_asked.get(group.id, 0)
        if abs(now - asked) < _MEMBERS_SOONEST:
            self._members_due[group.id] = asked + _MEMBERS_SOONEST
            return
        self._members_asked[group.id], self._members_due[group.id] = now, now + _MEMBERS_SOONEST
        with suppress(NotRead):
            if names := await self._lists_of(history).names(group.id):
                await asyncio.to_thread(note_member_list, group.journal, names)
                self._members_due[group.id] = now + _MEMBERS_SECONDS

    def _check_members_soon(self, group_id: str) -> None:
        self._service.spawn(self.check_members(self._service.workspace.group(group_id)))

    def _meet(self, group_id: str, history: History) -> bool:
        """Returns whether the group had no connection."""
        known = self._by_group.get(group_id)
        if known is history or (known and known.is_connected):
            return False
        self._by_group[group_id] = history
        return True

    def _check_soon(self, group_id: str) -> None:
        if group_id not in self._waiting:
            self._waiting.add(group_id)
            self._service.spawn(self.check(self._service.workspace.group(group_id)))

    def _lists_of(self, history: History) -> NoticeLists:
        lists = self._by_account.get(history.bot.self_id)
        if not lists or lists.history is not history:
            lists = self._by_account[history.bot.self_id] = NoticeLists(history)
        return lists

    async def _announcements(self, group: Group, lists: NoticeLists, board: Board) -> None:
        try:
            listing, unreadable = await lists.announcements(group.id)
            strangers = {listed.record.user for listed in listing.announcements if listed.notice not in board.known}
            # Masking needs their names.
            authors = {user: await lists.member(group.id, user) for user in sorted(strangers)}
        except NotRead as error:
            await asyncio.to_thread(note_unread, group.journal, "announcement", error.reason, self._service.clock())
        else:
            comparison = await asyncio.to_thread(Comparison, group.journal, board, listing, self._service.clock())
            for record in comparison.records:
                author = authors.get(record.user, {})
                record.card, record.nickname = decoded(author.get("card"))[:200], decoded(author.get("nickname"))[:200]
                record.role = "owner" if author.get("role") == "owner" else record.role
            if comparison.edits:
                await asyncio.to_thread(carry_facts, group, comparison.edits)
            await self._service.record_history(group, comparison.records)
            await asyncio.to_thread(self._note, group, "announcement", unreadable)
        await asyncio.to_thread(save_board, group.journal, board)

    async def _essence(self, group: Group, lists: NoticeLists, board: Board) -> None:
        """Once, and again after each time that the group is switched on. In between, events tell."""
        rounds = len((await asyncio.to_thread(group.journal.marks)).off_periods.get(EVERYONE, ()))
        if board.essence_round == rounds:
            return
        now, days = self._service.clock(), group.settings.journal_days
        try:
            items, unreadable = await lists.essence(group.id)
        except NotRead as error:
            await asyncio.to_thread(note_unread, group.journal, "essence", error.reason, now)
            return
        await self._service.recorder.flush()
        records = await asyncio.to_thread(essence_records, group.journal, items, now - days * DAY if days else 0)
        await self._service.record_history(group, records)
        board.essence_round = rounds
        await asyncio.to_thread(save_board, group.journal, board)
        await asyncio.to_thread(self._note, group, "essence", unreadable)

    def _note(self, group: Group, source: Source, unreadable: int) -> None:
        clear_unread(group.journal, source)
        if unreadable:
            note_unread(group.journal, source, "malformed", self._service.clock(), unreadable)


def _is_recorded(group: Group) -> bool:
    return group.workspace.serves(group.id) and group.journal.exists and group.journal.state().recording
