"""How many labelled facts reach a packet."""

import re
from collections import Counter

from nonebot_plugin_evidence.packet.build import build_packet
from nonebot_plugin_evidence.packet.scorer import KINDS

from .chats import LETTERS, Chat


def _pairs(text: str) -> set[str]:
    letters = re.sub(r"\W", "", text.lower())
    return {letters[at : at + 2] for at in range(len(letters) - 1)}


def holds(line: str, message: str) -> bool:
    """A line holds a message if it has 70% of the character pairs of the message's first 80 characters."""
    wanted = _pairs(re.sub(r"⟦[^⟧]*⟧|@\S+|\[[^\]]{1,6}\]|https?://\S+", "", message)[:80])
    return bool(wanted) and len(wanted & _pairs(line)) >= 0.7 * len(wanted)


def measure(chat: Chat, tokens_per_message: float) -> Counter[str]:
    """Counts of `facts`, of those `kept`, of those in the `right_class`, and of those whose `exact` message has a row."""
    packet = build_packet(chat.records, chat.snapshot(), round(tokens_per_message * len(chat.records)))
    texts = {record.id: record.text for record in chat.records}
    counts = Counter(facts=len(chat.facts))
    for letter, evidence in chat.facts:
        classes = {row.category for row in packet.rows if any(holds(row.text, texts[record]) for record in evidence)}
        counts.update(kept=bool(classes), right_class=KINDS[LETTERS.index(letter)] in classes)
        counts.update(exact=any(part.record.id in evidence for row in packet.rows for part in row.parts))
    return counts
