"""Read a whole export into a scratch database first: a bad file then changes nothing, and any size can be sorted."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from ...errors import InputError, StorageError
from ...journal.journal import Journal
from ...journal.records import Record
from ...journal.shards import encode
from ...messages import OperatorLine, say
from .entries import Chat, Unreadable
from .formats import recognise

MESSAGES_PER_SECOND = 3000
_BATCH = 5000
_FEW_MEMBERS = 3
_decode = msgspec.json.Decoder(Record).decode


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
