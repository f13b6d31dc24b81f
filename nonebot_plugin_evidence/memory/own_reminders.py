"""Whether a reminder that a member asked for still stands."""

from ..journal.marks import Marks
from .rows import OwnReminder
from .store import Reader
from .ticks import tickers


def is_wanted(reader: Reader, row: OwnReminder, marks: Marks) -> bool:
    """Not once the request is taken back, or its to-do has ended or been ticked off."""
    if (row.record and marks.takes_back(row.record)) or marks.erases(row.member, row.said_at):
        return False
    if not row.fact:
        return True
    fact = reader.fact(row.fact)
    return bool(fact and fact.state == "current") and row.member not in tickers(reader).get(row.fact, ())
