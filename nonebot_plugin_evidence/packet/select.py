"""Fill a token budget with the rows that are most likely to hold a fact for what they cost."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from ..journal.readings import is_quoted
from ..journal.records import Record
from ..language.cues import Reason
from ..language.text import tokens
from .exchanges import awaits
from .judge import SURE, answered_by
from .lines import NOTABLE, Candidate, Line
from .rows import JOINER

_ROW_TOKENS = 23.4
_LONGEST_ROW = 200
_LEAST_SHARE, _MOST_SHARE = 0.3, 0.5
_TURN_SECONDS = 120
_EXPLAINS = 0.15
_CONTINUES = 0.02


@dataclass(eq=False)
class RowDraft:
    """A row being put together."""

    members: list[Candidate]
    context: Reason | None = None
    """The reason, if the row is there only to explain another."""


Picks = list[tuple[RowDraft, Candidate]]
"""In order of merit, so that the last can be given up."""


class Selector:
    def __init__(self, candidates: list[Candidate], budget: float, prepare: Callable[[Candidate], float]) -> None:
        """`prepare` masks a candidate's text and returns what it costs beyond a row's fixed fields."""
        self._by_id = {candidate.line.record.id: candidate for candidate in candidates}
        self._responses: dict[Line, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            for line in candidate.answers:
                self._responses[line].append(candidate)
        self._budget = budget
        self._prepare = prepare
        self._costs: dict[Candidate, float] = {}
        self._spent = 0.0
        self._spent_by: Counter[str] = Counter()
        self._drafts: dict[Candidate, RowDraft] = {}
        self._next_to: dict[Candidate, list[RowDraft]] = defaultdict(list)
        self._queue: list[tuple[float, int, Candidate, Reason | None]] = []
        self._ticket = count()
        self._picks: Picks = []

    def select(self) -> Picks:
        fit = [c for c in reversed(self._by_id.values()) if c.worth or not (c.line.unfit or c.line.judged)]
        for candidate in fit:
            self._offer(candidate, max(candidate.worth, candidate.promise), _ROW_TOKENS)
        # What one speaker may take before the others are served: twice an equal part, within bounds.
        share = min(max(2 / (len({candidate.user for candidate in fit}) or 1), _LEAST_SHARE), _MOST_SHARE)
        self._queue = self._drain(share * self._budget)
        self._drain(self._budget)
        return self._picks

    def _candidate(self, line: Line) -> Candidate:
        return self._by_id.setdefault(line.record.id, Candidate(line))

    def _cost(self, candidate: Candidate) -> float:
        if candidate not in self._costs:
            self._costs[candidate] = self._prepare(candidate)
        return self._costs[candidate]

    def _offer(self, candidate: Candidate, value: float, overhead: float, context: Reason | None = None) -> None:
        # Masking is dear, so the queue is ordered by the unmasked size. A sure fact is not passed over for its length.
        size = min(tokens(candidate.line.text), 20 if value >= SURE else 60 if value >= NOTABLE else _LONGEST_ROW)
        heapq.heappush(self._queue, (-value / (overhead + size), next(self._ticket), candidate, context))

    def _drain(self, share: float) -> list[tuple[float, int, Candidate, Reason | None]]:
        """Take what fits, best first. Returns the offers of speakers who had used their share."""
        waiting = []
        while self._queue and self._budget - self._spent > 4:
            offer = heapq.heappop(self._queue)
            _, _, candidate, context = offer
            if candidate in self._drafts:
                continue
            if self._spent_by[candidate.user] >= share:
                waiting.append(offer)
                continue
            draft = self._joinable(candidate)
            has_room = draft or self._spent + _ROW_TOKENS <= self._budget
            if has_room and self._take(candidate, draft, context):
                self._complete_exchange(candidate)
                self._offer_neighbours(candidate)
        return waiting

    def _complete_exchange(self, candidate: Candidate) -> None:
        """Half an exchange misleads, so the other half does not queue."""
        if candidate.is_notable:
            for line in candidate.answers:
                asked = self._candidate(line)
                if awaits(asked, candidate):
                    self._add_context(asked, Reason.RESPONDED_TO)
                    self._add_responses(asked)
        self._add_responses(candidate)

    def _add_responses(self, asked: Candidate) -> None:
        for response in self._responses.get(asked.line, ()):
            if awaits(asked, response):
                self._add_context(response, Reason.RESPONSE)

    def _add_context(self, candidate: Candidate, reason: Reason) -> None:
        if candidate not in self._drafts and self._take(candidate, None, reason) and candidate.is_notable:
            self._drafts[candidate].context = None
            self._complete_exchange(candidate)
            self._offer_neighbours(candidate)

    def _joinable(self, candidate: Candidate) -> RowDraft | None:
        """The row of the thought that this line continues. Two statements that each stand alone stay apart."""
        for draft in self._next_to[candidate]:
            if self._is_answered(candidate) and any(map(self._is_answered, draft.members)):
                continue  # In one row, two questions would lose their places before their answers.
            size = sum(map(self._cost, (*draft.members, candidate)))
            if size <= _LONGEST_ROW and not (_stands_alone(candidate) and any(map(_stands_alone, draft.members))):
                return draft
        return None

    def _is_answered(self, candidate: Candidate) -> bool:
        return any(response.settles for response in self._responses.get(candidate.line, ()))

    def _take(self, candidate: Candidate, draft: RowDraft | None, context: Reason | None) -> bool:
        cost = self._cost(candidate) + (tokens(JOINER) if draft else _ROW_TOKENS)
        if self._spent + cost > self._budget:
            return False
        self._spent += cost
        self._spent_by[candidate.user] += round(cost)
        draft = draft or RowDraft([], context)
        draft.members.append(candidate)
        self._drafts[candidate] = draft
        self._picks.append((draft, candidate))
        return True

    def _offer_neighbours(self, candidate: Candidate) -> None:
        draft, record = self._drafts[candidate], candidate.line.record
        if draft.context or _is_material(record):
            return
        for side in (reversed(candidate.before), candidate.after):
            line = next((line for line in side if line.record.user == record.user), None)
            if (
                line
                and abs(line.record.time - record.time) <= _TURN_SECONDS
                and not (_is_material(line.record) or line.judged)
            ):
                neighbour = self._candidate(line)
                self._next_to[neighbour].append(draft)
                if self._joinable(neighbour):
                    self._offer(neighbour, neighbour.score + _CONTINUES * candidate.score, tokens(JOINER))
        if candidate.score >= NOTABLE and (line := answered_by(candidate)) and not line.record.file:
            self._offer(self._candidate(line), _EXPLAINS * candidate.score, _ROW_TOKENS, Reason.RESPONDED_TO)


def _is_material(record: Record) -> bool:
    """It has a row to itself, so that it is not taken for its poster's words."""
    return bool(record.file) or is_quoted(record)


def _stands_alone(candidate: Candidate) -> bool:
    return candidate.score >= SURE or candidate.reason is not Reason.GUESS or bool(candidate.settles)
