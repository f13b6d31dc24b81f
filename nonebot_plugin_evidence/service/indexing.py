"""Have the search indexes built in the background, so that no search needs to."""

from contextlib import suppress

from ..errors import EvidenceError
from ..memory.workspace import Group, Workspace

ARRIVALS = 500
"""A search indexes this many messages itself, without a wait that anyone notices."""


def index_later(group: Group) -> None:
    from ..search.index import Index  # A bot whose groups are small never needs NumPy for this.

    Index(group.journal).catch_up_later()


def index_every_group(workspace: Workspace) -> None:
    """At a start, since an upgrade or `evidence import` may have come before. It blocks."""
    for group in map(workspace.group, filter(workspace.serves, workspace.group_ids())):
        with suppress(EvidenceError):  # Health and the group's next message report a damaged journal.
            if group.journal.state().last_seq > ARRIVALS:
                index_later(group)
