"""A fact is what remains of its history once the revoked changes are left out."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any, Literal

from msgspec import Struct, structs

from ..journal.readings import words_in
from ..journal.records import Record
from ..language.confidences import is_confidence
from ..language.dates.moments import Due
from ..language.dates.repeats import Repeat, goes_on, may_be_weekly
from ..language.dates.requests import routine_in
from ..language.kinds import DATED_KINDS, FactKind
from ..language.masking import one_line, without_credentials
from ..language.text import clip

GROUP = "group"
OPERATOR = "operator"
"""The author of what is entered through the console."""
SOURCE_NOTE = re.compile(r"\s*[（(]据(?:分享|图片|转发|接龙)[）)]")
MAX_FACT_TOKENS = 150
FACTS_PER_MEMBER = 60
FACTS_PER_ADMIN = 300
_QUOTE_TOKENS = 300
_QUOTE_CHARACTERS = 4000

Op = Literal["add", "update", "confirm", "recur", "refile", "absorb", "close", "remove", "merge", "expire", "forget"]
"""`recur`: a solved problem came up again. A review writes `refile`, for a topic or an end, and `merge` with `absorb`."""
State = Literal["current", "done", "superseded", "merged", "expired", "withdrawn"]
Source = Literal["model", "builtin", "person", "clock"]
Revocation = Literal["", "undo", "retract", "recall", "confidence"]
"""An admin undoes a change, and a member retracts one."""
ENDINGS: dict[Op, State] = {
    "close": "done",
    "remove": "superseded",
    "merge": "merged",
    "expire": "expired",
    "forget": "withdrawn",
}
WORDLESS_OPS: tuple[Op, ...] = (*ENDINGS, "recur", "refile")
"""They state nothing, and so must not keep words that are later taken back."""
MINOR_OPS: tuple[Op, ...] = ("confirm", "recur", "refile", "absorb")
"""The fact reads as it did before them."""
OVERDUE_DAYS = 14
UNDATED_TODO_DAYS = 30
ERROR_DAYS = 14


class Evidence(Struct, frozen=True, kw_only=True):
    record: str
    member: str
    said_at: int
    quote: str
    line: int = 0
    """The row's number in its packet."""
    authorises: bool = True
    suffices: bool = True
    """The fact would stand on this message alone."""
    recalled: bool = False


class Statement(Struct, frozen=True, kw_only=True):
    subject: str
    """A QQ number, or GROUP."""
    kind: FactKind
    text: str
    due: str = ""
    """YYYY-MM-DD, or empty."""
    due_time: str = ""
    """HH:MM on that day in the bot's zone, or empty. The midnight that ends a day is its 23:59."""
    until: str = ""
    """The last day on which a temporary fact holds, or empty."""
    topic: str = ""
    """The heading under which a model filed it, or empty."""
    author: str
    by_admin: bool = False
    source: Source
    said_at: int
    is_public: bool = False
    """It was told to the bot in plain talk, in front of the group. Others find it as they would a message."""

    @property
    def speaker(self) -> str:
        """Whose fact it is, or who stated one of the group's."""
        return self.author if self.subject == GROUP else self.subject

    @property
    def attribution(self) -> str:
        """What its author did. Whoever posts a picture, a card or a file has not said what is in it."""
        if self.source == "person":
            return "记的"
        return "发的" if self.kind == FactKind.FILE or SOURCE_NOTE.search(self.text) else "说的"

    @property
    def is_for_group(self) -> bool:
        return self.subject == GROUP

    @property
    def is_typed(self) -> bool:
        return self.source == "person"

    @property
    def is_solution(self) -> bool:
        """A confirmed fix is the group's. A fault that is still open is its member's, or has an end."""
        return self.kind == FactKind.ERROR and self.subject == GROUP and not self.until

    @property
    def is_confidence(self) -> bool:
        """Only one that a person typed can be: in private, or before confidences were refused. No model sees it."""
        return self.source == "person" and is_confidence(self.text)

    def stated(self, **changed: object) -> dict[str, Any]:
        """The fields that a fact and a change share, for making one from the other."""
        return {name: getattr(self, name) for name in Statement.__struct_fields__} | changed


class Change(Statement, frozen=True, kw_only=True):
    id: int = 0
    fact: int = 0
    op: Op
    made_at: int
    packet: str = ""
    revoked: Revocation = ""
    revoked_at: int = 0
    evidence: tuple[Evidence, ...] = ()
    is_private: bool = False
    """It was typed in a private chat, which no journal holds."""

    @property
    def is_undone(self) -> bool:
        return self.revoked in ("undo", "retract")


class Fact(Statement, frozen=True, kw_only=True):
    number: int
    state: State
    last_day: str = ""
    """After it, the store reads the fact as expired. `lifetimes.py` works it out."""
    is_private: bool = False

    def is_overdue(self, now: date) -> bool:
        """`now` is in the bot's zone. A bare date stands for the start of that day."""
        clock = f"{now:%H:%M}" if isinstance(now, datetime) else ""
        has_passed = (self.due, self.due_time or "24:00") < (f"{now:%Y-%m-%d}", clock)
        return self.state == "current" and self.kind == FactKind.TODO and bool(self.due) and has_passed


def quote_of(record: Record) -> str:
    """A message as it was said, on one line and without credentials."""
    return as_quote(f"上传 {record.file.name}" if record.file else words_in(record))


def as_quote(said: str) -> str:
    return clip(one_line(without_credentials(said[:_QUOTE_CHARACTERS])), _QUOTE_TOKENS)


def replay(history: Iterable[Change]) -> Fact | None:
    """One fact's changes, oldest first. None if nothing that stated it is left."""
    fact: Fact | None = None
    reworded_at = 0  # When its last wording was taken back. What a review had found about that no longer applies.
    for change in history:
        if change.revoked:
            reworded_at = max(reworded_at, change.revoked_at) if change.op == "update" else reworded_at
        elif change.op in ENDINGS:
            fact = fact and structs.replace(fact, state=ENDINGS[change.op], said_at=max(fact.said_at, change.said_at))
        elif change.op == "refile":
            if fact and reworded_at < change.made_at:
                fact = structs.replace(fact, topic=change.topic, until=change.until)
        elif change.op == "confirm" and fact and fact.text == change.text:
            fact = structs.replace(_confirmed(fact, change), until=change.until, topic=change.topic or fact.topic)
        elif change.op == "absorb" and fact and reworded_at < change.made_at:
            fact = _confirmed(fact, change)
        elif change.op != "recur":
            # A confirmation or an absorbed repeat carries its text, so it takes over when the statement is recalled.
            fact, reworded_at = Fact(number=change.fact, state="current", **change.stated()), 0
    return fact


def is_private(history: Iterable[Change]) -> bool:
    """What an admin types for the group is meant for all. An undone change counts, since a redo would show it."""
    return any(c.is_private and not c.is_for_group and (c.is_undone or not c.revoked) for c in history)


def _confirmed(fact: Fact, change: Change) -> Fact:
    if change.by_admin and not fact.by_admin and fact.subject == GROUP:
        fact = structs.replace(fact, author=change.author, by_admin=True)
    source = change.source if fact.source == "builtin" else fact.source
    return structs.replace(fact, source=source, said_at=max(fact.said_at, change.said_at))


def standing_evidence(history: Iterable[Change], fact: Fact) -> list[Evidence]:
    """The words behind a fact as it now reads, oldest first, without those that were taken back."""
    in_force = [change for change in history if not change.revoked]
    stated = max((change.id for change in in_force if change.op in ("add", "update")), default=0)
    found = {
        evidence.record: evidence
        for change in in_force
        if change.text == fact.text or (change.op == "absorb" and change.id > stated)
        for evidence in change.evidence
        if evidence.quote
    }
    return sorted(found.values(), key=lambda evidence: evidence.said_at)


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
