"""Turn OneBot's events and sends into ours."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

from nonebot.adapters import Event
from nonebot.adapters.onebot.v11 import Message, MessageEvent, MessageSegment

from ...journal.records import ANONYMOUS, Record
from ...journal.segments import Segment, read_upload
from ...memory.workspace import PRIVATE
from ..protocol import ChatEvent, Replied
from ..results import Json, message_record, seconds_of, text_of

_SENDING_APIS = {f"send_{to}{what}msg" for to in ("", "group_", "private_") for what in ("", "forward_")}
_NOTICES: dict[str, Literal["recall", "join", "leave", "other"]] = {
    "group_upload": "other",
    "essence": "other",
    "group_recall": "recall",
    "friend_recall": "recall",
    "group_increase": "join",
    "group_decrease": "leave",
}


def heard(event: Event) -> ChatEvent | None:
    # An event that fails validation arrives as a bare class, with its fields as extras.
    found = _event({**vars(event), **(event.model_extra or {})})
    if not found or not isinstance(event, MessageEvent):
        return found
    original, reply = event.original_message, event.reply
    # A temporary session names the group that it was opened from, in one of two places.
    is_temporary = event.message_type == "private"
    via = is_temporary and (getattr(event, "group_id", None) or getattr(event.sender, "group_id", None))
    return found._replace(
        kind="message",
        time=seconds_of(event.time),
        role=event.sender.role or "",
        segments=segments_of(event.message),
        is_addressed=event.to_me,
        mentions_bot=event.to_me and any(str(part.data.get("qq")) == str(event.self_id) for part in original),
        reply_to=next((str(part.data.get("id")) for part in original if part.type == "reply"), ""),
        replied=Replied(str(reply.sender.user_id or ""), reply.time, segments_of(reply.message)) if reply else None,
        via_group=str(via or ""),
    )


def sent(account: str, api: str, data: Json, result: Any, began: int) -> ChatEvent | None:
    """In the shape of the event that some gateways report for it."""
    if api not in _SENDING_APIS:
        return None
    message = data.get("message")
    if isinstance(message, str) and data.get("auto_escape"):
        message = MessageSegment.text(message)
    elif isinstance(message, list):
        message = list(message)  # It is read later, and its sender may go on to change it.
    # A private message to a temporary session names the group too.
    is_group = data.get("group_id") and not data.get("user_id")
    fields = {
        "message_type": data.get("message_type") or ("group" if is_group else "private"),
        "group_id": data.get("group_id"),
        "target_id": data.get("user_id"),
        "user_id": account,
        "self_id": account,
        "time": began,
        "message": MessageSegment("forward") if message is None else message,
        "message_id": result.get("message_id") if isinstance(result, Mapping) else None,
    }
    return _event(fields)


def _event(fields: Json) -> ChatEvent | None:
    kind, is_own = None, str(fields.get("user_id")) == str(fields.get("self_id"))
    if fields.get("post_type") == "notice":
        kind, is_private = _NOTICES.get(str(fields.get("notice_type"))), fields.get("notice_type") == "friend_recall"
        # When the bot is kicked or the group disbanded, a gateway may name whoever did it.
        if not kind or (kind in ("join", "leave") and (is_own or fields.get("sub_type") in ("kick_me", "disband"))):
            return None
    elif fields.get("message_type") in ("group", "private"):
        is_private = fields["message_type"] == "private"
    else:
        return None
    scope = PRIVATE + str(fields.get("target_id" if is_own else "user_id")) if is_private else fields.get("group_id")
    user, message_id = str(fields.get("user_id")), str(fields.get("message_id") or "")
    return ChatEvent(str(scope), kind or "other", user, message_id, partial(record_of, fields))


def segments_of(message: Any) -> list[Segment]:
    if isinstance(message, str):
        message = Message(message)
    elif isinstance(message, MessageSegment | Mapping):
        message = [message]
    return [
        {"type": item.type, "data": item.data} if isinstance(item, MessageSegment) else item for item in message or ()
    ]


def record_of(fields: Json, now: int) -> Record:
    read = _notice if fields.get("post_type") == "notice" else _message
    time, message_id = seconds_of(fields.get("time"), now), text_of(fields.get("message_id"))
    record = read(fields, time=time, message_id=message_id, bot=text_of(fields.get("self_id")))
    if not record.user and record.kind != "essence":
        raise ValueError("the event names no sender")
    if record.kind == "recall" and not record.message_id:
        raise ValueError("the recall names no message")
    return record


def _message(fields: Json, **common: Any) -> Record:
    # The adapter strips replies, mentions and nicknames from `message` before any hook runs.
    segments = segments_of(fields.get("original_message", fields.get("message")))
    sender = fields.get("sender") or {}
    sender = sender if isinstance(sender, Mapping) else vars(sender)
    user = ANONYMOUS if fields.get("anonymous") else text_of(fields.get("user_id") or sender.get("user_id"))
    group, to_me = str(fields.get("group_id")), bool(fields.get("to_me"))
    record = message_record(group, user, sender, segments, to_me=to_me, **common)
    record.kind = "self" if fields.get("post_type") == "message_sent" else record.kind
    return record


def _notice(fields: Json, **common: Any) -> Record:
    kind, user = _NOTICES[fields["notice_type"]], text_of(fields.get("user_id"))
    if kind != "other":
        return Record(kind=kind, user=user, **common)
    if fields["notice_type"] == "essence":
        author = text_of(fields.get("sender_id") or None)
        return Record(kind="essence", user=author, text=text_of(fields.get("sub_type")), **common)
    file = fields["file"]
    upload = read_upload(file if isinstance(file, Mapping) else file.model_dump())
    return Record(kind="file", user=user, text="[文件]", file=upload, **common)
