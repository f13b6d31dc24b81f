"""A group's `files/` folder: an entry per upload, and a folder per distinct content."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs
from pathvalidate import sanitize_filename

from ..errors import StorageError
from ..journal.audience import ANYONE, WRITING_MODEL, Audience
from ..journal.journal import Journal
from ..journal.marks import Marks
from ..journal.records import Record, Upload
from ..language.text import size_text
from ..system.disk import replace_file

EXTRACTED, SUMMARY = "extracted.txt", "summary.md"
PLACES, PASSAGES = ".places.json", ".passages.jsonl"
"""No original, of this release or an earlier one, has a name that starts with a dot."""
PENDING = "pending"
READING = 1
"""Raising this has every original read again, once. Releases 0.1.0 and 0.2.0 left 0."""
STATUS_NAMES = {
    PENDING: "等待下载",
    "extracted": "已提取摘要",
    "listed": "已列出压缩包内容",
    "empty": "里面没有文字",
    "unsupported": "不支持这种格式",
    "encrypted": "文件已加密，读不了",
    "scanned": "是扫描件，没有文字",
    "corrupt": "文件已损坏",
    "timeout": "读得太久，没读完",
    "crashed": "读取时出了错",
    "oversized": "文件太大，没有读取",
    "expired": "链接已过期，没能下载",
    "mismatch": "没能完整下载",
    "refused": "来源不可信，没有下载",
    "unreachable": "下载失败",
    "lapsed": "过了保存期限，提取的文字已删除",
    "removed": "等待删除",
}
_FOLDER_LENGTH = 12
CONTENT_FOLDERS = "[0-9a-f]" * _FOLDER_LENGTH
_OWN_FILES = tuple(name + end for name in (PASSAGES, PLACES, EXTRACTED, SUMMARY) for end in ("", ".tmp"))
_MODEL_HEADING = "\n## 模型摘要\n"
_NAME_BYTES = 96
_SUFFIX = re.compile(r"(?:\.tar)?\.[0-9a-z]{1,10}\Z", re.IGNORECASE | re.ASCII)
_INDEX_LINES = 8
_READ_AT_ONCE = 32
Report = tuple[str, Upload]


class UploadEntry(Struct, kw_only=True):
    record: str
    user: str
    time: int
    name: str
    size: int = 0
    reports: list[Report] = []
    """Each account's report of the upload. Their ids and links are kept only until the download ends."""
    status: str = PENDING
    folder: str = ""
    parser: str = ""
    preview: str = ""
    unchecked: bool = False
    """It was downloaded before any report gave its size."""
    reading: int = 0


class FileNote(NamedTuple):
    """What is known of an upload's content."""

    name: str = ""
    path: str = ""
    parser: str = ""
    summary_path: str = ""
    preview: str = ""
    status: str = "未下载"
    size: int = 0


class _UploadProgress(Struct):
    """How far a journal has been searched for uploads, and which of them still wait."""

    journal: str
    seq: int = 0
    pending: list[str] = []


def stored_name(name: str) -> str:
    """A name that is safe on Windows and cannot leave its folder. The suffix survives shortening."""
    suffix = found[0] if (found := _SUFFIX.search(name)) else ""
    stem = name.removesuffix(suffix).encode()[:_NAME_BYTES].decode(errors="ignore").strip().strip(". ") or "file"
    safe = str(sanitize_filename(stem + suffix, "_", platform="universal")) or "file"
    return "_" + safe if safe.lower() in _OWN_FILES else safe


class UploadStore:
    """Changes are made under the journal's lock, so that they are ordered with its tombstones."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.folder = journal.folder / "files"
        self._entries = self.folder / "uploads"
        self._erasures_applied: tuple[dict[str, int], set[str]] = ({}, set())

    def entry(self, record_id: str) -> UploadEntry | None:
        with self._journal.locked():
            return self._entry(record_id)

    def entries(self, audience: Audience = ANYONE) -> Iterator[UploadEntry]:
        """Newest first."""
        marks = self._journal.marks() if self._entries.is_dir() else Marks()
        return (entry for entry in self._all() if not audience.kept_from(marks, entry.record, entry.user, entry.time))

    def original(self, entry: UploadEntry) -> Path | None:
        """None if it was never fetched, or the quota has dropped it."""
        return next(originals_in(self.folder / entry.folder), None) if entry.folder else None

    def text(self, entry: UploadEntry, name: str) -> str:
        path = self.folder / entry.folder / name
        with self._journal.locked():
            return path.read_text("utf-8") if entry.folder and path.is_file() else ""

    def note_on(self, record: Record) -> FileNote:
        if not (entry := self.entry(record.id)):
            return FileNote()
        original, has_summary = self.original(entry), bool(entry.folder) and entry.status != "lapsed"
        return FileNote(
            name=entry.name,
            path=f"files/{entry.folder}/{original.name}" if original else "",
            parser=entry.parser,
            summary_path=f"files/{entry.folder}/{SUMMARY}" if has_summary else "",
            preview=entry.preview,
            status=STATUS_NAMES[entry.status],
            size=entry.size,
        )

    def index_lines(self, ignored: Collection[str] = ()) -> list[str]:
        """The newest uploads, unmasked. A name that moderation refused would block every later run."""
        shown = (entry for entry in self.entries(WRITING_MODEL) if entry.user not in ignored)
        return [
            f"{entry.name[:200] or '未命名文件'}（{size_text(entry.size)}，{STATUS_NAMES[entry.status]}）"
            for entry in islice(shown, _INDEX_LINES)
        ]

    def catch_up(self, ignored: Collection[str] = ()) -> list[UploadEntry]:
        """Make entries for the uploads that reached the journal since the last call. Returns the pending, oldest first."""
        with self._journal.locked() as state:
            journal, first, last = state.id, self._progress(state.id).seq, state.last_seq
        arrived = self._journal.search(self._journal.arrived_after(first), '"file":{')
        reports = [r for r in arrived if first < r.seq <= last and r.origin != "import" and r.kind in ("file", "echo")]
        with self._journal.locked():
            old = self._progress(journal)
            waiting = set(old.pending)
            for record in sorted(reports, key=lambda record: record.seq):
                if record.file and record.seq > old.seq and record.user not in ignored:
                    waiting.add(self._note(record, record.file))
            if reports:
                # A recall that came early finds its upload only when the message brings the id.
                self.remove_hidden(self._journal.live_marks())
            pending = [entry for entry in map(self.entry, sorted(waiting)) if entry and entry.status == PENDING]
            new = _UploadProgress(journal, max(last, old.seq), [entry.record for entry in pending])
            if new != old:
                replace_file(self._journal.folder / "uploads.json", msgspec.json.encode(new))
            return pending

    def download_folder(self, entry: UploadEntry) -> Path:
        """The folder to download into, which a recall or an erasure removes."""
        return self.folder / "incoming" / entry.record

    def begin(self, entry: UploadEntry) -> bool:
        """Make an empty download folder, unless the upload has been withdrawn."""
        with self._journal.locked():
            if _is_hidden(entry, self._journal.live_marks()):
                return False
            shutil.rmtree(self.download_folder(entry), ignore_errors=True)
            self.download_folder(entry).mkdir(parents=True, exist_ok=True)
            return True

    def finish(self, entry: UploadEntry, status: str, content: Path | None = None, digest: str = "") -> Path | None:
        """End a download. `content` holds the original and what was extracted from it; returns where that went."""
        with self._journal.locked():
            current = self.entry(entry.record) or entry
            # A report that came meanwhile may bring a link, a name, or a size that the content does not have.
            holds = content and current.size in (0, entry.size) and current.name == entry.name
            if _is_hidden(entry, self._journal.live_marks()) or (current.reports != entry.reports and not holds):
                return None
            name = digest[:_FOLDER_LENGTH]
            if content and (self.folder / name).exists():
                self._complete(name, content)
            elif content:
                content.rename(self.folder / name)
            unchecked = bool(content) and not current.size
            self._save(structs.replace(entry, status=status, folder=name, reports=[], unchecked=unchecked))
            return self.folder / name if content else None

    def model_summary(self, entry: UploadEntry) -> str:
        return self.text(entry, SUMMARY).partition(_MODEL_HEADING)[2].strip()

    def set_model_summary(self, entry: UploadEntry, text: str) -> None:
        with self._journal.locked():
            if summary := self.text(entry, SUMMARY).partition(_MODEL_HEADING)[0]:
                self._rewrite(entry.folder, {SUMMARY: f"{summary}{_MODEL_HEADING}\n{text}\n".encode()})

    def outdated(self) -> list[UploadEntry]:
        """Those that an earlier release read or refused, unless retention has taken their message."""
        old = (entry for entry in self.entries() if entry.reading < READING and entry.status != "lapsed")
        return [entry for entry in old if entry.folder and self._journal.find(entry.record)]

    def renew(self, old: UploadEntry, new: UploadEntry, contents: dict[str, bytes]) -> None:
        """Store a new reading, unless the upload has changed or gone meanwhile."""
        with self._journal.locked():
            if self._entry(old.record) == old and (self.folder / old.folder).exists():
                self._rewrite(old.folder, contents)
                self._save(structs.replace(new, reading=READING))

    def keep_passages(self, entry: UploadEntry, passages: bytes, is_current: Callable[[], bool]) -> None:
        with self._journal.locked():
            if is_current():
                replace_file(self.folder / entry.folder / PASSAGES, passages)

    def expire_text(self, before: int) -> None:
        """Delete what was read from the older uploads whose message retention has deleted. Originals are the quota's."""
        for entry in self._all():
            is_read = entry.status in ("extracted", "listed")
            if is_read and entry.time < before and not self._journal.find(entry.record):
                with self._journal.locked():
                    if self._entry(entry.record) == entry:
                        self._save(structs.replace(entry, status="lapsed", preview=""))
        with self._journal.locked():
            entries = list(self._all())
            for folder in {e.folder for e in entries} - {e.folder for e in entries if e.status != "lapsed"}:
                for name in _OWN_FILES:
                    (self.folder / folder / name).unlink(missing_ok=True)

    def remove_hidden(self, marks: Marks) -> list[OSError]:
        """Remove recalled and erased uploads. Content stays while someone else's upload shares it.

        Returns the failures, which the next call retries: Windows keeps a file that another program has open.
        """
        with self._journal.locked():
            erasures = dict(marks.erased), marks.opted_out
            if erasures == self._erasures_applied and marks.recalled.isdisjoint(self._ids()):
                return []  # Most recalls are of ordinary messages, and need no entry read.
            entries, failures = list(self._all()), []
            owners = {entry.folder: entry for entry in entries if not _is_hidden(entry, marks)}
            hidden = [entry for entry in entries if _is_hidden(entry, marks)]
            removals = [partial(self._remove, entry, owners.get(entry.folder)) for entry in hidden]
            orphans = {folder.name for folder in self.folder.glob(CONTENT_FOLDERS)} - {e.folder for e in entries}
            for remove in [*removals, *(partial(_remove_content, self.folder / name) for name in orphans)]:
                try:
                    remove()
                except OSError as error:
                    failures.append(error)
            if not failures:
                self._erasures_applied = erasures
            return failures

    def _rewrite(self, name: str, contents: dict[str, bytes]) -> None:
        """Replace what was extracted. A model's summary was paid for, and stays unless another comes."""
        folder, heading = self.folder / name, _MODEL_HEADING.encode()
        old = (folder / SUMMARY).read_bytes() if (folder / SUMMARY).exists() else b""
        summary = contents.get(SUMMARY, old)
        summary += b"" if heading in summary else b"".join(old.partition(heading)[1:])
        (folder / PASSAGES).unlink(missing_ok=True)
        for file, content in {**contents, SUMMARY: summary}.items():
            replace_file(folder / file, content)
        os.utime(self._entries)  # Searches watch this folder alone.

    def _complete(self, name: str, download: Path) -> None:
        """Bring back an original that the quota dropped, or text that an earlier name or release did not read."""
        if kept := next(originals_in(self.folder / name), None):
            kept.touch()  # To the quota, it is now as new as this upload.
        else:
            for original in originals_in(download):
                original.rename(self.folder / name / original.name)
        if (download / PLACES).exists() and not (kept and (self.folder / name / EXTRACTED).exists()):
            self._rewrite(name, {file: (download / file).read_bytes() for file in (PLACES, EXTRACTED, SUMMARY)})

    def _remove(self, entry: UploadEntry, heir: UploadEntry | None) -> None:
        """`heir` is someone else's upload of the same content."""
        self._save(
            UploadEntry(
                record=entry.record, user=entry.user, time=entry.time, name="", status="removed", folder=entry.folder
            )
        )
        if heir and (original := self.original(entry)):
            original.rename(original.with_name(stored_name(heir.name)))
        elif entry.folder and not heir and (self.folder / entry.folder).exists():
            _remove_content(self.folder / entry.folder)
        shutil.rmtree(self.download_folder(entry), ignore_errors=True)
        # Last, so that a removal that failed or was interrupted is found again.
        (self._entries / f"{entry.record}.json").unlink()

    def _entry(self, record_id: str) -> UploadEntry | None:
        path = self._entries / f"{record_id}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=UploadEntry) if path.is_file() else None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise StorageError(
                "{path} is damaged ({error}). Restore it, or delete it.",
                "群文件的索引损坏，详情请看机器人日志",
                path=path,
                error=error,
            ) from None

    def _progress(self, journal: str) -> _UploadProgress:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            saved = msgspec.json.decode((self._journal.folder / "uploads.json").read_bytes(), type=_UploadProgress)
            if saved.journal == journal:
                return saved
        return _UploadProgress(journal)

    def _ids(self) -> list[str]:
        names = os.listdir(self._entries) if self._entries.is_dir() else ()  # noqa: PTH208 (paths are ten times slower)
        return [name.removesuffix(".json") for name in names if name.endswith(".json")]

    def _all(self) -> Iterator[UploadEntry]:
        ids = sorted(self._ids(), reverse=True)
        for start in range(0, len(ids), _READ_AT_ONCE):
            with self._journal.locked():
                entries = list(map(self._entry, ids[start : start + _READ_AT_ONCE]))
            yield from filter(None, entries)

    def _note(self, record: Record, upload: Upload) -> str:
        """Add a report to its upload's entry, and return the entry's id. It reopens a download that failed."""
        record_id, report = record.target or record.id, (record.bot, upload)
        entry = self.entry(record_id) or UploadEntry(record=record_id, user=record.user, time=record.time, name="")
        sender = self._journal.live_roster().members.get(record.user)
        if entry.unchecked and upload.size not in (0, entry.size):
            if not any(other.folder == entry.folder and other.record != record_id for other in self._all()):
                shutil.rmtree(self.folder / entry.folder, ignore_errors=True)
            entry = UploadEntry(record=record_id, user=entry.user, time=entry.time, name=entry.name)
        is_over = entry.folder or report in entry.reports or (sender and sender.is_bot)
        if not is_over and not _is_hidden(entry, self._journal.live_marks()):
            name, size = entry.name or upload.name, entry.size or upload.size
            self._save(structs.replace(entry, name=name, size=size, reports=[*entry.reports, report], status=PENDING))
        return record_id

    def _save(self, entry: UploadEntry) -> None:
        self._entries.mkdir(parents=True, exist_ok=True)
        replace_file(self._entries / f"{entry.record}.json", msgspec.json.encode(entry))


def _is_hidden(entry: UploadEntry, marks: Marks) -> bool:
    return marks.covers(entry.record, entry.user, entry.time)


def _remove_content(folder: Path) -> None:
    """Our own files go first, since the original is the one that may be open."""
    for name in _OWN_FILES:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder)


def originals_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("*") if path.name not in _OWN_FILES)
