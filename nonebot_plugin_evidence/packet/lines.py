"""A message on its way to becoming a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from ..journal.records import Record
from ..text import Masked
from .rows import Category

NOTABLE = 0.2
_UNMASKED = Masked("")


class Line(Struct, gc=False, eq=False):
    """A message that may be evidence."""

    record: Record
    text: str
    key: str
    """Equal for messages that say the same."""
    judged: bool = False
    """From before the window: it can only explain a newer line."""


@dataclass(eq=False, slots=True)
class Candidate:
    line: Line
    before: Sequence[Line] = ()
    after: Sequence[Line] = ()
    replied: Line | None = None
    rough: float = 0.0
    again: Line | None = None
    """The speaker's latest repeat of this line."""
    score: float = 0.0
    doubt: float = 0.0
    is_personal: bool = False
    """Worded as a statement about the speaker, whatever its score."""
    kind: Category = "上下文"
    reason: str = ""
    text: Masked = _UNMASKED

    @property
    def user(self) -> str:
        return self.line.record.user

    @property
    def is_notable(self) -> bool:
        """Without one such line, a packet has no evidence, and no model is called."""
        return self.score >= NOTABLE or self.is_personal

    @property
    def order(self) -> tuple[int, int]:
        return self.line.record.time, self.line.record.seq
