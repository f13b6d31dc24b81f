"""Write `extracted.txt` and `summary.md` beside a file. Parsing runs in its own process, which a bad file may take down."""

import asyncio
import logging
import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..text import inert, size_text
from . import worker
from .parsers import parser_for
from .shelf import EXTRACTED, STATUS_NAMES, SUMMARY
from .worker import Parsed

TIME_LIMIT = 60.0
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
    parsed = await _in_own_process(original, parser) if parser else Parsed("unsupported")
    await asyncio.to_thread(_write, original, parser, parsed)
    return Extraction(parsed.status, parser, _opening(parsed.text, _PREVIEW_CHARACTERS))


async def _in_own_process(original: Path, parser: str) -> Parsed:
    # Not asyncio's subprocess, which needs an event loop that uvicorn does not always choose on Windows.
    process = await asyncio.to_thread(_start, original, parser)
    try:
        output, errors = await asyncio.to_thread(process.communicate, None, TIME_LIMIT)
    except subprocess.TimeoutExpired:
        process.kill()
        await asyncio.to_thread(process.communicate)
        return Parsed("timeout")
    finally:
        process.kill()
    if process.returncode:
        cause = errors.decode("utf-8", "replace").strip().rpartition("\n")[2][:200]
        log.warning("The %s parser ended with code %d. %s", parser, process.returncode, cause)
        return Parsed("crashed")
    return msgspec.json.decode(output.rpartition(b"\n")[2], type=Parsed)


def _start(original: Path, parser: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", worker.__name__, str(original), parser, str(TIME_LIMIT)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # A bot may have added to the path.
    )


def _write(original: Path, parser: str, parsed: Parsed) -> None:
    original.with_name(SUMMARY).write_bytes(_summary(parser, parsed, original.stat().st_size).encode())
    if parsed.text:
        original.with_name(EXTRACTED).write_bytes(parsed.text.encode())


def _opening(text: str, length: int) -> str:
    opening = " ".join(re.sub(r"(?m)^#+ ", "", text[: 10 * length]).split())
    if len(opening) <= length:
        return opening
    # Half a key or phone number would no longer be recognised by the masks.
    return re.sub(r"[\d -]{0,30}[!-~]{0,100}$", "", opening[:length]) + "…"


def _summary(parser: str, parsed: Parsed, size: int) -> str:
    """It leaves out the file's name, since several uploads may share the content."""
    lines = [line.strip() for line in parsed.text.splitlines()]
    parts = [
        "# 文件摘要",
        "",
        f"- 状态：{STATUS_NAMES[parsed.status]}",
        f"- 大小：{size_text(size)}",
        f"- 解析器：{parser or '无'}",
    ]
    if lines:
        amount = f"{len(lines)} 个文件" if parsed.status == "listed" else f"{len(lines)} 行，{len(parsed.text)} 字"
        parts.append(f"- 内容：{amount}" + ("（只提取了开头）" if parsed.is_cut else ""))
    # In code, `#` starts a comment.
    headings = (found[1] for line in lines if parser != "text" and (found := _HEADING.fullmatch(line)))
    for title, chosen in (("提纲", list(islice(headings, _HEADINGS))), ("开头", lines[:_OPENING_LINES])):
        if chosen:
            parts += ["", f"## {title}", "", *(f"- {inert(_opening(line, _LINE_CHARACTERS))}" for line in chosen)]
    return "\n".join(parts) + "\n"
