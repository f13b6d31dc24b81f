"""What could not be read in a group, and why, for `/dream status` and `evidence doctor`. It holds nobody's words."""

from typing import Literal

import msgspec

from ..messages import OperatorLine, say
from ..system.disk import JsonFile
from .clocks import DAY
from .journal import Journal

_NEWS_SECONDS = 14 * DAY

Source = Literal["voice", "picture", "forward", "announcement", "essence"]
Reason = Literal[
    "unsupported",
    "failed",
    "unanswered",
    "malformed",
    "no-engine",
    "engine",
    "corrupt",
    "oversized",
    "expired",
    "unreachable",
    "refused",
    "daily-limit",
    "too-many",
    "overflow",
    "error",
    "slow",
    "switched-off",
    "blank",
    "unrecorded",
]


_SOURCES: dict[Source, str] = {
    "voice": "Voice",
    "picture": "Pictures",
    "forward": "Forwards",
    "announcement": "Announcements",
    "essence": "Essence messages",
}
_REASONS: dict[Reason, str] = {
    "unsupported": "the gateway has no call for that",
    "failed": "the gateway reported a failure",
    "unanswered": "the gateway did not answer",
    "malformed": "the gateway's answer has an unknown shape",
    "no-engine": "the gateway has no working OCR, so the ocr extra is needed",
    "engine": "the OCR engine crashed or ran out of time",
    "corrupt": "the picture is damaged or in an unknown format",
    "oversized": "the picture is too large",
    "expired": "the link has expired",
    "unreachable": "the download failed",
    "refused": "the link is not a public http address",
    "daily-limit": "the group has used up its pictures for the day",
    "too-many": "one message holds too many pictures",
    "overflow": "too many came at once",
    # These are told to the member who asked for a reading, and are not noted.
    "error": "something went wrong. See the log",
    "slow": "it is still being read",
    "switched-off": "reading is switched off",
    "blank": "it holds no text",
    "unrecorded": "the message is not recorded, or is private",
}
SETTINGS: dict[Reason, str] = {"refused": "EVIDENCE_FILE_PRIVATE_HOSTS", "daily-limit": "EVIDENCE_PICTURES_PER_DAY"}


class NotRead(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(_REASONS[reason])
        self.reason = reason


class Unread(msgspec.Struct, frozen=True):
    source: Source
    count: int
    """The failures since a reading last worked."""
    reason: Reason
    """Of the latest."""
    time: int

    @property
    def line(self) -> OperatorLine:
        return say(
            "{source} could not be read {count:,} time(s): {cause}.",
            source=say(_SOURCES[self.source]),
            count=self.count,
            cause=explain(self.reason),
        )


def explain(reason: Reason) -> OperatorLine:
    return say(_REASONS[reason])


def note_unread(journal: Journal, source: Source, reason: Reason, now: int, count: int = 1) -> None:
    with _file(journal).changing() as notes:
        count += sum(note.count for note in notes if note.source == source)
        notes[:] = [*(note for note in notes if note.source != source), Unread(source, count, reason, now)]


def clear_unread(journal: Journal, source: Source) -> None:
    """Call when a reading has worked."""
    with _file(journal).changing() as notes:
        notes[:] = [note for note in notes if note.source != source]


def list_unread(journal: Journal, now: int) -> list[Unread]:
    return [note for note in _file(journal).read() if now - note.time < _NEWS_SECONDS]


def _file(journal: Journal) -> JsonFile[list[Unread]]:
    return JsonFile(journal.folder / "unread.json", list[Unread], list, journal.locked)
