"""Split a chat into conversations, by its pauses, its replies and the words that tell one subject from another."""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...language.cues import folded
from ...language.markup import mention
from ...language.names import common_words
from ...language.text import terms
from ...packet.lines import Line

_NOT_WORDS = re.compile(r"⟦[^⟧]*⟧|@\S+|https?://[!-~]+|\[[^\[\]\x00-\x7f]{1,5}\]")
_READ_CHARACTERS = 120
_COMMON = 0.4
"""What a word that most groups use counts for, beside one of this group's own."""
_REACH = 8
"""How many lines on either side of a gap are compared."""
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 900, 4 * 3600
_PATIENCE = 20
"""A bond of 0.1 makes the pause that ends a conversation three times as long."""
_REPLY_BOND = 0.3
_SHORTEST, _LONGEST = 20, 70
"""Talk without a pause is cut at its weakest bonds, into parts of this many lines."""


def wording(text: str) -> str:
    """A line's opening, folded, without mentions, links or pictures."""
    return folded(_NOT_WORDS.sub(" ", text).strip()[:_READ_CHARACTERS])


class Vocabulary:
    def __init__(self, lines: Sequence[Line]) -> None:
        # In order, so that a sum over them never depends on hashing.
        self.terms = [sorted(sys.intern(t) for t in terms(wording(line.text)) if len(t) > 1) for line in lines]
        uses, common = Counter(term for line in self.terms for term in line), common_words()
        size = len(lines) + 1
        self.weights = {t: math.log(size / count, size) * (_COMMON if t in common else 1) for t, count in uses.items()}
        """From 0 to 1. The fewer lines use a term, the more it weighs."""

    def likeness(self, first: int, second: int, length: int = 1) -> float:
        """The cosine of the stretch of lines that ends at one place and the stretch that starts at another."""
        sides = self.terms[max(first + 1 - length, 0) : first + 1], self.terms[second : second + length]
        left, right = ({term: self.weights[term] for line in side for term in line} for side in sides)
        shared = sum(weight * weight for term, weight in left.items() if term in right)
        return shared / (math.hypot(*left.values()) * math.hypot(*right.values())) if shared else 0.0


def split(lines: Sequence[Line], vocabulary: Vocabulary) -> Iterator[range]:
    """The places of each conversation's lines."""

    def pause(at: int) -> int:
        return max(lines[at].record.time - lines[at - 1].record.time, 0)

    def bond(at: int) -> float:
        """How much the talk from this line on continues the talk before it."""
        responds = any(addresses(lines[at], earlier) for earlier in lines[max(at - _REACH, 0) : at])
        return vocabulary.likeness(at - 1, at, _REACH) + _REPLY_BOND * responds

    def begins_anew(at: int) -> bool:
        return pause(at) > min(_PAUSE_SECONDS * (1 + _PATIENCE * bond(at)), _LONGEST_PAUSE_SECONDS)

    starts = [at for at in range(len(lines)) if at == 0 or (pause(at) > _PAUSE_SECONDS and begins_anew(at))]
    for start, end in pairwise([*starts, len(lines)]):
        while end - start > _LONGEST:
            gaps = range(start + _SHORTEST, min(start + _LONGEST, end - _SHORTEST))
            cut = min(gaps, key=lambda at: (bond(at) + 0.05) / math.log(pause(at) + 20))
            yield range(start, cut)
            start = cut
        yield range(start, end)


def addresses(line: Line, earlier: Line) -> bool:
    """Whether a line replies to an earlier one, or mentions its speaker."""
    target = line.record.reply_to
    return bool(target and target == earlier.record.message_id) or mention(earlier.record.user) in line.text
