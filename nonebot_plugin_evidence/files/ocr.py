"""Read the text in a picture on this machine. One process does it, and lives only while pictures keep coming."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from ..errors import EvidenceError
from ..messages import OperatorLine
from .child import Child, Parsed, in_turn

TIME_LIMIT = 180.0
"""Generous, since the process gets only the CPU time that others leave."""
IDLE_SECONDS = 30.0
ALLOCATED_BYTES = 700_000_000
_REASONS = {
    "oversized": "图片太大",
    "corrupt": "图片已损坏或格式不支持",
    "animated": "不识别动图",
    "timeout": "识别超时",
    "crashed": "识别程序出错",
}


class UnreadablePicture(EvidenceError):
    def __init__(self, reason: str, fault: str = "") -> None:
        detail = f" ({fault})" if fault else ""
        cause = OperatorLine(reason, untranslated=_REASONS[reason])
        super().__init__("The picture cannot be read: {cause}{detail}.", cause.chinese, cause=cause, detail=detail)
        self.reason = reason
        self.fault = fault


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


async def read_picture(path: Path) -> str:
    """The text in reading order, which is empty if there is none. Raises `UnreadablePicture`."""
    parsed = await in_turn(_engine.turns, lambda abandoned: _engine.read(path, abandoned))
    if parsed.status != "extracted":
        raise UnreadablePicture(parsed.status, parsed.fault)
    return parsed.text


async def close() -> None:
    """End the process after the pictures that are still awaited. A later picture starts another."""
    await asyncio.wrap_future(_engine.turns.submit(_engine.stop))


class _Engine:
    """Its methods run on the one thread of `turns`, so pictures are read one at a time."""

    def __init__(self) -> None:
        self.turns = ThreadPoolExecutor(1, "ocr")
        self._child = Child(f"{__package__}.ocr_worker")
        self._idle_timer = threading.Timer(0, self.stop)

    def read(self, path: Path, abandoned: threading.Event) -> Parsed:
        self._idle_timer.cancel()
        # What earlier pictures left in its memory is not this one's fault, so a used process gets a second try.
        for _ in range(1 + self._child.is_running):
            try:
                parsed = self._child.read(path, "", TIME_LIMIT, ALLOCATED_BYTES, abandoned)
            except OSError as error:  # It could not be started.
                parsed = Parsed("crashed", fault=type(error).__name__)
            if not parsed.fault:
                break
        self._idle_timer = threading.Timer(IDLE_SECONDS, self.turns.submit, [self.stop])
        self._idle_timer.daemon = True
        self._idle_timer.start()
        return parsed

    def stop(self) -> None:
        self._idle_timer.cancel()
        self._child.close()


_engine = _Engine()
