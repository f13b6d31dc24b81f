"""A group's `files/` folder: an entry per upload, and a folder per distinct content."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, structs
from pathvalidate import sanitize_filename

from ..disk import replace_file
from ..journal.journal import Journal
from ..journal.marks import Marks
from ..journal.records import Record, Upload
from ..packet.rows import FileNote
from ..text import size_text

EXTRACTED, SUMMARY = "extracted.txt", "summary.md"
PENDING = "pending"
STATUS_NAMES = {
    PENDING: "等待下载",
    "extracted": "已提取摘要",
    "listed": "已列出压缩包内容",
    "empty": "里面没有文字",
    "unsupported": "不支持这种格式",
    "encrypted": "文件已加密，读不了",
    "scanned": "是扫描件，没有文字",
    "corrupt": "文件已损坏",
    "timeout": "解析超时",
    "oversized": "文件太大，只记了名字",
    "expired": "链接已过期，没能下载",
    "mismatch": "下载到的大小不符，已丢弃",
    "refused": "下载地址不被允许，没有下载",
    "unreachable": "下载失败",
}
_FOLDER_LENGTH = 12
_NAME_BYTES = 96
_INDEX_LINES = 8


class Entry(Struct, kw_only=True):
    record: str
    user: str
    time: int
    name: str
    size: int = 0
    reports: list[tuple[str, Upload]] = []
    """Each account's report of the upload. Their ids and links are kept only until the download ends."""
    status: str = PENDING
    folder: str = ""
    parser: str = ""
    preview: str = ""


def stored_name(name: str) -> str:
    """A name that is safe on Windows and cannot leave its folder. The suffix survives shortening."""
    stem, dot, suffix = name.rpartition(".")
    stem, suffix = (stem, dot + suffix) if stem and len(suffix) <= 8 else (name, "")
    short = stem.encode()[:_NAME_BYTES].decode(errors="ignore") + suffix
    safe = str(sanitize_filename(short, "_", platform="universal")).strip(". ") or "file"
    return "_" + safe if safe.lower().removesuffix(".tmp") in (EXTRACTED, SUMMARY) else safe


class Shelf:
    """Changes are made under the journal's lock, so that they are ordered with its tombstones."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.folder = journal.folder / "files"
        self._entries = self.folder / "uploads"

    def entry(self, record_id: str) -> Entry | None:
        with self._journal.locked():
            path = self._entries / f"{record_id}.json"
            return msgspec.json.decode(path.read_bytes(), type=Entry) if path.is_file() else None

    def entries(self) -> Iterator[Entry]:
        """Newest first, without those that a tombstone covers."""
        marks = self._journal.marks() if self._entries.is_dir() else Marks()
        return (entry for entry in self._all() if not _is_hidden(entry, marks))

    def original(self, entry: Entry) -> Path | None:
        """None if it was never fetched, or the quota has dropped it."""
        return next(originals_in(self.folder / entry.folder), None) if entry.folder else None

    def text(self, entry: Entry, name: str) -> str:
        path = self.folder / entry.folder / name
        with self._journal.locked():
            return path.read_text("utf-8") if entry.folder and path.is_file() else ""

    def note_on(self, record: Record) -> FileNote:
        if not (entry := self.entry(record.id)):
            return FileNote()
        original, has_summary = self.original(entry), bool(entry.folder)
        return FileNote(
            name=entry.name,
            path=f"files/{entry.folder}/{original.name}" if original else "",
            parser=entry.parser,
            summary_path=f"files/{entry.folder}/{SUMMARY}" if has_summary else "",
            preview=entry.preview,
            status=STATUS_NAMES[entry.status],
            size=entry.size,
        )

    def index_lines(self) -> list[str]:
        newest = zip(range(_INDEX_LINES), self.entries(), strict=False)
        return [f"{entry.name[:200]}（{size_text(entry.size)}，{STATUS_NAMES[entry.status]}）" for _, entry in newest]

    def catch_up(self) -> list[Entry]:
        """Make entries for the uploads that reached the journal since the last call. Returns all that are pending."""
        cursor, last = self.folder / "cursor", self._journal.state().last_seq
        done = int(cursor.read_bytes() or 0) if cursor.is_file() else 0
        for record in self._journal.arrivals(done, last):
            if record.file and record.origin != "import" and record.kind in ("file", "echo"):
                self._note(record, record.file)
        if last > done:
            with self._journal.locked():
                self.folder.mkdir(exist_ok=True)
                replace_file(cursor, str(last).encode())
        return [entry for entry in self.entries() if entry.status == PENDING]

    def finish(self, entry: Entry, status: str, content: Path | None = None, digest: str = "") -> None:
        """End a download. `content` is a folder holding the original and what was extracted from it."""
        with self._journal.locked():
            if _is_hidden(entry, self._journal.live_marks()):
                return
            folder = digest[:_FOLDER_LENGTH]
            if content and not (self.folder / folder).exists():
                content.rename(self.folder / folder)
            elif content:
                self._complete(self.folder / folder, content)
            self._save(structs.replace(entry, status=status, folder=folder, reports=[]))

    def add_to_summary(self, entry: Entry, heading: str, text: str) -> None:
        with self._journal.locked():
            if summary := self.text(entry, SUMMARY).partition(f"\n{heading}\n")[0]:
                replace_file(self.folder / entry.folder / SUMMARY, f"{summary}\n{heading}\n\n{text}\n".encode())

    def obey(self, marks: Marks) -> None:
        """Remove recalled and erased uploads. Content stays while someone else's upload shares it."""
        with self._journal.locked():
            entries = list(self._all())
            owners = {entry.folder: entry for entry in entries if not _is_hidden(entry, marks)}
            for entry in (entry for entry in entries if _is_hidden(entry, marks)):
                if entry.folder in owners and (original := self.original(entry)):
                    original.rename(original.with_name(stored_name(owners[entry.folder].name)))
                elif entry.folder and entry.folder not in owners and (self.folder / entry.folder).exists():
                    shutil.rmtree(self.folder / entry.folder)
                shutil.rmtree(self.workbench(entry), ignore_errors=True)
                (self._entries / f"{entry.record}.json").unlink()
            # A crash between storing content and saving its entry leaves a folder that nothing names.
            for folder in self.folder.glob("[0-9a-f]" * _FOLDER_LENGTH):
                if folder.name not in owners:
                    shutil.rmtree(folder)

    def workbench(self, entry: Entry) -> Path:
        return self.folder / "incoming" / entry.record

    def _complete(self, folder: Path, content: Path) -> None:
        """Bring back an original that the quota dropped, or text that an earlier name kept from being read."""
        if not any(originals_in(folder)):
            for original in originals_in(content):
                original.rename(folder / original.name)
        if (content / EXTRACTED).exists() and not (folder / EXTRACTED).exists():
            for name in (EXTRACTED, SUMMARY):
                (content / name).replace(folder / name)

    def _all(self) -> Iterator[Entry]:
        names = sorted((path.stem for path in self._entries.glob("*.json")), reverse=True)
        return filter(None, map(self.entry, names))

    def _note(self, record: Record, upload: Upload) -> None:
        with self._journal.locked():
            record_id = record.target or record.id
            entry = self.entry(record_id) or Entry(record=record_id, user=record.user, time=record.time, name="")
            sender = self._journal.live_roster().members.get(record.user)
            is_over = entry.folder or (record.bot, upload) in entry.reports or (sender and sender.is_bot)
            if not is_over and not _is_hidden(entry, self._journal.live_marks()):
                entry.name, entry.size = entry.name or upload.name, entry.size or upload.size
                entry.reports.append((record.bot, upload))
                self._save(structs.replace(entry, status=PENDING))

    def _save(self, entry: Entry) -> None:
        self._entries.mkdir(parents=True, exist_ok=True)
        replace_file(self._entries / f"{entry.record}.json", msgspec.json.encode(entry))


def _is_hidden(entry: Entry, marks: Marks) -> bool:
    return entry.record in marks.recalled or marks.erases(entry.user, entry.time)


def originals_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("*") if path.name not in (EXTRACTED, SUMMARY))


def enforce_quota(data: Path, quota: int) -> None:
    """Drop the oldest originals of all groups until the rest fit. Their text and summaries stay."""
    folders = data.glob("groups/*/files/" + "[0-9a-f]" * _FOLDER_LENGTH)
    originals = sorted(
        ((path.stat(), path) for folder in folders for path in originals_in(folder)),
        key=lambda item: -item[0].st_mtime_ns,
    )
    for stat, path in originals:
        quota -= stat.st_size
        if quota < 0:
            path.unlink(missing_ok=True)
