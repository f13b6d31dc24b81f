"""Recognise this plugin's commands. One matcher serves them all, as each costs NoneBot a millisecond a message."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..journal.records import MENTION
from ..journal.segments import Segment

NAMES = {"dream": "dream", "做梦": "dream"}
_CLAIMS_KEPT = 2000


class Command(NamedTuple):
    name: str
    argument: str
    mentions: tuple[str, ...] = ()


class Parser:
    def __init__(self, starts: Collection[str]) -> None:
        options = sorted({*starts, *("／" for start in starts if start == "/")}, key=len, reverse=True)
        self.prefix = "/" if "/" in starts else next(iter(options), "")
        self._pattern = re.compile(
            rf"\s*(?:{'|'.join(map(re.escape, options))})({'|'.join(NAMES)})(?:\s+(.*))?", re.DOTALL | re.IGNORECASE
        )

    def is_command(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(MENTION.sub("", text)))

    def parse(self, segments: Sequence[Segment]) -> Command | None:
        text = "".join(str(segment["data"].get("text", "")) for segment in segments if segment["type"] == "text")
        if not (found := self._pattern.fullmatch(text)):
            return None
        mentions = tuple(str(segment["data"].get("qq")) for segment in segments if segment["type"] == "at")
        return Command(NAMES[found[1].lower()], (found[2] or "").strip(), mentions)


class Claims:
    """Lets the first of several accounts in a group answer a message, and no account answer it twice."""

    def __init__(self) -> None:
        self._claims: dict[object, tuple[str, set[int]]] = {}

    def take(self, message: object, bot: str, message_id: int) -> bool:
        owner, answered = self._claims.setdefault(message, (bot, set()))
        if len(self._claims) > _CLAIMS_KEPT:
            del self._claims[next(iter(self._claims))]
        is_new = owner == bot and message_id not in answered
        answered.add(message_id)
        return is_new
