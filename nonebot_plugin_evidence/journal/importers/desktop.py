"""The text export of the QQ desktop client, up to 9.7."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ..records import Record, typed
from .entries import Chat, Entry, Unreadable, entry, numbered_lines, seconds_of, text_of, user_of

HEADER = re.compile(
    r"\s*(\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日? +(?:(?:星期|周). +)?(?:[上下]午 ?)?\d\d?:\d\d:\d\d(?: ?[AP]M\b)?)\s(.*)",
    re.IGNORECASE,
)
_SENDER = re.compile(r"(?:【([^】]*)】)?(.*?)(?:\((\d{4,20})\)|<([^<>]+)>)\s*")
_RULE = re.compile(r"={20,}\s*")
_TITLE = re.compile(r"消息(分组|对象)[:：](.*)")
_SYSTEM = ("10000", "1000000")
_ROLES = {"群主": "owner", "管理员": "admin"}
_CLOCK_DISORDER = 300
_LONGEST_BODY = 5000


class _Message(NamedTuple):
    line: int
    time: str
    sender: str
    body: list[str]


def read(path: Path, zone: ZoneInfo) -> Iterator[Entry]:
    chat, message, last_time = Chat(), None, 0
    previous, section = "", ""
    for number, line in numbered_lines(path):
        line = line.rstrip("\n")
        title = _TITLE.match(line) if _RULE.fullmatch(previous) else None
        header = HEADER.fullmatch(line)
        if header and message and not _starts_message(header, previous, message, last_time, zone):
            header = None
        if message and (title or header):
            yield _entry(chat, message, zone)
            message = None
        if title and title[1] == "分组":
            section = title[2]
        elif title:
            chat, last_time = (
                Chat("", title[2].strip(), not re.search("好友|陌生人|临时会话", section) or "群" in section),
                0,
            )
        elif header:
            message = _Message(number, header[1], header[2], [])
            last_time = _seconds(header[1], zone) or last_time
        elif message and not _RULE.fullmatch(line) and len(message.body) < _LONGEST_BODY:
            message.body.append(line)
        previous = line
    if message:
        yield _entry(chat, message, zone)


def _seconds(written: str, zone: ZoneInfo) -> int:
    try:
        return seconds_of(written, zone)
    except ValueError:
        return 0


def _starts_message(header: re.Match[str], previous: str, current: _Message, last_time: int, zone: ZoneInfo) -> bool:
    """A body may hold a pasted log, or pasted chat. A real header follows a blank line, and time does not run back."""
    if previous.strip():
        return False
    if _SENDER.fullmatch(current.sender) and not _SENDER.fullmatch(header[2]):
        return False
    is_older = 0 < _seconds(header[1], zone) < last_time - _CLOCK_DISORDER
    return not (is_older and re.search(r"[：:]\s*$|^$", "".join(current.body).strip()[-1:] or "."))


def _entry(chat: Chat, message: _Message, zone: ZoneInfo) -> Entry:
    sender = _SENDER.fullmatch(message.sender)
    if not sender:
        # Only private chats name their senders without an id.
        return chat._replace(is_group=False), None
    found = entry(chat, f"line {message.line}", partial(_record, sender, zone), message)
    return found if chat.is_group or not isinstance(found, Unreadable) else (chat, None)


def _record(sender: re.Match[str], zone: ZoneInfo, message: _Message) -> Record | None:
    title, name, number, alias = sender.groups()
    if number in _SYSTEM:
        return None
    return Record(
        kind="message",
        time=seconds_of(message.time, zone),
        user=user_of(number or alias),
        card=text_of(name).strip(),
        role=_ROLES.get(title, ""),
        text=typed(text_of("\n".join(message.body))).strip(),
    )
