"""What the words beside a date say of it: past or ahead, or a habit. The patterns are in context.txt."""

import re
from typing import Literal, NamedTuple

from .tokens import pattern

Tense = Literal["past", "future", "unclear"]

_REACH = 40
CLAUSE_END = re.compile(r"[,。;!?\n]|\. ")
SENTENCE_END = re.compile(r"[。;!?\n]")


class Clause(NamedTuple):
    """The words on either side of a date, as far as the next punctuation."""

    before: str
    after: str
    lead_in: str
    """`before`, with the clauses before it."""
    sequel: str
    """The rest of the sentence, beyond `after`."""

    @classmethod
    def around(cls, text: str, start: int, end: int) -> "Clause":
        lead_in, rest = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
        after = CLAUSE_END.split(rest)[0]
        return cls(CLAUSE_END.split(lead_in)[-1], after, lead_in, SENTENCE_END.split(rest)[0][len(after) :])

    def follows(self, name: str) -> bool:
        return bool(pattern(name).search(self.before))

    def precedes(self, name: str) -> bool:
        return bool(pattern(name).match(self.after))

    def tense(self) -> Tense | None:
        if self.follows("plan before") or pattern("plan after").search(self.after):
            return "future"
        if self.follows("past before") or pattern("past after").search(self.after):
            return "past"
        if self.precedes("past with a person"):
            return "past" if self.follows("person") or pattern("person").match(self.after[0]) else "unclear"
        return "unclear" if self.precedes("either tense") else None

    def plain_tense(self) -> Tense | None:
        """For a bare weekday, which is as often every Saturday, or one long ago. None unless it plainly is one day."""
        if story := pattern("another time").search(self.lead_in):
            # Only a deadline of its own gets out of the story: 上次说的报告周五前交.
            is_apart = story.end() < len(self.lead_in) and self.tense() == "future"
            return "future" if is_apart and self.precedes("arranged after") else None
        if self.follows("arranged before") or self.precedes("arranged after"):
            return "future"
        did = (self.follows("doer") and self.precedes("did")) or self.follows("did in english")
        if did or self.precedes("happened"):
            return "past" if self.tense() == "past" else None
        is_notice = self.follows("notice before") and self.precedes("notice after")
        return "future" if (is_notice or self.precedes("occasion")) and self.tense() in (None, "future") else None

    def is_in_a_round(self) -> bool:
        """For a weekday: 每周二和周四 and 周五交，每周一次, but not 周五交每周总结 or 每周五开，这次改到周四."""
        lead_in = SENTENCE_END.split(self.lead_in)[-1]
        return bool(pattern("round").search(f"{lead_in},{self.sequel}")) and not pattern("this once").search(lead_in)

    def sets_a_routine(self) -> bool:
        """Unlike `suggests_habit`, plain enough to hold even in a to-do."""
        return bool(pattern("from now on").search(self.lead_in)) and not self.precedes("first day")

    def suggests_habit(self) -> bool:
        return bool(pattern("habit before").search(self.lead_in)) or self.precedes("habit after")
