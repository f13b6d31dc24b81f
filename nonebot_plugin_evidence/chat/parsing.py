"""Recognise this plugin's commands. One matcher serves them all, as each costs NoneBot a millisecond a message."""

import re
from collections.abc import Collection
from typing import NamedTuple

from nonebot.adapters.onebot.v11 import Message

from ..language.markup import MENTION, mention, typed
from ..onebot.events import Fields
from ..packet.clean import is_small_talk

NAMES = {"dream": "dream", "做梦": "dream", "memory": "memory", "记忆": "memory", "ask": "ask", "问": "ask"}
ANSWER_HEADING = "【记忆问答】"
_CLAIMS_KEPT = 2000


class Command(NamedTuple):
    name: str
    argument: str
    """Members in it are written as in the journal."""


class Parser:
    def __init__(self, starts: Collection[str], ask_on_mention: bool) -> None:
        options = sorted({*starts, *("／" for start in starts if start == "/")}, key=lambda start: (-len(start), start))
        self.prefix = "/" if "/" in starts else next(iter(options), "")
        self._starts = tuple(filter(None, options))
        self._ask_on_mention = ask_on_mention
        self._pattern = re.compile(
            rf"\s*(?:{'|'.join(map(re.escape, options))})({'|'.join(NAMES)})(?:(?:\s+|(?=⟦))(.*))?",
            re.DOTALL | re.IGNORECASE | re.ASCII,
        )

    def is_command(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(MENTION.sub("", text).replace("\u3000", " ")))

    def is_question(self, fields: Fields) -> bool:
        """A reply to one of our answers, or a mention where the operator allows that."""
        message, reply = fields.get("message"), fields.get("reply")
        if not fields.get("to_me") or not isinstance(message, Message):
            return False
        account = str(fields.get("self_id"))
        if reply and str(reply.sender.user_id) == account:
            # QQ adds a mention to a reply, so one to another plugin's message is not a question for us.
            is_ours = reply.message.extract_plain_text().startswith(ANSWER_HEADING)
        else:
            is_ours = self._ask_on_mention and any(
                segment.type == "at" and str(segment.data.get("qq")) == account
                for segment in fields["original_message"]
            )
        text = MENTION.sub("", _text_of(message)).strip() if is_ours else ""
        return bool(text) and not text.startswith(self._starts) and not is_small_talk(text)

    def parse(self, fields: Fields) -> Command | None:
        """Reads the adapter's `message`, which has lost a leading nickname or mention of this account."""
        text = _text_of(fields["message"])
        if found := self._pattern.fullmatch(text):
            return Command(NAMES[found[1].lower()], (found[2] or "").strip())
        return Command("ask", text.strip()) if self.is_question(fields) else None


def _text_of(message: Message) -> str:
    pieces = (
        typed(str(segment.data.get("text", ""))) if segment.type == "text" else mention(str(segment.data.get("qq")))
        for segment in message
        if segment.type == "text" or (segment.type == "at" and str(segment.data.get("qq")).isdecimal())
    )
    return "".join(pieces).replace("\u3000", " ")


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
