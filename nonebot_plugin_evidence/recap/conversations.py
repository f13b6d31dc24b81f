"""Split a chat into conversations, by its pauses, replies and vocabulary."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..language.markup import mention
from ..packet.lines import Line
from .vocabulary import Vocabulary

_REACH = 8
"""How many lines on either side of a gap are compared."""
_PAUSE_SECONDS = 900
_LONGEST_PAUSE_SECONDS = 4 * 3600
_PATIENCE = 20
"""A bond of 0.1 makes the pause that ends a conversation three times as long."""
_REPLY_BOND = 0.3
_SHORTEST, _LONGEST = 20, 70
"""Talk without a pause is cut at its weakest bonds, into parts of this many lines."""


def split(lines: Sequence[Line], vocabulary: Vocabulary) -> Iterator[range]:
    """The places of each conversation's lines."""

    def pause(at: int) -> int:
        return max(lines[at].record.time - lines[at - 1].record.time, 0)

    def bond(at: int) -> float:
        """How much the talk from this line on continues the talk before it."""
        before, after = slice(max(at - _REACH, 0), at), slice(at, at + _REACH)
        responds = any(addresses(lines[at], earlier) for earlier in lines[before])
        return vocabulary.likeness(before, after) + _REPLY_BOND * responds

    def begins_anew(at: int) -> bool:
        if pause(at) <= _PAUSE_SECONDS:
            return False
        return pause(at) > min(_PAUSE_SECONDS * (1 + _PATIENCE * bond(at)), _LONGEST_PAUSE_SECONDS)

    def strength(at: int) -> float:
        return (bond(at) + 0.05) / math.log(pause(at) + 20)

    starts = [at for at in range(len(lines)) if at == 0 or begins_anew(at)]
    for start, end in pairwise([*starts, len(lines)]):
        while end - start > _LONGEST:
            cut = min(range(start + _SHORTEST, min(start + _LONGEST, end - _SHORTEST)), key=strength)
            yield range(start, cut)
            start = cut
        yield range(start, end)


def addresses(line: Line, earlier: Line) -> bool:
    """Whether a line replies to an earlier one, or mentions its speaker."""
    target = line.record.reply_to
    return bool(target and target == earlier.record.message_id) or mention(earlier.record.user) in line.text
