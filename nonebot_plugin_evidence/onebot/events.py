"""Turn OneBot events and API calls into journal records."""

from collections.abc import Collection, Mapping
from typing import Any

from nonebot.adapters import Event
from nonebot.adapters.onebot.v11 import Message, MessageSegment

from ..journal.cards import card_in
from ..journal.readings import MAX_READING_CHARACTERS, shortened
from ..journal.records import ANONYMOUS, LAST_SECOND, Kind, Origin, Record
from ..language.text import well_formed
from ..workspace import PRIVATE
from .segments import Segment, read_segments, read_upload

Fields = Mapping[str, Any]
SENDING_APIS = frozenset(
    {
        "send_msg",
        "send_group_msg",
        "send_private_msg",
        "send_forward_msg",
        "send_group_forward_msg",
        "send_private_forward_msg",
    }
)
_NOTICES = ("group_upload", "group_recall", "essence", "friend_recall")
_MEMBERSHIP: dict[str, Kind] = {"group_increase": "join", "group_decrease": "leave"}


def fields_of(event: Event) -> Fields:
    """An event that fails validation arrives as a bare class, with its fields as extras."""
    return {**vars(event), **(event.model_extra or {})}


def scope_of(fields: Fields) -> str | None:
    """The journal that an event belongs to. A private temporary session carries a group id too."""
    if fields.get("post_type") == "notice":
        if fields.get("notice_type") not in _NOTICES and not _is_members_move(fields):
            return None
        is_private = fields["notice_type"] == "friend_recall"
    elif fields.get("message_type") in ("group", "private"):
        is_private = fields["message_type"] == "private"
    else:
        return None
    if not is_private:
        return str(fields.get("group_id"))
    is_own = fields.get("user_id") == fields.get("self_id")
    return PRIVATE + str(fields.get("target_id" if is_own else "user_id"))


def _is_members_move(fields: Fields) -> bool:
    """When the bot is kicked or the group disbanded, a gateway may name whoever did it."""
    is_bots = fields.get("sub_type") in ("kick_me", "disband") or str(fields.get("user_id")) == str(
        fields.get("self_id")
    )
    return str(fields.get("notice_type")) in _MEMBERSHIP and not is_bots


def segments_of(message: Any) -> list[Segment]:
    if isinstance(message, str):
        message = Message(message)
    elif isinstance(message, MessageSegment | Mapping):
        message = [message]
    return [
        {"type": item.type, "data": item.data} if isinstance(item, MessageSegment) else item for item in message or ()
    ]


def record_of(fields: Fields, now: int, bots: Collection[str], origin: Origin = "live") -> Record:
    record = _notice(fields) if fields.get("post_type") == "notice" else _message(fields, bots)
    record.time = seconds_of(fields.get("time"), now)
    record.bot, record.origin = _text(fields.get("self_id")), origin
    if not record.user and record.kind != "essence":
        raise ValueError("the event names no sender")
    if record.kind == "recall" and not record.message_id:
        raise ValueError("the recall names no message")
    return record


def is_placeholder(fields: Fields) -> bool:
    """History stands in for what QQ has deleted with an entry whose sender or time is 0."""
    user = fields.get("user_id") or (fields.get("sender") or {}).get("user_id")
    return str(user or 0) == "0" or not seconds_of(fields.get("time"), now=0)


def _message(fields: Fields, bots: Collection[str]) -> Record:
    # The adapter strips replies, mentions and nicknames from `message` before any hook runs.
    content = read_segments(segments_of(fields.get("original_message", fields.get("message"))))
    sender = fields.get("sender") or {}
    sender = sender if isinstance(sender, Mapping) else vars(sender)
    user = ANONYMOUS if fields.get("anonymous") else _text(fields.get("user_id") or sender.get("user_id"))
    is_own = fields.get("post_type") == "message_sent" or user == str(fields.get("self_id")) or user in bots
    record = Record(
        kind="self" if is_own else "file" if content.file else "message",
        time=0,
        user=user,
        card=_text(sender.get("card")),
        nickname=_text(sender.get("nickname")),
        role=_text(sender.get("role")),
        text=content.text,
        message_id=_text(fields.get("message_id")),
        reply_to=content.reply_to,
        file=content.file,
        to_me=bool(fields.get("to_me")),
        segments=content.segments,
    )
    card = card_in(content.segments)
    if card and card.medium == "announcement" and card.group not in ("", str(fields.get("group_id"))):
        record.medium, record.text = "card", shortened(card.text, MAX_READING_CHARACTERS)  # It binds another group.
    return record


def _notice(fields: Fields) -> Record:
    user, message_id = _text(fields.get("user_id")), _text(fields.get("message_id"))
    if fields["notice_type"] == "group_upload":
        file = fields["file"]
        upload = read_upload(file if isinstance(file, Mapping) else file.model_dump())
        return Record(
            kind="self" if user == str(fields.get("self_id")) else "file", time=0, user=user, text="[文件]", file=upload
        )
    if kind := _MEMBERSHIP.get(fields["notice_type"]):
        return Record(kind=kind, time=0, user=user)
    if fields["notice_type"] == "essence":
        author = _text(fields.get("sender_id") or None)
        return Record(kind="essence", time=0, user=author, message_id=message_id, text=_text(fields.get("sub_type")))
    return Record(kind="recall", time=0, user=user, message_id=message_id)


def sent_as_event(bot: str, data: Fields, result: Any, now: int) -> Fields:
    """A successful send, in the shape of the event that some gateways report for it."""
    message = data.get("message")
    if isinstance(message, str) and data.get("auto_escape"):
        message = MessageSegment.text(message)
    elif isinstance(message, list):
        message = list(message)  # It is read later, and its sender may go on to change it.
    # A private message to a temporary session names the group too.
    is_group = data.get("group_id") and not data.get("user_id")
    return {
        "post_type": "message_sent",
        "message_type": data.get("message_type") or ("group" if is_group else "private"),
        "group_id": data.get("group_id"),
        "target_id": data.get("user_id"),
        "user_id": bot,
        "self_id": bot,
        "time": now,
        "message": MessageSegment("forward") if message is None else message,
        "message_id": result.get("message_id") if isinstance(result, Mapping) else None,
    }


def _text(value: object) -> str:
    return "" if value is None else well_formed(str(value)[:200])


def seconds_of(value: Any, now: int) -> int:
    """NapCat sends milliseconds when QQ gives it no time."""
    seconds = int(value or 0)
    seconds = seconds // 1000 if seconds > LAST_SECOND else seconds
    return seconds if 86_400 < seconds <= LAST_SECOND else now
