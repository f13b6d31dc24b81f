"""qq-chat-exporter: one JSON file (v4, v5, v6), or a folder of JSONL chunks."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ...errors import InputError
from ..records import Record, Upload, mention, typed
from .entries import Chat, Entry, Unreadable, entry, first_object, json_items, json_lines, seconds_of, text_of, user_of
from .markup import own_text

_NOT_SPOKEN = ("system", "isSystemMessage", "recalled", "isRecalled")
_ELEMENTS = {
    "image": "[图片]",
    "face": "[表情]",
    "market_face": "[表情]",
    "audio": "[语音]",
    "video": "[视频]",
    "forward": "[转发]",
    "json": "[分享]",
    "file": "[文件]",
}


def read_json(path: Path, zone: ZoneInfo) -> Iterator[Entry]:
    chat = _chat(path)
    for number, message in enumerate(json_items(path, "messages.item"), 1):
        # v4 names the group in each message instead.
        receiver = first_object([message.get("receiver")] if isinstance(message, dict) else [])
        own = chat if chat.id else chat._replace(id=str(receiver.get("uid") or "").strip())
        yield entry(own, f"message {number}", partial(_message, zone), message)


def read_chunks(manifest: Path, zone: ZoneInfo) -> Iterator[Entry]:
    chat, folder = _chat(manifest), manifest.parent.resolve()
    for name in json_items(manifest, "chunked.chunks.item.relativePath"):
        chunk = (folder / str(name).replace("\\", "/")).resolve()
        if not chunk.is_relative_to(folder) or not chunk.is_file():
            raise InputError(f"{manifest.name} lists {name}, which is not in the export's folder.")
        for line in json_lines(chunk):
            if isinstance(line, Unreadable):
                yield line._replace(place=f"{chunk.name}, {line.place}")
            else:
                yield entry(chat, f"{chunk.name}, {line[0]}", partial(_message, zone), line[1])


def _chat(path: Path) -> Chat:
    info = first_object(json_items(path, "chatInfo"))
    is_group = str(info.get("type") or "group").strip().lower() == "group"
    return Chat(str(info.get("peerUid") or "").strip(), str(info.get("name") or ""), is_group)


def _message(zone: ZoneInfo, message: dict[str, Any]) -> Record | None:
    if any(str(message.get(flag)).strip().lower() in ("true", "1") for flag in _NOT_SPOKEN):
        return None
    sender, content = message["sender"], message["content"]
    elements = content.get("elements") or []
    reply = content.get("reply") or next((e.get("data") for e in elements if e.get("type") == "reply"), None) or {}
    upload = next((r for r in content.get("resources") or [] if r.get("type") == "file"), None)
    file = upload and Upload(
        typed(text_of(upload.get("filename") or upload.get("fileName"))),
        int(upload.get("size") or upload.get("fileSize") or 0),
    )
    # The elements tell a mention from a name. The flattened text serves where there are none of a known type.
    text = "".join(map(_element, elements)).strip()
    text = text or typed(own_text(text_of(content["text"]), text_of(reply.get("content"))))
    return Record(
        kind="file" if file else "message",
        time=seconds_of(message.get("timestamp") or message["time"], zone),
        user=user_of(sender.get("uin") if str(sender.get("uin") or 0) != "0" else sender["uid"]),
        card=text_of(sender.get("groupCard")),
        nickname=text_of(sender.get("nickname") or sender.get("name")),
        text=text,
        message_id=text_of(message.get("id") or message.get("messageId")),
        reply_to=text_of(reply.get("referencedMessageId") or reply.get("messageId")),
        file=file or None,
    )


def _element(element: dict[str, Any]) -> str:
    kind, data = str(element["type"]).strip().lower(), element.get("data") or {}
    if kind == "text":
        return typed(text_of(data["text"]))
    if kind == "at":
        user = text_of(data.get("uin"))
        return mention(user) if re.fullmatch(r"[1-9][0-9]*", user) else "@" + typed(text_of(data.get("name")))
    return _ELEMENTS.get(kind, "")
