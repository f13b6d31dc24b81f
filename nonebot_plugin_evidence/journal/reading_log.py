"""Which messages' media have been tried, which pictures were seen before, and how many were read today."""

import msgspec

from ..system.disk import JsonFile
from .clocks import DAY
from .journal import Journal
from .marks import Marks
from .records import time_of

LINK_SECONDS = 2 * 3600
"""About as long as QQ serves a picture's link."""
REPEAT_SECONDS = 7 * DAY
_REPEATS_KEPT, _TRIED_KEPT = 5, 2000


class Seen(msgspec.Struct):
    """The pictures of one message."""

    record: str
    user: str
    time: int
    """When they were read."""
    has_text: bool
    repeats: list[str] = []
    """Later messages that were skipped for it. They are read if it is recalled."""

    def add_repeat(self, record: str) -> None:
        self.repeats = [*self.repeats, record][-_REPEATS_KEPT:]


class ReadingLog(msgspec.Struct):
    tried: dict[str, int] = {}
    """When each message that gave no text was given up."""
    seen: dict[str, Seen] = {}
    """By a digest of the pictures."""
    day: str = ""
    pictures: int = 0

    def pictures_on(self, day: str) -> int:
        return self.pictures if day == self.day else 0

    def drop_old(self, now: int) -> None:
        latest = list(self.tried.items())[-_TRIED_KEPT:]
        self.tried = {record: time for record, time in latest if abs(now - time) < 2 * LINK_SECONDS}
        self.seen = {digest: seen for digest, seen in self.seen.items() if abs(now - seen.time) < REPEAT_SECONDS}

    def drop_hidden(self, marks: Marks) -> None:
        """A digest would let someone confirm which picture was posted."""
        self.seen = {
            digest: seen
            for digest, seen in self.seen.items()
            if not marks.covers(seen.record, seen.user, time_of(seen.record))
        }


def log_file(journal: Journal) -> JsonFile[ReadingLog]:
    """If it is lost, at worst a picture is read twice."""
    return JsonFile(journal.folder / "readings.json", ReadingLog, ReadingLog, journal.locked)
