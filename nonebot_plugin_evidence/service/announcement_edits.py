"""An edited announcement keeps the facts of its unchanged lines, with their numbers, ticks and reminders."""

import re
from collections.abc import Sequence

from ..journal.audience import ANYONE
from ..journal.readings import words_in
from ..journal.records import Record
from ..language.overlap import comparable, content
from ..memory.facts import Evidence, quote_of
from ..memory.workspace import Group

_BREAK = re.compile(r"[\n。！!；;]")
# [群公告], 1. 二、 (3) ④: a line that is only renumbered has not changed.
_LEAD = re.compile(r"^(?:\[\w{3,4}\]|[\s(（①-⑳]|[\d一二三四五六七八九十]{1,2}(?:[、)）]|[.．](?!\d)))+")


def carry_facts(group: Group, edits: Sequence[tuple[Record, Record]]) -> None:
    """Call it before the old versions are withdrawn."""
    with group.store.writing() as transaction:
        marks = group.journal.marks()
        for old, new in edits:
            if not (ANYONE.sees(old, marks) and ANYONE.sees(new, marks)):
                continue
            # The next run is still to read the new version, so this does not count as having used it.
            words = Evidence(
                record=new.id, member=new.user, said_at=new.time, quote=quote_of(new), line=1, authorises=False
            )
            before, after = _lines(old), _lines(new)
            kept = [before[key] for key in before if key in after]
            dropped = [before[key] for key in before if key not in after]
            for change in transaction.citing("record", [old.id]):
                cited = {evidence.record: evidence for evidence in change.evidence}
                if cited[old.id].suffices and new.id not in cited and _rests_on(change.text, kept, dropped):
                    transaction.add_evidence(change, words)


def _lines(record: Record) -> dict[str, set[str]]:
    lines = (_LEAD.sub("", line) for line in _BREAK.split(words_in(record)))
    return {comparable(line): content(line) for line in lines}


def _rests_on(text: str, kept: list[set[str]], dropped: list[set[str]]) -> bool:
    """Its nearest line is still there, and it took nothing from a line that is gone."""
    said = content(text)
    nearest, rival = (max((len(said & line) for line in lines), default=0) for lines in (kept, dropped))
    return nearest > rival and not (said & set().union(*dropped)).difference(*kept)
