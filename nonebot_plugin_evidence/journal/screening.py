"""Guess which messages are confidences, so that every reader leaves them out, and take such guesses back.

Raise `state.SCREENING` with any change to what is held. Every journal is then screened again, once.
"""

from collections.abc import Collection, Iterable, Sequence

from ..language.confidences import is_bare_request, is_confidence
from ..language.notices import is_notice, names_materials
from ..language.repeating import repeats_matter
from .journal import Journal
from .marks import Mark, Marks
from .passwords import mark_secrets
from .readings import medium_of, words_in
from .records import READABLE, Record, reading_id
from .replies import Replies
from .state import SCREENING
from .window import said_order

REQUEST_SECONDS = 180
"""A request such as 别外传 covers what its speaker says this long before and after it."""
REPEAT_SECONDS = 300
"""For this long after a confidence, a message that repeats its matter is held with it."""
_COMMAND_WORDS = 3
"""At most so many come before a command's text: a mention, its name and an action."""


def mark_confidences(journal: Journal, records: Sequence[Record]) -> None:
    """For records that are about to be written. Stored ones are held too, if these show that they should be."""
    with journal.locked():
        marks = journal.live_marks()
        screening = _Screening(Replies(journal, records), marks, marks.held.values())
        screening.judge(records)
        journal.add_marks(screening.changes(marks))


def screen_stored(journal: Journal) -> None:
    """Once for a journal that other rules screened, or whose marks were damaged."""
    if (before := journal.state()).screening == SCREENING:
        return
    marks, replies = journal.marks(), Replies(journal)
    screening = _Screening(replies, marks, _beyond_judging(replies, marks))
    for shard in journal.shards():
        screening.judge(journal.read(shard))
        mark_secrets(journal, journal.read(shard, verbatim=True))
    with journal.locked() as state:
        # Recording went on meanwhile.
        screening.replies, screening.released = Replies(journal), journal.live_marks().released
        screening.judge(list(journal.arrivals(before.last_seq, state.last_seq)))
        journal.add_marks(screening.changes(journal.live_marks()))
        state.screening = SCREENING
        journal.save_state(state)


def release(journal: Journal, record_id: str, now: int) -> list[str]:
    """A person's word that a message is no confidence. Returns what else was held only because of it."""
    with journal.locked():
        marks, replies = journal.marks(), Replies(journal)
        decision = Mark("release", now, record_id)
        doubted = _with_dependants(marks, decision.records)
        marks.add([decision])
        screening = _Screening(replies, marks, (mark for mark in marks.held.values() if mark.target not in doubted))
        screening.judge(list(filter(None, map(replies.find, doubted))))
        changes = screening.changes(marks)
        journal.add_marks([decision, *changes])
        return [mark.target for mark in changes if mark.kind == "cleared"]


class _Screening:
    """Works out what is held, starting from some marks. It reads the journal only near a confidence."""

    def __init__(self, replies: Replies, marks: Marks, held: Iterable[Mark]) -> None:
        self.replies = replies
        self.released = marks.released
        self._held = {mark.target: mark for mark in held}
        self._ids = dict(marks.held_ids)
        self._echoes: list[Mark] = []

    def judge(self, records: Sequence[Record]) -> None:
        """Reports come in any order, so whatever is held sends the messages around it to be judged again."""
        while records:
            affected: dict[str, Record] = {}
            times = [record.time for record in records]
            since, until = min(times) - REPEAT_SECONDS, max(times) + REQUEST_SECONDS
            recent = [mark for mark in self._held.values() if since <= mark.time <= until]
            for record in sorted(records, key=said_order):
                affected |= {other.id: other for other in self._judge(record, recent)}
            records = list(affected.values())

    def changes(self, marks: Marks) -> list[Mark]:
        """What brings the journal's marks into line."""
        cleared = [
            Mark("cleared", mark.time, target) for target, mark in marks.held.items() if target not in self._held
        ]
        new = (mark for mark in self._held.values() if marks.held.get(mark.target) != mark)
        return [*(mark for mark in new if mark.target not in marks.released), *self._echoes, *cleared]

    def _judge(self, record: Record, recent: list[Mark]) -> list[Record]:
        if record.kind == "echo":
            if held := self._holder(record.target):
                return self._learn_id(held, record)
            first = self.replies.find(record.target) if record.reply_to in self._ids else None
            return self._hold(first, self._replied_to(first, record.reply_to), recent) if first else []
        if record.kind not in READABLE or record.id in self._held:
            return []
        if _confides(record):
            # Advice can read like a confidence of its speaker's, and is still not theirs to release.
            cause = self._replied_to(record, record.reply_to) or self._near(record, recent)
            told = self.replies.find(cause) if cause else None
            return self._hold(record, cause if told and told.user != record.user else record.id, recent)
        if record.target in self._held:
            return []  # A message's mark covers its reading.
        return self._hold(record, self._replied_to(record, record.reply_to) or self._near(record, recent), recent)

    def _hold(self, record: Record, cause: str, recent: list[Mark]) -> list[Record]:
        if not cause or record.id in self.released:
            return []
        because = "" if cause == record.id else cause
        mark = Mark(
            "confidence" if _is_talk(record) else "unshown",
            record.time,
            record.id,
            message_id=record.message_id,
            because=because,
        )
        self._held[record.id] = mark
        recent.append(mark)
        affected = list(self.replies.naming(record.message_id, record.time)) if record.message_id else []
        if record.message_id:
            self._ids[record.message_id] = record.id
        for echo in self.replies.reports_of(record)[1:]:
            affected += self._learn_id(record.id, echo, is_new=True)
        affected += self.replies.between(record.time - REQUEST_SECONDS, record.time + REPEAT_SECONDS)
        if record.reply_to and _is_request(record):
            parent = self.replies.parent_of(record.id)
            if parent and parent.id not in self._held and _covers(record, parent):
                affected += self._hold(parent, record.id, recent)
        return affected

    def _learn_id(self, held: str, echo: Record, *, is_new: bool = False) -> list[Record]:
        if echo.message_id and self._ids.get(echo.message_id) != held:
            self._ids[echo.message_id], is_new = held, True
            self._echoes.append(Mark("echo", echo.time, held, message_id=echo.message_id))
        return list(self.replies.naming(echo.message_id, echo.time)) if is_new and echo.message_id else []

    def _holder(self, message: str) -> str:
        return next((record for record in (message, reading_id(message)) if record in self._held), "")

    def _replied_to(self, record: Record, reply_to: str) -> str:
        """The held message that it replies to. One that the journal no longer has is known by its id alone."""
        if not (named := self._ids.get(reply_to)):
            return ""
        parent = self.replies.parent_of(record.id)
        return self._holder(parent.id if parent else named)

    def _near(self, record: Record, recent: list[Mark]) -> str:
        """The request that covers it, or the confidence that it repeats."""
        for mark in recent if _is_talk(record) else ():
            gap = record.time - mark.time
            if not (-REQUEST_SECONDS <= gap <= REPEAT_SECONDS and (said := self.replies.find(mark.target))):
                continue
            if _is_request(said):
                if gap <= REQUEST_SECONDS and _covers(said, record):
                    return said.id
            elif gap >= 0 and self._is_told(mark, said) and repeats_matter(words_in(record), words_in(said)):
                return said.id
        return ""

    def _is_told(self, mark: Mark, said: Record) -> bool:
        """Whether it is the confidence itself. Advice is not, or one guess would spread through a whole talk."""
        if not mark.because or _confides(said):
            return True
        cause = self.replies.find(mark.because)
        return bool(cause and cause.user == said.user and _is_request(cause))


def _is_talk(record: Record) -> bool:
    return record.kind in ("message", "file", "reading") and not record.command


def _confides(record: Record) -> bool:
    if record.command:
        texts = {text for words in range(_COMMAND_WORDS + 1) for text in record.text.split(maxsplit=words)[-1:]}
        return any(map(is_confidence, texts))
    return _is_talk(record) and is_confidence(words_in(record))


def _is_request(record: Record) -> bool:
    return _is_talk(record) and is_bare_request(record.text)


def _covers(request: Record, record: Record) -> bool:
    """After a notice or an upload, 别外传 is about the materials, and is no reason to keep them from the group."""
    if record.user != request.user or medium_of(record) == "announcement":
        return False
    if record.file:
        return record.time > request.time and not names_materials(record.file.name)
    return not is_notice(words_in(record), by_admin=record.by_admin)


def _with_dependants(marks: Marks, records: Collection[str]) -> set[str]:
    found = set(records)
    while more := {mark.target for mark in marks.held.values() if mark.because in found} - found:
        found |= more
    return found


def _beyond_judging(replies: Replies, marks: Marks) -> list[Mark]:
    """A guess stands once its words are gone, and so does what was held because of them."""
    gone, users = set(), {}
    for target in sorted(marks.held):
        if (record := replies.find(target)) and (record.text or record.file):
            users[target] = record.user
        elif not (record and record.kind == "message"):
            gone.add(target)
    # Release 0.2.0 did not note why it held a message, only when a member had asked.
    lost_times = {marks.held[target].time for target in gone}
    for target, user in users.items():
        asked_at = lost_times.intersection(marks.secrecy_requests.get(user, ()))
        if any(abs(marks.held[target].time - time) <= REQUEST_SECONDS for time in asked_at):
            gone.add(target)
    return [marks.held[target] for target in _with_dependants(marks, gone)]
