"""Which of a journal's messages an updater has read. Every kind of run asks here, so that none pays for them twice."""

import re
from collections.abc import Iterable

from msgspec import structs

from ..journal.journal import Journal
from ..journal.records import READABLE, Record
from .rows import Cursor

READ, AGAIN = b"r", b"a"


class ReadState:
    """A `Cursor` unpacked into one flag for each arrival number. Without a flag, the cursor's counts decide."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor, self._flags = cursor, bytearray()
        for flag, spans in ((READ, cursor.ahead), (AGAIN, cursor.again)):
            for first, last in (map(int, span.split("-")) for span in spans.split()):
                self._set(first, last, flag)

    def has_read(self, record: Record) -> bool:
        passed = self.cursor.imported if record.origin == "import" else self.cursor.live
        return record.seq <= passed or self._flags.startswith(READ, record.seq)

    def is_wanted_again(self, record: Record) -> bool:
        return self._flags.startswith(AGAIN, record.seq)

    def has_unread_imports(self, journal: Journal, last_import: int) -> bool:
        """The journal is searched, since they may have been erased."""
        imported = journal.search(journal.shards(), '"origin":"import"') if last_import > self.cursor.imported else ()
        return any(r.origin == "import" and r.kind in READABLE and not self.has_read(r) for r in imported)

    def mark(self, records: Iterable[Record], flag: bytes) -> None:
        for record in records:
            self._set(record.seq, record.seq, flag)

    def row(self, last_import: int) -> Cursor:
        """Without the spans that the counts have passed."""
        live, imported = self.cursor.live, self.cursor.imported
        passed = live if imported >= last_import else min(live, imported)
        return structs.replace(self.cursor, ahead=self._spans(READ, passed + 1), again=self._spans(AGAIN, 0))

    def _spans(self, flag: bytes, start: int) -> str:
        return " ".join(f"{m.start()}-{m.end() - 1}" for m in re.compile(flag + b"+").finditer(self._flags, start))

    def _set(self, first: int, last: int, flag: bytes) -> None:
        self._flags += bytes(max(last + 1 - len(self._flags), 0))
        self._flags[first : last + 1] = flag * (last + 1 - first)
