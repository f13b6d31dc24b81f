"""Earlier releases kept the last message that an unfinished `--all` had read. Mark the imports up to it as read."""

from hashlib import blake2b

from ...journal.journal import Journal
from ...journal.window import said_order
from ..read_state import READ, ReadState
from ..rows import Cursor, Row
from ..store import Store

_KEY = "(Window(since=0, until=4102444800, shards=(), hours=0), {})"


class Bookmark(Row):
    table_name = "bookmarks"
    journal: str
    updater: str
    window_key: str
    day: int
    part: int
    time: int
    seq: int


def adopt_bookmarks(store: Store, journal: Journal) -> None:
    with store.reading() as reader:
        bookmarks = [(row, reader.load(Cursor(row.journal, row.updater))) for row in reader.load_all(Bookmark)]
    newest, states = journal.state().last_import_seq, dict[tuple[str, str], ReadState]()
    for bookmark, cursor in bookmarks:
        read = states.setdefault((cursor.journal, cursor.updater), ReadState(cursor))
        # Its key is a digest of the window and of the last import at the time.
        imports = range(newest, cursor.imported, -1) if bookmark.seq else ()
        last = next((seq for seq in imports if _key(seq) == bookmark.window_key), 0)
        for shard in journal.shards() if last else ():
            where, end = (int(shard.day.replace("-", "")), shard.part), (bookmark.time, bookmark.seq)
            imported = (r for r in journal.read(shard) if r.origin == "import" and r.seq <= last)
            read.mark((r for r in imported if (where, said_order(r)) <= ((bookmark.day, bookmark.part), end)), READ)
        with store.writing() as transaction:
            if bookmark in transaction.load_all(Bookmark):  # Another process may have been quicker.
                transaction.save(read.row(newest))
                transaction.remove(bookmark)


def _key(last_import: int) -> str:
    return blake2b(_KEY.format(last_import).encode(), digest_size=8).hexdigest()
