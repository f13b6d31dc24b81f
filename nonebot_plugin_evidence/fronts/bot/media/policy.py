"""What a message holds to be read, whose media may be read, and which unasked. Whatever takes a group blocks."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from ....gateway.protocol import FORWARD_AUTHOR, ForwardNode
from ....journal.audience import ANYONE
from ....journal.reading_log import LINK_SECONDS, log_file
from ....journal.records import ANONYMOUS, Record, reading_id
from ....journal.segments import Segment, is_sticker
from ....journal.unread import note_unread
from ....journal.window import Window
from ....language.masking import fingerprints_of
from ....memory.workspace import Group

Readable = Literal["voice", "forward", "picture"]
PLACEHOLDERS: dict[Readable, str] = {"voice": "[语音]", "forward": "[转发]", "picture": "[图片]"}
_RESOURCE = re.compile(r'(?:"resid"\s*:\s*|m_resid=)("(?:[^"\\]|\\/){1,300}")')  # "resid":"a\/b", m_resid="ab"


def likely_medium(record: Record) -> Readable | None:
    """From the text alone, which is quick enough for every message. A member can type a placeholder too."""
    if record.kind != "message" or record.command or not record.segments or "[" not in record.text:
        return None
    return next((medium for medium, placeholder in PLACEHOLDERS.items() if placeholder in record.text), None)


def stored_segments(record: Record) -> list[Segment]:
    return list(json.loads(bytes(record.segments))) if record.segments else []


def medium_in(segments: Sequence[Segment]) -> Readable | None:
    if any(segment.get("type") == "record" for segment in segments):
        return "voice"
    if any(map(forward_id, segments)):
        return "forward"
    return "picture" if pictures_in(segments) else None


def pictures_in(segments: Sequence[Segment]) -> list[Segment]:
    """The `data` of each."""
    images = (segment.get("data") or {} for segment in segments if segment.get("type") == "image")
    return [image for image in images if not is_sticker(image)]


def forward_id(segment: Segment) -> str:
    """Empty unless the segment is a merged forward, or a card that stands for one."""
    kind, data = segment.get("type"), segment.get("data") or {}
    if kind == "forward":
        return str(data.get("id") or "")
    card = data.get("data")
    card = json.dumps(card) if isinstance(card, dict) else str(card)
    is_forward = kind == "xml" or (kind == "json" and "com.tencent.multimsg" in card)
    found = _RESOURCE.search(card) if is_forward else None
    return found[1].strip('"').replace("\\/", "/") if found else ""


def may_read(group: Group, message: Record) -> bool:
    with group.journal.locked():
        marks = group.journal.live_marks()
        if marks.is_off or not ANYONE.sees(message, marks):
            return False
        return message.kind == "message" and message.user != ANONYMOUS and message.user not in _machines(group)


def left_out_of_forwards(group: Group) -> Callable[[ForwardNode], bool]:
    """With the bots, whose replies may repeat what has since been taken back. Milky gives only a node's name."""
    with group.journal.locked():
        marks, members = group.journal.live_marks(), group.journal.live_roster().members
        users = {*marks.opted_out, *marks.erased, *_machines(group)}
        known = [members[user] for user in users if user in members]
    names = {FORWARD_AUTHOR, *(name for member in known for name in member.names)}
    hidden = tuple(fingerprint for member in known for fingerprint in member.fingerprints)

    def is_left_out(node: ForwardNode) -> bool:
        if node.author or not node.name.strip():
            return node.author in users
        return node.name in names or fingerprints_of([node.name], hidden) == hidden

    return is_left_out


def whose_pictures(group: Group) -> str:
    """A group that has no database yet has set nothing."""
    return group.own_settings().pictures


def take_from_allowance(group: Group, message: Record, now: int) -> bool:
    """Count one of the message's pictures, if the day's limit allows it."""
    today = group.workspace.today(now).isoformat()
    with log_file(group.journal).changing() as log:
        if is_allowed := (used := log.pictures_on(today)) < _allowance(group, _is_notable(group, message)):
            log.day, log.pictures = today, used + 1
        return is_allowed


def is_used_up(group: Group, message: Record, now: int) -> bool:
    with group.journal.locked():
        return _read_today(group, now) >= _allowance(group, _is_notable(group, message))


def pictures_to_read(group: Group, records: Iterable[Record], now: int) -> list[tuple[Record, bool]]:
    """The messages that these records call for, and whether each is an admin's or essence."""
    if (whose := whose_pictures(group)) == "none":
        return []
    messages = {message.id: message for record in records for message in _called_for(group, record)}
    with group.journal.locked():
        ranked = [(message, _is_notable(group, message)) for message in messages.values()]
        wanted = [(message, is_notable) for message, is_notable in ranked if is_notable or whose == "all"]
    used = _read_today(group, now) if wanted else 0
    allowed = [(message, is_notable) for message, is_notable in wanted if used < _allowance(group, is_notable)]
    if refused := len(wanted) - len(allowed):
        note_unread(group.journal, "picture", "daily-limit", now, refused)
    return allowed


def unfinished(group: Group, account: str, now: int) -> list[Record]:
    """What an account heard lately and nobody has read or given up, with the essence notices about such messages."""
    recent = [record for record in Window(since=now - LINK_SECONDS).read(group.journal) if record.origin != "import"]
    tried, stored = log_file(group.journal).read().tried, {record.id for record in recent}
    return [
        record
        for record in recent
        if record.bot == account and (likely_medium(record) or record.kind == "essence")
        if (message := record.target or record.id) not in tried and reading_id(message) not in stored
    ]


def give_up(group: Group, message: Record, now: int) -> None:
    with log_file(group.journal).changing() as log:
        log.drop_old(now)
        log.tried[message.id] = now


def _called_for(group: Group, record: Record) -> list[Record]:
    """A message calls for itself, an essence notice for its message, and a recall for the repeats that were skipped."""
    if record.kind == "message":
        return [record]
    ids = [record.target]
    if record.kind == "recall":
        firsts = (seen for seen in log_file(group.journal).read().seen.values() if seen.record == record.target)
        ids = [repeat for seen in firsts if seen.has_text for repeat in seen.repeats]
    found = filter(None, map(group.journal.find, filter(None, ids)))
    return [message for message in found if likely_medium(message) == "picture"]


def _is_notable(group: Group, message: Record) -> bool:
    return message.by_admin or message.id in group.journal.live_marks().essence


def _allowance(group: Group, is_notable: bool) -> int:
    """A fifth is kept back, or a morning of members' photos would cost the evening's notice."""
    limit = group.settings.pictures_per_day
    return limit if is_notable else limit - limit // 5


def _read_today(group: Group, now: int) -> int:
    return log_file(group.journal).read().pictures_on(group.workspace.today(now).isoformat())


def _machines(group: Group) -> set[str]:
    members = group.journal.live_roster().members
    return {*group.settings.ignore_users, *(user for user, member in members.items() if member.is_bot)}
