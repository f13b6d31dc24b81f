"""A run is on record from its start until what it set out to read has been read, so none can end unnoticed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b

from filelock import Timeout
from msgspec import structs

from ..bilingual import os_cause
from ..disk import lock_at
from ..errors import BusyError, StorageError
from ..journal.shards import shard_named
from ..journal.window import Window
from ..memory.rows import Attempt
from ..memory.runs import Details, PacketRun, Status
from ..workspace import Group
from . import folders
from .batches import Plan, WindowPlan, read_up_to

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
            f"Group {group.id} is being dreamt right now.",
            "本群正在整理，请等这一次结束",
            operator=f"群 {group.id} 正在整理，请等这一次结束。",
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
        f"Cannot write in {group.folder}: {error.strerror or error}.",
        "数据目录写不进去，请检查磁盘空间和权限",
        operator=f"无法写入 {group.folder}：{os_cause(error)}。",
    )


def window_of(attempt: Attempt) -> Window:
    return Window(attempt.since, attempt.until, tuple(filter(None, map(shard_named, attempt.shards.split()))))


def begin(group: Group, work: Plan, now: int) -> Attempt:
    """A window takes over from every unfinished one that lies within it."""
    attempt = Attempt("", now, work.messages + work.left)
    if isinstance(work, WindowPlan):
        window, extent = work.window, work.extent
        attempt = structs.replace(
            attempt,
            window_key=blake2b(repr(window).encode(), digest_size=8).hexdigest(),
            since=window.since,
            until=window.until,
            shards=" ".join(shard.name for shard in window.shards),
            **structs.asdict(extent),
        )
        attempt.is_repeat = attempt.is_behind(read_up_to(group))
    with group.bookkeeping.writing() as transaction:
        for earlier in transaction.load_all(Attempt):
            if earlier.window_key and isinstance(work, WindowPlan) and _lies_within(group, earlier, work.window):
                transaction.remove(earlier)
        transaction.save(attempt)
    return attempt


def _lies_within(group: Group, attempt: Attempt, window: Window) -> bool:
    if not window.since <= attempt.first_said <= attempt.last_said <= window.end:
        return False
    shards = window_of(attempt).shards or group.journal.shards(attempt.first_said, attempt.last_said)
    return not window.shards or set(shards) <= set(window.shards)


def end(group: Group, error: str, status: Status = "failed") -> None:
    """For the holder of the run lock. Only a window stays on record: new messages have the cursor."""
    cursor = read_up_to(group)
    with group.bookkeeping.reading() as reader:
        attempts = reader.load_all(Attempt)
    for attempt in attempts:
        if attempt.is_running and attempt.unread and error:
            _stop_packets(group, attempt, error, status)
        is_read = not attempt.unread or (attempt.is_behind(cursor) and not attempt.is_repeat)
        with group.bookkeeping.writing() as transaction:
            if is_read or not attempt.window_key:
                transaction.remove(attempt)
            elif attempt.is_running:
                transaction.save(structs.replace(attempt, is_running=False, error=error))


def _stop_packets(group: Group, attempt: Attempt, error: str, status: Status) -> None:
    """A run that stopped between two packets gets an empty one, or it would look complete."""
    name = folders.fresh_name(group, attempt.started_at)
    with group.bookkeeping.writing() as transaction:
        for packet in transaction.packets(status="started"):
            transaction.save_packet(structs.replace(packet, status=status, error=error))
        for last in transaction.packets(1, started_at=attempt.started_at):
            if last.status == "done":
                empty = PacketRun(
                    name=name, run=last.run, origin=last.origin, started_at=last.started_at, details=Details()
                )
                transaction.save_packet(structs.replace(empty, model=last.model, status=status, error=error))


def close_killed(group: Group) -> None:
    """For the holder of the run lock, to whom any run that is still on record as running is dead."""
    if not (running := _running(group)):
        return
    end(group, INTERRUPTED, "interrupted")
    if running.unread:
        with group.bookkeeping.writing() as transaction:
            failures = transaction.run_status().failures + 1
            transaction.set_run_status(last_attempt=running.started_at, failures=failures, last_error=INTERRUPTED)


def notice_killed(group: Group) -> None:
    """Call before showing runs. The system frees a dead process's lock, which tells it from a live one."""
    if _running(group):
        with suppress(BusyError), run_lock(group, wait=0):
            close_killed(group)


def _running(group: Group) -> Attempt | None:
    with group.bookkeeping.reading() as reader:
        return next((attempt for attempt in reader.load_all(Attempt) if attempt.is_running), None)
