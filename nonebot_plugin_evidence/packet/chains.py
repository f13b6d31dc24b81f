"""A 接龙 counts once, in its latest form, and as quoted material: its lines are other people's."""

from collections.abc import Collection, Sequence

from msgspec import structs

from ..journal.readings import LABELS
from ..language.chains import Chains, ListPost
from .lines import Line


class ChainFolder:
    def __init__(self, essence: Collection[str]) -> None:
        self._essence = essence
        self._chains = Chains[Line](lambda line: line.record)

    def fold(self, talk: Sequence[Line], first: int) -> list[Line]:
        """Mark the re-posts from `first` on. Returns the forms that they replace, which may be from an earlier call."""
        replaced = []
        for at in [
            at for at, line in enumerate(talk[first:], first) if "1" in line.text
        ]:  # Every list has its first line.
            line, record = talk[at], talk[at].record
            if record.medium or record.file:
                continue
            post, earlier = self._chains.follow(talk, at)
            if post and (earlier or _is_under_way(post)):
                # An admin who only adds a line gives the rest no authority.
                role = "member" if earlier and earlier.listing.heading == post.listing.heading else record.role
                line.record = structs.replace(record, medium="chain", role=role)
                line.text, line.unfit = f"{LABELS['chain']} {line.text}", None
            if earlier and not (earlier.message.record.by_admin or earlier.message.record.id in self._essence):
                replaced.append(earlier.message)
        return replaced


def _is_under_way(post: ListPost[Line]) -> bool:
    """Whether it looks re-posted, though no earlier form is in sight. An admin's 请接龙 may come with numbered rules."""
    listing = post.listing
    is_named = listing.heading.lstrip("#").startswith("接龙") if post.message.record.by_admin else listing.is_named
    return is_named and len(listing.entries) > 1
