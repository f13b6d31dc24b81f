"""Read a whole export into a scratch database first: a bad file then changes nothing, and any size can be sorted."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from ..bilingual import Line, os_cause, say
from ..errors import InputError, StorageError
from ..journal.journal import Journal
from ..journal.records import Record
from ..journal.shards import encode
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
            raise InputError(
                f"Cannot read {self.path}: {error.strerror or error}.",
                operator=f"无法读取 {self.path}：{os_cause(error)}。",
            ) from None
        except UnicodeError as error:
            raise InputError(
                f"{self.path.name} is cut off or damaged: {error}.",
                operator=f"{self.path.name} 不完整或已损坏：{error}。",
            ) from None
        except sqlite3.Error as error:
            raise StorageError(
                f"Cannot sort the export in the temporary folder: {error}.",
                operator=f"无法在临时目录里给导出的消息排序：{error}。",
            ) from None
        crowded = "SELECT 1 FROM staged GROUP BY chat, time HAVING count(*) > ?"
        if self._database.execute(crowded, (MESSAGES_PER_SECOND,)).fetchone():
            raise InputError(
                f"{self.path.name} has over {MESSAGES_PER_SECOND} messages in one second. Its times are wrong.",
                operator=f"{self.path.name} 里同一秒有超过 {MESSAGES_PER_SECOND} 条消息，它的时间不对。",
            )

    def groups(self) -> list[Chat]:
        """At least one."""
        groups = [chat for chat in self.messages if chat.is_group]
        if not groups:
            raise InputError(
                f"{self.path.name} {self._why_no_group()}", operator=f"{self.path.name} 里{self._why_no_group()}"
            )
        return groups

    def choose(self, group: str, name: str) -> Chat:
        """The one group chat that the options name."""
        groups = self.groups()
        if name:
            chosen = [chat for chat in groups if name in (chat.name, chat.id)]
        else:
            chosen = [chat for chat in groups if group and chat.id == group] or groups
        if len(chosen) != 1:
            unit, more = say("messages", "条消息"), len(groups) - 20
            listing = "; ".join(f"{chat}, {self.messages[chat]:,} {unit}" for chat in groups[:20])
            listing += say(f"; and {more} more", f"; 还有 {more} 个") if more > 0 else ""
            raise InputError(
                f"{self.path.name} holds these groups: {listing}. Choose one with --chat NAME_OR_NUMBER.",
                operator=f"{self.path.name} 里有这些群：{listing}。请用 --chat 群名或群号 选一个。",
            )
        return chosen[0]

    def mismatch(self, chat: Chat, group: str, journal: Journal) -> Line | None:
        """A warning, if the chat seems to be another group's."""
        members, name = (set(journal.roster().members), journal.state().name) if journal.exists else (set(), "")
        fewer = min(len(members), len(self._senders[chat]))
        if chat.id == group:
            return None
        if chat.id.isdecimal():
            sign = say(f"The export is of group {chat.id}.", f"这是群 {chat.id} 的聊天记录。")
        elif name and chat.name and chat.name != name:
            sign = say(
                f"The export is of {chat}, and this group is {name}.", f"这是「{chat}」的记录，而这个群叫「{name}」。"
            )
        elif fewer >= _FEW_MEMBERS and 2 * len(members & self._senders[chat]) < fewer:
            sign = say("Few of the export's senders are known here.", "文件里说话的人，大多不在这个群里。")
        else:
            return None
        return say(
            f"{sign} The members of group {group} will be able to read it, and an import cannot be undone.",
            f"{sign}导入之后，群 {group} 的成员都能搜到这些消息，而且不能撤销。",
        )

    def problem(self) -> str:
        if not self.first_unreadable:
            return ""
        place, cause = self.first_unreadable
        return say(f"The first unreadable record is {place}: {cause}.", f"第一条读不出来的记录在{place}：{cause}。")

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
            return say(f"holds {doubts[0]}.", f"是{doubts[0]}。")
        if self.first_unreadable:
            return say(f"has no readable message. {self.problem()}", f"没有读得出来的消息。{self.problem()}")
        if any(chat.is_group for chat in self.notices):
            return say(
                "holds only system notices and recalled messages of its groups.", "只有群的系统通知和已撤回的消息。"
            )
        if self.messages or self.notices:
            return say("holds only private chats, and those never enter a group.", "只有私聊，而私聊不会导入到群里。")
        return say("holds no messages.", "没有消息。")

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
