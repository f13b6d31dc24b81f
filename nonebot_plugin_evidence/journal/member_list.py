"""Take the names in a group's member list into the roster, so that masking knows those who never speak."""

from collections.abc import Mapping, Sequence

from .journal import Journal


def note_member_list(journal: Journal, names: Mapping[str, Sequence[str]]) -> None:
    """`names` holds each member's card and nickname. A list may be stale or cut short, so absence proves nothing."""
    with journal.locked() as state:
        marks, roster = journal.live_marks(), journal.live_roster()
        if marks.is_off:
            return
        before = dict(roster.members)
        for user, own in names.items():
            is_erased = roster.is_erased(user) or (user in marks.erased and user not in roster.members)
            roster.note_listed(user, own, is_hidden=is_erased or user in marks.off_since)
        if roster.members != before:
            journal.save_state(state)
            journal.save_roster()
