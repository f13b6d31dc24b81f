"""Both ends of a process that reads strangers' files, and that such a file may take down."""

import errno
import faulthandler
import os
import signal
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import redirect_stdout, suppress
from pathlib import Path
from threading import Event
from typing import Any
from xml.etree.ElementTree import ParseError

import msgspec
import psutil

from .places import FilePlace

ALLOCATED_BYTES = 460_000_000
"""The system refuses to allocate more. What is left of the 500 MB is for the code of Python and the libraries."""
RESIDENT_BYTES = 440_000_000
"""The bot ends a process that holds more, so most never see an allocation fail. macOS has only this limit."""
_EXPAT_CODES = (1, 43)  # NO_MEMORY, AMPLIFICATION_LIMIT_BREACH
_WATCH_SECONDS = 0.01


class ReaderFailed(Exception):
    """The argument is the status, which says why."""


class Parsed(msgspec.Struct):
    status: str
    text: str = ""
    is_cut: bool = False
    fault: str = ""
    """Why the process is of no further use, for the log. Never an error's message, which may quote the file."""
    places: list[FilePlace] = []


async def in_turn(threads: Executor, read: Callable[[Event], Parsed]) -> Parsed:
    """The event tells `read` that nobody waits any more."""
    import asyncio  # The child starts sooner without it.

    try:
        return await asyncio.wrap_future(threads.submit(read, abandoned := Event()))
    finally:
        abandoned.set()


class Child:
    """It runs a module that calls `serve`. Not asyncio's subprocess, for which uvicorn may choose the wrong loop."""

    def __init__(self, module: str) -> None:
        self._command = [sys.executable, "-m", module]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._process)

    def read(self, path: Path, parser: str, seconds: float, most_bytes: int, abandoned: Event) -> Parsed:
        deadline, peak = time.monotonic() + seconds, 0
        process = self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # The libraries' warnings quote the file, and there may be no end of them.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # A bot may have added to the path.
        )
        with ThreadPoolExecutor(1) as listener:  # Windows cannot wait on a pipe with a time limit.
            answer = listener.submit(_ask, process, (os.fsencode(path.absolute()), parser, seconds))
            while not wait([answer], _WATCH_SECONDS).done:
                peak = max(peak, resident_bytes(process.pid))
                if peak > most_bytes or time.monotonic() > deadline or abandoned.is_set():
                    self.close()
                    return Parsed("oversized", fault="out of memory") if peak > most_bytes else Parsed("timeout")
        if (parsed := answer.result()).fault:
            self.close()
        # Native code that is refused memory may abort, blame the file, or go on without its text.
        if parser and parsed.status in ("crashed", "corrupt", "scanned") and peak > most_bytes / 2:
            return Parsed("oversized")
        return parsed

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # Leaving closes the pipes and waits.
                process.kill()


def _ask(process: subprocess.Popen[bytes], request: tuple[bytes, str, float]) -> Parsed:
    assert process.stdin and process.stdout
    with suppress(OSError):  # It has ended.
        process.stdin.write(msgspec.json.encode(request) + b"\n")
        process.stdin.flush()
        for line in process.stdout:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # Native code may print too.
                return msgspec.json.decode(line, type=Parsed)
    return Parsed("crashed", fault=f"exit code {process.wait()}")


def serve(read: Callable[[Path, str, float], Parsed], allocated_bytes: int) -> None:
    """The child's whole life: it answers each line of its input, and ends when that does."""
    # A signal that stops the bot must not pass for a bad file. The bot ends this process, or else its own timer does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    _limit_this_process(allocated_bytes)
    for line in sys.stdin.buffer:
        path, parser, seconds = msgspec.json.decode(line, type=tuple[bytes, str, float])
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        with redirect_stdout(sys.stderr):
            parsed = read(Path(os.fsdecode(path)), parser, seconds)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(b"\n" + msgspec.json.encode(parsed) + b"\n")
        sys.stdout.buffer.flush()


def _limit_this_process(allocated_bytes: int) -> None:
    if sys.platform == "win32":
        import win32api
        import win32job

        job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]  # The stub is wrong.
        limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
        limits["ProcessMemoryLimit"] = allocated_bytes
        limits["BasicLimitInformation"]["LimitFlags"] = (
            win32job.JOB_OBJECT_LIMIT_PROCESS_MEMORY | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
        )
        win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
        # The job outlives its handle for as long as it has a process.
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
    elif sys.platform != "darwin":
        import resource

        # Not RLIMIT_AS, which also counts address space that is only reserved, such as 64 MB for each thread.
        inherited, _ = resource.getrlimit(resource.RLIMIT_DATA)
        limit = allocated_bytes if inherited == resource.RLIM_INFINITY else min(inherited, allocated_bytes)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold the file's text.


def resident_bytes(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        # A virtual environment's python.exe only launches the real one.
        launched = process.children(recursive=True) if sys.platform == "win32" else []
        return sum(int(each.memory_info().rss) for each in (process, *launched))
    except psutil.Error:  # It has just ended.
        return 0


def failure_of(error: Exception, otherwise: Parsed) -> Parsed:
    if isinstance(error, ReaderFailed):
        return Parsed(str(error))
    if isinstance(error, ImportError):
        return Parsed("crashed", fault=f"cannot import {error.name}")
    return Parsed("oversized", fault="out of memory") if _is_out_of_room(error) else otherwise


def _is_out_of_room(error: BaseException | None) -> bool:
    """Each library has its own way to say that an allocation failed or that its own size limit was passed."""
    while error:
        if (
            isinstance(error, MemoryError)
            or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
            or (isinstance(error, zlib.error) and str(error).startswith(("Error -4 ", "Can't allocate")))
            or (isinstance(error, ParseError) and error.code in _EXPAT_CODES)
        ):
            return True
        error = error.__context__
    return False
