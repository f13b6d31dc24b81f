"""Give each candidate its score, class and reason, from its words, its neighbours and what is already known."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from ..journal.readings import is_quoted, medium_of
from ..language import cues
from ..language.cues import Reason
from ..language.kinds import CLOSABLE_KINDS, FactKind
from ..language.markup import MENTION
from ..language.notices import is_timed_notice, sets_a_deadline
from ..language.text import terms
from ..language.vocabulary import lists_in, words
from ..language.voice import is_framed, orders_the_bot, own_words
from . import features, scorer
from .exchanges import SHORT_LETTERS, pair, pair_fixes
from .focus import weigh_focus
from .lines import NOTABLE, Candidate, Line
from .rows import Known, Snapshot

SURE = 0.5
"""A line this likely to be a fact stands in a row of its own."""
_PLAINLY_STATED = NOTABLE
"""In real chat, a cue alone is right about this often."""
_ANSWER_SECONDS = 600
_LEAD_IN_SECONDS = 60
_BARE_LETTERS = 5
_COMPARED = 20
_ANYONE, _ADMINS = "anyone", "admins"
_QUOTED_TALK = 0.1
"""The most that a shared video or a screenshot of a chat scores: a row when there is room, and never a call of its own."""
_NOTICE = re.compile(lists_in("packet")("of_a_notice"))
# 周五, 14:30, 8点
_DATED = re.compile(rf"{cues.WHEN}|\d[:：]\d\d|\d点")
_STATED = {cue.reason for cue in cues.CUES} - {Reason.DONE, Reason.AGREED}
_SETTING = (Reason.ASSIGNMENT, Reason.POSTED_NOTICE)
_TOO_COMMON = frozenset(words("packet", "too_common"))


def judge(candidates: list[Candidate], asides: list[Candidate], snapshot: Snapshot) -> list[Candidate]:
    """Score the candidates in place. Returns them with the lines that the conversation shows to matter too."""
    known = _Known(snapshot.known)
    for candidate, verdict in zip(candidates, scorer.assess(candidates), strict=True):
        candidate.score, candidate.kind, candidate.doubt, candidate.promise = verdict
        record, text = candidate.line.record, candidate.cue_text
        if record.file:
            _lift(candidate, SURE, Reason.UPLOAD, FactKind.FILE)
            continue
        if is_quoted(record):
            _weigh_quotation(candidate, text)
        else:
            _weigh_wording(candidate, text)
            known.weigh(candidate, text)
        is_set = (
            candidate.kind == FactKind.TODO
            and candidate.is_notable
            and (record.by_admin or candidate.reason in _SETTING)
        )
        if is_set or (not is_quoted(record) and (candidate.score >= SURE or candidate.reason in _STATED)):
            known.add(Known(candidate.user, candidate.kind, candidate.line.text, is_set))
        if record.id in snapshot.marks.essence:
            _lift(candidate, 1.0, Reason.ESSENCE)
    weigh_focus(candidates, snapshot.focus)
    by_id = {candidate.line.record.id: candidate for candidate in (*candidates, *asides)}
    for candidate in candidates:
        if candidate.score >= NOTABLE and candidate.kind in (FactKind.DECISION, FactKind.TODO):
            # In a long window, the pool may have kept a proposal and not the reply to it.
            for at, reply in enumerate(candidate.after):
                by_id.setdefault(reply.record.id, Candidate(reply, recent=[candidate.line, *candidate.after[:at]]))
    pair(by_id.values())
    pair_fixes(by_id.values())
    for candidate in candidates:
        if candidate.reason is Reason.AGREED and (line := answered_by(candidate)):
            proposal = by_id.setdefault(line.record.id, Candidate(line))
            if not line.record.file and proposal.score < candidate.score:
                _lift(proposal, candidate.score, Reason.SETTLED_PROPOSAL, FactKind.DECISION)
    by_id.update((candidate.line.record.id, candidate) for candidate in _returns(candidates))
    return sorted(by_id.values(), key=lambda candidate: candidate.order)


def answered_by(candidate: Candidate) -> Line | None:
    """What a line responds to: its reply's target, or for a short line the last thing that someone else said."""
    if candidate.answers:
        return candidate.answers[0]
    if candidate.replied or len(candidate.line.key) > SHORT_LETTERS:
        return candidate.replied
    since = candidate.line.record.time - _ANSWER_SECONDS
    others = [line for line in candidate.before if line.record.user != candidate.user and line.record.time >= since]
    if candidate.reason is Reason.AGREED:
        return next((line for line in reversed(others) if len(line.key) > 5), None)
    return others[-1] if others and cues.QUESTION.search(others[-1].text) else None


def _lift(candidate: Candidate, score: float, reason: Reason, kind: FactKind | None = None) -> None:
    candidate.score, candidate.reason, candidate.kind = max(candidate.score, score), reason, kind or candidate.kind


def _weigh_quotation(candidate: Candidate, text: str) -> None:
    """The scorer learnt from typed chat, and would take a pasted 我 for the poster. Only a notice counts here."""
    record, cue = candidate.line.record, cues.cue_in(text)
    is_task = bool(cues.ASSIGNMENT.pattern.search(text))
    is_worded, is_dated = is_task or cue is cues.DECISION or _NOTICE.search(text), _DATED.search(text)
    candidate.score, candidate.doubt, candidate.promise = min(candidate.score, _QUOTED_TALK), 0.0, 0.0
    kind: FactKind = FactKind.TODO if is_task else FactKind.DECISION
    if orders_the_bot(text):
        candidate.score, candidate.doubt = 0.0, 1.0
    elif medium_of(record) == "announcement":
        _lift(candidate, 1.0, Reason.ANNOUNCEMENT, kind)
    elif record.by_admin and (is_worded or is_dated):
        _lift(candidate, SURE, Reason.POSTED_NOTICE, kind)
    elif is_worded and is_dated:
        _lift(candidate, NOTABLE, Reason.POSTED_NOTICE, kind)


def _weigh_wording(candidate: Candidate, text: str) -> None:
    afterthought = next((line.text for line in candidate.after if line.record.user == candidate.user), "")
    since = candidate.line.record.time - _LEAD_IN_SECONDS
    lead_in = [
        line.text for line in candidate.before if line.record.user == candidate.user and line.record.time >= since
    ]
    is_retracted = len(afterthought) < SHORT_LETTERS and cues.JOKING.search(afterthought)
    if cues.JOKING.search(text) or is_retracted or any(is_framed(line, afterthought) for line in ["", *lead_in]):
        candidate.doubt = 1.0
    own, asks = own_words(text), cues.QUESTION.search(text)
    cue = candidate.cue if own == text[: features.CUE_CHARACTERS] else cues.cue_in(own)
    candidate.is_personal = bool(cues.PERSONAL.match(text) or cues.LIMIT.match(text)) and not asks
    if orders_the_bot(text):
        candidate.score, candidate.doubt, candidate.promise = candidate.score / 10, 1.0, 0.0
    elif candidate.line.record.by_admin and is_timed_notice(text) and not asks:
        _lift(candidate, SURE, Reason.ADMIN_NOTICE, FactKind.TODO if sets_a_deadline(text) else FactKind.DECISION)
    elif cue and not asks:
        if cue is cues.DONE:
            _lift(candidate, 0, cue.reason, cue.kind)
        elif cue is cues.DECISION and candidate.line.record.by_admin:
            _lift(candidate, SURE, Reason.ADMIN_NOTICE, cue.kind)
        else:
            _lift(candidate, _PLAINLY_STATED, cue.reason, cue.kind)


class _Known:
    """Stored facts and the packet's own clear statements, to notice a later line that repeats, closes or reverses one."""

    def __init__(self, stored: Sequence[Known]) -> None:
        self._facts: list[tuple[Known, int]] = []
        self._by_word: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._open: dict[str, FactKind] = {}
        self._stored = len(stored)
        for fact in stored:
            self.add(fact)

    def add(self, fact: Known) -> None:
        topic, users = _topic(cues.folded(fact.text)), {fact.author, *MENTION.findall(fact.text)}
        # Anyone may have a share in the group's task, or meet a known fault.
        if fact.is_for_group or (fact.kind == FactKind.ERROR and len(self._facts) < self._stored):
            users.add(_ANYONE if fact.kind in CLOSABLE_KINDS else _ADMINS)
        for key in product(users, topic):
            self._by_word[key].append(len(self._facts))
        self._facts.append((fact, len(topic)))
        if fact.kind in CLOSABLE_KINDS:
            self._open.update(dict.fromkeys(users if fact.kind == FactKind.TODO else users - {_ANYONE}, fact.kind))

    def weigh(self, candidate: Candidate, text: str) -> None:
        asks = cues.QUESTION.search(text)
        is_done, changes = not asks and cues.RESOLVED.search(text), not asks and cues.CHANGE.search(text)
        if not (is_done or changes or self._stored):
            return
        if is_done and len(candidate.line.key) <= _BARE_LETTERS:
            shared_task = self._open.get(_ANYONE) if cues.FIRST_PERSON.search(text) else None
            if kind := self._open.get(candidate.user, shared_task):
                _lift(candidate, SURE, Reason.DONE, kind)
        topic, users = _topic(text), (candidate.user, _ANYONE, _ADMINS)[: 2 + candidate.line.record.by_admin]
        found = {(at, key[1]) for key in product(users, topic) for at in self._by_word.get(key, ())[-_COMPARED:]}
        for at, shared in sorted(Counter(at for at, _ in found).items()):
            (fact, size), is_stored = self._facts[at], at < self._stored
            is_about = shared * 3 >= min(size, len(topic))
            if is_done and fact.kind in CLOSABLE_KINDS:
                _lift(candidate, SURE, Reason.DONE, fact.kind)
            elif is_about and fact.author == candidate.user and changes:
                _lift(candidate, SURE if is_stored else _PLAINLY_STATED, Reason.REVERSAL, fact.kind)
                # To miss it leaves a profile wrong, which is worse than incomplete.
                candidate.promise = 1.0 if is_stored else candidate.promise
            elif is_stored and shared >= max(2, size / 3) and candidate.doubt < 1:
                candidate.promise = max(candidate.promise, SURE)
                if candidate.score < NOTABLE:
                    _lift(candidate, NOTABLE, Reason.KNOWN, fact.kind)


def _topic(text: str) -> set[str]:
    return terms(re.sub(r"⟦[^⟧]*⟧|\d{4}-\d\d-\d\d", " ", text)) - _TOO_COMMON


def _returns(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Repeats that are news again, A, B, then A: in between, the speaker said something else or a plan was made."""
    orders = [candidate.order for candidate in candidates]
    for at, first in enumerate(candidates):
        if first.again:
            last = Candidate(first.again, score=first.score, promise=first.promise, doubt=first.doubt, kind=first.kind)
            last.reason = Reason.RETURN if last.is_notable else last.reason
            between = candidates[at + 1 : bisect_left(orders, last.order)]
            if any(
                o.user == first.user or (o.kind == first.kind == FactKind.DECISION and o.is_notable) for o in between
            ):
                yield last
