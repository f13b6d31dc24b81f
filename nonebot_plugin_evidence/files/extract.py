"""Write `extracted.txt` and `summary.md` beside a file. Parsing runs in its own process, which a bad file may take down."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from ..text import inert, size_text, well_formed
from .parsers import Unread, parser_for
from .shelf import EXTRACTED, STATUS_NAMES, SUMMARY

TIME_LIMIT = 60
MAX_CHARACTERS = 2_000_000
_PREVIEW_CHARACTERS = 400
_OPENING_LINES = 8
_HEADINGS = 12
_HEADING = re.compile(r"(?:#{1,3} +|(?=第.{1,3}[章节部]|[一二三四五六七八九十]+、))(.{2,60})")


class Extraction(NamedTuple):
    status: str
    parser: str
    preview: str


def extract(original: Path) -> Extraction:
    """Blocks for up to TIME_LIMIT seconds."""
    parser = parser_for(original.name)
    status = _in_own_process(original) if parser else "unsupported"
    extracted = original.with_name(EXTRACTED)
    text = extracted.read_text("utf-8") if status in ("extracted", "listed") else ""
    if not text:
        extracted.unlink(missing_ok=True)
    result = Extraction(status, parser[0] if parser else "", _preview(text))
    original.with_name(SUMMARY).write_bytes(_summary(result, original.stat().st_size, text).encode())
    return result


def _in_own_process(original: Path) -> str:
    try:
        done = subprocess.run(
            [sys.executable, "-m", __name__, str(original)],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        return "timeout"
    return done.stdout.split()[-1].decode() if done.returncode == 0 else "corrupt"


def _preview(text: str) -> str:
    opening = " ".join(re.sub(r"(?m)^#+ ", "", text[: 10 * _PREVIEW_CHARACTERS]).split())
    if len(opening) <= _PREVIEW_CHARACTERS:
        return opening
    # Half a key or phone number would no longer be recognised by the masks.
    return re.sub(r"[!-~]{1,100}$", "", opening[:_PREVIEW_CHARACTERS]) + "…"


def _summary(result: Extraction, size: int, text: str) -> str:
    """It leaves out the file's name, since several uploads may share the content."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    parts = [
        "# 文件摘要",
        "",
        f"- 状态：{STATUS_NAMES[result.status]}",
        f"- 大小：{size_text(size)}",
        f"- 解析器：{result.parser or '无'}",
    ]
    if lines:
        cut = "（只提取了开头）" if len(text) >= MAX_CHARACTERS else ""
        parts.append(
            f"- 内容：{len(lines)} 个文件"
            if result.status == "listed"
            else f"- 内容：{len(lines)} 行，{len(text)} 字{cut}"
        )
    headings = [found[1] for line in lines if (found := _HEADING.fullmatch(line))] if result.parser != "text" else []
    for title, chosen in (("提纲", headings[:_HEADINGS]), ("开头", lines[:_OPENING_LINES])):
        if chosen:
            parts += ["", f"## {title}", "", *(f"- {inert(_preview(line))}" for line in chosen)]
    return "\n".join(parts) + "\n"


def _parse(original: Path) -> str:
    found = parser_for(original.name)
    if not found:
        return "unsupported"
    lines, size = [], 0
    try:
        for line in filter(str.strip, found[1](original)):
            lines.append(line)
            size += len(line) + 1
            if size >= MAX_CHARACTERS:
                break
    except Unread as unread:
        return str(unread)
    original.with_name(EXTRACTED).write_bytes(
        well_formed("".join(line + "\n" for line in lines)[:MAX_CHARACTERS]).encode()
    )
    return "empty" if not lines else "listed" if found[0] in ("zip", "tar") else "extracted"


if __name__ == "__main__":
    print("\n", _parse(Path(sys.argv[1])))
