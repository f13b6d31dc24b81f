"""Add a staged chat to a journal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...journal.gaps import close_gaps
from ...journal.identity import words_of
from ...journal.journal import Journal
from ...journal.records import SPOKEN, Record
from ...journal.window import Window
from ...journal.writer import Writer
from ...language.hidden_names import name_key
from .entries import NUMBERLESS, Chat
from .staging import Export


@dataclass
class Merged:
    added: int = 0
    known: int = 0
    erased: int = 0
    unrecorded: int = 0


def merge(export: Export, chat: Chat, journal: Journal, writer: Writer, advance: Callable[[int], object]) -> Merged:
    merged = Merged()
    # A sender without a QQ number is recognised by having said the same thing, in the same second, under the same name.
    numbers = {}
    if journal.roster().members:
        for batch in export.batches(chat):
            if any(record.user.startswith(NUMBERLESS) for record in batch):
                numbers.update(
                    {new.user: old.user for new, old in _twins(batch, journal) if new.user.startswith(NUMBERLESS)}
                )
    holds_numberless = any(user.startswith(NUMBERLESS) for user in journal.roster().members)
    ends: list[int] = []
    for batch in export.batches(chat):
        ends += (record.time for record in batch[:1] + batch[-1:])
        for record in batch:
            record.user = numbers.get(record.user, record.user)
        if holds_numberless and not all(record.user.startswith(NUMBERLESS) for record in batch):
            for new, old in list(_twins(batch, journal)):
                new.user = old.user
        marks = journal.marks()
        unerased = [record for record in batch if not marks.erases(_known_as(record), record.time)]
        wanted = [record for record in unerased if not marks.was_off(_known_as(record), record.time)]
        merged.erased += len(batch) - len(unerased)
        merged.unrecorded += len(unerased) - len(wanted)
        added = len(writer.append(wanted))
        merged.added += added
        merged.known += len(wanted) - added
        advance(len(batch))
    if ends:
        close_gaps(journal, ends[0], ends[-1])
    return merged


def _known_as(record: Record) -> str:
    """How the marks name a record's sender."""
    return name_key(record.card or record.nickname) if record.user.startswith(NUMBERLESS) else record.user


def _twins(batch: list[Record], journal: Journal) -> Iterator[tuple[Record, Record]]:
    """Pairs of an exported and a stored message that differ only in that one sender has a number."""
    exported: dict[tuple[int, str], list[Record]] = {}
    for record in batch:
        for name in {record.card, record.nickname} - {""}:
            exported.setdefault((record.time, name), []).append(record)
    for old in Window(batch[0].time, batch[-1].time).read(journal, verbatim=True):
        for new in (*exported.get((old.time, old.card), ()), *exported.get((old.time, old.nickname), ())):
            if old.kind in SPOKEN and new.user.startswith(NUMBERLESS) != old.user.startswith(NUMBERLESS):
                if old.kind == "recalled" or words_of(new) == words_of(old):
                    yield new, old
