"""How much each line tells of its conversation."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..language import cues
from ..language.reasons import Reason
from ..language.text import tokens
from ..language.timed_notices import is_timed_notice
from ..packet.exchanges import awaits
from ..packet.judge import SURE, answered_by
from ..packet.lines import NOTABLE, Candidate, Line
from .conversations import addresses
from .vocabulary import Vocabulary, wording

LINE_TOKENS = 47
"""Where a line is cut. Its subject is clear by then."""
_NAME = re.compile(r"[a-z]{3}|《")
_SHARE = re.compile(r"https?://|\[分享")
_LINK = re.compile(r"https?://([\w.-]+/)[!-~]+")
_DRAWN_OUT = re.compile(r"([。，！？～…、])\1+")
_ANNOUNCING = (Reason.DECISION, Reason.ADMIN_NOTICE, Reason.AGREED, Reason.SETTLED_PROPOSAL)
_ANSWER_LINES = 10
_TURN_SECONDS = 120
_LONG_PAUSE_SECONDS = 3600

# These were set with benchmarks/topics.py.
_FULL_TOKENS = 21
_SIZE_POWER = 1.5
_PAUSE_POWER = 0.2
_STIR_POWER = 0.5
_STIR_LINES, _STIR_SECONDS = 20, 1800
_ASKING, _NAMING, _SHARING = 1.3, 2.0, 2.0
_NEWS = 40.0
_PERSONAL_NEWS = 0.1
"""What a member says of themselves matters more to their profile than to a recap."""


@dataclass(eq=False, slots=True)
class Remark:
    """A line of a conversation."""

    place: int
    line: Line
    size: float = 0.0
    telling: float = 0.0
    """How well it shows what the talk was about. Lines on one subject stand in for each other."""
    news: float = 0.0
    """What it is worth as a decision, a task, a fault or a fix. No other line stands in for it."""
    is_notice: bool = False
    needs: list["Remark"] = field(default_factory=list)
    """The other half of its exchange, without which it would mislead."""
    sequels: list["Remark"] = field(default_factory=list)
    """What came of it: its answer, or the rest of the thought."""

    def continues(self, earlier: "Remark") -> bool:
        """Whether the two are one turn of one speaker."""
        mine, theirs = self.line.record, earlier.line.record
        return self.place == earlier.place + 1 and mine.user == theirs.user and mine.time - theirs.time <= _TURN_SECONDS


def shortened(text: str) -> str:
    """Without what costs tokens and tells nothing: a link's path, and drawn-out punctuation such as 。。。"""
    return _DRAWN_OUT.sub(r"\1", _LINK.sub(r"\1…", text))


def remarks_in(
    places: range, lines: Sequence[Line], vocabulary: Vocabulary, judged: Mapping[Line, Candidate]
) -> list[Remark]:
    """One conversation's lines. `judged` holds those that the dream's scorer found worth a closer look."""
    remarks = [Remark(at, lines[at], min(tokens(shortened(lines[at].text)), LINE_TOKENS)) for at in places]
    uses = Counter(term for at in places if not lines[at].unfit for term in vocabulary.terms[at])
    for remark in remarks:
        if not remark.line.unfit:
            # The word that this conversation dwells on, and the rest of the chat does not.
            keyword = max(
                (uses[term] ** vocabulary.weights[term] for term in vocabulary.terms[remark.place]), default=1
            )
            remark.telling = keyword * _by_wording(remark.line) * _by_place(lines, remark.place)
        if candidate := judged.get(remark.line):
            remark.news, remark.is_notice = _news(candidate), _is_notice(candidate)
    _link_exchanges(remarks, judged)
    for at, remark in enumerate(remarks):
        remark.sequels = _sequels(remark, remarks[at + 1 : at + 1 + _ANSWER_LINES], vocabulary)
    return remarks


def _by_wording(line: Line) -> float:
    """A full sentence tells most, above all if it asks, names or shares something."""
    text = wording(line)
    value: float = (min(tokens(text), _FULL_TOKENS) / _FULL_TOKENS) ** _SIZE_POWER
    if cues.QUESTION.search(text):
        value *= _ASKING
    if _NAME.search(text) and not text.isascii():
        value *= _NAMING
    if _SHARE.search(line.text):
        value *= _SHARING
    return value


def _by_place(lines: Sequence[Line], at: int) -> float:
    """A subject is named by the line that breaks a silence, and matters if others then talk."""
    record = lines[at].record
    pause = min(max(record.time - lines[at - 1].record.time, 0), _LONG_PAUSE_SECONDS) if at else _LONG_PAUSE_SECONDS
    following = [line.record for line in lines[at + 1 : at + _STIR_LINES]]
    stir = sum(other.user != record.user and other.time - record.time < _STIR_SECONDS for other in following)
    return math.pow(1 + pause, _PAUSE_POWER) * math.pow(1 + stir, _STIR_POWER)


def _news(candidate: Candidate) -> float:
    if candidate.kind == "决策":
        return _NEWS * candidate.worth
    is_personal = candidate.kind in ("偏好", "背景") and not candidate.settles
    # Squared, since idle talk is full of lines that are faintly like a fact.
    return _NEWS * candidate.worth**2 * (_PERSONAL_NEWS if is_personal else 1)


def _is_notice(candidate: Candidate) -> bool:
    if candidate.reason in (Reason.ESSENCE, Reason.ANNOUNCEMENT):
        return True
    if candidate.reason is Reason.POSTED_NOTICE:
        return candidate.line.record.by_admin
    if candidate.doubt >= 1:
        return False
    if candidate.line.record.by_admin and is_timed_notice(cues.folded(candidate.line.text)):
        return True
    if candidate.settles:
        return candidate.settles[0] == "决策" and (candidate.line.record.by_admin or candidate.verdict is not None)
    if candidate.reason is Reason.ASSIGNMENT:
        return candidate.line.record.by_admin and candidate.score >= SURE
    return candidate.kind == "决策" and candidate.score >= (NOTABLE if candidate.reason in _ANNOUNCING else SURE)


def _link_exchanges(remarks: Sequence[Remark], judged: Mapping[Line, Candidate]) -> None:
    by_line = {remark.line: remark for remark in remarks}
    for remark in remarks:
        if not (response := judged.get(remark.line)):
            continue
        for line in response.answers:
            if line in by_line and awaits(judged.get(line) or Candidate(line), response):
                by_line[line].needs.append(remark)
                if response.settles or remark.line.unfit:
                    remark.needs.append(by_line[line])
        if remark.is_notice and (subject := answered_by(response)) and subject in by_line:
            # 就这么定 is no notice without what it settles.
            remark.needs.append(by_line[subject])
            by_line[subject].is_notice = True


def _sequels(remark: Remark, following: Sequence[Remark], vocabulary: Vocabulary) -> list[Remark]:
    if remark.line.unfit or not following:
        return []
    if remark.is_notice and following[0].continues(remark):
        return [following[0]]
    if not cues.QUESTION.search(wording(remark.line)):
        return []

    def aptness(answer: Remark) -> float:
        shared = vocabulary.likeness(slice(remark.place, remark.place + 1), slice(answer.place, answer.place + 1))
        return answer.size * (0.2 + shared + addresses(answer.line, remark.line)) / (2 + answer.place - remark.place)

    others = [other for other in following if other.line.record.user != remark.line.record.user]
    answers = [other for other in others if not other.line.unfit and not cues.QUESTION.search(wording(other.line))]
    return [max(answers, key=aptness)] if answers else []
