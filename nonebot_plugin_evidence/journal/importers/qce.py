"""qq-chat-exporter: one JSON file (v4, v5, v6), or a folder of JSONL chunks."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ...errors import InputError
from ..records import Record, Upload, mention, typed
from .chatlab import QUOTE
from .entries import Chat, Entry, Unreadable, entry, first_object, json_items, json_lines, seconds_of, text_of, user_of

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
_MEDIA = re.compile(r"\[(图片|表情|语音|视频|文件)[:：][^\]]*\]")
_OTHERS_TEXT = re.compile(r"\[(?:合并转发|转发消息|聊天记录|卡片消息).*", re.DOTALL)


def read_json(path: Path, zone: ZoneInfo) -> Iterator[Entry]:
    chat = _chat(path)
    for number, message in enumerate(json_items(path, "messages.item"), 1):
        # v4 names the group in each message instead.
        receiver = first_object([message.get("receiver")] if isinstance(message, dict) else [])
        own = chat._replace(id=chat.id or str(receiver.get("uid") or ""))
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
    return Chat(str(info.get("peerUid") or ""), str(info.get("name") or ""), is_group)


def _message(zone: ZoneInfo, message: dict[str, Any]) -> Record | None:
    if any(
        message.get(flag) in (True, "true", "True", "TRUE")
        for flag in ("system", "isSystemMessage", "recalled", "isRecalled")
    ):
        return None
    sender, content = message["sender"], message["content"]
    elements = content.get("elements") or []
    reply = content.get("reply") or next((e.get("data") for e in elements if e.get("type") == "reply"), None) or {}
    upload = next((r for r in content.get("resources") or [] if r.get("type") == "file"), None)
    file = upload and Upload(
        typed(text_of(upload.get("filename") or upload.get("fileName"))),
        int(upload.get("size") or upload.get("fileSize") or 0),
    )
    return Record(
        kind="file" if file else "message",
        time=seconds_of(message.get("timestamp") or message["time"], zone),
        user=user_of(sender.get("uin") if str(sender.get("uin") or 0) != "0" else sender["uid"]),
        card=text_of(sender.get("groupCard")),
        nickname=text_of(sender.get("nickname") or sender.get("name")),
        text=("".join(map(_element, elements)) if elements else _own_text(text_of(content["text"]), reply)).strip(),
        message_id=text_of(message.get("id") or message.get("messageId")),
        reply_to=text_of(reply.get("referencedMessageId") or reply.get("messageId")),
        file=file or None,
    )


def _element(element: dict[str, Any]) -> str:
    kind, data = element.get("type"), element.get("data") or {}
    if kind == "text":
        return typed(text_of(data.get("text")))
    if kind == "at":
        user = text_of(data.get("uin"))
        return mention(user) if re.fullmatch(r"[1-9][0-9]*", user) else "@" + typed(text_of(data.get("name")))
    return _ELEMENTS.get(str(kind), "")


def _own_text(text: str, reply: dict[str, Any]) -> str:
    # The quoted words go first, since brackets among them would hide where the quotation ends.
    if quoted := text_of(reply.get("content")):
        text = text.replace(quoted, "", 1) if text.lstrip().startswith("[回复") else text
    return typed(_OTHERS_TEXT.sub("[转发]", _MEDIA.sub(r"[\1]", QUOTE.sub("", text))))
