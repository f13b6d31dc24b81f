"""Who reads, where, and whether a model does. Every way out is given an Audience, and nothing else decides what shows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from ..language.subjects import Forbidden
from .marks import EVERYONE, Marks
from .records import Record

Cause = Literal["", "撤回", "私密", "屏蔽"]


class Remembered(Protocol):
    """A fact, as far as it matters who may see it."""

    @property
    def subject(self) -> str: ...
    @property
    def author(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def is_for_group(self) -> bool: ...
    @property
    def is_typed(self) -> bool: ...
    @property
    def is_private(self) -> bool: ...
    @property
    def is_public(self) -> bool: ...
    @property
    def is_confidence(self) -> bool: ...


@dataclass(frozen=True, kw_only=True)
class Audience:
    """The defaults are the strictest: anyone in the group may be reading."""

    member: str = ""
    """Who asked, if anyone did."""
    is_admin: bool = False
    is_alone: bool = False
    """Nobody else reads it."""
    is_model: bool = False
    is_searching: bool = False
    """It looks through the group's talk, and so also finds what was learnt of others from that."""
    is_operator: bool = False
    """They have the disk. Only what was recalled or erased is kept from them."""

    def through_a_model(self) -> "Audience":
        return replace(self, is_model=True, is_operator=False)

    def searching(self) -> "Audience":
        return replace(self, is_searching=True)

    def kept_from(self, marks: Marks, record: str, user: str, time: int) -> Cause:
        """Why a record's words, or anything made from them, may not be shown. Empty if they may."""
        if marks.covers(record, user, time):
            return "撤回"
        if record in marks.private and not self.is_operator:
            return "私密"
        return "屏蔽" if self.is_model and record in marks.withheld else ""

    def kept_among(self, marks: Marks, records: Iterable[Record]) -> dict[str, Cause]:
        """The same by record id, for thousands at once. Most have no mark at all, and are left out."""
        ids, users = {*marks.recalled, *marks.private, *marks.withheld}, {*marks.erased, *marks.off_since}
        marked = records if EVERYONE in users else [r for r in records if r.id in ids or r.user in users]
        return {record.id: self.kept_from(marks, record.id, record.user, record.time) for record in marked}

    def sees(self, record: Record, marks: Marks) -> bool:
        return record.kind != "recalled" and not self.kept_from(marks, record.id, record.user, record.time)

    def sees_the_rest(self, marks: Marks, record: str, user: str, time: int) -> bool:
        """Whether a record that is kept from it may be shown without its forgotten words."""
        is_refused = self.is_model and record in marks.withheld
        return marks.is_cut(record) and self.kept_from(marks, record, user, time) == "私密" and not is_refused

    def sees_words(self, text: str, never: Forbidden) -> bool:
        return self.is_operator or not never.named_in(text)

    def sees_fact(self, fact: Remembered, never: Forbidden) -> bool:
        is_outsider = self.is_model or (fact.is_private and fact.subject != self.member and not self.is_operator)
        if (fact.is_private and not self.is_alone) or (is_outsider and fact.is_confidence):
            return False
        # One from before its topic was forbidden stays in sight of whoever can remove it.
        may_remove = bool(self.member) and (self.is_admin or self.member in (fact.subject, fact.author))
        if not self.sees_words(fact.text, never) and (self.is_model or not may_remove):
            return False
        was_overheard = self.is_searching and not fact.is_private and (fact.is_public or not fact.is_typed)
        return self.is_admin or fact.is_for_group or fact.subject == self.member or was_overheard


ANYONE = Audience()
"""A post that nobody asked for."""
THE_OPERATOR = Audience(is_admin=True, is_alone=True, is_operator=True)
"""The console, the command line, and code that only keeps the stores in order."""
WRITING_MODEL = Audience(is_admin=True, is_model=True)
"""It words facts and summaries, which the group then reads."""
JUDGING_MODEL = Audience(is_admin=True, is_alone=True, is_model=True)
"""It says which facts still hold, and nothing that it writes is shown."""
