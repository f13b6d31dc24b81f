"""ChatLab's interchange format, as JSON or JSONL."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from ...journal.records import ADMIN_ROLES, Record, Upload
from ...language.markup import typed
from ...messages import say
from .entries import (
    ExportEntry,
    Unreadable,
    as_object,
    chat_of,
    entry,
    first_object,
    json_items,
    json_lines,
    json_messages,
    own_text,
    seconds_of,
    text_of,
    user_of,
)

_FILE = 4
_WORDS = (0, 25)
_NOTICES = (22, 23, 80, 81)
"""Pokes, calls, system notices and recalls."""
_PLACEHOLDERS = {1: "[图片]", 2: "[语音]", 3: "[视频]", 5: "[表情]", 20: "[红包]", 21: "[红包]", 26: "[转发]"}
_PLACEHOLDERS |= dict.fromkeys((7, 8, 24, 27), "[分享]")
_MEDIA = (1, 2, 3, 5)
_MEDIA_MARK = re.compile(r"\[(?:图片|表情|语音|视频)]")


class _Reader:
    """Of one chat."""

    def __init__(self, meta: dict[str, Any], zone: ZoneInfo) -> None:
        # `ownerId` is whoever exported the log, and says nothing of roles.
        self.chat = chat_of(meta.get("groupId"), meta.get("name"), meta.get("type"))
        self._zone = zone
        self._members: dict[str, dict[str, Any]] = {}
        self._roles: dict[str, str] = {}

    def member(self, member: dict[str, Any]) -> None:
        try:
            user = user_of(member.get("platformId"))
        except (ValueError, TypeError):
            return
        self._members[user] = member
        roles = member.get("roles")
        for role in roles if isinstance(roles, list) else ():
            if (name := str(role.get("id") if isinstance(role, dict) else role).strip().lower()) in ADMIN_ROLES:
                self._roles[user] = name

    def message(self, message: dict[str, Any]) -> Record | None:
        kind = int(message.get("type") or 0)
        if kind in _NOTICES:
            return None
        if kind not in (*_WORDS, _FILE, *_PLACEHOLDERS):
            raise ValueError(say("its type {kind} does not say whose words it holds", kind=kind))
        user = user_of(message["sender"])
        written = typed(text_of(message["content"] if kind == 0 else message.get("content")))
        member, file, text = self._members.get(user, {}), None, own_text(written)
        if kind == _FILE:
            file, text = Upload(re.sub(r"^\[文件[:：]\s*(.*)\]$|^\[文件\]\s*", r"\1", written.strip())), "[文件]"
        elif kind in _PLACEHOLDERS and not (kind in _MEDIA and _MEDIA_MARK.search(text)):
            # A picture's content is a path or a link, unless words and a mark for the picture stand together.
            text = _PLACEHOLDERS[kind]
        return Record(
            kind="file" if file else "message",
            time=seconds_of(message["timestamp"], self._zone),
            user=user,
            card=text_of(message.get("groupNickname") or member.get("groupNickname")),
            nickname=text_of(message.get("accountName") or member.get("accountName")),
            role=self._roles.get(user, ""),
            text=text,
            message_id=text_of(message.get("platformMessageId")),
            reply_to=text_of(message.get("replyToMessageId")),
            file=file,
        )


def read_json(path: Path, zone: ZoneInfo) -> Iterator[ExportEntry]:
    reader = _Reader(first_object(path, "meta"), zone)
    members = next(json_items(path, "members"), None)
    for member in members if isinstance(members, list) else ():
        reader.member(as_object(member))
    for place, message in json_messages(path):
        yield entry(reader.chat, place, reader.message, message)


def read_jsonl(path: Path, zone: ZoneInfo) -> Iterator[ExportEntry]:
    reader = _Reader({}, zone)
    for place, item in json_lines(path):
        if not isinstance(item, dict):
            yield Unreadable(place, say("it is not a JSON object"))
        elif (kind := str(item.get("_type")).strip().lower()) == "header":
            reader = _Reader(as_object(item.get("meta")), zone)
        elif kind == "member":
            reader.member(item)
        elif kind == "message":
            yield entry(reader.chat, place, reader.message, item)
        else:
            yield Unreadable(place, say("its _type is not header, member or message"))
