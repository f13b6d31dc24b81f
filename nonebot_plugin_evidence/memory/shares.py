"""Each member's share of the day's questions, and the part that is kept for admins."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ..errors import CeilingError
from ..settings import Settings
from ..system.deferred import sa
from . import tables
from .rows import Asker
from .store import Transaction, every_group_settings

ANSWERING = ("ask", "summary", "recap")
_FOR_MEMBERS_PERCENT = 80


@dataclass
class _Asking:
    member: str
    is_admin: bool
    is_admitted: bool


_asking: ContextVar[_Asking | None] = ContextVar("asking", default=None)


@contextmanager
def asking(member: str, *, is_admin: bool, is_exempt: bool = False) -> Iterator[None]:
    """Every answering call that is made or started inside the block is this member's."""
    before = _asking.set(_Asking(member, is_admin, is_admitted=is_exempt))
    try:
        yield
    finally:
        _asking.reset(before)


class QuestionDay:
    """What the day's answers have used, in all groups and in each."""

    def __init__(self, connection: sa.Connection, settings: Settings, day: str) -> None:
        self._settings, self._own = settings, every_group_settings(connection)
        self._askers = connection.execute(sa.select(tables.askers).filter_by(day=day)).all()
        self._spent = connection.execute(
            sa.select(tables.usage).where(tables.usage.c.day == day, tables.usage.c.purpose.in_(ANSWERING))
        ).all()

    def has_used_share(self, group: str, member: str, is_admin: bool) -> bool:
        """An admin has no limit within the group, but anyone can make groups, so there is one across them."""
        rows, percent = [row for row in self._askers if row.member == member], self._settings.ask_member_percent
        here = 0 if is_admin else sum(row.tokens for row in rows if row.group_id == group)
        return self._is_reached(group, here, sum(row.tokens for row in rows), percent)

    def is_kept_for_admins(self, group: str) -> bool:
        spent = [(row.group_id, row.input_tokens + row.output_tokens) for row in self._spent]
        here = sum(tokens for spender, tokens in spent if spender == group)
        return self._is_reached(group, here, sum(tokens for _, tokens in spent), _FOR_MEMBERS_PERCENT)

    def heaviest(self, group: str) -> list[tuple[str, bool]]:
        """The group's askers, most tokens first, and whether each has used their share."""
        rows = sorted((row for row in self._askers if row.group_id == group), key=lambda row: -row.tokens)
        return [(row.member, self.has_used_share(group, row.member, row.is_admin)) for row in rows]

    def _is_reached(self, group: str, here: int, everywhere: int, percent: int) -> bool:
        settings, own = self._settings, self._own[group].daily_tokens if group in self._own else None
        most = settings.group_daily_tokens if own is None else min(own, settings.group_daily_tokens)
        part = settings.ask_daily_percent * percent / 10_000
        return 0 < most * part <= here or 0 < settings.daily_tokens * part <= everywhere


def admit(connection: sa.Connection, settings: Settings, group: str, day: str) -> None:
    """Once for each question, so that none is refused after its first call has been paid for."""
    if not (who := _asking.get()) or who.is_admitted:
        return
    today = QuestionDay(connection, settings, day)
    if today.has_used_share(group, who.member, who.is_admin):
        raise CeilingError(
            "A member has used their share of today's questions (EVIDENCE_ASK_MEMBER_PERCENT).",
            "你今天的提问额度用完了，明天恢复",
        )
    if not who.is_admin and today.is_kept_for_admins(group):
        raise CeilingError(
            "The rest of today's questions is kept for admins.", "今天的问答额度快用完了，剩下的留给管理员，明天恢复"
        )
    who.is_admitted = True


def charge(connection: sa.Connection, group: str, day: str, tokens: int) -> None:
    if who := _asking.get():
        transaction = Transaction(connection, group)
        earlier = transaction.load(Asker(who.member))
        transaction.save(Asker(who.member, day, tokens + (earlier.tokens if earlier.day == day else 0), who.is_admin))
