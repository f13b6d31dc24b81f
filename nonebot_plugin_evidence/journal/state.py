"""`state.json`: a journal's counters, and what is needed to notice that another file has lost something."""

from typing import Literal

import msgspec

from ..messages import OperatorLine, say
from .marks import Mark

SCREENING = 1
"""The version of the rules in `screening.py`, and of the checks that it calls."""
_RECENT_DAYS = 8

Pause = Literal["", "state", "marks", "backup"]
"""Why recording stopped by itself: it is no longer sure who has said no to it."""


class State(msgspec.Struct, kw_only=True):
    version: int
    id: str
    """Names this journal, so that a cursor is never applied to another one."""
    timezone: str
    """Decides a record's shard. Fixed at creation, so changing the setting hides nothing."""
    name: str = ""
    """The group's, as a gateway last gave it."""
    revision: int = 0
    """Grows with every write, which tells other processes to drop what they cached."""
    last_seq: int = 0
    last_import_seq: int = 0
    recording: bool = True
    pause: Pause = ""
    """Stays until an admin switches recording on or off."""
    is_unlisted: bool = False
    """The last bot to start left this group out of EVIDENCE_GROUPS."""
    mark_count: int | None = None
    """How many marks were written. None until they have been counted."""
    choices: tuple[Mark, ...] = ()
    """A second copy of the marks that nothing else could bring back."""
    screening: int = 0
    """The version of the rules by which every stored message has been checked for confidences."""
    change_count: int | None = None
    """How many changes the database is known to have held for this group."""
    recent_days: dict[str, int] = {}
    """The last arrival number of each day written lately, which spares a reader the older shards."""
    older_seq: int = 0
    """No other day holds a later arrival than this."""

    heard: tuple[int, int] = (0, 0)
    """When the last live message came, by QQ's clock and by this host's."""
    nights: tuple[int, int, int] = (0, 0, 0)
    """By this host's clock: the last night whose time was believed, the first since a leap, and the latest."""

    def note_arrival(self, day: str, seq: int) -> None:
        days = {**{other: last for other, last in self.recent_days.items() if other != day}, day: seq}
        while len(days) > _RECENT_DAYS:
            self.older_seq = max(self.older_seq, days.pop(next(iter(days))))
        self.recent_days = days


def pause_for_chat(pause: Pause) -> str:
    return f"{_cause_of(pause).chinese}，所以暂停了记录。请管理员确认后发送 §dream on 重新开启"


def pause_line(group: str, pause: Pause) -> OperatorLine:
    advice = say(" `evidence erase --member QQ` repeats an erasure.") if pause == "backup" else ""
    return say(
        "Group {group} is not being recorded, because {cause}. An admin's /dream on resumes it.{advice}",
        group=group,
        cause=_cause_of(pause),
        advice=advice,
    )


def _cause_of(pause: Pause) -> OperatorLine:
    if pause == "state":
        return say("its state.json was missing")
    if pause == "marks":
        return say("lines of its marks.jsonl were damaged or missing")
    return say("it comes from a backup, which lacks later erasures and opt-outs")
