"""What a member last did, which gives 那条, 撤销 and 第二个 their meaning. It never reaches the disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from ...errors import InputError
from ...memory.workspace import PRIVATE
from ...service.core import Service
from .parsing import ANSWER_HEADING
from .table import Call, Listed

if TYPE_CHECKING:
    from .request import Request

_SECONDS, _ANSWER_SECONDS, _PAUSE_SECONDS = 1800, 300, 120
_MOST_FRUITLESS, _MOST_IN_A_ROW = 5, 50
_LABEL = re.compile(r"^(?:#\d+|\d+\.)(?= )|(?<=（)#\d+(?=）$)", re.MULTILINE)


class Unsettled(InputError):
    """The bot asks back: which of the offered, or without any, whether to go ahead."""

    def __init__(self, question: str, call: Call, offered: Sequence[Listed] = ()) -> None:
        super().__init__("The member is asked back.", question)
        self.call, self.offered = call, offered


@dataclass
class Recent:
    used_at: int = 0
    history: "list[tuple[Request, Call]]" = field(default_factory=list)
    """The last two, of which the outcome is the latter's."""
    outcome: Literal["done", "failed", "choice", "confirmation"] = "done"
    offered: Sequence[Listed] = ()
    shown: Sequence[str] = ()
    """How the last reply that listed anything numbered it: `#3` for a fact, `3.` otherwise."""
    sources: Sequence[str] = ()
    """The messages behind the last answer."""
    opposite: str = ""
    """The command that takes back their last change."""
    _talk: tuple[str, int] = ("", 0)
    _in_a_row: int = 0
    _fruitless: int = 0

    def is_waiting(self, now: int) -> bool:
        return self.outcome in ("choice", "confirmation") and abs(now - self.history[-1][0].now) <= _ANSWER_SECONDS

    def is_loop(self, words: str, has_helped: bool, now: int) -> bool:
        """Whether to leave these words without a reply. One silence ends the talk with a bot that answers everything."""
        (last_words, last_time), self._talk = self._talk, (words, now)
        if now - last_time > _PAUSE_SECONDS:
            self._in_a_row = self._fruitless = 0
        self._in_a_row += 1
        self._fruitless = 0 if has_helped and words != last_words else self._fruitless + 1
        if is_loop := self._fruitless > _MOST_FRUITLESS or self._in_a_row > _MOST_IN_A_ROW:
            self._in_a_row = self._fruitless = 0
        return is_loop

    def drop(self, message_id: str) -> None:
        """For a message that was recalled in private, where no mark says so."""
        if any(request.message_id == message_id for request, _ in self.history):
            self.history, self.outcome = [], "done"

    def note_shown(self, reply: str) -> None:
        if labels := list(dict.fromkeys(_LABEL.findall(reply))):
            self.shown, self.sources = labels, self.sources if reply.startswith(ANSWER_HEADING) else ()


_kept: WeakKeyDictionary[Service, dict[tuple[str, str, bool], Recent]] = WeakKeyDictionary()


def recent_of(service: Service, group_id: str, member: str, is_alone: bool, now: int) -> Recent:
    """What was done in private is apart, so that the group is never shown it."""
    kept = _kept[service] = {k: v for k, v in _kept.get(service, {}).items() if abs(now - v.used_at) <= _SECONDS}
    recent = kept.setdefault((group_id, member, is_alone), Recent())
    recent.used_at = now
    return recent


def last_of(service: Service, scope: str, member: str) -> Recent | None:
    """In a group, or in a private chat about whichever group."""
    kept = _kept.get(service, {})
    if not scope.startswith(PRIVATE):
        return kept.get((scope, member, False))
    own = (recent for (group, *rest), recent in kept.items() if group and rest == [member, True])
    return max(own, key=lambda recent: recent.used_at, default=None)
