"""Take recalled and erased words out of the shards, with whatever repeats them."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec import Raw, structs

from ..language.markup import ERASED
from ..language.text import letters
from .journal import Journal
from .marks import CLOCK_SLACK, EVERYONE, Marks
from .readings import words_in
from .records import LAST_SECOND, SPOKEN, Record, time_of
from .roster import Roster
from .shards import encode

_IN_FLIGHT_SECONDS = 600
"""A reply that was being written when its source was recalled has been sent by then."""
_RUN = 4
"""Two texts that share this many letters in a row may be one quoting the other."""


def scrub_shards(journal: Journal, marks: Marks, erased: Mapping[str, int], recalled: Mapping[str, int]) -> None:
    """`erased` gives the time of each new erasure, and `recalled` that of each new recall, by record."""
    roster = journal.roster()
    bots = {user for user, member in roster.members.items() if member.is_bot}
    # Until it is taken back, any reply of the bot or any error may repeat a message, even in other words.
    exposed = [(time_of(record) - CLOCK_SLACK, time + _IN_FLIGHT_SECONDS) for record, time in recalled.items()]
    first = min((since for since, _ in exposed), default=LAST_SECOND)
    exposed.append((0, max(erased.values(), default=-1)))
    originals = (journal.find(record, verbatim=True) for record in recalled)
    runs = {run for record in filter(None, originals) for run in _runs(record)}

    def scrubbed(record: Record) -> Record | None:
        if erased and marks.erases(record.user, record.time):
            return None
        if record.id in marks.recalled and record.kind in SPOKEN:
            return structs.replace(_wordless(record), kind="recalled")
        is_bots = record.user in bots or record.kind == "error"
        is_exposed = is_bots and any(since <= record.time <= until for since, until in exposed)
        quotes = (is_bots or record.command) and record.time >= first and _shares_a_run(record, runs)
        if is_exposed or quotes or record.target in marks.recalled:
            return _wordless(record)
        return without_members(record, roster, erased_as_of(record.time, erased, marks)) if erased else record

    after_recalls = set(journal.shards(first)) if recalled else set()
    signs = [encode(sign)[1:-1] for sign in roster.signs_of(erased)]
    signs += [b'"kind":"error"', *(b'"user":' + encode(bot) for bot in bots)]
    # Newest first: after a crash, the recalled words are still there to find their repeats by.
    for shard in reversed(journal.shards(0 if erased else first)):
        holding = None if shard in after_recalls or EVERYONE in erased else signs
        journal.rewrite(shard, scrubbed, keep_damaged=not erased, holding=holding)


def erased_as_of(time: int, erased: Mapping[str, int], marks: Marks) -> list[str]:
    """Whom a text of that time may not name. An old erasure may be gone through again, after its member came back."""
    return [user for user, until in erased.items() if time <= until or user in marks.unscrubbed]


def _wordless(record: Record) -> Record:
    return structs.replace(record, text="", file=None, segments=Raw(), error=record.error.partition(":")[0])


def _runs(record: Record) -> set[str]:
    text = letters(record.file.name if record.file else words_in(record))
    return {text[start : start + _RUN] for start in range(max(len(text) - _RUN, 0) + 1)} - {""}


def _shares_a_run(record: Record, runs: set[str]) -> bool:
    """A recalled message shorter than a run counts whole."""
    text = letters(record.text + record.error)
    return any(text[start : start + size] in runs for size in range(2, _RUN + 1) for start in range(len(text)))


def without_members(record: Record, roster: Roster, erased: Collection[str]) -> Record:
    """Another's message keeps its words, but not which erased member it addresses."""
    text = roster.without(record.text, erased)
    if text == record.text:
        return record
    segments: list[dict[str, Any]] = msgspec.json.decode(record.segments) if record.segments else []
    for segment in segments:
        data = segment["data"]
        if str(data.get("qq")) in erased:
            segment["data"] = {"qq": ERASED}
        if isinstance(data.get("text"), str):
            data["text"] = roster.without(data["text"], erased)
    return structs.replace(record, text=text, segments=Raw(msgspec.json.encode(segments) if segments else b""))
