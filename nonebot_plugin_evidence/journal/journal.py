"""One group's journal: the shards and the small files beside them, under one file lock."""

import os
import secrets
import time as clock
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

import msgspec
from filelock import Timeout

from ..errors import StorageError
from ..language.hidden_names import NAME_KEY
from ..language.secrets.exchanges import without_values
from ..system.disk import DamagedError, append_lines, lock_at, replace_file
from .marks import CHOICES, CLOCK_SLACK, EVERYONE, Mark, Marks, TakenBack, count_lines, read_marks
from .records import FORMAT_VERSION, HEARD, LAST_SECOND, PRESENT, SPOKEN, Record, time_of
from .roster import Roster
from .shards import Damage, Shard, encode, line_of, lines_of, list_shards, newer_format, parse
from .state import SCREENING, State

_LOCK_SECONDS = 60
_SHARDS_SEARCHED = 31
"""Spares a group that has only imports from being read whole for its last live message."""
_TAIL_BYTES = 16_384
T = TypeVar("T")


class _Versioned(msgspec.Struct):
    version: int = 0


class Journal:
    def __init__(self, folder: Path, timezone: str) -> None:
        self.folder = folder
        self.shard_folder = folder / "journal"
        self.marks_file = folder / "marks.jsonl"
        self._timezone = timezone
        self._lock = lock_at(folder / "journal.lock")
        self._state: State | None = None
        self._roster: Roster | None = None
        self._marks: Marks | None = None
        self.epoch = 0
        """Grows whenever cached knowledge of the files may be wrong."""

    @property
    def exists(self) -> bool:
        return self.shard_folder.is_dir()

    @contextmanager
    def locked(self) -> Iterator[State]:
        """Hold the group's lock, creating the journal if need be. Re-entrant within a thread."""
        try:
            is_held = self._lock.lock_counter > 0
            if not is_held:
                self.shard_folder.mkdir(parents=True, exist_ok=True)
            with nullcontext() if is_held else self._lock.acquire(_LOCK_SECONDS, poll_interval=0.005):
                try:
                    yield self._state if self._state and is_held else self._refresh()
                except BaseException:
                    self._drop_caches()
                    raise
        except Timeout:
            raise StorageError(
                "Another process holds {lock_file}.", "聊天记录被另一个进程占用", lock_file=self._lock.lock_file
            ) from None
        except OSError as error:
            raise StorageError(
                "Cannot use the journal in {folder}: {error}.",
                "聊天记录读写失败，请检查磁盘空间和权限",
                folder=self.folder,
                error=error,
            ) from error

    def state(self) -> State:
        with self.locked() as state:
            return msgspec.structs.replace(state)

    def roster(self) -> Roster:
        with self.locked():
            live = self.live_roster()
            return Roster(dict(live.members), dict(live.left))

    def marks(self) -> Marks:
        with self.locked():
            return self.live_marks().copy()

    def marks_after(self, count: int) -> list[Mark]:
        with self.locked():
            return read_marks(self.marks_file)[count:]

    def taken_back(self, done: int) -> TakenBack:
        """Since the first `done` marks. A database that outlived a restored journal may claim more than there are."""
        with self.locked():
            every = self.marks_after(0)
            moved_up = sum(mark.kind == "lost" for mark in every)
            return TakenBack(self.marks(), every[max(done - moved_up, 0) if done <= len(every) else 0 :])

    def mark_count(self) -> int:
        with self.locked():
            return self.live_marks().count

    def set_recording(self, recording: bool, time: int) -> None:
        with self.locked() as state:
            state.pause = ""
            self.add_marks([Mark("on" if recording else "off", time, user=EVERYONE)])

    def add_marks(self, marks: Sequence[Mark]) -> None:
        if marks:
            with self.locked() as state:
                live = self.live_marks()
                live.add(marks)
                state.recording = not live.is_off
                state.choices = _choices_among([*state.choices, *marks])
                self.save_state(state)
                append_lines(self.marks_file, map(encode, marks))
                # Counted only once they are written, or a crash would look like damage.
                state.mark_count = live.count
                self.save_state(state)

    def shards(self, since: int = 0, until: int = LAST_SECOND) -> list[Shard]:
        """The shards that can hold records from `since` to `until`, oldest first."""
        with self.locked() as state:
            zone = ZoneInfo(state.timezone)
            first, last = day_of(max(since, 86_400), zone), day_of(max(until, 86_400), zone)
            return [shard for shard in list_shards(self.shard_folder) if first <= shard.day <= last]

    def content(self, shard: Shard) -> bytes:
        """A shard is read whole under the lock: no half-written line is seen, and Windows can replace the file."""
        with self.locked():
            path = self.shard_folder / shard.name
            return path.read_bytes() if path.exists() else b""

    def read(self, shard: Shard, damage: Damage | None = None, *, verbatim: bool = False) -> list[Record]:
        """A shard's records in arrival order.

        A marked secret reads as [密码] here and in every other way to read, so that no reader can forget to hide it.
        `verbatim` is for the operator, and for code that compares records.
        """
        with self.locked():  # Once for both steps. The lines are parsed after it is released.
            records = self.without_secrets(parse(lines_of(self.content(shard)), damage), verbatim)
        return list(records)

    def tail(self, shard: Shard) -> list[Record]:
        """The last few dozen arrivals, verbatim."""
        return list(parse(self._last_lines(shard)))

    def without_secrets(self, records: Iterable[Record], verbatim: bool = False) -> Iterable[Record]:
        """Call it after reading: a mark is written before its record."""
        if verbatim:
            return records
        with self.locked():
            marked = self.live_marks().secrets
        if not marked:
            return records
        return (msgspec.structs.replace(r, text=without_values(r.text)) if r.id in marked else r for r in records)

    def arrived_after(self, seq: int) -> list[Shard]:
        """The shards that hold a later arrival. Numbers grow within a shard, so its end tells."""
        with self.locked() as state:
            if state.last_seq <= seq:
                return []
            days = {day for day, last in state.recent_days.items() if last > seq}
            likely = (shard for shard in self.shards() if seq < state.older_seq or shard.day in days)
            return [shard for shard in likely if not 0 < self._last_seq(shard) <= seq]

    def arrivals(self, after: int, until: int) -> Iterator[Record]:
        """The records numbered above `after` and up to `until`, shard by shard."""
        for shard in self.arrived_after(after):
            newest_first = parse(reversed(lines_of(self.content(shard))))
            new = list(takewhile(lambda record: record.seq > after, newest_first))
            yield from self.without_secrets(record for record in reversed(new) if record.seq <= until)

    def rewrite(
        self,
        shard: Shard,
        change: Callable[[Record], Record | None],
        *,
        keep_damaged: bool = True,
        holding: Collection[bytes] | None = None,
    ) -> None:
        """Replace each record by what `change` returns for it. A shard left empty is deleted.

        With `holding`, a whole line that has none of those is kept without being parsed.
        """
        with self.locked() as state:
            content = self.content(shard)
            old = [line for line in lines_of(content) if line]
            wanted = set(old) if holding is None else {line for line in old if line[:1] + line[-1:] != b"{}"}
            for needle in holding or ():
                wanted.update([line for line in old if needle in line] if needle in content else ())
            new = []
            for line in old:
                if line not in wanted:
                    new.append(line)
                    continue
                record = next(parse([line]), None)
                if changed := record and change(record):
                    new.append(line if changed is record else line_of(changed))
                elif not record and keep_damaged:
                    new.append(line)
            if new != old or not new:
                self.save_state(state)
                self.epoch += 1
                if new:
                    replace_file(self.shard_folder / shard.name, b"".join(line + b"\n" for line in new))
                else:
                    (self.shard_folder / shard.name).unlink(missing_ok=True)

    def _last_seq(self, shard: Shard) -> int:
        return next((record.seq for record in parse(reversed(self._last_lines(shard)))), 0)

    def _last_lines(self, shard: Shard) -> list[bytes]:
        with self.locked(), (self.shard_folder / shard.name).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return lines_of(file.read())

    def search(self, shards: Iterable[Shard], needle: str, *, verbatim: bool = False) -> Iterator[Record]:
        """Records whose line holds `needle`, last line first, without parsing the others."""
        wanted = needle.encode()
        for shard in shards:
            if wanted in (content := self.content(shard)):
                found = parse(line for line in reversed(lines_of(content)) if wanted in line)
                yield from self.without_secrets(found, verbatim)

    def find(self, record_id: str, *, verbatim: bool = False) -> Record | None:
        time = time_of(record_id)
        hits = self.search(self.shards(time, time), record_id, verbatim=verbatim)
        return next((hit for hit in hits if hit.id == record_id), None)

    def id_of(self, user: str, message_id: str, time: int, reach: int) -> str:
        """The author's latest message with a OneBot id, up to `reach` seconds before `time`. Such ids collide."""
        latest = min(time + CLOCK_SLACK, LAST_SECOND)
        for record in self.search(
            reversed(self.shards(min(time - reach, latest), latest)), f'"message_id":"{message_id}"'
        ):
            is_message = record.kind in SPOKEN or record.kind == "echo"
            if is_message and record.message_id == message_id and user in (record.user, "") and record.time <= latest:
                return record.target or record.id
        return ""

    def last_heard(self, now: int) -> int:
        """When the bot last heard the group, at the latest. 0 if it has not lately."""
        latest = now + CLOCK_SLACK
        for shard in reversed(self.shards(0, latest)[-_SHARDS_SEARCHED:]):
            heard = (r for r in self.read(shard) if r.kind in SPOKEN and r.origin in HEARD and r.time <= latest)
            # The bot's own messages and upload notices are not stamped by QQ's clock.
            if times := [r.time - (CLOCK_SLACK if r.kind == "self" or not r.message_id else 0) for r in heard]:
                return max(times)
        return 0

    # The methods below are for code that holds the lock.

    def live_roster(self) -> Roster:
        if self._roster is None:
            self._roster = self._load("members.json", Roster, self._rebuild_roster)
            # Release 0.1.0 blanked an erased member's names without saying why.
            self._roster.erase(user for user in self.live_marks().erased if self._roster.is_nameless(user))
            self._roster.adopt_name_keys(user for user in self.live_marks().erased if user.startswith(NAME_KEY))
        return self._roster

    def live_marks(self) -> Marks:
        if self._marks is None:
            self._marks = Marks()
            self._marks.add(read_marks(self.marks_file))
        return self._marks

    def save_state(self, state: State) -> None:
        """Call before changing any other file."""
        state.revision += 1
        replace_file(self.folder / "state.json", encode(state))

    def save_roster(self) -> None:
        replace_file(self.folder / "members.json", encode(self.live_roster()))

    def _refresh(self) -> State:
        state = self._load("state.json", State, self._rebuild_state)
        is_known = state == self._state
        if not is_known:
            self._drop_caches()
        self._state = state
        if not is_known:
            self._check_marks(state)
        return state

    def _check_marks(self, state: State) -> None:
        """Bring back the marks that were lost, and stop recording if there were any."""
        found, before = read_marks(self.marks_file), msgspec.structs.replace(state)
        self._marks = live = Marks()
        live.add(found)
        written = count_lines(self.marks_file) if state.mark_count is None else state.mark_count
        if (lost := written - len(found)) > 0:
            state.pause, state.screening, state.mark_count = state.pause or "marks", 0, written
            self.add_marks([*[Mark("lost", 0)] * lost, *self._recalls(), *state.choices, self._off_mark()])
            return
        state.mark_count, state.choices = len(found), _choices_among([*state.choices, *found])
        if not set(before.choices) <= set(found):
            self.add_marks(before.choices)  # A crash came between the two copies.
        elif (state.pause or not state.recording) and not live.is_off:
            self.add_marks([self._off_mark()])
        state.recording = not live.is_off
        if state != before:
            self.save_state(state)

    def _off_mark(self) -> Mark:
        """For a switch whose time is unknown. Nothing after the last message is known to have been said while on."""
        now = int(clock.time())
        return Mark("off", self.last_heard(now) or now, user=EVERYONE)

    def _recalls(self) -> list[Mark]:
        return [Mark("recall", r.time, r.target) for r in self._every_record() if r.kind == "recall" and r.target]

    def _drop_caches(self) -> None:
        self._state = self._roster = self._marks = None
        self.epoch += 1

    def _load(self, name: str, shape: type[T], rebuild: Callable[[], T]) -> T:
        path = self.folder / name
        if not path.exists():
            replace_file(path, encode(rebuild()))
        content = path.read_bytes()
        try:
            # The version comes first: a newer file has another shape, and must not be called damaged.
            if (version := msgspec.json.decode(content, type=_Versioned).version) > FORMAT_VERSION:
                raise newer_format(version)
            return msgspec.json.decode(content, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedError(
                "{path} is damaged ({error}). Delete it to have it rebuilt from the shards.",
                "聊天记录的索引文件损坏，详情请看机器人日志",
                path=path,
                error=error,
            ).at(path) from None

    def _every_record(self) -> Iterator[Record]:
        for shard in list_shards(self.shard_folder):
            yield from parse(lines_of((self.shard_folder / shard.name).read_bytes()))

    def _rebuild_state(self) -> State:
        state = State(version=FORMAT_VERSION, id=secrets.token_hex(8), timezone=self._timezone)
        for record in self._every_record():
            state.last_seq = max(state.last_seq, record.seq)
            if record.origin == "import":
                state.last_import_seq = max(state.last_import_seq, record.seq)
        state.older_seq = state.last_seq
        if recalls := self._recalls():
            append_lines(self.marks_file, map(encode, recalls))
        is_new = not (state.last_seq or self.marks_file.exists() or (self.folder / "members.json").exists())
        state.screening, state.pause = (SCREENING, "") if is_new else (0, "state")
        return state

    def _rebuild_roster(self) -> Roster:
        roster, departures, latest = Roster(), list[Record](), dict[str, Record]()
        for record in self._every_record():
            roster.observe(record)
            if record.kind == "leave":
                departures.append(record)
            elif record.kind in PRESENT:
                latest[record.user] = max(latest.get(record.user, record), record, key=lambda r: (r.time, r.seq))
        for departure in departures:
            roster.observe_departure(departure, filter(None, [latest.get(departure.user)]))
        return roster


def _choices_among(marks: Sequence[Mark]) -> tuple[Mark, ...]:
    """Each once, where it last stands."""
    newest_first = dict.fromkeys(mark for mark in reversed(marks) if mark.kind in CHOICES)
    return tuple(reversed(newest_first))


def day_of(time: int, zone: ZoneInfo) -> str:
    return datetime.fromtimestamp(time, zone).date().isoformat()
