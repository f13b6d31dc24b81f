"""Whether the talk around a message shows that it was not meant."""

import re
from collections.abc import Sequence

from ...journal.records import Record
from ...language import cues
from ...language.text import letters
from ...packet.rows import Packet

_NEAR_LINES, _NEAR_SECONDS = 8, 300
_REACTION_LINES, _REACTION_SECONDS = 3, 120
_MOOD_LINES = 25
_LEAST_LAUGHS, _SHARE_OF_LAUGHS = 3, 0.1
_LEAST_CLAIMS, _DOUBTFUL, _SHARE_DOUBTED = 8, 0.3, 0.55
_TEMPLATE_LETTERS = 3
_LAUGHTER = re.compile(
    r"哈哈|笑死|笑不活|笑哭|绷不住|蚌埠|(?<!\d)233+(?!\d)|hhh|xswl|[😂🤣😆]|\b(?:lol|lmao|(?:ha){2,})\b|^(?:草+|6+|乐)\W*$"
)
_DISBELIEF = re.compile(r"你就[吹编扯]|[别少]吹|吹牛|[少别]扯|得了吧|拉倒吧|做梦|醒醒|信你|谁信|鬼才信|戏精|yeah right")
_RETRACTION = re.compile(r"[瞎乱胡][说编]|编的|说着玩|当我没说|别当真|假的|[打说发]错|口误|\bkidding\b")


class Surroundings:
    def __init__(self, records: Sequence[Record]) -> None:
        self._records = [record for record in records if record.kind == "message" and not record.command]
        self._laughs = [_says(record, _LAUGHTER, _DISBELIEF, cues.JOKING) for record in self._records]
        self._places = {record.id: place for place, record in enumerate(self._records)}

    def is_banter(self, record: Record, is_clear: bool) -> bool:
        """It is laughed at, disbelieved or taken back, or the room jokes. A clear line outlives an earlier joke."""
        before, after = self._around(record)
        reactions = [other for other in after[:_REACTION_LINES] if other.time - record.time <= _REACTION_SECONDS]
        reactions += [other for other in after if other.reply_to and other.reply_to == record.message_id]
        afterthoughts = [other for other in after if other.user == record.user][:2]
        is_calm = not any(self._laughs[self._places[other.id]] for other in before + after)
        return (
            any(_says(other, _LAUGHTER, _DISBELIEF) for other in (record, *reactions))
            or any(_says(other, _RETRACTION, cues.JOKING) for other in afterthoughts)
            or (self._is_joking_room(record) and not (is_clear and is_calm))
        )

    def is_pile_on(self, record: Record) -> bool:
        """At least two other members fill in the same template."""
        before, after = self._around(record)
        members = {other.user for other in before + after if _share_a_template(record.text, other.text)}
        return len(members - {record.user}) >= 2

    def _is_joking_room(self, record: Record) -> bool:
        place = self._places.get(record.id, 0)
        laughs = self._laughs[max(place - _MOOD_LINES, 0) : place + _MOOD_LINES]
        return sum(laughs) >= max(_LEAST_LAUGHS, _SHARE_OF_LAUGHS * len(laughs))

    def _around(self, record: Record) -> tuple[list[Record], list[Record]]:
        place = self._places.get(record.id)
        if place is None:
            return [], []
        before = self._records[max(place - _NEAR_LINES, 0) : place]
        after = self._records[place + 1 : place + 1 + _NEAR_LINES]
        return (
            [other for other in before if record.time - other.time <= _NEAR_SECONDS],
            [other for other in after if other.time - record.time <= _NEAR_SECONDS],
        )


def is_joking_group(packet: Packet) -> bool:
    """Where most of what members say about themselves is doubtful, so is the deadpan rest."""
    doubts = [part.doubt for row in packet.rows for part in row.parts if cues.FIRST_PERSON.match(part.text)]
    return len(doubts) >= _LEAST_CLAIMS and sum(doubt > _DOUBTFUL for doubt in doubts) > _SHARE_DOUBTED * len(doubts)


def _says(record: Record, *patterns: re.Pattern[str]) -> bool:
    text = cues.folded(record.text)
    return any(pattern.search(text) for pattern in patterns)


def _share_a_template(first: str, second: str) -> bool:
    """我对周一过敏 and 我对早起过敏 do."""
    first, second = letters(first), letters(second)
    shared = _same_start(first, second) + _same_start(first[::-1], second[::-1])
    return shared >= max(_TEMPLATE_LETTERS, min(len(first), len(second)) / 3)


def _same_start(first: str, second: str) -> int:
    differences = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))
