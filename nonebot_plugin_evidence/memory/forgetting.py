"""Hide a member's own words behind the facts that they had forgotten, for as long as those stay forgotten.

The facts' histories decide, and the journal's marks follow them.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import json

from ..journal.journal import Journal
from ..journal.marks import CLOCK_SLACK, Mark
from ..journal.readings import cuttable_words, is_quoted, medium_of
from ..journal.records import Record
from ..journal.replies import Replies
from ..language.overlap import share_from
from ..language.repeating import parts_behind
from ..language.text import letters
from .facts import Change, replay
from .store import Reader

_STATES_IT = 0.5
_FEWEST_LETTERS = 4


class _Forgotten(NamedTuple):
    change: Change
    wordings: set[str]
    cited: dict[str, Record | None]
    """Its member's own messages. None if the journal no longer has one."""

    def statements(self) -> Iterator[str]:
        """The cited messages that state the fact by themselves, unlike the 好 with which a task was accepted."""
        for record in filter(None, self.cited.values()):
            if len(letters(record.text)) >= _FEWEST_LETTERS and not is_quoted(record) and self._is_in(record):
                yield record.text

    def rests_on(self, record: Record) -> bool:
        """A fact cites one message, though its speaker may have said the same several times."""
        if record.id in self.cited:
            return True
        if record.user != self.change.author or record.kind != "message" or record.command:
            return False
        if record.time > self.change.made_at + CLOCK_SLACK:
            return False
        has_lost_one = not all(cited and cited.text for cited in self.cited.values())
        return any(words in record.text for words in self.statements()) or (has_lost_one and self._is_in(record))

    def _is_in(self, record: Record) -> bool:
        return not record.file and any(share_from(text, record.text) >= _STATES_IT for text in self.wordings)


def follow_forgets(journal: Journal, reader: Reader, numbers: Collection[int], now: int) -> None:
    """After these facts have changed, which may have been a forget, its undo or its redo."""
    forgets = reader.changes("op", ["forget"])
    if not (changed := [change for change in forgets if change.fact in numbers]):
        return
    times, replies = {change.made_at for change in changed}, Replies(journal)
    records = {target for target, mark in journal.marks().forgotten.items() if mark.time in times}
    for forgotten in _described(replies, reader, changed):
        records.update(forgotten.cited)
        for words in set(forgotten.statements()):
            holders = journal.search(journal.shards(), json.encode(words).decode()[1:-1])
            records.update(record.id for record in holders if forgotten.rests_on(record))
    authors = {change.author for change in changed}
    mark_forgotten(journal, reader, records, [change for change in forgets if change.author in authors], now)


def mark_forgotten(journal: Journal, reader: Reader, records: Collection[str], forgets: list[Change], now: int) -> None:
    marks, replies, new = journal.marks(), Replies(journal), []
    standing = _described(replies, reader, [change for change in forgets if not change.revoked])
    known_times = {change.made_at for change in forgets}
    for target in sorted(records):
        old, record = marks.forgotten.get(target), replies.find(target)
        behind = [one for one in standing if (one.rests_on(record) if record else target in one.cited)]
        if old and old.time not in known_times:
            # The database has lost the fact, and the member's choice stands.
            if old.cuts is None:
                new.append(Mark("forget", old.time, target, cuts=()))
        elif behind and (mark := _hiding(reader, target, record, behind)):
            new += [mark] * (mark != old)
        elif old:
            new.append(Mark("restore", now, target))
    journal.add_marks(new)


def _hiding(reader: Reader, target: str, record: Record | None, behind: list[_Forgotten]) -> Mark | None:
    """The whole message goes, unless it is an announcement or other facts rest on it."""
    time, numbers = max(one.change.made_at for one in behind), {one.change.fact for one in behind}
    stated = {
        change.fact
        for change in reader.citing("record", [target])
        if any(e.record == target and (e.authorises or e.suffices) for e in change.evidence)
    }
    others = map(replay, reader.histories("fact", stated - numbers).values())
    kept = [fact.text for fact in others if fact and fact.state in ("current", "done", "expired")]
    if not record or record.file or not (kept or medium_of(record) == "announcement"):
        return Mark("forget", time, target, cuts=())
    words = cuttable_words(record)
    cuts = parts_behind(words, ["\n".join(one.wordings) for one in behind], kept)
    return Mark("forget", time, target, cuts=tuple(cuts), length=len(words)) if cuts else None


def _described(replies: Replies, reader: Reader, forgets: list[Change]) -> list[_Forgotten]:
    histories, found = reader.histories("fact", {change.fact for change in forgets}), []
    for forget in forgets:
        history = histories[forget.fact]
        own = {e.record for change in history for e in change.evidence if e.member == forget.author and e.line}
        wordings = {change.text for change in history if change.text}
        found.append(_Forgotten(forget, wordings, {r: replies.find(r) for r in own}))
    return found
