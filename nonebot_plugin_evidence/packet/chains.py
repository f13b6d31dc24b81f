"""A 接龙 counts once, in its latest form, and as quoted material: its lines are other people's."""

from msgspec import structs

from ..journal.readings import LABELS
from ..language.chains import Chains, ListPost
from .lines import Line


def fold_chain(chains: Chains[Line], talk: list[Line]) -> Line | None:
    """Mark the last line if it is a re-post. Returns the form that it replaces, unless that was an admin's."""
    line, record = talk[-1], talk[-1].record
    if record.medium or record.file:
        return None
    post, earlier = chains.follow(talk, len(talk) - 1)
    if post and (earlier or _is_under_way(post)):
        # An admin who only adds a line gives the rest no authority.
        role = "member" if earlier and earlier.listing.heading == post.listing.heading else record.role
        line.record = structs.replace(record, medium="chain", role=role)
        line.text, line.unfit = f"{LABELS['chain']} {line.text}", None
    return earlier.message if earlier and not earlier.message.record.by_admin else None


def _is_under_way(post: ListPost[Line]) -> bool:
    """Whether it looks re-posted, though no earlier form is in sight. An admin's 请接龙 may come with numbered rules."""
    listing = post.listing
    is_named = listing.heading.lstrip("#").startswith("接龙") if post.message.record.by_admin else listing.is_named
    return is_named and len(listing.entries) > 1
