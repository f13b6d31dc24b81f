"""A message on its way to becoming a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from ..journal.records import Record
from ..language.cues import Cue, Reason, folded
from ..language.kinds import FactKind
from ..language.text import Masked
from .rows import Category, Drop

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
    unfit: Drop | None = None
    """Why it is no evidence by itself. It may still respond to another line."""


@dataclass(eq=False, slots=True)
class Candidate:
    line: Line
    before: Sequence[Line] = ()
    after: Sequence[Line] = ()
    replied: Line | None = None
    rough: float = 0.0
    recent: Sequence[Line] = ()
    """Like `before`, but with the unfit lines, which the scorer never reads."""
    again: Line | None = None
    """The speaker's latest repeat of this line."""
    score: float = 0.0
    promise: float = 0.0
    """A bolder score, by the words more than their company. It wins a row, but no updater's trust."""
    doubt: float = 0.0
    nearness: float = 0.0
    """To the group's focus, from 0 to 1."""
    cue: Cue | None = None
    """As the scorer found it. The search is dear, so the rules use it again."""
    is_personal: bool = False
    """Worded as a statement about the speaker, whatever its score."""
    kind: Category = "上下文"
    reason: Reason = Reason.GUESS
    answers: Sequence[Line] = ()
    """The questions or the proposal that it responds to."""
    verdict: bool | None = None
    """Whether it says yes or no to them, if either."""
    settles: tuple[FactKind, Reason] | None = None
    """The class and reason of its row, if it is evidence together with what it answers."""
    text: Masked = _UNMASKED
    _cue_text: str = ""

    @property
    def cue_text(self) -> str:
        """Its words in the form in which cues are written."""
        self._cue_text = self._cue_text or folded(self.line.text)
        return self._cue_text

    @property
    def user(self) -> str:
        return self.line.record.user

    @property
    def worth(self) -> float:
        return max(self.score + NOTABLE * self.nearness, NOTABLE if self.settles else 0)

    @property
    def is_notable(self) -> bool:
        return self.worth >= NOTABLE or self.is_personal

    @property
    def order(self) -> tuple[int, int]:
        return self.line.record.time, self.line.record.seq
