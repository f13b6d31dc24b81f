"""Recognise an export by its content."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from ...errors import InputError
from ...system.decoding import open_text
from . import chatlab, chatrecorder, desktop, qce
from .entries import ExportEntry
from .streams import json_items

Reader = Callable[[Path, ZoneInfo], Iterator[ExportEntry]]
_HEAD_CHARACTERS = 65_536
_QCE_CHUNK = re.compile(r'\s*\{\s*"id"\s*:[^{}\n]*"sender"\s*:\s*\{')


def recognise(path: Path) -> tuple[Reader, Path]:
    if path.is_dir():
        if not (path / "manifest.json").is_file():
            raise InputError("{path} is a folder without the manifest.json of a qq-chat-exporter export.", path=path)
        return qce.read_chunks, path / "manifest.json"
    if not path.is_file():
        raise InputError("There is no file {path}.", path=path)
    with path.open("rb") as binary:
        if binary.read(16) == b"SQLite format 3\0":
            return partial(chatrecorder.read, is_dump=False), path
    with open_text(path) as file:
        head = file.read(_HEAD_CHARACTERS)
    if not head.strip():
        raise InputError("{path} is empty.", path=path.name)
    if _QCE_CHUNK.match(head):
        raise InputError(
            "{path} is one chunk of a qq-chat-exporter export. Import the folder with manifest.json.", path=path.name
        )
    if reader := _by_head(head) or (head.lstrip().startswith("{") and _by_keys(path)):
        return reader, path
    raise InputError(
        "{path} is not a chat export that can be read: QQ desktop text, qq-chat-exporter JSON, ChatLab JSON or JSONL, or a chatrecorder database.",
        path=path.name,
    )


def _by_head(head: str) -> Reader | None:
    if re.search(r"^[ \t]*消息(?:对象|分组)[:：]", head, re.MULTILINE):
        return desktop.read
    if re.search(r'^\s*\{.*"_type"\s*:\s*"(?:header|member|message)"', head[:8192], re.MULTILINE | re.IGNORECASE):
        return chatlab.read_jsonl
    if head.lstrip().startswith(("{", "[")):
        return None
    if re.search(r"^CREATE TABLE ", head, re.MULTILINE):
        return partial(chatrecorder.read, is_dump=True)
    return desktop.read if any(map(desktop.HEADER.fullmatch, head.splitlines()[:50])) else None


def _by_keys(path: Path) -> Reader | None:
    message = next(json_items(path, "messages.item"), None)
    if isinstance(message, dict):
        return qce.read_json if isinstance(message.get("sender"), dict) else chatlab.read_json
    if next(json_items(path, "chunked"), None):
        return qce.read_chunks
    if next(json_items(path, "chatInfo"), None):
        return qce.read_json
    return chatlab.read_json if next(json_items(path, "chatlab"), None) else None
