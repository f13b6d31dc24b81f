"""Turn a message's segments into normalised text. Whatever the protocol, they have the shape of OneBot's."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.json import Encoder

from ..language.markup import mention, typed
from ..language.text import well_formed
from .cards import CARD_TYPES, read_card
from .records import Upload

Segment = Mapping[str, Any]

_PLACEHOLDERS = {
    "face": "[表情]",
    "mface": "[表情]",
    "dice": "[表情]",
    "rps": "[表情]",
    "record": "[语音]",
    "video": "[视频]",
    "forward": "[转发]",
    "node": "[转发]",
    "redbag": "[红包]",
    "location": "[位置]",
    "contact": "[名片]",
    "music": "[音乐]",
    "poke": "[戳一戳]",
}
_encode = Encoder(enc_hook=str).encode


class MessageContent(NamedTuple):
    text: str
    reply_to: str
    file: Upload | None
    segments: Raw


def read_segments(segments: Sequence[Segment]) -> MessageContent:
    """Forwards and cards become placeholders, because their text is not the sender's own."""
    parts: list[str] = []
    reply_to, file = "", None
    has_text = any(segment.get("type") == "text" for segment in segments)
    for segment in segments:
        kind, data = segment.get("type"), segment.get("data") or {}
        if kind == "reply":
            reply_to = str(data.get("id") or "")
        elif kind == "file":
            file = read_upload(data)
        elif not (kind == "markdown" and has_text):  # A gateway repeats markdown as plain text.
            parts.append(_as_text(str(kind), data))
    raw = _as_json([_storable(segment) for segment in segments])
    text = well_formed("".join(parts)).strip() or ("[文件]" if file else "")
    return MessageContent(text, "" if reply_to == "0" else reply_to, file, Raw(raw))


def typed_in(segments: Sequence[Segment]) -> str:
    """Only the words and the mentions of members, as a command is read."""
    parts = (
        segment for segment in segments if segment["type"] in ("text", "at") and segment["data"].get("qq") != "all"
    )
    return "".join(_as_text(segment["type"], segment["data"]) for segment in parts)


def read_upload(data: Mapping[str, Any]) -> Upload:
    """Read a file segment or an upload notice. Each gateway names the fields differently."""

    def first(*names: str) -> str:
        return well_formed(next((str(data[name]) for name in names if data.get(name)), ""))

    def number(*names: str) -> int:
        return int(digits) if (digits := first(*names)).isdecimal() and len(digits) < 19 else 0

    url = first("url")
    return Upload(
        name=typed(first("file_name", "name", "file")) if not first("file").startswith("base64:") else "",
        size=number("file_size", "size"),
        id=first("file_id", "id", "path"),
        busid=number("busid"),
        url=url if url.startswith(("http://", "https://")) else "",
    )


def is_sticker(image: Mapping[str, Any]) -> bool:
    return bool(image.get("emoji_id")) or str(image.get("sub_type", image.get("subType"))) == "1"


def _as_text(kind: str, data: Mapping[str, Any]) -> str:
    if kind == "text":
        return typed(str(data.get("text") or ""))
    if kind == "at":
        user = str(data.get("qq"))
        return mention(user) if user.isascii() and user.isdigit() else "@全体成员" if user == "all" else ""
    if kind == "image":
        return "[表情]" if is_sticker(data) else "[图片]"
    if kind in CARD_TYPES:
        card = read_card(kind, data)
        if card and card.medium == "forward":
            return "[转发]"
        title = re.sub(r"[\[\]]", "", card.title)[:200] if card else ""
        return f"[分享：{title}]" if title else "[分享]"
    return _PLACEHOLDERS.get(kind, "[其他消息]")


def _as_json(segments: list[Segment]) -> bytes:
    """NoneBot lets NaN and lone surrogates through, and either would make the record's line unreadable."""
    try:
        return _encode(segments)
    except UnicodeEncodeError:
        return _encode(json.loads(well_formed(json.dumps(segments, ensure_ascii=False, default=str))))


def _storable(segment: Segment) -> Segment:
    """Leave out inlined media and forwarded chats: the first is bulky, the second holds other people's words."""
    data = {
        name: "base64://" if isinstance(value, str) and value.startswith("base64://") and name != "text" else value
        for name, value in (segment.get("data") or {}).items()
        if not (name == "content" and segment.get("type") in ("forward", "node"))
    }
    return {"type": segment.get("type"), "data": data}
