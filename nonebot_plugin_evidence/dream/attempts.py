"""Keep every run on record, from its start until what it set out to read has been read.

A run has a file in `attempts/` until the database has its outcome. So neither a kill nor an outage hides one.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

from filelock import Timeout
from msgspec import structs

from ..errors import BusyError, StorageError
from ..journal.shards import shard_named
from ..journal.window import Window
from ..memory.rows import Attempt
from ..memory.runs import Details, Origin, PacketRun, Status
from ..memory.store import Transaction
from ..memory.workspace import Group
from ..settings import next_fire
from ..system.disk import JsonFile, lock_at
from . import folders
from .batches import Plan

NEW, ALL, REVIEW, TIDY = "new", "all", "review", "tidy"
INTERRUPTED = "程序在整理途中退出了"
_WAIT_SECONDS = 0.5
"""Someone who only looks at the status holds the lock for a moment, which must not turn a run away."""


@contextmanager
def run_lock(group: Group, wait: float = _WAIT_SECONDS) -> Iterator[None]:
    lock = lock_at(group.folder / "dream.lock", thread_local=False)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise BusyError(
            "Group {group} is being dreamt right now.", "本群正在整理，请等这一次结束", group=group.id
        ) from None
    except OSError as error:
        raise unwritable(group, error) from error
    try:
        with group.workspace.database.exclusive(group.id):
            yield
    finally:
        lock.release()


def unwritable(group: Group, error: OSError) -> StorageError:
    return StorageError(
        "Cannot write in {folder}: {error}.", "数据目录写不进去，请检查磁盘空间和权限", folder=group.folder, error=error
    )


def attempt_at(window: Window | None, now: int, origin: Origin) -> Attempt:
    if not window:
        return Attempt(NEW, now, origin)
    ends = window.since, window.end, " ".join(shard.name for shard in window.shards)
    is_everything = Window(window.since, window.end, window.shards) == Window()
    return Attempt(
        ALL if is_everything else blake2b(repr(ends).encode(), digest_size=8).hexdigest(), now, origin, *ends
    )


def window_of(attempt: Attempt) -> Window | None:
    shards = tuple(filter(None, map(shard_named, attempt.shards.split())))
    return Window(attempt.since, attempt.until, shards) if attempt.until else None


def files_in(group_folder: Path) -> list[Path]:
    return sorted(group_folder.glob("attempts/*.json"))


def _file(group: Group, attempt: Attempt) -> JsonFile[Attempt]:
    return JsonFile(group.folder / "attempts" / f"{attempt.started_at}-{attempt.origin}.json", Attempt, lambda: attempt)


def save_file(group: Group, attempt: Attempt) -> None:
    """Without an error, it says what is true if the process dies now."""
    _file(group, attempt).write(attempt if attempt.error else structs.replace(attempt, error=INTERRUPTED, failures=1))


def record(group: Group, attempt: Attempt) -> int:
    """Move an outcome into the database. Returns how often in a row its job has now failed."""
    with group.bookkeeping.writing() as transaction:
        earlier = transaction.load(Attempt(attempt.job))
        row = structs.replace(attempt, failures=attempt.failures + earlier.failures if attempt.error else 0)
        if attempt.error or attempt.unread:
            transaction.save(row)
        else:
            transaction.remove(row)
        if attempt.job != TIDY:
            _end_packets(group, transaction, attempt)
        if attempt.job not in (REVIEW, TIDY):
            is_success = attempt.job in (NEW, ALL) and not attempt.error
            success = attempt.started_at if is_success else transaction.run_status().last_success
            transaction.set_run_status(last_attempt=attempt.started_at, last_success=success)
    with suppress(OSError):
        _file(group, attempt).path.unlink()
    return row.failures


def _end_packets(group: Group, transaction: Transaction, attempt: Attempt) -> None:
    """A run that stopped before or between its packets gets an empty one, or it would be missing or look complete."""
    status: Status = "interrupted" if attempt.error in (INTERRUPTED, "") else "failed"
    for packet in transaction.packets(status="started"):
        transaction.save_packet(structs.replace(packet, status=status, error=attempt.error or INTERRUPTED))
    last = transaction.packets(1, started_at=attempt.started_at, origin=attempt.origin)
    if attempt.error and all(packet.status == "done" for packet in last):
        name = folders.fresh_name(group, attempt.started_at, transaction)
        run, model = last[0].run if last else name, group.settings.llm_model
        empty = PacketRun(name=name, run=run, origin=attempt.origin, started_at=attempt.started_at, details=Details())
        transaction.save_packet(structs.replace(empty, model=model, status=status, error=attempt.error))


def recount(group: Group, *, has_succeeded: bool = False) -> None:
    """Drop the attempts whose messages have all been read. One that had none goes with any run that succeeds."""
    with group.bookkeeping.reading() as reader:
        attempts = [attempt for attempt in reader.load_all(Attempt) if attempt.job not in (REVIEW, TIDY)]
    for attempt in attempts:
        work = Plan(group, window_of(attempt), last_seq=attempt.last_seq)
        with group.bookkeeping.writing() as transaction:
            if unread := work.messages + work.left:
                transaction.save(structs.replace(attempt, unread=unread))
            elif attempt.unread or has_succeeded:
                transaction.remove(attempt)


def record_leftovers(group: Group) -> None:
    """For the holder of the run lock, to whom every file is that of a run which has ended."""
    for path in (paths := files_in(group.folder)):
        attempt = JsonFile(path, Attempt, lambda: Attempt("")).read()
        if attempt.job and not _was_needless(group, attempt):
            record(group, attempt)
        path.unlink(missing_ok=True)
    if paths:
        recount(group)


def _was_needless(group: Group, attempt: Attempt) -> bool:
    """A bot that starts during an outage cannot tell which groups have had their night."""
    with group.bookkeeping.reading() as reader:
        served = reader.run_status().last_nightly
    night = next_fire(group.settings.dream_cron, group.settings.zone, served) if served else 0
    return attempt.origin == "nightly" and served < attempt.started_at and (night is None or attempt.started_at < night)


def is_running(group: Group) -> bool:
    """Call before showing runs. The system frees a dead process's lock, which tells it from a live one."""
    try:
        if files_in(group.folder):
            with run_lock(group, wait=0):
                record_leftovers(group)
    except BusyError:
        return True
    return False
