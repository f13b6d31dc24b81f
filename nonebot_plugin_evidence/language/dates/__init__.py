"""The one date reader, for packets, facts and search."""

from .deadlines import corrected_deadline, deadline, typed_deadline
from .lasting import goes_on, is_routine, may_be_weekly, without_pinned_day
from .reader import Dated, dates_in, times_in
from .shortening import without_day
from .spoken import spoken_day, weekday_of
from .writing import ANNOTATION, annotate, pin

__all__ = [
    "ANNOTATION",
    "Dated",
    "annotate",
    "corrected_deadline",
    "dates_in",
    "deadline",
    "goes_on",
    "is_routine",
    "may_be_weekly",
    "pin",
    "spoken_day",
    "times_in",
    "typed_deadline",
    "weekday_of",
    "without_day",
    "without_pinned_day",
]
