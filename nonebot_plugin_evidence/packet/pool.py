"""Stream any number of lines into a bounded pool of the most promising ones."""

from collections.abc import Iterable
from itertools import islice

from ..journal.readings import is_quoted
from ..language import cues
from .chains import ChainFolder
from .focus import nearness
from .lines import NOTABLE, Candidate, Line
from .rows import Snapshot, Tally
from .scorer import rough_scores

_BLOCK = 4000
_LOOK_BACK = 300
NEIGHBOURS = 4
_KEYS_REMEMBERED = 50_000
_PILE_ON_SECONDS = 600
_PASTED_LETTERS = 20
_CHORUS = 3
"""When more members than this say the same of themselves, and it is no plain fact, they are echoing a joke."""
_SPEAKER_PATIENCE = 100
"""A speaker's hundredth-best line competes at half its score, so that a flooder cannot fill the pool."""


class Pool:
    def __init__(self, size: int, snapshot: Snapshot, tally: Tally, earlier: Iterable[Line] = ()) -> None:
        self._size = size
        self._essence = snapshot.marks.essence
        self._focus = snapshot.focus
        self._tally = tally
        self._floor = 0.0
        self._middle = 0.0
        """Only the better part of the pool is likely to get a row, and so to need its replies."""
        self._candidates: dict[tuple[str, str], Candidate] = {}
        self._talk = list(earlier)[-_LOOK_BACK:]
        self._chains = ChainFolder(self._essence)
        self._chains.fold(self._talk)
        self._latest = [line for line in self._talk if not line.unfit]
        self.asides: list[Candidate] = []
        """Unfit lines that may yet matter, as a response or as a return to earlier words. Their fate is open."""
        self._said: dict[str, tuple[int, tuple[str, ...]]] = {
            line.key: (line.record.time, (line.record.user,)) for line in self._latest
        }
        self._judged = {(line.record.user, line.key) for line in self._latest}

    def fill(self, lines: Iterable[Line]) -> list[Candidate]:
        lines = iter(lines)
        while block := list(islice(lines, _BLOCK)):
            for line in self._chains.fold(block):
                line.unfit = "重复"
                self._candidates.pop((line.record.user, line.key), None)
            for line in block:
                if not line.unfit and line.record.medium != "chain" and self._repeats(line):
                    line.unfit = "重复"
            self._admit(block)
            if len(self._candidates) > self._size:
                self._prune()
            self._set_aside(block)
            self._talk = (self._talk + block)[-_LOOK_BACK:]
            if len(self._said) > _KEYS_REMEMBERED:
                self._said = dict(islice(self._said.items(), _KEYS_REMEMBERED // 2, None))
        return sorted(self._candidates.values(), key=lambda candidate: candidate.order)

    def _repeats(self, line: Line) -> bool:
        record = line.record
        time, users = self._said.get(line.key, (0, ()))
        if users and record.id not in self._essence:
            if record.user in users:
                if (record.user, line.key) not in self._judged:
                    return True
                self._judged.discard((record.user, line.key))
            elif len(line.key) >= _PASTED_LETTERS or (
                record.time - time <= _PILE_ON_SECONDS and not _speaks_for_self(line, len(users))
            ):
                return True
        self._said[line.key] = record.time, (*users, record.user)
        return False

    def _admit(self, block: list[Line]) -> None:
        talk = self._talk + block
        places = [at for at in range(len(self._talk), len(talk)) if not talk[at].unfit]
        fit = [talk[at] for at in places]
        lines = self._latest + fit
        by_id = {line.record.message_id: line for line in lines}
        self._tally.weigh(line.record for line in fit)
        for at, rough in enumerate(rough_scores([line.text for line in fit]), len(self._latest)):
            line = lines[at]
            record = line.record
            if record.file or record.id in self._essence or (record.by_admin and is_quoted(record)):
                rough = 1.0
            elif self._focus.subjects:
                rough += NOTABLE * nearness(line, self._focus)
            if rough > self._floor:
                before, after = _before(lines, at), lines[at + 1 : at + 1 + NEIGHBOURS]
                replied = by_id.get(record.reply_to) if record.reply_to else None
                recent = _before(talk, places[at - len(self._latest)])
                self._candidates[record.user, line.key] = Candidate(line, before, after, replied, rough, recent)
        self._latest = lines[-_LOOK_BACK:]

    def _prune(self) -> None:
        ranks: dict[str, int] = {}
        standing = []
        for (user, words), candidate in sorted(self._candidates.items(), key=lambda item: -item[1].rough):
            rank = ranks.get(user, 0)
            standing.append((candidate.rough / (1 + rank / _SPEAKER_PATIENCE), (user, words)))
            ranks[user] = rank + 1
        kept = sorted(standing, reverse=True)[: self._size]
        self._floor, self._middle = kept[-1][0], kept[len(kept) // 3][0]
        self._candidates = {key: self._candidates[key] for _, key in kept}

    def _set_aside(self, block: list[Line]) -> None:
        """Beyond one block, an unfit line waits only while the pool holds a line that it may concern."""
        talk = self._talk + block
        by_id = {line.record.message_id: line for line in talk}
        for line in block:
            if line.unfit == "重复" and (first := self._candidates.get((line.record.user, line.key))):
                first.again = line
        kept = {candidate.line for candidate in self._candidates.values()}
        likely = {candidate.line for candidate in self._candidates.values() if candidate.rough >= self._middle}
        repeats = {candidate.again for candidate in self._candidates.values()}

        def waits(line: Line, recent: Iterable[Line], replied: Line | None) -> bool:
            if self._tally.scanned <= _BLOCK or line in repeats or replied in kept or not likely.isdisjoint(recent):
                return True
            self._tally.drop(line.record, line.unfit or "低分")
            return False

        self.asides = [aside for aside in self.asides if waits(aside.line, aside.recent, aside.replied)]
        for at, line in enumerate(block, len(self._talk)):
            if line.unfit:
                recent = _before(talk, at)
                replied = by_id.get(line.record.reply_to) if line.record.reply_to else None
                if waits(line, recent, replied):
                    self.asides.append(Candidate(line, replied=replied, recent=recent))


def _before(talk: list[Line], at: int) -> list[Line]:
    return talk[max(at - NEIGHBOURS, 0) : at]


def _speaks_for_self(line: Line, voices: int) -> bool:
    """Whether the same words are another fact in another member's mouth."""
    text = cues.folded(line.text)
    if cues.LIMIT.match(text) or cues.RESOLVED.search(text) or any(cue.pattern.search(text) for cue in cues.ABOUT_SELF):
        return True
    return voices < _CHORUS and bool(cues.PERSONAL.match(text))
