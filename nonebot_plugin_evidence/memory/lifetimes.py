"""The last day on which a fact holds. Readers compare it with today, so nothing has to run for a fact to end."""

from datetime import date, datetime, timedelta, timezone, tzinfo

from ..language.dates.lasting import goes_on, may_be_weekly
from ..language.dates.moments import Due
from ..language.dates.repeats import Repeat
from ..language.dates.requests import routine_in
from ..language.kinds import DATED_KINDS, FactKind
from .facts import Fact, Statement

OVERDUE_DAYS = 14
UNDATED_TODO_DAYS = 30
ERROR_DAYS = 14


def last_day_of(fact: Statement) -> str:
    """YYYY-MM-DD, or empty for a fact that holds until a later word ends it."""
    said = datetime.fromtimestamp(fact.said_at, timezone.utc).date()
    if fact.kind == FactKind.TODO and fact.due:
        return max(_after(max(date.fromisoformat(fact.due), said), OVERDUE_DAYS), fact.until)
    if fact.until:
        return max(fact.until, fact.due)
    if fact.kind == FactKind.TODO:
        return _after(said, UNDATED_TODO_DAYS)
    if fact.kind == FactKind.ERROR and not fact.is_solution:
        return _after(said, ERROR_DAYS)
    if fact.kind != FactKind.DECISION or not fact.due:
        return ""
    # Ending a standing rule is the worse mistake. A model that means one occasion says so with `until`.
    return "" if goes_on(fact.text, said) or may_be_weekly(fact.text, said) else fact.due


def routine_of(fact: Fact, zone: tzinfo) -> tuple[Due, Repeat] | None:
    """The first time and the rule of something weekly or monthly. It is read from the words, and so follows each change."""
    if fact.due or fact.kind not in DATED_KINDS:
        return None
    if not (routine := routine_in(fact.text, datetime.fromtimestamp(fact.said_at, zone))):
        return None
    ends = filter(None, (routine[1].until, date.fromisoformat(fact.last_day) if fact.last_day else None))
    return routine[0], routine[1]._replace(until=min(ends, default=None))


def _after(day: date, days: int) -> str:
    return (min(day, date.max - timedelta(days)) + timedelta(days)).isoformat()
