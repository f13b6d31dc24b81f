"""Turn Milky's events and sends into ours. The journal's segments have OneBot's shape."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from nonebot.adapters import Event
from nonebot.adapters.milky import Message
from nonebot.adapters.milky import event as milky

from ...journal.records import Record
from ...journal.segments import Segment, read_upload
from ...memory.workspace import PRIVATE
from ..protocol import ChatEvent, Replied
from ..results import Json, message_record, seconds_of

HASH_SEPARATOR = "|"
"""In the id of a file from a private chat, whose link needs its hash too."""
_SEGMENTS = {
    "text": ("text", {"text": "text"}),
    "mention": ("at", {"qq": "user_id"}),
    "reply": ("reply", {"id": "message_seq"}),
    "face": ("face", {"id": "face_id"}),
    "market_face": ("mface", {"summary": "summary"}),
    "image": ("image", {"file": "resource_id", "url": "temp_url"}),
    "record": ("record", {"file": "resource_id"}),
    "video": ("video", {"file": "resource_id"}),
    "file": ("file", {"file_id": "file_id", "file_name": "file_name", "file_size": "file_size"}),
    "forward": ("forward", {"id": "forward_id"}),
    "light_app": ("json", {"data": "json_payload"}),
    "xml": ("xml", {"data": "xml_payload"}),
    "markdown": ("markdown", {"content": "content"}),
}
"""Our type, and where each of our fields comes from. The rest is dropped: a reply or a forward quotes others' words."""


def heard(event: Event) -> ChatEvent | None:
    if not isinstance(event, milky.Event):
        return None
    if isinstance(event, milky.MessageEvent):
        return _message(event)
    data: Any = event.data
    fields: dict[str, Any]
    if isinstance(event, milky.MessageRecallEvent):
        fields = {"kind": "recall", "user": str(data.sender_id), "message_id": str(data.message_seq)}
    elif isinstance(event, milky.GroupEssenceMessageChangeEvent):
        fields = {"kind": "essence", "text": "add" if data.is_set else "delete", "message_id": str(data.message_seq)}
    elif isinstance(event, milky.GroupFileUploadEvent):
        fields = {"kind": "file", "user": str(data.user_id), "text": "[文件]", "file": read_upload(vars(data))}
    elif isinstance(event, milky.GroupMemberIncreaseEvent) and data.user_id != event.self_id:
        fields = {"kind": "join", "user": str(data.user_id)}
    elif isinstance(event, milky.GroupMemberDecreaseEvent) and data.user_id != event.self_id:
        fields = {"kind": "leave", "user": str(data.user_id)}
    else:
        return None
    return ChatEvent(
        _scope(data) if fields["kind"] == "recall" else str(data.group_id),
        "other" if fields["kind"] in ("essence", "file") else fields["kind"],
        fields.get("user", ""),
        fields.get("message_id", ""),
        lambda now: Record(time=seconds_of(event.time, now), bot=str(event.self_id), **fields),
    )


def _message(event: milky.MessageEvent) -> ChatEvent:
    data, reply, account = event.data, event.reply, str(event.self_id)
    sender = data.group_member or data.friend
    fields = {**vars(data), "group_member": sender and vars(sender)}
    original = [(segment["type"], segment["data"]) for segment in data.segments]
    return ChatEvent(
        _scope(data),
        "other" if data.sender_id == event.self_id else "message",
        str(data.sender_id),
        str(data.message_seq),
        partial(record_of, account, fields, to_me=event.to_me),
        time=seconds_of(data.time),
        role=data.group_member.role if data.group_member else "",
        segments=segments_of(event.message),
        is_addressed=event.to_me,
        mentions_bot=any(kind == "mention" and str(part.get("user_id")) == account for kind, part in original),
        reply_to=next((str(part["message_seq"]) for kind, part in original if kind == "reply"), ""),
        replied=Replied(str(reply.sender_id), reply.time, segments_of(reply.segments)) if reply else None,
        via_group=str(data.group.group_id) if data.message_scene == "temp" and data.group else "",
    )


def sent(account: str, api: str, data: Json, result: Any, began: int) -> ChatEvent | None:
    if api not in ("send_group_message", "send_private_message"):
        return None
    scope = str(data.get("group_id") or f"{PRIVATE}{data.get('user_id')}")
    sequence = str(getattr(result, "message_seq", ""))
    fields = {"peer_id": scope, "sender_id": account, "message_seq": sequence, "time": began}
    fields["segments"] = Message(data.get("message"))
    return ChatEvent(scope, "other", account, sequence, partial(record_of, account, fields))


def record_of(account: str, message: Json, now: int, **more: Any) -> Record:
    """The time is the message's own. That of its event is the gateway's."""
    group, user, sender = str(message["peer_id"]), str(message["sender_id"]), message.get("group_member") or {}
    about = {"time": seconds_of(message["time"], now), "message_id": str(message["message_seq"]), "bot": account}
    return message_record(group, user, sender, segments_of(message["segments"]), **about, **more)


def segments_of(segments: Iterable[Any]) -> list[Segment]:
    """From the wire, or from the adapter's objects."""
    return [_segment(s["type"], s["data"]) if isinstance(s, Mapping) else _segment(s.type, s.data) for s in segments]


def _segment(kind: str, given: Json) -> Segment:
    if kind == "mention_all":
        return {"type": "at", "data": {"qq": "all"}}
    ours, sources = _SEGMENTS.get(kind, (kind, {}))
    data = {name: str(given[source]) for name, source in sources.items() if given.get(source) is not None}
    if given.get("sub_type") == "sticker":
        data["sub_type"] = "1"
    if kind == "file" and given.get("file_hash"):
        data["file_id"] += HASH_SEPARATOR + given["file_hash"]
    return {"type": ours, "data": data}


def _scope(data: Any) -> str:
    return f"{'' if data.message_scene == 'group' else PRIVATE}{data.peer_id}"
