"""The one date reader, for packets, facts and search."""

from .lasting import goes_on, is_routine, may_be_weekly, without_pinned_day
from .moments import deadline
from .reader import Dated, dates_in, times_in
from .shortening import without_day
from .spoken import spoken_day, weekday_of
from .writing import ANNOTATION, annotate, pin

__all__ = [
    "ANNOTATION",
    "Dated",
    "annotate",
    "dates_in",
    "deadline",
    "goes_on",
    "is_routine",
    "may_be_weekly",
    "pin",
    "spoken_day",
    "times_in",
    "weekday_of",
    "without_day",
    "without_pinned_day",
]
