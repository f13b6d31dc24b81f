"""The text export of the QQ desktop client, up to 9.7.

A message is a header line and a body, and a body may hold pasted lines that look like headers. So the file is read
twice: first to learn how each chat writes its headers, then to cut it into messages.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...journal.records import Record
from ...language.markup import typed
from ...messages import say
from .entries import Chat, ExportEntry, Unreadable, at_line, entry, numbered_lines, seconds_of, text_of, user_of

# 2026-05-24 9:58:03 青柠(810000001)    2026/5/24 星期日 下午 1:00:00 青柠    2026-05-24 1:00 PM 青柠<a@example.com>
HEADER = re.compile(
    r"\s*(\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?[\sT]\s*(?:(?:星期|周). +)?(?:[上下]午 ?)?\d\d?:\d\d(:\d\d)?(?: ?[AP]M\b)?)\s(.*)",
    re.IGNORECASE,
)
_SENDER = re.compile(r"(?:【([^】]*)】)?(.*?)(?:[(（](\d{4,20})[)）]|<([^<>]+)>)?")
_RULE = re.compile(r"\s*={20,}\s*")
_TITLE = re.compile(r"\s*消息(分组|对象)[:：](.*)")
_GROUP_SECTION = re.compile("群|讨论组|多人")
_PRIVATE_SECTION = re.compile("好友|陌生人|临时会话|黑名单")
_SYSTEM = ("10000", "1000000", "系统消息")
_ROLES = {"群主": "owner", "管理员": "admin"}
_CLOCK_DISORDER = 300
_LONGEST_BODY = 5000
_NOT_A_HEADER = "it is in no message, and is not a header such as '2026-05-24 9:58:03 name(QQ number)'"
_ODD_HEADER = "it may start a message, but {oddity}, so it was kept as part of the message above"
_UNDECIDED = "a chat that may be private, since its senders have no QQ numbers. If it is a group, head it with the line 消息分组:我的QQ群"


class _Heading(NamedTuple):
    number: int = 0
    section: str = ""
    name: str = ""


class _Header(NamedTuple):
    time: str
    seconds: int
    """0 if the time cannot be read."""
    title: str
    name: str
    id: str

    @property
    def is_system(self) -> bool:
        return (self.id or self.name) in _SYSTEM


class _Line(NamedTuple):
    heading: _Heading
    number: int
    text: str
    header: _Header | None
    follows_blank: bool


@dataclass
class _Layout:
    """How one chat writes its headers. Pasted lines are older than their message, so only those in order count."""

    latest: int | None = None
    spaced: int = 0
    tight: int = 0
    has_blanks: bool = False
    with_id: int = 0
    without_id: int = 0
    names: set[str] = field(default_factory=set)

    def count(self, header: _Header, follows_blank: bool) -> None:
        if self.latest is not None:
            self.has_blanks |= follows_blank
            if header.seconds < self.latest:
                return
            self.spaced += follows_blank
            self.tight += not follows_blank
        self.latest = header.seconds
        if header.is_system:
            return
        if header.id:
            self.with_id += 1
        else:
            self.without_id += 1
            self.names.add(header.name)

    @property
    def is_spaced(self) -> bool:
        return self.has_blanks and self.spaced >= self.tight

    @property
    def has_ids(self) -> bool:
        return self.with_id >= self.without_id


def read(path: Path, zone: ZoneInfo) -> Iterator[ExportEntry]:
    layouts: defaultdict[_Heading, _Layout] = defaultdict(_Layout)
    for line in _lines(path, zone):
        if line.header:
            layouts[line.heading].count(line.header, line.follows_blank)
    names: Counter[str] = Counter()
    for heading, lines in groupby(_lines(path, zone), lambda line: line.heading):
        layout = layouts[heading]
        chat = _chat(heading, layout)
        if layout.latest is not None:
            # The export has no group numbers, and two groups may share a name.
            names[chat.name] += 1
            chat = chat._replace(name=chat.name if names[chat.name] == 1 else f"{chat.name} #{names[chat.name]}")
        for found in _messages(chat, lines, layout, zone):
            yield found if chat.is_group or not isinstance(found, Unreadable) else (chat, None)


def _lines(path: Path, zone: ZoneInfo) -> Iterator[_Line]:
    """Every line but the headings and the rules above them."""
    heading, previous, held = _Heading(), "", None
    is_ruled: bool | None = None
    for number, text in numbered_lines(path):
        text = text.rstrip("\n")
        title, follows_rule = _TITLE.match(text), bool(_RULE.fullmatch(previous))
        if title and is_ruled is None:
            is_ruled = follows_rule
        if title and (follows_rule or not is_ruled):
            section, name = (title[2], "") if title[1] == "分组" else (heading.section, title[2].strip())
            heading = _Heading(number, section, name)
            if follows_rule:
                held = None
        else:
            if held:
                yield held
            held = _Line(heading, number, text, _header(text, zone), not previous.strip())
        previous = text
    if held:
        yield held


def _header(text: str, zone: ZoneInfo) -> _Header | None:
    if not (found := HEADER.fullmatch(text)) or not (sender := _SENDER.fullmatch(found[3].strip())):
        return None
    title, name, number, alias = sender.groups("")
    if not (found[2] or number or alias):
        return None  # With neither seconds nor an id, it is more likely a line of a timetable.
    time = " ".join(found[1].split())
    try:
        seconds = seconds_of(time, zone)
    except ValueError:
        seconds = 0
    return _Header(time, seconds, title, name.strip(), number or alias)


def _chat(heading: _Heading, layout: _Layout) -> Chat:
    """Private chats name their senders without an id, but so do discussion groups."""
    is_listed_as_group = bool(_GROUP_SECTION.search(heading.section))
    if _PRIVATE_SECTION.search(heading.section) and not is_listed_as_group:
        return Chat("", heading.name, is_group=False)
    if layout.has_ids:
        return Chat("", heading.name)
    if heading.name and heading.name in layout.names:
        return Chat("", heading.name, is_group=False)
    if is_listed_as_group or (not heading.section and len(layout.names) > 2):
        return Chat("", heading.name)
    return Chat("", heading.name, is_group=False, doubt=say(_UNDECIDED))


def _messages(chat: Chat, lines: Iterator[_Line], layout: _Layout, zone: ZoneInfo) -> Iterator[ExportEntry]:
    start: tuple[int, _Header] | None = None
    body: list[str] = []
    last_time, last_words, has_stray = 0, "", False

    def finished(number: int, header: _Header) -> ExportEntry:
        return entry(chat, at_line(number), lambda lines: _record(header, lines, zone), body)

    for line in lines:
        header = line.header
        if header and start:
            if oddity := _oddity(header, line.follows_blank, layout):
                if header.seconds >= last_time and (header.id or line.follows_blank or not layout.is_spaced):
                    yield Unreadable(at_line(line.number), say(_ODD_HEADER, oddity=oddity))
                header = None
            elif _is_pasted(header, last_time, last_words, layout):
                header = None
        if header:
            if start:
                yield finished(*start)
            start, body, last_time, last_words = (line.number, header), [], header.seconds or last_time, ""
        elif start:
            last_words = line.text.strip() or last_words
            if len(body) <= _LONGEST_BODY:
                body.append(line.text)
        elif not has_stray and line.text.strip("= \t") and not line.text.lstrip().startswith("消息记录"):
            has_stray = True
            yield Unreadable(at_line(line.number), say(_NOT_A_HEADER))
    if start:
        yield finished(*start)


def _oddity(header: _Header, follows_blank: bool, layout: _Layout) -> str:
    """How a line differs from the chat's headers, if it does."""
    if layout.is_spaced and not follows_blank:
        return say("no blank line precedes it")
    if layout.has_ids and not header.id and not header.is_system:
        return say("it has no QQ number")
    return ""


def _is_pasted(header: _Header, last_time: int, last_words: str, layout: _Layout) -> bool:
    """A body may hold a log, whose lines name no known sender, or older chat that a colon introduces."""
    if not 0 < header.seconds < last_time:
        return False
    if not (header.id or header.is_system or header.name in layout.names):
        return True
    return last_words.endswith((":", "：")) and header.seconds < last_time - _CLOCK_DISORDER


def _record(header: _Header, body: list[str], zone: ZoneInfo) -> Record | None:
    if header.is_system:
        return None
    if len(body) > _LONGEST_BODY:
        raise ValueError(say("it runs on for over {longest_body} lines", longest_body=_LONGEST_BODY))
    return Record(
        kind="message",
        time=header.seconds or seconds_of(header.time, zone),
        # The prefix keeps a name made of digits from passing for a QQ number.
        user=user_of(header.id or (header.name and f"name:{header.name}")),
        card=text_of(header.name),
        role=_ROLES.get(header.title, ""),
        text=typed(text_of("\n".join(body))).strip(),
    )
