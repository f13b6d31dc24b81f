"""Recognise this plugin's commands in a message's text."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ..language.markup import MENTION
from ..packet.clean import is_small_talk

NAMES = {"dream": "dream", "做梦": "dream", "memory": "memory", "记忆": "memory", "ask": "ask", "问": "ask"}
NAMES |= {"recap": "recap", "回顾": "recap"}
ANSWER_HEADING = "【记忆问答】"


class Command(NamedTuple):
    name: str
    argument: str
    """Members in it are written as in the journal."""


class Parser:
    def __init__(self, starts: Collection[str]) -> None:
        options = sorted({*starts, *("／" for start in starts if start == "/")}, key=lambda start: (-len(start), start))
        self.prefix = "/" if "/" in starts else next(iter(options), "")
        self._starts = tuple(filter(None, options))
        self._pattern = re.compile(
            rf"\s*(?:{'|'.join(map(re.escape, options))})({'|'.join(NAMES)})(?:(?:\s+|(?=⟦))(.*))?",
            re.DOTALL | re.IGNORECASE | re.ASCII,
        )

    def is_command(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(MENTION.sub("", text).replace("\u3000", " ")))

    def could_be_question(self, text: str) -> bool:
        """For words that were addressed to the bot: neither another plugin's command nor small talk."""
        text = MENTION.sub("", text).strip()
        return bool(text) and not text.startswith(self._starts) and not is_small_talk(text)

    def parse(self, text: str) -> Command | None:
        found = self._pattern.fullmatch(text)
        return Command(NAMES[found[1].lower()], (found[2] or "").strip()) if found else None
