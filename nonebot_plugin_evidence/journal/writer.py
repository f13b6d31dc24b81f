"""Append records to a journal, each once."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby
from operator import attrgetter
from zoneinfo import ZoneInfo

from ..language.markup import MENTION
from . import identity
from .clocks import DAY, LEAP, last_steady_talk, rewind_to_talk
from .identity import DayIndex, KnownMessage
from .journal import Journal, day_of
from .marks import Mark
from .passwords import mark_secrets
from .records import FORMAT_VERSION, READABLE, SPOKEN, Record
from .screening import mark_confidences
from .scrubbing import without_members
from .shards import Shard, append_to_day, list_shards
from .state import State

_RECALL_REACH = 90 * DAY
_DAYS_CACHED = 2
_THIS_CALL = "history"
"""History may carry other ids each time it is fetched, so its claims last for one call."""


class Writer:
    def __init__(self, journal: Journal, shard_bytes: int, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._journal = journal
        self._shard_bytes = shard_bytes
        self._days: dict[str, DayIndex] = {}
        self._shards: dict[str, list[Shard]] | None = None
        self._epoch = -1

    def append(self, records: Sequence[Record]) -> list[Record]:
        """Store what is new and return it. After a failure, the same records can be passed again.

        An import or a backfill passes all of one second's messages in one call.
        """
        with self._journal.locked() as state:
            if self._epoch != self._journal.epoch:
                self._days, self._epoch = {}, self._journal.epoch
            self._shards = None
            rewind_to_talk(self._journal, records)
            wanted = [r for r in records if self._is_recorded(r) and not self._is_erased(r)]
            self._drop_erased_mentions(wanted)
            # Messages go first, so that a recall in the same batch finds its target on disk.
            spoken = [r for r in wanted if r.kind in SPOKEN]
            messages = self._new_messages(state, [r for r in spoken if r.medium != "announcement"])
            messages += self._new_announcements(state, [r for r in spoken if r.medium == "announcement"])
            messages += self._new_readings(state, [r for r in wanted if r.kind == "reading"])
            mark_confidences(self._journal, messages)  # First, so that no reader meets one unmarked.
            mark_secrets(self._journal, messages)
            stored = self._write(state, messages)
            stored += self._write(state, self._new_notices(state, (r for r in wanted if r.kind not in READABLE)))
            # An import never returns to an earlier day.
            kept = 1 if records and records[-1].origin == "import" else _DAYS_CACHED
            self._days = dict(list(self._days.items())[-kept:])
            return stored

    def _is_recorded(self, record: Record) -> bool:
        marks = self._journal.live_marks()
        if record.kind == "recall":
            return True
        if record.origin == "live":
            return not marks.is_off
        return not marks.was_off(record.user, record.time)

    def _is_erased(self, record: Record) -> bool:
        marks = self._journal.live_marks()
        if not (marks.erased or marks.off_since):
            return False
        sender = self._journal.live_roster().members.get(record.user)
        if record.kind == "self" or (sender and sender.is_bot):
            # Whatever the bot said before an erasure may quote the erased member.
            return record.time <= max(marks.erased.values(), default=-1)
        return marks.erases(record.user, record.time)

    def _drop_erased_mentions(self, records: Sequence[Record]) -> None:
        """History may bring them again, and others go on mentioning a member who has not come back."""
        marks, roster = self._journal.live_marks(), self._journal.live_roster()
        for record in records if marks.erased else ():
            if erased := [
                user
                for user in MENTION.findall(record.text)
                if user in marks.erased
                and (marks.erases(user, record.time) or (record.origin == "live" and roster.is_erased(user)))
            ]:
                cleaned = without_members(record, roster, erased)
                record.text, record.segments = cleaned.text, cleaned.segments

    def _new_messages(self, state: State, records: Sequence[Record]) -> list[Record]:
        zone, marks = ZoneInfo(state.timezone), self._journal.live_marks()
        members, first = self._journal.live_roster().members, records[0].time if records else 0
        fresh: list[Record] = []
        claimed: list[tuple[KnownMessage, str]] = []
        recalls: list[Mark] = []
        for position, record in enumerate(records):
            if record.origin == "import" and (sender := members.get(record.user)) and sender.is_bot:
                record.kind = "self"  # Most exports do not say which member is the bot.
            seen_by, reference = identity.source_of(record), identity.reference_of(record)
            source = seen_by if record.origin == "live" else _THIS_CALL + record.bot
            words, day = identity.words_of(record), day_of(record.time, zone)
            candidates = self._near(record, zone, first) if identity.is_paired(record) else self._day(day).near(record)
            entry = identity.find_same(candidates, words, source, record) if candidates else None
            if entry is None:
                record.id = ""
                entry = self._day(day).add(record, words)
                fresh.append(record)
            elif record.origin != "import" and entry.claims.get(seen_by) != reference:
                entry.claims[seen_by] = reference
                fresh.append(_echo(record, entry))
            if record.origin != "live":
                entry.claims[source] = record.message_id or f"#{position}"
                claimed.append((entry, source))
            if marks.awaited and marks.awaits(record) and entry.id not in marks.recalled:
                recalls.append(Mark("recall", record.time, entry.id))
        for entry, source in claimed:
            entry.claims = {other: reference for other, reference in entry.claims.items() if other != source}
        self._journal.add_marks(recalls)
        return fresh

    def _new_announcements(self, state: State, announcements: Sequence[Record]) -> list[Record]:
        """A fetched one is known by its id, since an edit may keep its sender, its second and its opening."""
        fresh = []
        for record in announcements:
            record.id = record.id or identity.derive_id(record, record.text)
            known = self._day(day_of(record.time, ZoneInfo(state.timezone))).ids
            if state.recording and record.id not in known:
                known.add(record.id)
                fresh.append(record)
        return fresh

    def _new_readings(self, state: State, readings: Sequence[Record]) -> list[Record]:
        fresh = []
        for reading in readings:
            known = self._day(day_of(reading.time, ZoneInfo(state.timezone))).ids
            is_wanted = state.recording and reading.text and not self._journal.live_marks().hides(reading)
            if is_wanted and reading.target in known and reading.id not in known:
                known.add(reading.id)
                fresh.append(reading)
        return fresh

    def _near(self, record: Record, zone: ZoneInfo, first: int) -> list[KnownMessage]:
        """The two reports of a pair may fall on either side of midnight."""
        days = {day_of(record.time + step * identity.PAIRING_SECONDS, zone) for step in (-1, 1)}
        near = (entry for day in sorted(days) for entry in self._day(day).near(record))
        # What an import stored before this call's `first` second is another message of the same export.
        return [entry for entry in near if record.origin != "import" or entry.claims or entry.time >= first]

    def _new_notices(self, state: State, records: Iterable[Record]) -> list[Record]:
        fresh = []
        for record in records:
            if record.kind in ("recall", "essence"):
                record.target = record.target or self._target_of(record)
                if not self._mark(record):
                    continue
            record.id = identity.derive_id(record, record.kind, record.message_id, record.text, record.error)
            known = self._day(day_of(record.time, ZoneInfo(state.timezone))).ids
            if record.id not in known and state.recording:
                known.add(record.id)
                fresh.append(record)
        return fresh

    def _target_of(self, notice: Record) -> str:
        journal = self._journal
        if target := journal.id_of(notice.user, notice.message_id, notice.time, _RECALL_REACH):
            return target
        # The gateway stamps a notice with its own clock, which may be far from the one that stamps messages.
        heard = last_steady_talk(journal).time
        return journal.id_of(notice.user, notice.message_id, heard, LEAP) if abs(notice.time - heard) > LEAP else ""

    def _mark(self, notice: Record) -> bool:
        """Mark a notice's target. Returns False if that was already done, as when two accounts report it."""
        marks = self._journal.live_marks()
        if not notice.message_id:
            return False
        if notice.kind == "essence":
            adds = notice.text == "add"
            if not notice.target or adds == (notice.target in marks.essence):
                return False
            mark = Mark("essence" if adds else "plain", notice.time, notice.target)
        elif notice.target in marks.recalled:
            return False
        elif notice.target:
            mark = Mark("recall", notice.time, notice.target)
        elif marks.awaited.get((notice.user, notice.message_id)) == notice.time:
            return False
        else:
            mark = Mark("recall", notice.time, user=notice.user, message_id=notice.message_id)
        self._journal.add_marks([mark])
        return True

    def _write(self, state: State, records: list[Record]) -> list[Record]:
        if not records:
            return []
        zone, roster = ZoneInfo(state.timezone), self._journal.live_roster()
        by_day: dict[str, list[Record]] = {}
        roster_changed = False
        for record in records:
            state.last_seq += 1
            record.v, record.seq = FORMAT_VERSION, state.last_seq
            if record.origin == "import":
                state.last_import_seq = record.seq
            elif record.origin == "live" and record.kind == "message":
                state.heard = record.time, int(self._clock())
            roster_changed |= roster.observe(record)
            by_day.setdefault(day_of(record.time, zone), []).append(record)
        for departure in (record for record in records if record.kind == "leave"):
            stored = self._journal.search(self._journal.shards(departure.time), f'"user":"{departure.user}"')
            roster.observe_departure(departure, chain(records, stored))
            roster_changed = True
        for day, batch in by_day.items():
            state.note_arrival(day, batch[-1].seq)
        # Arrival numbers are reserved before use: a crash may leave a gap, never a repeat.
        self._journal.save_state(state)
        if roster_changed:
            self._journal.save_roster()
        for day, batch in by_day.items():
            last = max(self._shards_of(day), default=Shard(day))
            append_to_day(self._journal.shard_folder, last, batch, self._shard_bytes)
        self._shards = None
        return records

    def _day(self, day: str) -> DayIndex:
        if day not in self._days:
            self._days[day] = DayIndex(
                r for shard in self._shards_of(day) for r in self._journal.read(shard, verbatim=True)
            )
        return self._days[day]

    def _shards_of(self, day: str) -> list[Shard]:
        """Lists the folder once, as one call may span years of a quiet group."""
        if self._shards is None:
            listed = list_shards(self._journal.shard_folder)
            self._shards = {day: list(parts) for day, parts in groupby(listed, attrgetter("day"))}
        return self._shards.get(day, [])


def _echo(record: Record, first: KnownMessage) -> Record:
    """A second report of a message. It has no words, only the ids by which a recall, a reply or a download is matched."""
    return Record(
        id=identity.derive_id(record, first.id, identity.source_of(record), record.message_id),
        kind="echo",
        time=first.time,
        user=record.user,
        message_id=record.message_id,
        reply_to=record.reply_to,
        target=first.id,
        file=record.file,
        bot=record.bot,
        origin=record.origin,
    )
