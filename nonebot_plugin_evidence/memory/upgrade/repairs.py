"""Bring a group that an earlier release stored up to date. With nothing to repair, it costs two queries."""

from zoneinfo import ZoneInfo

from ...journal.journal import Journal
from ...journal.screening import screen_stored
from ..forgetting import mark_forgotten
from ..rows import PendingRepair
from ..store import Store
from .bookmarks import adopt_bookmarks
from .original_words import restore_original_words


def repair(store: Store, journal: Journal, group: str, zone: ZoneInfo, now: int) -> None:
    # Release 0.2.0 hid every message that held a cited one's words, hid them whole, and kept them hidden after an undo.
    if old_forgets := [target for target, mark in journal.marks().forgotten.items() if mark.cuts is None]:
        with store.writing() as transaction:
            mark_forgotten(journal, transaction, old_forgets, transaction.changes("op", ["forget"]), now)
    screen_stored(journal)
    adopt_bookmarks(store, journal)
    with store.reading() as reader:
        has_masked_facts = bool(reader.load_all(PendingRepair))
    if has_masked_facts:
        restore_original_words(store, journal, group, zone)
