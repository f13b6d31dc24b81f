"""Whether a reminder that a member asked for still stands."""

from ..audience import Audience
from ..journal.marks import Marks
from .rows import OwnReminder
from .store import Reader
from .ticks import tickers


def reader_of(row: OwnReminder) -> Audience:
    """It comes in private. Only an admin could have followed another's fact."""
    return Audience(member=row.member, is_admin=True, is_alone=True)


def is_wanted(reader: Reader, row: OwnReminder, marks: Marks) -> bool:
    """Not once the request is taken back, or its to-do has ended or been ticked off."""
    if reader_of(row).kept_from(marks, row.record, row.member, row.said_at):
        return False
    if not row.fact:
        return True
    fact = reader.fact(reader_of(row), row.fact)
    return bool(fact and fact.state == "current") and row.member not in tickers(reader).get(row.fact, ())
