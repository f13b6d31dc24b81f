"""Take a group's member list into the roster: the names of those who never speak, and who has left unheard."""

from collections.abc import Collection
from typing import NamedTuple

from .clocks import DAY
from .journal import Journal
from .records import ANONYMOUS


class GroupMember(NamedTuple):
    user: str
    role: str = ""
    card: str = ""
    nickname: str = ""
    joined_at: int = 0


def note_member_list(
    journal: Journal, members: Collection[GroupMember], now: int, account: str = "", *, is_whole: bool = False
) -> None:
    """A gateway's copy may be stale, so it overrules nothing that was heard within a day."""
    with journal.locked() as state:
        marks, roster = journal.live_marks(), journal.live_roster()
        if marks.is_off:
            return
        before = dict(roster.members), dict(roster.left)
        for user, _, card, nickname, joined_at in (member for member in members if member.user != account):
            is_erased = roster.is_erased(user) or (user in marks.erased and user not in roster.members)
            names = [name for name in (card, nickname) if name]
            roster.note_listed(user, names, is_hidden=is_erased or user in marks.off_since)
            if user in roster.left and roster.left[user] < max(joined_at, now - DAY):
                del roster.left[user]
        for user in roster.members.keys() - {member.user for member in members} - {ANONYMOUS} if is_whole else ():
            if user.isdecimal() and not roster.is_erased(user) and roster.members[user].last_day < now // DAY - 1:
                roster.left.setdefault(user, now)
        if (roster.members, roster.left) != before:
            journal.save_state(state)
            journal.save_roster()
