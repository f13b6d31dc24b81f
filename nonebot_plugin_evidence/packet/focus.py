"""Raise the lines that concern what the group cares about. Scores stay, so no updater trusts a line more for it."""

from collections.abc import Sequence

from ..language import cues
from ..language.subjects import Focus
from .lines import Candidate, Line

_FEWEST_LETTERS = 6
_ANSWER_SECONDS = 300


def nearness(line: Line, focus: Focus) -> float:
    """A line that has little but the word itself, such as 考研好难, states nothing."""
    return focus.nearness(line.text) if len(line.key) >= _FEWEST_LETTERS else 0


def weigh_focus(candidates: Sequence[Candidate], focus: Focus) -> None:
    """An answer seldom repeats its question, so it takes the question's nearness. A question alone counts for half."""
    by_line = {candidate.line: candidate for candidate in candidates}
    for candidate in candidates if focus.subjects else ():
        if candidate.doubt >= 1 or candidate.line.unfit:
            continue
        is_question = _asks(candidate.line)
        candidate.nearness = max(candidate.nearness, nearness(candidate.line, focus) / (1 + is_question))
        if not is_question and (asked := _question_before(candidate)) and (near := focus.nearness(asked.text)):
            for side in (candidate, by_line.get(asked, candidate)):
                side.nearness = max(side.nearness, near)


def _asks(line: Line) -> bool:
    return bool(cues.QUESTION.search(cues.folded(line.text)))


def _question_before(candidate: Candidate) -> Line | None:
    record = candidate.line.record
    line = candidate.replied or next(reversed(candidate.before), None)
    if not line or line.record.user == record.user or not _asks(line):
        return None
    return line if candidate.replied or record.time - line.record.time <= _ANSWER_SECONDS else None
