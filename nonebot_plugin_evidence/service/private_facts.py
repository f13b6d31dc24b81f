"""What was typed in a private chat is not shown by a reply in the group, whoever asks."""

from ..memory.facts import GROUP, TYPED_IN_PRIVATE
from ..workspace import Group


def private_facts(group: Group) -> frozenset[int]:
    """The members' facts that were added or edited in private. What an admin adds for the group is meant for all."""
    if not group.workspace.has_database:
        return frozenset()
    with group.bookkeeping.reading() as reader:
        changes = reader.citing("record", [TYPED_IN_PRIVATE])
    return frozenset(change.fact for change in changes if change.subject != GROUP and not change.revoked)
