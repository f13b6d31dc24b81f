"""Read the text in a picture on this machine. One process does it, and lives only while pictures keep coming."""

import asyncio
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec

from ..errors import EvidenceError
from . import ceiling, child, ocr_worker
from .worker import Parsed

TIME_LIMIT = 180.0
"""Generous, since the process gets only the CPU time that others leave."""
IDLE_SECONDS = 30.0
_WATCH_SECONDS = 0.1
_REASONS = {
    "oversized": "图片太大",
    "corrupt": "图片已损坏或格式不支持",
    "animated": "不识别动图",
    "timeout": "识别超时",
    "crashed": "识别程序出错",
}


class Unreadable(EvidenceError):
    def __init__(self, reason: str, fault: str = "") -> None:
        detail = f" ({fault})" if fault else ""
        super().__init__(
            f"The picture cannot be read: {reason}{detail}.",
            _REASONS[reason],
            operator=f"图片读不出来：{_REASONS[reason]}{detail}。",
        )
        self.reason = reason
        self.fault = fault


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


async def read_picture(path: Path) -> str:
    """The text in reading order, which is empty if there is none. Raises `Unreadable`."""
    abandoned = threading.Event()
    try:
        parsed = await asyncio.wrap_future(_engine.turns.submit(_engine.read, path, abandoned))
    finally:
        abandoned.set()
    if parsed.status != "extracted":
        raise Unreadable(parsed.status, parsed.fault)
    return parsed.text


async def close() -> None:
    """End the process after the pictures that are still awaited. A later picture starts another."""
    await asyncio.wrap_future(_engine.turns.submit(_engine.stop))


class _Engine:
    """Its methods run on the one thread of `turns`, so pictures are read one at a time."""

    def __init__(self) -> None:
        self.turns = ThreadPoolExecutor(1, "ocr")
        self._listener = ThreadPoolExecutor(1, "ocr-answer")  # Windows cannot wait on a pipe with a time limit.
        self._process: subprocess.Popen[bytes] | None = None
        self._idle_timer: threading.Timer | None = None

    def read(self, path: Path, abandoned: threading.Event) -> Parsed:
        if self._idle_timer:
            self._idle_timer.cancel()
        is_used = bool(self._process)
        parsed = self._attempt(path, abandoned)
        if parsed.fault and is_used:  # What earlier pictures left in its memory is not this one's fault.
            self.stop()
            parsed = self._attempt(path, abandoned)
        if parsed.status == "timeout" or parsed.fault:
            self.stop()
        else:
            self._idle_timer = threading.Timer(IDLE_SECONDS, self.turns.submit, [self.stop])
            self._idle_timer.daemon = True
            self._idle_timer.start()
        return parsed

    def stop(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # Leaving closes the pipes and waits.
                process.kill()

    def _attempt(self, path: Path, abandoned: threading.Event) -> Parsed:
        try:
            self._process = self._process or child.start(ocr_worker.__name__, str(TIME_LIMIT), stdin=subprocess.PIPE)
            return self._watch(self._process, path, abandoned)
        except OSError as error:
            return Parsed("crashed", fault=type(error).__name__)

    def _watch(self, process: subprocess.Popen[bytes], path: Path, abandoned: threading.Event) -> Parsed:
        deadline = time.monotonic() + TIME_LIMIT
        answer = self._listener.submit(_ask, process, path)
        while not wait([answer], _WATCH_SECONDS).done:
            if ceiling.resident_bytes(process.pid) > ocr_worker.ALLOCATED_BYTES:
                return Parsed("oversized", fault="out of memory")
            if time.monotonic() > deadline or abandoned.is_set():
                return Parsed("timeout")
        return answer.result()


def _ask(process: subprocess.Popen[bytes], path: Path) -> Parsed:
    assert process.stdin and process.stdout
    process.stdin.write(bytes(path.absolute()).hex().encode() + b"\n")  # As hex, any name fits on a line.
    process.stdin.flush()
    for line in process.stdout:
        with suppress(msgspec.DecodeError):  # Native code may print too.
            return msgspec.json.decode(line, type=Parsed)
    return Parsed("crashed", fault=f"exit code {process.wait()}")


_engine = _Engine()
