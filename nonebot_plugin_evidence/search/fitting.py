"""Choose the best results that fit a budget, and put them in the order in which they are read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..language.text import letters, tokens
from .exchanges import LONGEST_PAUSE, REACH
from .hits import Hit

_SNIPPET_TOKENS = 48
_LEADERS, _LEADER_SHARE, _LEADER_TOKENS = 3, 0.1, 200
"""The first hits most likely hold the answer, so each may take this much of the budget."""
_MISFITS = 5
_SAME_WORDS = 3
"""Who else said the same can matter, but a line that forty members repeated must not fill the results."""
_HEADING_SECONDS = 3600
_EXCHANGE_TURNS = REACH // 2


class Result(NamedTuple):
    score: float
    user: str
    text: str
    hit: Callable[[float], Hit]
    """Masks it, and cuts it to about so many tokens. That is slow, and so left until it is chosen."""
    position: int | None = None
    context: tuple[int, ...] = ()
    """For a turn, as in `ScoredTurn`."""


class Fitting:
    def __init__(self, budget: float, most: int, table: Callable[[Sequence[Hit]], str]) -> None:
        self.budget, self._most, self._table = budget, most, table
        self.misfits = 0

    def best_of(self, results: Sequence[Result], weakest: float, *, by_time: bool) -> list[Hit]:
        """One below the `weakest` share of the best score is left out, however much room there is."""
        turns = {result.position: result for result in results if result.position is not None}
        ranked = sorted(results, key=lambda result: result.score)[::-1]
        chosen: dict[Result, Hit] = {}
        speakers: dict[str, list[str]] = defaultdict(list)
        room = self.budget
        for result in ranked:
            if result.score <= weakest * ranked[0].score or self.misfits == _MISFITS or len(chosen) >= self._most:
                break
            # 好的 means something else after each question, so only a turn that stands alone can be a repeat.
            context = [turns[position] for position in result.context if position != result.position]
            said_by = speakers[letters(result.text) or result.text] if result.position is not None else []
            if result in chosen or len(said_by) >= _SAME_WORDS or (result.user in said_by and not context):
                continue
            size, cost, trial = self._size(len(chosen)), 0.0, dict(chosen)
            for new in dict.fromkeys(new for new in [*context, result] if new not in chosen):
                cost += self._cost(new, hit := new.hit(size), trial)
                trial[new] = hit
            if cost > room or len(trial) > self._most:
                self.misfits += 1
                continue
            chosen, room = trial, room - cost
            said_by.append(result.user)
        while tokens(self._table(hits := _arranged(chosen, by_time))) > max(self.budget, 0):
            chosen.popitem()  # The headings were only estimated.
        return hits

    def _cost(self, result: Result, hit: Hit, chosen: Mapping[Result, Hit]) -> float:
        shares_heading = result.position is not None and any(
            abs(hit.time - other_hit.time) <= _HEADING_SECONDS
            and other.position is not None
            and abs(other.position - result.position) <= _EXCHANGE_TURNS
            for other, other_hit in chosen.items()
        )
        alone = self._table([hit])
        return tokens(alone.partition("\n")[2] if shares_heading else alone) + len(str(len(chosen) + 1)) - 1

    def _size(self, rank: int) -> float:
        size = min(max(_SNIPPET_TOKENS, _LEADER_SHARE * self.budget), _LEADER_TOKENS)
        return min(size, self.budget / 3) if rank < _LEADERS else _SNIPPET_TOKENS


def _arranged(chosen: Mapping[Result, Hit], by_time: bool) -> list[Hit]:
    """The best exchange, fact or passage first, or else the earliest, and the turns of an exchange in their order."""
    blocks = [[hit] for result, hit in chosen.items() if result.position is None]
    turns = {result.position: (result, hit) for result, hit in chosen.items() if result.position is not None}
    block_at: dict[int, list[Hit]] = {}
    last = None
    for position, (result, hit) in sorted(turns.items()):
        joined = [earlier for earlier in result.context if earlier in block_at]
        if last is not None and position - last <= _EXCHANGE_TURNS and hit.time - turns[last][1].time <= LONGEST_PAUSE:
            joined.append(last)
        if not joined:
            blocks.append([])
        block_at[position] = block_at[joined[-1]] if joined else blocks[-1]
        block_at[position].append(hit)
        last = position
    blocks.sort(key=lambda block: block[0].time if by_time else -max(hit.score for hit in block))
    return [hit for block in blocks for hit in _under_headings(block)]


def _under_headings(hits: Iterable[Hit]) -> Iterable[Hit]:
    """A turn goes under the time of the one before it, unless there was a long pause."""
    last = None
    for hit in hits:
        is_soon = last and hit.time - last.time <= _HEADING_SECONDS
        last = replace(hit, heading=last.heading) if last and is_soon and hit.heading != last.heading else hit
        yield last
