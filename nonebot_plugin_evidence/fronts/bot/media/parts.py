"""Find what there is to read among a message's segments."""

import json
import re
from collections.abc import Sequence
from typing import Literal

from ....journal.records import Record
from ....journal.segments import Segment, is_sticker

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
