"""Records in, topic packet out: the few lines that show what each conversation was about."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...journal.records import Record
from ...language.masking import Masker
from ...language.text import Masked, clip, stamp, tokens
from ...packet.clean import read_lines
from ...packet.judge import judge
from ...packet.pool import Pool
from ...packet.rows import JOINER, Snapshot, Tally
from .conversations import LINE_TOKENS, Remark, Vocabulary, best_first, remarks_in, shortened, split

TOKENS_PER_MESSAGE, SMALLEST_BUDGET, LARGEST_BUDGET = 4, 400, 12_000
_NOTICE_TOKENS, _JUDGED_LINES = 120, 3000
_NOTICE_SHARE = 0.6
"""What notices may take before the other lines are served, so that a flood of them hides no topic."""
_MISFITS = 50
"""After this many lines that did not fit, the packet is full."""


class TopicLine(NamedTuple):
    """One message, or several that a member sent in a row."""

    records: tuple[Record, ...]
    text: Masked
    is_notice: bool
    """An admin's announcement or decision, as far as a script can tell."""
    settles: tuple[int, ...]
    """The lines to which it is an admin's short yes."""


class Conversation(NamedTuple):
    records: tuple[Record, ...]
    """Those with words that a model may see: no pictures, commands, bots or recalled lines."""
    lines: tuple[int, ...]
    """Line numbers, the most telling first. Empty if the budget did not reach this conversation."""


class TopicPacket(NamedTuple):
    text: Masked
    lines: Mapping[int, TopicLine]
    """By number, which counts from 1 in the order said."""
    conversations: Sequence[Conversation]
    scanned: int


def topic_budget(messages: int) -> int:
    return min(max(TOKENS_PER_MESSAGE * messages, SMALLEST_BUDGET), LARGEST_BUDGET)


def build_topic_packet(
    records: Iterable[Record], snapshot: Snapshot, budget: int | None = None, masker: Masker | None = None
) -> TopicPacket:
    """`records` come in the order said. Without a `budget`, it follows from their number."""
    tally = Tally()
    lines = list(read_lines(records, snapshot, tally))
    pool, vocabulary = Pool(_JUDGED_LINES, snapshot, tally), Vocabulary(lines)
    judged = {candidate.line: candidate for candidate in judge(pool.fill(lines), pool.asides, snapshot)}
    talks = [remarks_in(places, lines, vocabulary, judged) for places in split(lines, vocabulary)]
    ranked = (best_first(talk, vocabulary) for talk in talks)
    queue = heapq.merge(*ranked, key=lambda offer: (offer[1][0].goes_first, offer[0]), reverse=True)
    page = _Page(talks, snapshot, masker or Masker(snapshot.roster.members, snapshot.group), tally.scanned)
    page.fill((remarks for _, remarks in queue), topic_budget(tally.scanned) if budget is None else budget)
    return page.packet()


class _Page:
    def __init__(self, talks: list[list[Remark]], snapshot: Snapshot, masker: Masker, scanned: int) -> None:
        self._talks, self._zone, self._masker, self._scanned = talks, snapshot.zone, masker, scanned
        self._header = f"聊天摘录：扫描{scanned}条\n"
        self._shown: dict[Remark, Masked] = {}
        """In order of merit."""

    def fill(self, queue: Iterator[list[Remark]], budget: int) -> None:
        openings = {remark: talk[0] for talk in self._talks for remark in talk}
        spent, misfits, days, headed, waiting = tokens(self._header), 0, set[str](), set[Remark](), []

        def take(remarks: list[Remark]) -> bool:
            nonlocal spent
            texts = {remark: self._text(remark) for remark in remarks if remark not in self._shown}
            opening, last_number = openings[remarks[0]], len(self._shown) + len(texts)
            cost = sum(tokens(self._row(last_number, remark, text)) for remark, text in texts.items())
            day, heading = self._heading(opening, days)
            cost += 0 if opening in headed else tokens(heading)
            if fits := spent + cost < budget:
                spent += cost
                self._shown.update(texts)
                headed.add(opening)
                days.add(day)
            return fits

        for remarks in queue:
            if remarks[0].goes_first and spent >= _NOTICE_SHARE * budget:
                waiting.append(remarks)
            elif (misfits := misfits + (not take(remarks))) > _MISFITS:
                return
        for remarks in waiting:
            take(remarks)

    def packet(self) -> TopicPacket:
        rows, days, conversations = [self._header], set[str](), []
        lines: dict[int, TopicLine] = {}
        numbers: dict[Remark, int] = {}
        merit = {remark: rank for rank, remark in enumerate(self._shown)}
        for talk in self._talks:
            if shown := [remark for remark in talk if remark in merit]:
                day, heading = self._heading(talk[0], days)
                rows.append(heading)
                days.add(day)
            for turn in _turns(shown):
                numbers.update(dict.fromkeys(turn, number := len(lines) + 1))
                text = Masked(JOINER.join(self._shown[remark] for remark in turn))
                settled = tuple(numbers[r.settles] for r in turn if r.settles and r.settles in numbers)
                is_notice = any(remark.is_notice for remark in turn)
                lines[number] = TopicLine(tuple(remark.line.record for remark in turn), text, is_notice, settled)
                rows.append(self._row(number, turn[0], text))
            ranked = dict.fromkeys(numbers[remark] for remark in sorted(shown, key=merit.__getitem__))
            conversations.append(Conversation(tuple(remark.line.record for remark in talk), tuple(ranked)))
        return TopicPacket(Masked("".join(rows)), lines, conversations, self._scanned)

    def _text(self, remark: Remark) -> Masked:
        line = remark.line
        # Masking comes before the cut, which could leave half a secret that it no longer recognises.
        text = "[文件]" * bool(line.record.file) + shortened(self._masker.mask(line.text))
        is_read_on = remark.goes_first or line.record.medium == "chain"  # A 接龙 has its news at the end.
        return Masked(clip(text, _NOTICE_TOKENS if is_read_on else LINE_TOKENS))

    def _row(self, number: int, remark: Remark, text: Masked) -> str:
        return f"{number} {self._masker.alias(remark.line.record.user)}：{text}\n"

    def _heading(self, opening: Remark, days: set[str]) -> tuple[str, str]:
        """A conversation's day, and its heading, which names the day unless another has."""
        day, clock = stamp(opening.line.record.time, self._zone).split()
        return day, f"[{clock}]\n" if day in days else f"[{day[5:]} {clock}]\n"


def _turns(remarks: Iterable[Remark]) -> list[list[Remark]]:
    turns: list[list[Remark]] = []
    for remark in remarks:
        if turns and remark.continues(turns[-1][-1]):
            turns[-1].append(remark)
        else:
            turns.append([remark])
    return turns
