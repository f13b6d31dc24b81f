"""Records in, topic packet out: the few lines that show what each conversation was about."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..journal.records import Record
from ..language.masking import Masker
from ..language.text import Masked, clip, stamp, tokens
from ..packet.clean import read_lines
from ..packet.judge import judge
from ..packet.pool import Pool
from ..packet.rows import JOINER, Snapshot, Tally
from .conversations import split
from .ranking import Offer, offers
from .remarks import LINE_TOKENS, Remark, remarks_in, shortened
from .vocabulary import Vocabulary

TOKENS_PER_MESSAGE = 4
SMALLEST_BUDGET, LARGEST_BUDGET = 400, 12_000
_NOTICE_TOKENS = 120
_NOTICE_SHARE = 0.6
"""What notices may take before the other lines are served, so that a flood of them hides no topic."""
_MISFITS = 50
"""After this many lines that did not fit, the packet is full."""
_JUDGED_LINES = 3000


class TopicLine(NamedTuple):
    """One message, or several that a member sent in a row."""

    records: tuple[Record, ...]
    text: Masked
    is_notice: bool
    """An announcement or a decision, as far as a script can tell."""


class Conversation(NamedTuple):
    """It counts only messages with words that a model may see: no pictures, commands, bots or recalled lines."""

    first: int
    last: int
    participants: tuple[str, ...]
    """User ids, the most active first."""
    record_ids: tuple[str, ...]
    lines: tuple[int, ...]
    """Line numbers, the most telling first. Empty if the budget did not reach this conversation."""

    @property
    def messages(self) -> int:
        return len(self.record_ids)


@dataclass(frozen=True)
class TopicPacket:
    text: Masked
    lines: Mapping[int, TopicLine]
    """By number, which counts from 1 in the order said."""
    conversations: Sequence[Conversation]
    """The weightiest first."""
    scanned: int


def topic_budget(messages: int) -> int:
    return min(max(TOKENS_PER_MESSAGE * messages, SMALLEST_BUDGET), LARGEST_BUDGET)


def build_topic_packet(
    records: Iterable[Record], snapshot: Snapshot, budget: int | None = None, masker: Masker | None = None
) -> TopicPacket:
    """`records` come in the order said. Without a `budget`, it follows from their number."""
    tally = Tally()
    lines = list(read_lines(records, snapshot, tally))
    pool = Pool(_JUDGED_LINES, snapshot, tally)
    judged = {candidate.line: candidate for candidate in judge(pool.fill(lines), pool.asides, snapshot)}
    vocabulary = Vocabulary(lines)
    talks = [remarks_in(places, lines, vocabulary, judged) for places in split(lines, vocabulary)]

    page = _Page(talks, snapshot, masker or Masker(snapshot.roster.members, snapshot.group), tally.scanned)
    queue = heapq.merge(*(offers(talk, vocabulary) for talk in talks), key=lambda offer: offer.priority, reverse=True)
    page.fill(queue, topic_budget(tally.scanned) if budget is None else budget)
    return page.packet()


class _Page:
    def __init__(self, talks: list[list[Remark]], snapshot: Snapshot, masker: Masker, scanned: int) -> None:
        self._talks = talks
        self._zone = snapshot.zone
        self._masker = masker
        self._scanned = scanned
        self._header = f"聊天摘录：扫描{scanned}条\n"
        self._opening = {remark: talk[0] for talk in talks for remark in talk}
        self._spent = tokens(self._header)
        self._shown: dict[Remark, Masked] = {}
        """In order of merit."""
        self._headed: set[Remark] = set()
        self._days: set[str] = set()

    def fill(self, queue: Iterator[Offer], budget: int) -> None:
        waiting, misfits = [], 0
        for offer in queue:
            if offer.remarks[0].is_notice and self._spent >= _NOTICE_SHARE * budget:
                waiting.append(offer)
            elif not self._take(offer.remarks, budget):
                misfits += 1
            if misfits > _MISFITS:
                return
        for offer in waiting:
            self._take(offer.remarks, budget)

    def _take(self, remarks: list[Remark], budget: int) -> bool:
        texts = {remark: self._text(remark) for remark in remarks if remark not in self._shown}
        opening, last_number = self._opening[remarks[0]], len(self._shown) + len(texts)
        cost = sum(tokens(self._row(last_number, remark.line.record, text)) for remark, text in texts.items())
        if opening not in self._headed:
            cost += tokens(self._heading(opening, self._day(opening) not in self._days))
        if self._spent + cost >= budget:
            return False
        self._spent += cost
        self._shown.update(texts)
        self._headed.add(opening)
        self._days.add(self._day(opening))
        return True

    def _text(self, remark: Remark) -> Masked:
        line = remark.line
        # Masking comes before the cut, which could leave half a secret that it no longer recognises.
        text = "[文件]" * bool(line.record.file) + shortened(self._masker.mask(line.text))
        is_read_on = remark.is_notice or line.record.medium == "chain"  # A 接龙 has its news at the end.
        return Masked(clip(text, _NOTICE_TOKENS if is_read_on else LINE_TOKENS))

    def _row(self, number: int, record: Record, text: Masked) -> str:
        return f"{number} {self._masker.alias(record.user)}：{text}\n"

    def _day(self, remark: Remark) -> str:
        return stamp(remark.line.record.time, self._zone, "%Y-%m-%d")

    def _heading(self, opening: Remark, with_day: bool) -> str:
        return f"[{stamp(opening.line.record.time, self._zone, '%m-%d %H:%M' if with_day else '%H:%M')}]\n"

    def packet(self) -> TopicPacket:
        rows, day = [self._header], ""
        lines: dict[int, TopicLine] = {}
        numbers: dict[Remark, int] = {}
        for talk in self._talks:
            if talk[0] in self._headed:
                rows.append(self._heading(talk[0], self._day(talk[0]) != day))
                day = self._day(talk[0])
            for turn in _turns([remark for remark in talk if remark in self._shown]):
                number, records = len(lines) + 1, tuple(remark.line.record for remark in turn)
                text = Masked(JOINER.join(self._shown[remark] for remark in turn))
                lines[number] = TopicLine(records, text, any(remark.is_notice for remark in turn))
                numbers.update(dict.fromkeys(turn, number))
                rows.append(self._row(number, records[0], text))
        best_first: dict[Remark, list[int]] = {talk[0]: [] for talk in self._talks}
        for remark in self._shown:
            best_first[self._opening[remark]].append(numbers[remark])
        ranked = sorted(self._talks, key=lambda talk: (talk[0] in self._headed, _weight(talk)), reverse=True)
        conversations = [_conversation(talk, best_first[talk[0]]) for talk in ranked]
        return TopicPacket(Masked("".join(rows)), lines, conversations, self._scanned)


def _turns(remarks: Iterable[Remark]) -> list[list[Remark]]:
    turns: list[list[Remark]] = []
    for remark in remarks:
        if turns and remark.continues(turns[-1][-1]):
            turns[-1].append(remark)
        else:
            turns.append([remark])
    return turns


def _weight(talk: Sequence[Remark]) -> float:
    return sum(remark.telling + remark.news for remark in talk)


def _conversation(talk: Sequence[Remark], numbers: Iterable[int]) -> Conversation:
    records = [remark.line.record for remark in talk]
    speakers = Counter(record.user for record in records)
    return Conversation(
        first=min(record.time for record in records),
        last=max(record.time for record in records),
        participants=tuple(user for user, _ in speakers.most_common()),
        record_ids=tuple(record.id for record in records),
        lines=tuple(dict.fromkeys(numbers)),
    )
