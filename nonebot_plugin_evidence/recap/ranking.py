"""The order in which a conversation's lines deserve their tokens."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .remarks import Remark
from .vocabulary import Vocabulary

_OVERHEAD_TOKENS = 7
_CROWDING = 12
"""How much each line shown lowers the worth of all others in its conversation, divided by their number."""
_NEARNESS, _NEAR_LINES = 1.5, 4
_SAMENESS = 4.0
_SEQUEL = 0.15
"""The share of a line's worth that passes to what came of it."""


class Offer(NamedTuple):
    rate: float
    """Worth per token."""
    remarks: list[Remark]
    """A line, and the lines that it cannot be shown without."""

    @property
    def priority(self) -> tuple[bool, float]:
        return self.remarks[0].is_notice, self.rate


def offers(remarks: Sequence[Remark], vocabulary: Vocabulary) -> Iterator[Offer]:
    """Notices first, then the best line. Each makes its neighbours and the lines with its words worth less."""
    left = [remark for remark in remarks if remark.telling or remark.news]
    covered = dict.fromkeys(remarks, 1.0)
    inherited = dict.fromkeys(remarks, 0.0)

    def worth(remark: Remark) -> float:
        return remark.telling / covered[remark] + remark.news + inherited[remark]

    def rate(remark: Remark) -> float:
        return worth(remark) / (_OVERHEAD_TOKENS + remark.size)

    while left:
        best = max(left, key=lambda remark: (remark.is_notice, rate(remark)))
        together = _with_needs(best)
        yield Offer(rate(best), together)
        for sequel in best.sequels:
            inherited[sequel] += _SEQUEL * worth(best)
        left = [remark for remark in left if remark not in together]
        for remark in left:
            covered[remark] += _CROWDING / len(remarks) + _overlap(best, remark, vocabulary)


def _with_needs(remark: Remark) -> list[Remark]:
    """A response brings its question, and the question its other responses."""
    further = [other for needed in remark.needs for other in needed.needs]
    return list(dict.fromkeys([remark, *remark.needs, *further]))


def _overlap(shown: Remark, other: Remark, vocabulary: Vocabulary) -> float:
    likeness = vocabulary.likeness(slice(shown.place, shown.place + 1), slice(other.place, other.place + 1))
    return _NEARNESS * math.exp(-abs(shown.place - other.place) / _NEAR_LINES) + _SAMENESS * likeness
