"""What a packet is made of."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ..audience import Audience
from ..files.upload_store import FileNote
from ..journal.marks import Marks
from ..journal.records import Record
from ..journal.roster import Roster
from ..language.kinds import FactKind
from ..language.subjects import Focus, Forbidden
from ..language.text import Masked

Category = FactKind | Literal["上下文"]
Drop = Literal["空命令", "噪声", "重复", "过短", "机器人", "撤回", "低分", "并入", "屏蔽", "他人", "私密", "不记"]
JOINER = " / "
_HEADER_LINES = 5


class Known(NamedTuple):
    """A stored fact, as far as selection needs it."""

    author: str
    kind: FactKind
    text: str
    is_for_group: bool = False


@dataclass(frozen=True)
class Snapshot:
    """The group's state at one moment. With the records and the budget, it decides the packet."""

    group: str
    zone: ZoneInfo
    roster: Roster
    marks: Marks
    audience: Audience
    ignored: frozenset[str] = frozenset()
    known: Sequence[Known] = ()
    note_on: Callable[[Record], FileNote] = lambda _upload: FileNote()
    focus: Focus = field(default_factory=Focus)
    never: Forbidden = field(default_factory=Forbidden)

    def shows(self, record: Record) -> bool:
        return self.audience.sees(record, self.marks)

    def shows_words(self, text: str, record: str, user: str, time: int) -> bool:
        """For what was made from a record, and knows only this much of it."""
        is_kept = self.audience.kept_from(self.marks, record, user, time)
        return not is_kept and self.audience.sees_words(text, self.never)


class Part(NamedTuple):
    """One message of a row."""

    record: Record
    text: Masked
    kind: Category
    score: float
    doubt: float
    """How likely it is a joke, hearsay, pasted text or idle talk, however it is worded."""


class Row(NamedTuple):
    """One message, or one thought that its speaker split over several."""

    number: int
    category: Category
    reason: str
    parts: tuple[Part, ...]

    @property
    def user(self) -> str:
        return self.parts[0].record.user

    @property
    def text(self) -> Masked:
        return Masked(JOINER.join(part.text for part in self.parts))


@dataclass
class Tally:
    """The fate of every scanned message. Ids are kept only on request, since they grow with the window."""

    scanned: int = 0
    dropped: Counter[Drop] = field(default_factory=Counter)
    fates: dict[str, Drop] | None = None
    first: int = 0
    last: int = 0
    weighed: list[str] = field(default_factory=list)
    """With `fates`, the messages that competed for a row."""

    def weigh(self, records: Iterable[Record]) -> None:
        if self.fates is not None:
            self.weighed += (record.id for record in records)

    def drop(self, record: Record, reason: Drop) -> None:
        self.dropped[reason] += 1
        if self.fates is not None:
            self.fates[record.id] = reason


@dataclass(frozen=True)
class Packet:
    text: Masked
    rows: Sequence[Row]
    tally: Tally
    has_evidence: bool
    """Whether it is worth a call: someone has said something new that passed the sieve. Only a model knows if it is news."""

    def only(self, numbers: Collection[int]) -> Masked:
        """The header and some of the rows, without the file table."""
        lines = self.text.split("\n")
        return Masked("\n".join([*lines[:_HEADER_LINES], *(lines[_HEADER_LINES + n - 1] for n in sorted(numbers))]))
