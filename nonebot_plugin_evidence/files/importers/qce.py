"""qq-chat-exporter: one JSON file (v4, v5, v6), or a folder of JSONL chunks."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ...errors import InputError
from ...journal.records import Record, Upload
from ...language.markup import mention, typed
from ...messages import say
from .entries import (
    Chat,
    ExportEntry,
    Unreadable,
    as_object,
    chat_of,
    entry,
    first_object,
    json_lines,
    json_messages,
    own_text,
    seconds_of,
    text_of,
    user_of,
    with_placeholders,
)

_NOT_SPOKEN = ("system", "isSystemMessage", "recalled", "isRecalled")
_ELEMENTS = {"image": "[图片]", "audio": "[语音]", "video": "[视频]", "forward": "[转发]", "file": "[文件]"}
_ELEMENTS |= {"face": "[表情]", "market_face": "[表情]", "json": "[分享]", "location": "[分享]"}
_KNOWN = {"text", "at", "reply", *_ELEMENTS}
_V5_REPLY = "type_3"
_V5_NOT_WORDS = {"type_7": "[分享]", "type_11": "[转发]", "type_17": "[分享]"}


def read_json(path: Path, zone: ZoneInfo) -> Iterator[ExportEntry]:
    chat = _chat(path)
    for place, message in json_messages(path):
        # v4 names the group in each message instead.
        receiver = as_object(as_object(message).get("receiver"))
        own = chat if chat.id else chat._replace(id=str(receiver.get("uid") or "").strip())
        yield entry(own, place, partial(_message, zone), message)


def read_chunks(manifest: Path, zone: ZoneInfo) -> Iterator[ExportEntry]:
    chat, listing = _chat(manifest), first_object(manifest, "chunked")
    if not isinstance(listing.get("chunks"), list):
        raise InputError(
            '{manifest} has no list "chunked.chunks", so this kind of export cannot be read.', manifest=manifest.name
        )
    for item in listing["chunks"]:
        listed = item if isinstance(item, dict) else {"file": item}
        chunk, count = _chunk(manifest, listed, str(listing.get("chunksDir") or "chunks")), 0
        for place, message in json_lines(chunk):
            count += 1
            yield entry(chat, f"{chunk.name}, {place}", partial(_message, zone), message)
        promised = listed.get("count", listed.get("messages"))
        if isinstance(promised, int) and count < promised:
            yield Unreadable(
                say("the end of {chunk}", chunk=chunk.name),
                say("it has {count} of the {promised} messages that are listed", count=count, promised=promised),
            )


def _chunk(manifest: Path, listed: dict[str, Any], subfolder: str) -> Path:
    name = listed.get("relativePath") or listed.get("file") or listed.get("fileName")
    if not name:
        raise InputError(
            '{manifest} lists a chunk without a "relativePath", "file" or "fileName".', manifest=manifest.name
        )
    folder = manifest.parent.resolve()
    for base in (folder, folder / subfolder):
        chunk = (base / str(name).replace("\\", "/")).resolve()
        if chunk.is_relative_to(folder) and chunk.is_file():
            return chunk
    raise InputError("{manifest} lists {name}, which is not in the export's folder.", manifest=manifest.name, name=name)


def _chat(path: Path) -> Chat:
    info = first_object(path, "chatInfo")
    return chat_of(info.get("peerUid"), info.get("name"), info.get("type"))


def _message(zone: ZoneInfo, message: object) -> Record | None:
    if not isinstance(message, dict):
        raise ValueError(say("it is not a JSON object"))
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
    return Record(
        kind="file" if file else "message",
        time=seconds_of(message.get("timestamp") or message["time"], zone),
        user=user_of(sender.get("uin") if str(sender.get("uin") or 0) != "0" else sender["uid"]),
        card=text_of(sender.get("groupCard")),
        nickname=text_of(sender.get("nickname") or sender.get("name")),
        text=_text(message, elements, reply),
        message_id=text_of(message.get("id") or message.get("messageId")),
        reply_to=text_of(reply.get("referencedMessageId") or reply.get("messageId")),
        file=file or None,
    )


def _text(message: dict[str, Any], elements: list[dict[str, Any]], reply: dict[str, Any]) -> str:
    content, kind = message["content"], str(message.get("type")).strip().lower()
    if kind in _V5_NOT_WORDS:
        return _V5_NOT_WORDS[kind]
    # v6's elements are the parts of the message, and tell a mention from a name.
    # v5's first element is the whole flattened message, and the others repeat its parts.
    first = _element(elements[0]).strip() if elements else ""
    is_flattened = first == typed(text_of(content.get("text"))).strip() and (
        kind.startswith("type_") or (len(elements) > 1 and elements[0]["type"] == "text")
    )
    are_known = all(str(element["type"]).strip().lower() in _KNOWN for element in elements)
    if are_known and not is_flattened and (text := "".join(map(_element, elements)).strip()):
        return text
    text = text_of(content["text"])
    if reply or kind == _V5_REPLY or not elements:
        text = own_text(text, text_of(reply.get("content")))
    faces = [element.get("data") or {} for element in elements if element["type"] in ("face", "market_face")]
    for face in content.get("emojis") or faces:
        text = text.replace(f"[{face.get('name')}]", "[表情]")
    return typed(with_placeholders(text))


def _element(element: dict[str, Any]) -> str:
    kind, data = str(element["type"]).strip().lower(), element.get("data") or {}
    if kind == "text":
        return typed(text_of(data["text"]))
    if kind == "at":
        user = text_of(data.get("uin"))
        return mention(user) if re.fullmatch(r"[1-9][0-9]*", user) else "@" + typed(text_of(data.get("name")))
    return _ELEMENTS.get(kind, "")
