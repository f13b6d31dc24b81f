"""Write `extracted.txt` and `summary.md` beside a file. Parsing runs in its own process, which a bad file may take down."""

import asyncio
import io
import logging
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..language.text import inert, size_text
from . import ceiling, child, worker
from .parsers import parser_for
from .passage_privacy import without_column_secrets
from .upload_store import EXTRACTED, PLACES, STATUS_NAMES, SUMMARY
from .worker import Parsed

TIME_LIMIT = 60.0
_WATCH_SECONDS = 0.01
_WATCHERS = ThreadPoolExecutor(2, "parser")
"""Each runs one parser at a time. Two at their ceiling leave half of a 2 GB server to the bot and the system."""
_PREVIEW_CHARACTERS = 400
_LINE_CHARACTERS = 160
_OPENING_LINES = 8
_HEADINGS = 12
_HEADING = re.compile(r"(?:#{1,3} +|(?=第.{1,3}[章节部]|[一二三四五六七八九十]+、))(.{2,60})")
log = logging.getLogger(__name__)


class Extraction(NamedTuple):
    status: str
    parser: str
    preview: str


async def extract(original: Path) -> Extraction:
    parser = parser_for(original.name)
    parsed = await in_own_process(original, parser) if parser else Parsed("unsupported")
    opening = await asyncio.to_thread(_write, original, parser, parsed)
    return Extraction(parsed.status, parser, _opening(opening, _PREVIEW_CHARACTERS))


async def in_own_process(original: Path, parser: str) -> Parsed:
    abandoned = threading.Event()
    try:
        parsed = await asyncio.get_running_loop().run_in_executor(_WATCHERS, _run, original, parser, abandoned)
    finally:
        abandoned.set()
    if parsed.status == "crashed":
        log.warning("The %s parser failed: %s.", parser, parsed.fault)
    return parsed


def _run(original: Path, parser: str, abandoned: threading.Event) -> Parsed:
    deadline, peak, output = time.monotonic() + TIME_LIMIT, 0, None
    with child.start(worker.__name__, str(original), parser, str(TIME_LIMIT)) as process:
        try:
            while output is None:
                peak = max(peak, ceiling.resident_bytes(process.pid))
                if peak > ceiling.RESIDENT_BYTES:
                    return Parsed("oversized")
                if time.monotonic() > deadline or abandoned.is_set():
                    return Parsed("timeout")
                with suppress(subprocess.TimeoutExpired):
                    output, _ = process.communicate(timeout=_WATCH_SECONDS)
        finally:
            process.kill()
    if process.returncode:
        parsed = Parsed("crashed", fault=f"exit code {process.returncode}")
    else:
        parsed = msgspec.json.decode(output.rpartition(b"\n")[2], type=Parsed)
    # Native code that is refused memory may abort, or blame the file.
    if parsed.status in ("crashed", "corrupt") and peak > ceiling.RESIDENT_BYTES / 2:
        return Parsed("oversized")
    return parsed


def _write(original: Path, parser: str, parsed: Parsed) -> str:
    """Returns the start of the text. Once its lines are run together, no mask could tell a column of passwords."""
    opening = without_column_secrets(parsed.text[: 10 * _PREVIEW_CHARACTERS], parsed.places, parser)
    original.with_name(SUMMARY).write_bytes(_summary(parser, parsed, opening, original.stat().st_size).encode())
    if parsed.text:
        original.with_name(EXTRACTED).write_bytes(parsed.text.encode())
        original.with_name(PLACES).write_bytes(msgspec.json.encode(parsed.places))
    return opening


def _opening(text: str, length: int) -> str:
    opening = " ".join(re.sub(r"(?m)^#+ ", "", text[: 10 * length]).split())
    if len(opening) <= length:
        return opening
    # Half a key or phone number would no longer be recognised by the masks.
    return re.sub(r"[\d -]{0,30}[!-~]{0,100}$", "", opening[:length]) + "…"


def _summary(parser: str, parsed: Parsed, opening: str, size: int) -> str:
    """It leaves out the file's name, since several uploads may share the content."""
    count = parsed.text.count("\n", 0, -1) + 1
    # Not a list, which for a million short lines would cost the bot 100 MB.
    for_headings, for_opening = (map(str.strip, io.StringIO(text)) for text in (parsed.text, opening))
    parts = [
        "# 文件摘要",
        "",
        f"- 状态：{STATUS_NAMES[parsed.status]}",
        f"- 大小：{size_text(size)}",
        f"- 解析器：{parser or '无'}",
    ]
    if parsed.text:
        amount = f"{count} 个文件" if parsed.status == "listed" else f"{count} 行，{len(parsed.text)} 字"
        parts.append(f"- 内容：{amount}" + ("（只提取了开头）" if parsed.is_cut else ""))
    # In code, `#` starts a comment.
    headings = (found[1] for line in for_headings if parser != "text" and (found := _HEADING.fullmatch(line)))
    for title, lines, most in (("提纲", headings, _HEADINGS), ("开头", for_opening, _OPENING_LINES)):
        if chosen := list(islice(lines, most)):
            parts += ["", f"## {title}", "", *(f"- {inert(_opening(line, _LINE_CHARACTERS))}" for line in chosen)]
    return "\n".join(parts) + "\n"
