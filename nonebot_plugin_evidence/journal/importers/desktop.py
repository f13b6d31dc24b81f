"""The text export of the QQ desktop client, up to 9.7."""

import re
from collections import Counter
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
_PRIVATE_SECTION = re.compile("好友|陌生人|临时会话|黑名单")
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
    previous, section, is_spaced = "", "", True
    names: Counter[str] = Counter()
    for number, line in numbered_lines(path):
        line = line.rstrip("\n")
        title = _TITLE.match(line) if _RULE.fullmatch(previous) else None
        header = HEADER.fullmatch(line)
        if header and not message:
            # An editor may have removed the blank lines that set messages apart.
            is_spaced = not _RULE.fullmatch(previous)
        elif header and message:
            if (is_spaced and previous.strip()) or _is_pasted(header, message, last_time, zone):
                header = None
        if message and (title or header):
            if title:
                del message.body[-1:]
            yield _entry(chat, message, zone)
            message = None
        if title and title[1] == "分组":
            section = title[2]
        elif title:
            # The export has no group numbers, and two groups may share a name.
            names[name := title[2].strip()] += 1
            is_group = "群" in section or not _PRIVATE_SECTION.search(section)
            chat, last_time = Chat("", name if names[name] == 1 else f"{name} #{names[name]}", is_group), 0
        elif header:
            message = _Message(number, header[1], header[2], [])
            last_time = _seconds(header[1], zone) or last_time
        elif message and len(message.body) <= _LONGEST_BODY:
            message.body.append(line)
        previous = line
    if message:
        yield _entry(chat, message, zone)


def _seconds(written: str, zone: ZoneInfo) -> int:
    try:
        return seconds_of(written, zone)
    except ValueError:
        return 0


def _is_pasted(header: re.Match[str], current: _Message, last_time: int, zone: ZoneInfo) -> bool:
    """A body may hold a log, whose lines name no sender, or older chat that a colon introduces."""
    if _SENDER.fullmatch(current.sender) and not _SENDER.fullmatch(header[2]):
        return True
    is_introduced = "".join(current.body).rstrip().endswith((":", "："))
    return is_introduced and 0 < _seconds(header[1], zone) < last_time - _CLOCK_DISORDER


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
    if len(message.body) > _LONGEST_BODY:
        raise ValueError(f"it runs on for over {_LONGEST_BODY} lines")
    return Record(
        kind="message",
        time=seconds_of(message.time, zone),
        user=user_of(number or alias),
        card=text_of(name).strip(),
        role=_ROLES.get(title, ""),
        text=typed(text_of("\n".join(message.body))).strip(),
    )
