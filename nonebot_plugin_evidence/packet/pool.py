"""Stream any number of lines into a bounded pool of the most promising ones."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from .lines import Candidate, Line
from .rows import Snapshot, Tally
from .scorer import rough_scores

_BLOCK = 4000
_LOOK_BACK = 300
NEIGHBOURS = 4
_KEYS_REMEMBERED = 50_000
_PILE_ON_SECONDS = 600
_PASTED_LETTERS = 20
_SPEAKER_PATIENCE = 100
"""A speaker's hundredth-best line competes at half its score, so that a flooder cannot fill the pool."""


class Pool:
    def __init__(self, size: int, snapshot: Snapshot, tally: Tally, earlier: Iterable[Line] = ()) -> None:
        self._size = size
        self._essence = snapshot.marks.essence
        self._tally = tally
        self._floor = 0.0
        self._candidates: dict[tuple[str, str], Candidate] = {}
        self.latest = list(earlier)[-_LOOK_BACK:]
        self._said = {line.key: (line.record.user, line.record.time) for line in self.latest}
        self._judged = {(line.record.user, line.key) for line in self.latest}

    def fill(self, lines: Iterable[Line]) -> list[Candidate]:
        lines = iter(lines)
        while block := list(islice(lines, _BLOCK)):
            self._admit([line for line in block if not self._repeats(line)])
            self._note_repeats(block)
            if len(self._candidates) > self._size:
                self._prune()
            if len(self._said) > _KEYS_REMEMBERED:
                self._said = dict(islice(self._said.items(), _KEYS_REMEMBERED // 2, None))
        return sorted(self._candidates.values(), key=lambda candidate: candidate.order)

    def _repeats(self, line: Line) -> bool:
        record = line.record
        if (first := self._said.get(line.key)) and record.id not in self._essence:
            user, time = first
            if user != record.user:
                # Two members may well say the same short thing about themselves, hours apart.
                repeats = len(line.key) >= _PASTED_LETTERS or record.time - time <= _PILE_ON_SECONDS
            else:
                repeats = (user, line.key) not in self._judged
                self._judged.discard((user, line.key))
            if repeats:
                self._tally.drop(record, "重复")
                return True
        self._said[line.key] = record.user, record.time
        return False

    def _note_repeats(self, block: list[Line]) -> None:
        for line in block:
            first = self._candidates.get((line.record.user, line.key))
            if first and first.line is not line:
                first.again = line

    def _admit(self, block: list[Line]) -> None:
        lines = self.latest + block
        by_id = {line.record.message_id: line for line in lines}
        scores = rough_scores([line.text for line in block])
        for at, rough in enumerate(scores, len(self.latest)):
            line = lines[at]
            record = line.record
            self._tally.drop(record, "低分")
            if record.file or record.id in self._essence:
                rough = 1.0
            if rough > self._floor:
                before, after = lines[max(at - NEIGHBOURS, 0) : at], lines[at + 1 : at + 1 + NEIGHBOURS]
                replied = by_id.get(record.reply_to) if record.reply_to else None
                self._candidates[record.user, line.key] = Candidate(line, before, after, replied, rough)
        self.latest = lines[-_LOOK_BACK:]

    def _prune(self) -> None:
        ranks: Counter[str] = Counter()
        standing = []
        for key, candidate in sorted(self._candidates.items(), key=lambda item: -item[1].rough):
            standing.append((candidate.rough / (1 + ranks[candidate.user] / _SPEAKER_PATIENCE), key))
            ranks[candidate.user] += 1
        kept = sorted(standing, reverse=True)[: self._size]
        self._floor = kept[-1][0]
        self._candidates = {key: self._candidates[key] for _, key in kept}
