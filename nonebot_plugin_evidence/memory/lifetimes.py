"""The last day on which a fact holds. Readers compare it with today, so nothing has to run for a fact to end."""

from datetime import date, datetime, timedelta, timezone

from ..language.dates import goes_on, may_be_weekly
from .facts import Statement

OVERDUE_DAYS = 14
UNDATED_TODO_DAYS = 30
ERROR_DAYS = 14


def last_day_of(fact: Statement) -> str:
    """YYYY-MM-DD, or empty for a fact that holds until a later word ends it."""
    said = datetime.fromtimestamp(fact.said_at, timezone.utc).date()
    if fact.kind == "待办" and fact.due:
        return max(_after(max(date.fromisoformat(fact.due), said), OVERDUE_DAYS), fact.until)
    if fact.until:
        return max(fact.until, fact.due)
    if fact.kind == "待办":
        return _after(said, UNDATED_TODO_DAYS)
    if fact.kind == "错误" and not fact.is_solution:
        return _after(said, ERROR_DAYS)
    if fact.kind != "决策" or not fact.due:
        return ""
    # Ending a standing rule is the worse mistake. A model that means one occasion says so with `until`.
    return "" if goes_on(fact.text, said) or may_be_weekly(fact.text, said) else fact.due


def _after(day: date, days: int) -> str:
    return (min(day, date.max - timedelta(days)) + timedelta(days)).isoformat()
