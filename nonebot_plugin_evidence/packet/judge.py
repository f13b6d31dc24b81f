"""Give each candidate its score, class and reason, from its words, its neighbours and what is already known."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from ..journal.readings import is_quoted, medium_of
from ..language import cues
from ..language.kinds import CLOSABLE_KINDS, FactKind
from ..language.markup import MENTION
from ..language.reasons import Reason
from ..language.text import terms
from ..language.timed_notices import is_timed_notice, sets_a_deadline
from ..language.voice import is_framed, orders_the_bot, own_words
from .exchanges import SHORT_LETTERS, pair
from .focus import weigh_focus
from .lines import NOTABLE, Candidate, Line
from .rows import Known, Snapshot
from .scorer import assess

SURE = 0.5
"""A line this likely to be a fact stands in a row of its own."""
_PLAINLY_STATED = NOTABLE
"""In real chat, a cue alone is right about this often."""
_ANSWER_SECONDS = 600
_LEAD_IN_SECONDS = 60
_BARE_LETTERS = 5
_COMPARED = 400
_QUOTED_TALK = 0.1
"""The most that a shared video or a screenshot of a chat scores: a row when there is room, and never a call of its own."""
_NOTICE = re.compile(
    "通知|公告|须知|安排|规定|要求|作业|考试|报名|登记|填写|收集|问卷|提交|缴|截止|集合|放假|时间[：:]|地点"
)
_DATED = re.compile(rf"{cues.WHEN}|\d[:：]\d\d|\d点")
_STATED = {cue.reason for cue in cues.CUES} - {Reason.DONE, Reason.AGREED}
_TOO_COMMON = terms("喜欢 不喜 我们 现在 已经 一个 这个 可以 就是 还是 没有 什么 今天 明天 the a to i is and of it in")


def judge(candidates: list[Candidate], asides: list[Candidate], snapshot: Snapshot) -> list[Candidate]:
    """Score the candidates in place. Returns them with the lines that the conversation shows to matter too."""
    known = _Known(snapshot.known)
    texts = [cues.folded(candidate.line.text) for candidate in candidates]
    for candidate, text, verdict in zip(candidates, texts, assess(candidates), strict=True):
        candidate.score, candidate.kind, candidate.doubt = verdict
        record = candidate.line.record
        if record.file:
            _lift(candidate, SURE, Reason.UPLOAD, "文件")
            continue
        if is_quoted(record):
            _weigh_quotation(candidate, text)
        else:
            _weigh_wording(candidate, text)
            known.weigh(candidate, text)
            if candidate.score >= SURE or candidate.reason in _STATED:
                known.add(Known(candidate.user, candidate.kind, candidate.line.text))
        if candidate.kind == "待办" and candidate.score >= NOTABLE and _is_for_others(candidate):
            known.group_tasks |= _topic(text)
        if record.id in snapshot.marks.essence:
            _lift(candidate, 1.0, Reason.ESSENCE)
    weigh_focus(candidates, snapshot.focus)
    by_id = {candidate.line.record.id: candidate for candidate in (*candidates, *asides)}
    for candidate in candidates:
        if candidate.score >= NOTABLE and candidate.kind in ("决策", "待办"):
            # In a long window, the pool may have kept a proposal and not the reply to it.
            for at, reply in enumerate(candidate.after):
                by_id.setdefault(reply.record.id, Candidate(reply, recent=[candidate.line, *candidate.after[:at]]))
    pair(by_id.values())
    for candidate in candidates:
        if candidate.reason is Reason.AGREED and (line := answered_by(candidate)):
            proposal = by_id.setdefault(line.record.id, Candidate(line))
            if not line.record.file and proposal.score < candidate.score:
                _lift(proposal, candidate.score, Reason.SETTLED_PROPOSAL, "决策")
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
    candidate.score, candidate.doubt = min(candidate.score, _QUOTED_TALK), 0.0
    kind: FactKind = "待办" if is_task else "决策"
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
    candidate.is_personal = bool(cues.PERSONAL.match(text) or cues.LIMIT.match(text)) and not cues.QUESTION.search(text)
    if orders_the_bot(text):
        candidate.score, candidate.doubt = candidate.score / 10, 1.0
    elif candidate.line.record.by_admin and is_timed_notice(text) and not cues.QUESTION.search(text):
        _lift(candidate, SURE, Reason.ADMIN_NOTICE, "待办" if sets_a_deadline(text) else "决策")
    elif (cue := cues.cue_in(own_words(text))) and not cues.QUESTION.search(text):
        if cue is cues.DONE:
            _lift(candidate, 0, cue.reason, cue.kind)
        elif cue is cues.DECISION and candidate.line.record.by_admin:
            _lift(candidate, SURE, Reason.ADMIN_NOTICE, cue.kind)
        else:
            _lift(candidate, _PLAINLY_STATED, cue.reason, cue.kind)


class _Known:
    """Stored facts and the packet's own clear statements, to notice a later line that closes or reverses one."""

    def __init__(self, stored: Sequence[Known]) -> None:
        self._by_member: dict[str, list[tuple[FactKind, set[str], float]]] = defaultdict(list)
        tasks = [fact for fact in stored if fact.is_for_group and fact.kind == "待办"]
        self.group_tasks = {word for task in tasks for word in _topic(cues.folded(task.text))}
        for fact in stored:
            self.add(fact, SURE)

    def add(self, fact: Known, reversal_score: float = _PLAINLY_STATED) -> None:
        topic = _topic(cues.folded(fact.text))
        for user in {fact.author, *MENTION.findall(fact.text)}:
            self._by_member[user].append((fact.kind, topic, reversal_score))

    def weigh(self, candidate: Candidate, text: str) -> None:
        reports_done, reports_change = cues.RESOLVED.search(text), cues.CHANGE.search(text)
        if not (reports_done or reports_change) or cues.QUESTION.search(text):
            return
        words = _topic(text)
        is_own_report = cues.FIRST_PERSON.search(text) and len(candidate.line.key) <= _BARE_LETTERS
        if reports_done and self.group_tasks and (words & self.group_tasks or is_own_report):
            _lift(candidate, SURE, Reason.DONE, "待办")  # Anyone may have a share in the group's task.
        for kind, topic, reversal_score in self._by_member.get(candidate.user, ())[-_COMPARED:]:
            if reports_done and kind in CLOSABLE_KINDS and (words & topic or len(candidate.line.key) <= _BARE_LETTERS):
                _lift(candidate, SURE, Reason.DONE, kind)
            elif reports_change and words & topic and len(words & topic) * 3 >= min(len(topic), len(words)):
                _lift(candidate, reversal_score, Reason.REVERSAL, kind)


def _is_for_others(task: Candidate) -> bool:
    return task.line.record.by_admin or task.reason in (Reason.ASSIGNMENT, Reason.POSTED_NOTICE)


def _topic(text: str) -> set[str]:
    return terms(re.sub(r"⟦[^⟧]*⟧|\d{4}-\d\d-\d\d", " ", text)) - _TOO_COMMON


def _returns(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Repeats that are news again, A, B, then A: in between, the speaker said something else or a plan was made."""
    for at, first in enumerate(candidates):
        if first.again:
            last = Candidate(first.again, score=first.score, doubt=first.doubt, kind=first.kind)
            last.reason = Reason.RETURN if last.is_notable else last.reason
            for other in islice(candidates, at + 1, None):
                if other.order > last.order:
                    break
                if other.user == first.user or (other.kind == first.kind == "决策" and other.is_notable):
                    yield last
                    break
