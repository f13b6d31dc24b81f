"""Recognise an export by its content, read it whole into a scratch database, and add one of its chats to a journal.

A bad file then changes nothing, and any size can be sorted.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from ...errors import InputError, StorageError
from ...journal.gaps import close_gaps
from ...journal.identity import words_of
from ...journal.journal import Journal
from ...journal.records import SPOKEN, Record
from ...journal.shards import encode
from ...journal.window import Window
from ...journal.writer import Writer
from ...language.hidden_names import name_key
from ...messages import OperatorLine, say
from ...system.decoding import open_text
from . import chatlab, chatrecorder, desktop, qce
from .entries import NUMBERLESS, Chat, ExportEntry, Unreadable, json_items

MESSAGES_PER_SECOND = 3000
_BATCH = 5000
_FEW_MEMBERS = 3
_decode = msgspec.json.Decoder(Record).decode
Reader = Callable[[Path, ZoneInfo], Iterator[ExportEntry]]
_HEAD_CHARACTERS = 65_536
_QCE_CHUNK = re.compile(r'\s*\{\s*"id"\s*:[^{}\n]*"sender"\s*:\s*\{')


class Export:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.messages: Counter[Chat] = Counter()
        self.notices: Counter[Chat] = Counter()
        self.unreadable = 0
        self.first_unreadable: Unreadable | None = None
        self._numbers: dict[Chat, int] = {}
        self._senders: defaultdict[Chat, set[str]] = defaultdict(set)
        self._database = sqlite3.connect("")

    def close(self) -> None:
        self._database.close()

    def load(self, zone: ZoneInfo, advance: Callable[[int], object]) -> None:
        try:
            self._database.execute("CREATE TABLE staged (chat INTEGER, time INTEGER, record BLOB)")
            self._database.executemany("INSERT INTO staged VALUES (?, ?, ?)", self._rows(zone, advance))
            self._database.execute("CREATE INDEX in_order ON staged (chat, time)")
        except OSError as error:
            raise InputError("Cannot read {path}: {error}.", path=self.path, error=error) from None
        except UnicodeError as error:
            raise InputError("{name} is cut off or damaged: {error}.", name=self.path.name, error=error) from None
        except sqlite3.Error as error:
            raise StorageError("Cannot sort the export in the temporary folder: {error}.", error=error) from None
        crowded = "SELECT 1 FROM staged GROUP BY chat, time HAVING count(*) > ?"
        if self._database.execute(crowded, (MESSAGES_PER_SECOND,)).fetchone():
            raise InputError(
                "{name} has over {messages_per_second} messages in one second. Its times are wrong.",
                name=self.path.name,
                messages_per_second=MESSAGES_PER_SECOND,
            )

    def groups(self) -> list[Chat]:
        """At least one."""
        groups = [chat for chat in self.messages if chat.is_group]
        if not groups:
            raise InputError("{name} {detail}", name=self.path.name, detail=self._why_no_group())
        return groups

    def choose(self, group: str, name: str) -> Chat:
        """The one group chat that the options name."""
        groups = self.groups()
        if name:
            chosen = [chat for chat in groups if name in (chat.name, chat.id)]
        else:
            chosen = [chat for chat in groups if group and chat.id == group] or groups
        if len(chosen) != 1:
            unit, more = say("messages"), len(groups) - 20
            listing = "; ".join(f"{chat}, {self.messages[chat]:,} {unit}" for chat in groups[:20])
            listing += say("; and {more} more", more=more) if more > 0 else ""
            raise InputError(
                "{name} holds these groups: {listing}. Choose one with --chat NAME_OR_NUMBER.",
                name=self.path.name,
                listing=listing,
            )
        return chosen[0]

    def mismatch(self, chat: Chat, group: str, journal: Journal) -> OperatorLine | None:
        """A warning, if the chat seems to be another group's."""
        members, name = (set(journal.roster().members), journal.state().name) if journal.exists else (set(), "")
        fewer = min(len(members), len(self._senders[chat]))
        if chat.id == group:
            return None
        if chat.id.isdecimal():
            sign = say("The export is of group {chat}.", chat=chat.id)
        elif name and chat.name and chat.name != name:
            sign = say("The export is of {chat}, and this group is {name}.", chat=chat, name=name)
        elif fewer >= _FEW_MEMBERS and 2 * len(members & self._senders[chat]) < fewer:
            sign = say("Few of the export's senders are known here.")
        else:
            return None
        return say(
            "{sign} The members of group {group} will be able to read it, and an import cannot be undone.",
            sign=sign,
            group=group,
        )

    def problem(self) -> str:
        if not self.first_unreadable:
            return ""
        place, cause = self.first_unreadable
        return say("The first unreadable record is {place}: {cause}.", place=place, cause=cause)

    def doubts(self) -> list[str]:
        return list(dict.fromkeys(chat.doubt for chat in self.messages + self.notices if chat.doubt))

    def batches(self, chat: Chat) -> Iterator[list[Record]]:
        """Oldest first, never splitting a second."""
        batch: list[Record] = []
        query = "SELECT time, record FROM staged WHERE chat = ? ORDER BY time, rowid"
        for time, line in self._database.execute(query, (self._numbers[chat],)):
            if len(batch) >= _BATCH and time != batch[-1].time:
                yield batch
                batch = []
            batch.append(_decode(line))
        yield batch

    def _why_no_group(self) -> str:
        if doubts := self.doubts():
            return say("holds {doubts}.", doubts=doubts[0])
        if self.first_unreadable:
            return say("has no readable message. {detail}", detail=self.problem())
        if any(chat.is_group for chat in self.notices):
            return say("holds only system notices and recalled messages of its groups.")
        if self.messages or self.notices:
            return say("holds only private chats, and those never enter a group.")
        return say("holds no messages.")

    def _rows(self, zone: ZoneInfo, advance: Callable[[int], object]) -> Iterator[tuple[int, int, bytes]]:
        reader, path = recognise(self.path)
        for count, item in enumerate(reader(path, zone), 1):
            if count % _BATCH == 0:
                advance(_BATCH)
            if isinstance(item, Unreadable):
                self.unreadable += 1
                self.first_unreadable = self.first_unreadable or item
                continue
            chat, record = item
            (self.messages if record else self.notices)[chat] += 1
            if record and chat.is_group:
                record.origin = "import"
                self._senders[chat].update([record.user] if record.user.isdecimal() else ())
                yield self._numbers.setdefault(chat, len(self._numbers)), record.time, encode(record)


def recognise(path: Path) -> tuple[Reader, Path]:
    if path.is_dir():
        if not (path / "manifest.json").is_file():
            raise InputError("{path} is a folder without the manifest.json of a qq-chat-exporter export.", path=path)
        return qce.read_chunks, path / "manifest.json"
    if not path.is_file():
        raise InputError("There is no file {path}.", path=path)
    with path.open("rb") as binary:
        if binary.read(16) == b"SQLite format 3\0":
            return partial(chatrecorder.read, is_dump=False), path
    with open_text(path) as file:
        head = file.read(_HEAD_CHARACTERS)
    if not head.strip():
        raise InputError("{path} is empty.", path=path.name)
    if _QCE_CHUNK.match(head):
        raise InputError(
            "{path} is one chunk of a qq-chat-exporter export. Import the folder with manifest.json.", path=path.name
        )
    if reader := _by_head(head) or (head.lstrip().startswith("{") and _by_keys(path)):
        return reader, path
    raise InputError(
        "{path} is not a chat export that can be read: QQ desktop text, qq-chat-exporter JSON, ChatLab JSON or JSONL, or a chatrecorder database.",
        path=path.name,
    )


def _by_head(head: str) -> Reader | None:
    if re.search(r"^[ \t]*消息(?:对象|分组)[:：]", head, re.MULTILINE):
        return desktop.read
    if re.search(r'^\s*\{.*"_type"\s*:\s*"(?:header|member|message)"', head[:8192], re.MULTILINE | re.IGNORECASE):
        return chatlab.read_jsonl
    if head.lstrip().startswith(("{", "[")):
        return None
    if re.search(r"^CREATE TABLE ", head, re.MULTILINE):
        return partial(chatrecorder.read, is_dump=True)
    return desktop.read if any(map(desktop.HEADER.fullmatch, head.splitlines()[:50])) else None


def _by_keys(path: Path) -> Reader | None:
    message = next(json_items(path, "messages.item"), None)
    if isinstance(message, dict):
        return qce.read_json if isinstance(message.get("sender"), dict) else chatlab.read_json
    if next(json_items(path, "chunked"), None):
        return qce.read_chunks
    if next(json_items(path, "chatInfo"), None):
        return qce.read_json
    return chatlab.read_json if next(json_items(path, "chatlab"), None) else None


@dataclass
class Merged:
    added: int = 0
    known: int = 0
    erased: int = 0
    unrecorded: int = 0


def merge(export: Export, chat: Chat, journal: Journal, writer: Writer, advance: Callable[[int], object]) -> Merged:
    merged = Merged()
    # A sender without a QQ number is recognised by having said the same thing, in the same second, under the same name.
    numbers = {}
    if journal.roster().members:
        for batch in export.batches(chat):
            if any(record.user.startswith(NUMBERLESS) for record in batch):
                numbers.update(
                    {new.user: old.user for new, old in _twins(batch, journal) if new.user.startswith(NUMBERLESS)}
                )
    holds_numberless = any(user.startswith(NUMBERLESS) for user in journal.roster().members)
    ends: list[int] = []
    for batch in export.batches(chat):
        ends += (record.time for record in batch[:1] + batch[-1:])
        for record in batch:
            record.user = numbers.get(record.user, record.user)
        if holds_numberless and not all(record.user.startswith(NUMBERLESS) for record in batch):
            for new, old in list(_twins(batch, journal)):
                new.user = old.user
        marks = journal.marks()
        unerased = [record for record in batch if not marks.erases(_known_as(record), record.time)]
        wanted = [record for record in unerased if not marks.was_off(_known_as(record), record.time)]
        merged.erased += len(batch) - len(unerased)
        merged.unrecorded += len(unerased) - len(wanted)
        added = len(writer.append(wanted))
        merged.added += added
        merged.known += len(wanted) - added
        advance(len(batch))
    if ends:
        close_gaps(journal, ends[0], ends[-1])
    return merged


def _known_as(record: Record) -> str:
    """How the marks name a record's sender."""
    return name_key(record.card or record.nickname) if record.user.startswith(NUMBERLESS) else record.user


def _twins(batch: list[Record], journal: Journal) -> Iterator[tuple[Record, Record]]:
    """Pairs of an exported and a stored message that differ only in that one sender has a number."""
    exported: dict[tuple[int, str], list[Record]] = {}
    for record in batch:
        for name in {record.card, record.nickname} - {""}:
            exported.setdefault((record.time, name), []).append(record)
    for old in Window(batch[0].time, batch[-1].time).read(journal, verbatim=True):
        for new in (*exported.get((old.time, old.card), ()), *exported.get((old.time, old.nickname), ())):
            if old.kind in SPOKEN and new.user.startswith(NUMBERLESS) != old.user.startswith(NUMBERLESS):
                if old.kind == "recalled" or words_of(new) == words_of(old):
                    yield new, old
