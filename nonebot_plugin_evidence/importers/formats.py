"""Recognise an export by its content."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from ..decoding import open_text
from ..errors import InputError
from . import chatlab, chatrecorder, desktop, qce
from .entries import ExportEntry
from .streams import json_items

Reader = Callable[[Path, ZoneInfo], Iterator[ExportEntry]]
_HEAD_CHARACTERS = 65_536
_QCE_CHUNK = re.compile(r'\s*\{\s*"id"\s*:[^{}\n]*"sender"\s*:\s*\{')


def recognise(path: Path) -> tuple[Reader, Path]:
    if path.is_dir():
        if not (path / "manifest.json").is_file():
            raise InputError(
                f"{path} is a folder without the manifest.json of a qq-chat-exporter export.",
                operator=f"{path} 是目录，但里面没有 qq-chat-exporter 导出的 manifest.json。",
            )
        return qce.read_chunks, path / "manifest.json"
    if not path.is_file():
        raise InputError(f"There is no file {path}.", operator=f"找不到文件 {path}。")
    with path.open("rb") as binary:
        if binary.read(16) == b"SQLite format 3\0":
            return partial(chatrecorder.read, is_dump=False), path
    with open_text(path) as file:
        head = file.read(_HEAD_CHARACTERS)
    if not head.strip():
        raise InputError(f"{path.name} is empty.", operator=f"{path.name} 是空文件。")
    if _QCE_CHUNK.match(head):
        raise InputError(
            f"{path.name} is one chunk of a qq-chat-exporter export. Import the folder with manifest.json.",
            operator=f"{path.name} 只是 qq-chat-exporter 导出的一个分块。请导入 manifest.json 所在的目录。",
        )
    if reader := _by_head(head) or (head.lstrip().startswith("{") and _by_keys(path)):
        return reader, path
    raise InputError(
        f"{path.name} is not a chat export that can be read: "
        "QQ desktop text, qq-chat-exporter JSON, ChatLab JSON or JSONL, or a chatrecorder database.",
        operator=f"{path.name} 不是能读的聊天记录。支持的格式有：QQ 电脑版导出的文本、qq-chat-exporter 的 JSON、ChatLab 的 JSON 或 JSONL、chatrecorder 的数据库。",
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
