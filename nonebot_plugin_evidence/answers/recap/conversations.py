"""Split a chat into conversations, by its pauses, its replies and the words that tell one subject from another."""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...language import cues
from ...language.cues import Reason, folded
from ...language.kinds import FactKind
from ...language.markup import mention
from ...language.names import common_words
from ...language.text import terms, tokens
from ...packet.exchanges import SHORT_LETTERS, awaits
from ...packet.judge import SURE, answered_by
from ...packet.lines import NOTABLE, Candidate, Line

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
LINE_TOKENS = 47
"""Where a line is cut. Its subject is clear by then."""
_NAME = re.compile(r"[a-z]{3}|《")
_SHARE = re.compile(r"https?://|\[分享")
_LINK = re.compile(r"https?://([\w.-]+/)[!-~]+")
_DRAWN_OUT = re.compile(r"([。，！？～…、])\1+")
_HEADED = re.compile(r"(?:通知|公告|群规)[：:】]|@全体成员")
# 海报有人会弄吗，现在那张是我画的; 撤了。我九点四十五上床
_ASKS_OR_IS_OWN = re.compile(rf"[?？吗]|{cues.QUESTION.pattern}|^.{{0,6}}?(?<!\w)(?:我(?!们|.*大家)|i\b)")
_ANSWER_LINES, _TURN_SECONDS, _LONG_PAUSE_SECONDS = 10, 120, 3600

# These were set with benchmarks/topics.py.
_FULL_TOKENS, _OVERHEAD_TOKENS, _STIR_LINES, _STIR_SECONDS = 21, 7, 20, 1800
_SIZE_POWER, _PAUSE_POWER, _STIR_POWER = 1.5, 0.2, 0.5
_ASKING, _NAMING, _SHARING = 1.3, 2.0, 2.0
_NEWS, _PERSONAL_NEWS, _SEQUEL = 40.0, 0.1, 0.15
_CROWDING, _NEARNESS, _NEAR_LINES, _SAMENESS = 12, 1.5, 4, 4.0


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


@dataclass(eq=False, slots=True)
class Remark:
    """A line of a conversation."""

    place: int
    line: Line
    size: float
    telling: float = 0.0
    """How well it shows what the talk was about. Lines on one subject stand in for each other."""
    news: float = 0.0
    """What it is worth as a decision, a task, a fault or a fix. No other line stands in for it."""
    is_notice: bool = False
    goes_first: bool = False
    """It may be a notice, whoever said it, so the model must see it."""
    settles: "Remark | None" = None
    """The proposal to which it is an admin's short yes."""
    needs: list["Remark"] = field(default_factory=list)
    """Without these it would mislead: the other half of its exchange, or its speaker's last word on it."""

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
    by_line = {lines[at]: Remark(at, lines[at], min(tokens(shortened(lines[at].text)), LINE_TOKENS)) for at in places}
    uses = Counter(term for at in places if not lines[at].unfit for term in vocabulary.terms[at])
    for line, remark in by_line.items():
        own = vocabulary.terms[remark.place]
        if not line.unfit:
            # The word that this conversation dwells on, and the rest of the chat does not.
            keyword = max((uses[term] ** vocabulary.weights[term] for term in own), default=1)
            remark.telling = keyword * _by_wording(line) * _by_place(lines, remark.place)
        if not (candidate := judged.get(line)):
            continue
        remark.news, remark.is_notice = _news(candidate), _is_notice(candidate)
        for asked in (by_line[asked] for asked in candidate.answers if asked in by_line):
            if awaits(judged.get(asked.line) or Candidate(asked.line), candidate):
                asked.needs.append(remark)
                remark.needs += [asked] if candidate.settles or line.unfit else []
        least = SURE if candidate.reason is Reason.GUESS else NOTABLE
        is_decision = candidate.kind == FactKind.DECISION and candidate.score >= least and candidate.doubt < 1
        remark.goes_first = remark.is_notice or is_decision or bool(candidate.settles and _is_ruling(candidate))
        if remark.goes_first and (answered := answered_by(candidate)) and (subject := by_line.get(answered)):
            remark.needs.append(subject)  # 就这么定 says nothing without what it settles.
            if _is_ruling(candidate):
                remark.settles, remark.is_notice, subject.is_notice = subject, True, True
        if candidate.is_notable and candidate.kind in (FactKind.DECISION, FactKind.TODO):
            later = (at for at in range(places[-1], remark.place, -1) if lines[at].record.user == candidate.user)
            remark.needs += [by_line[lines[at]] for at in later if vocabulary.likeness(remark.place, at)][:1]
    return list(by_line.values())


def best_first(remarks: Sequence[Remark], vocabulary: Vocabulary) -> Iterator[tuple[float, list[Remark]]]:
    """Each line's worth per token, and the line with those that it needs. Notices come first."""
    left = [remark for remark in remarks if remark.telling or remark.news]
    covered, news = dict.fromkeys(remarks, 1.0), {remark: remark.news for remark in remarks}

    def rate(remark: Remark) -> float:
        return (remark.telling / covered[remark] + news[remark]) / (_OVERHEAD_TOKENS + remark.size)

    while left:
        best = max(left, key=lambda remark: (remark.goes_first, rate(remark)))
        # A response brings its question, and the question its other responses.
        together = list(dict.fromkeys([best, *best.needs, *(other for need in best.needs for other in need.needs)]))
        yield rate(best), together
        if sequel := _sequel(best, remarks[best.place + 1 - remarks[0].place :][:_ANSWER_LINES]):
            news[sequel] += _SEQUEL * rate(best) * (_OVERHEAD_TOKENS + best.size)
        left = [remark for remark in left if remark not in together]
        for remark in left:  # A line that is shown stands in for the others, most for its neighbours and its like.
            nearness = _NEARNESS * math.exp(-abs(best.place - remark.place) / _NEAR_LINES)
            sameness = _SAMENESS * vocabulary.likeness(best.place, remark.place)
            covered[remark] += _CROWDING / len(remarks) + nearness + sameness


def _by_wording(line: Line) -> float:
    """A full sentence tells most, above all if it asks, names or shares something."""
    text = wording(line.text)
    asks, names = cues.QUESTION.search(text), _NAME.search(text) and not text.isascii()
    lift = (_ASKING if asks else 1) * (_NAMING if names else 1) * (_SHARING if _SHARE.search(line.text) else 1)
    return lift * math.pow(min(tokens(text) / _FULL_TOKENS, 1), _SIZE_POWER)


def _by_place(lines: Sequence[Line], at: int) -> float:
    """A subject is named by the line that breaks a silence, and matters if others then talk."""
    record = lines[at].record
    pause = min(max(record.time - lines[at - 1].record.time, 0), _LONG_PAUSE_SECONDS) if at else _LONG_PAUSE_SECONDS
    following = [line.record for line in lines[at + 1 : at + _STIR_LINES]]
    stir = sum(other.user != record.user and other.time - record.time < _STIR_SECONDS for other in following)
    return math.pow(1 + pause, _PAUSE_POWER) * math.pow(1 + stir, _STIR_POWER)


def _news(candidate: Candidate) -> float:
    """Squared unless it is a decision, since idle talk is full of lines that are faintly like a fact."""
    is_personal = candidate.kind in (FactKind.PREFERENCE, FactKind.BACKGROUND) and not candidate.settles
    return (
        _NEWS
        * candidate.worth ** (1 if candidate.kind == FactKind.DECISION else 2)
        * (_PERSONAL_NEWS if is_personal else 1)
    )


def _is_notice(candidate: Candidate) -> bool:
    """Only an admin's word counts here. Whether a member's line announces anything takes a model to say."""
    reason, text = candidate.reason, cues.folded(candidate.line.text)
    if reason in (Reason.ESSENCE, Reason.ANNOUNCEMENT):
        return True
    if not candidate.line.record.by_admin or candidate.doubt >= 1:
        return False
    if reason is Reason.POSTED_NOTICE or _HEADED.search(text):
        return True
    is_binding = candidate.kind == FactKind.DECISION or reason in (Reason.ADMIN_NOTICE, Reason.ASSIGNMENT)
    return is_binding and candidate.score >= SURE and not _ASKS_OR_IS_OWN.search(wording(text))


def _is_ruling(response: Candidate) -> bool:
    """An admin's short yes, unless it only answers a question."""
    is_yes = response.verdict and response.line.record.by_admin and len(response.line.key) <= SHORT_LETTERS
    was_asked = any(_ASKS_OR_IS_OWN.search(wording(line.text)) for line in response.answers)
    return bool(is_yes) and (response.reason is Reason.AGREED or not was_asked)


def _sequel(remark: Remark, following: Sequence[Remark]) -> Remark | None:
    """What came of a line: the rest of a notice, or the likeliest answer to a question."""
    if remark.is_notice and following and following[0].continues(remark):
        return following[0]
    others = [other for other in following if other.line.record.user != remark.line.record.user and other.telling]
    answers = [other for other in others if not cues.QUESTION.search(wording(other.line.text))]
    if not answers or not cues.QUESTION.search(wording(remark.line.text)):
        return None
    return max(answers, key=lambda a: a.size * (0.2 + addresses(a.line, remark.line)) / (2 + a.place - remark.place))
