"""Write `extracted.txt` and `summary.md` beside a file. Parsing runs in its own process, which a bad file may take down."""

import io
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from threading import Event
from typing import NamedTuple

import msgspec

from ..language.text import inert, size_text
from ..system.threads import in_thread
from . import ceiling, worker
from .child import Child, Parsed, in_turn
from .parsers import parser_for
from .passage_privacy import without_column_secrets
from .upload_store import EXTRACTED, PLACES, STATUS_NAMES, SUMMARY

TIME_LIMIT = 60.0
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
    is_cut: bool
    contents: dict[str, bytes]
    """The files to keep beside the original."""


async def extract(original: Path) -> Extraction:
    found = await read(original, original.name)
    for name, content in found.contents.items():
        await in_thread(original.with_name(name).write_bytes, content)
    return found


async def read(original: Path, name: str) -> Extraction:
    def in_own_process(abandoned: Event) -> Parsed:
        with closing(Child(worker.__name__)) as child:
            return child.read(original, parser, TIME_LIMIT, ceiling.RESIDENT_BYTES, abandoned)

    parsed = await in_turn(_WATCHERS, in_own_process) if (parser := parser_for(name)) else Parsed("unsupported")
    if parsed.status == "crashed":
        log.warning("The %s parser failed: %s.", parser, parsed.fault)
    return await in_thread(extraction_of, original, parser, parsed)


def extraction_of(original: Path, parser: str, parsed: Parsed) -> Extraction:
    # Once the lines are run together, no mask could tell a column of passwords.
    opening = without_column_secrets(parsed.text[: 10 * _PREVIEW_CHARACTERS], parsed.places, parser)
    contents = {PLACES: msgspec.json.encode(parsed.places), EXTRACTED: parsed.text.encode()} if parsed.text else {}
    contents[SUMMARY] = _summary(parser, parsed, opening, original.stat().st_size).encode()
    return Extraction(parsed.status, parser, _opening(opening, _PREVIEW_CHARACTERS), parsed.is_cut, contents)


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
