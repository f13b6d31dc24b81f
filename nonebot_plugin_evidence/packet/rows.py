"""What a packet is made of."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ..files.upload_store import FileNote
from ..journal.audience import Audience
from ..journal.marks import Marks
from ..journal.readings import words_in, words_left
from ..journal.records import Record, reading_id
from ..journal.replies import Replies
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
    replies: Replies | None = None

    def shows(self, record: Record) -> bool:
        return self.audience.sees(record, self.marks) and not self.is_forbidden(record)

    def shows_words(self, text: str, record: str, user: str, time: int, reply_to: str = "") -> bool:
        """For what was made from a record, and knows only this much of it."""
        if self.audience.kept_from(self.marks, record, user, time):
            if not text or text != self.rest_of(record, user, time):
                return False
        return self.audience.sees_words(text, self.never) and not (reply_to and self._answers_forbidden(record))

    def rest_of(self, record_id: str, user: str, time: int) -> str:
        """What may be shown of a partly forgotten record, on one line. Empty for any other."""
        if not (self.replies and self.audience.sees_the_rest(self.marks, record_id, user, time)):
            return ""
        record = self.replies.find(record_id)
        return " ".join(words_left(record, self.marks).split()) if record else ""

    def is_forbidden(self, record: Record) -> bool:
        """Whether it is on a topic that the group never wants remembered."""
        if not self.never.written or record.command:
            return False
        return self._names_forbidden(record) or bool(record.reply_to and self._answers_forbidden(record.id))

    def _names_forbidden(self, record: Record) -> bool:
        words = f"{record.file.name} {self.note_on(record).preview}" if record.file else words_in(record)
        return not self.audience.sees_words(words, self.never)

    def _answers_forbidden(self, record_id: str) -> bool:
        """A reply need not name the topic: 你工资多少, and then 一个月八千."""
        seen = {record_id}
        while self.never.written and self.replies and (parent := self.replies.parent_of(record_id)):
            if any(map(self._names_forbidden, filter(None, (parent, self.replies.find(reading_id(parent.id)))))):
                return True
            if not parent.reply_to or parent.id in seen:
                break
            seen.add(record_id := parent.id)
        return False


class Part(NamedTuple):
    """One message of a row."""

    record: Record
    text: Masked
    kind: Category
    score: float
    doubt: float
    """How likely it is a joke, hearsay, pasted text or idle talk, however it is worded."""


class PacketRow(NamedTuple):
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

    def scan(self, times: Sequence[int]) -> None:
        if times:
            self.scanned += len(times)
            self.first, self.last = min(self.first or times[0], min(times)), max(self.last, max(times))

    def weigh(self, records: Iterable[Record]) -> None:
        """They compete for a row. Those that lose are counted at the end."""
        if self.fates is not None:
            self.fates.update((record.id, "低分") for record in records)

    def drop(self, record: Record, reason: Drop) -> None:
        self.dropped[reason] += 1
        if self.fates is not None:
            self.fates[record.id] = reason


@dataclass(frozen=True)
class Packet:
    text: Masked
    rows: Sequence[PacketRow]
    tally: Tally
    has_evidence: bool
    """Whether it is worth a call: someone has said something new that passed the sieve. Only a model knows if it is news."""

    def only(self, numbers: Collection[int]) -> Masked:
        """The header and some of the rows, without the file table."""
        lines = self.text.split("\n")
        return Masked("\n".join([*lines[:_HEADER_LINES], *(lines[_HEADER_LINES + n - 1] for n in sorted(numbers))]))
