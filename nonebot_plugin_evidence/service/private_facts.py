"""What was typed in a private chat is not shown by a reply in the group, whoever asks."""

from ..memory.facts import GROUP, TYPED_IN_PRIVATE
from ..workspace import Group


def private_facts(group: Group) -> frozenset[int]:
    """The members' facts that were added or edited in private. What an admin adds for the group is meant for all."""
    if not group.workspace.has_database:
        return frozenset()
    with group.bookkeeping.reading() as reader:
        changes = reader.citing("record", [TYPED_IN_PRIVATE])
    # An undone change counts too, since a redo in the group would show it.
    return frozenset(c.fact for c in changes if c.subject != GROUP and (c.is_undone or not c.revoked))
