"""What a member last did, which gives 那条, 撤销 and 第二个 their meaning. It never reaches the disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from ..errors import InputError
from ..service.core import Service
from .table import Call, Item

if TYPE_CHECKING:
    from .request import Request

_SECONDS = 600
_LABEL = re.compile(r"^(?:#\d+|\d+\.)(?= )|(?<=（)#\d+(?=）$)", re.MULTILINE)


class Unsettled(InputError):
    """The bot asks back: which of the offered, or without any, whether to go ahead."""

    def __init__(self, question: str, offered: Sequence[Item] = ()) -> None:
        super().__init__("The member is asked back.", question)
        self.offered = offered


@dataclass
class Recent:
    used_at: int = 0
    last: "tuple[Request, Call] | None" = None
    outcome: Literal["done", "failed", "choice", "confirmation"] = "done"
    offered: Sequence[Item] = ()
    shown: Sequence[str] = ()
    """How the last reply that listed anything numbered it: `#3` for a fact, `3.` otherwise."""
    sources: Sequence[str] = ()
    """The messages behind the last answer."""
    opposite: str = ""
    """The command that takes back their last change."""

    def note_shown(self, reply: str) -> None:
        if labels := list(dict.fromkeys(_LABEL.findall(reply))):
            self.shown, self.sources = labels, ()


_kept: WeakKeyDictionary[Service, dict[tuple[str, str, bool], Recent]] = WeakKeyDictionary()


def recent_of(service: Service, group_id: str, member: str, is_alone: bool, now: int) -> Recent:
    """What was done in private is apart, so that the group is never shown it."""
    kept = _kept[service] = {k: v for k, v in _kept.get(service, {}).items() if abs(now - v.used_at) <= _SECONDS}
    recent = kept.setdefault((group_id, member, is_alone), Recent())
    recent.used_at = now
    return recent
