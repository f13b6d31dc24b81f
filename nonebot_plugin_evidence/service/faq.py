"""The group's solved problems, and how often each has come up."""

from typing import NamedTuple

from ..journal.audience import Audience
from ..memory.facts import GROUP, Fact
from ..memory.workspace import Group


class Solution(NamedTuple):
    fact: Fact
    times: int


def solutions(group: Group, audience: Audience) -> list[Solution]:
    """Most asked first. What one member says of it on one day counts once."""
    facts = [fact for fact in group.facts(audience, [GROUP]) if fact.is_solution]
    if not facts:
        return []
    with group.store.reading() as reader:
        histories = reader.histories("fact", [fact.number for fact in facts])

    def times(fact: Fact) -> int:
        # A person's edit is no occasion, and nor is what a review writes about the fact itself.
        changes = (c for c in histories[fact.number] if not c.revoked and (c.source != "person" or c.op == "add"))
        said = (words for change in changes for words in change.evidence if words.authorises)
        return max(len({(words.member, group.workspace.today(words.said_at)) for words in said}), 1)

    return sorted(
        (Solution(fact, times(fact)) for fact in facts), key=lambda found: (-found.times, -found.fact.said_at)
    )
