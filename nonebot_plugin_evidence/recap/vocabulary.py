"""The words that tell one subject from another."""

import math
import re
import sys
from collections import Counter
from collections.abc import Sequence

from ..language.cues import folded
from ..language.names import common_words
from ..language.text import terms
from ..packet.lines import Line

_NOT_WORDS = re.compile(r"⟦[^⟧]*⟧|@\S+|https?://[!-~]+|\[[^\[\]\x00-\x7f]{1,5}\]")
_READ_CHARACTERS = 120
_COMMON = 0.4
"""What a word that most groups use counts for, beside one of this group's own."""


def wording(line: Line) -> str:
    """A line's opening, folded, without mentions, links or pictures."""
    return folded(_NOT_WORDS.sub(" ", line.text).strip()[:_READ_CHARACTERS])


class Vocabulary:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.terms = [tuple(sorted(sys.intern(t) for t in terms(wording(line)) if len(t) > 1)) for line in lines]
        """Each line's, in order, so that a sum over them never depends on hashing."""
        uses = Counter(term for line in self.terms for term in line)
        common, size = common_words(), len(lines) + 1
        self.weights = {
            term: math.log(size / count) / math.log(size) * (_COMMON if term in common else 1)
            for term, count in uses.items()
        }
        """From 0 to 1. The fewer lines use a term, the more it weighs."""

    def likeness(self, first: slice, second: slice) -> float:
        """The cosine of two stretches of lines."""
        left, right = ({t: self.weights[t] for line in self.terms[side] for t in line} for side in (first, second))
        shared = sum(weight * weight for term, weight in left.items() if term in right)
        return shared / (math.hypot(*left.values()) * math.hypot(*right.values())) if shared else 0.0
