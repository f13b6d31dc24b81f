"""Without a model, pick the turn that probably answers a question, though it lacks the question's words."""

import re
from collections.abc import Callable, Sequence
from datetime import date

from ..language import cues
from ..language.dates.hours import hours_in
from ..language.dates.reader import times_in
from ..language.vocabulary import lists_in
from ..packet.clean import is_small_talk
from .ranking import ScoredTurn

_TURNS, _SECONDS, _CHARACTERS = 5, 1800, 500
_any = lists_in("questions")
_WHEN = re.compile(rf"{_any('for_a_time')}|\bwhen\b")
_HOW_MANY = re.compile(rf"{_any('for_an_amount')}|\bhow (?:much|many|long)\b")
# 在哪集合; not 哪个老师
_WHERE = re.compile(r"哪(?![个些位种本])|地[点方址]|\bwhere\b")
# 50, 两百, 一份
_AMOUNT = re.compile(r"\d|[二两三四五六七八九十百千]|一[个块百千份次]")
# 去南湖公园, 交到学习通, 三教201, 北门见
_PLACE = re.compile(r"(?<![现正实存收迟签])[在到去]\w{2}|[室楼馆场门厅站园店]|教\d")


def likely_answer(
    question: str,
    turns: Sequence[ScoredTurn],
    matches: Callable[[str], object],
    is_admins: Callable[[str], bool],
    today: date,
) -> ScoredTurn | None:
    """Near the best match, and of the kind asked for. None if that match is of the kind itself."""
    fits = _test_for(cues.folded(question), today)
    best = max((turn for turn in turns if matches(turn.said.text)), key=lambda turn: turn.score, default=None)
    if not (fits and best):
        return None

    def answers(turn: ScoredTurn) -> bool:
        text = cues.folded(turn.said.text[:_CHARACTERS])
        return bool(fits(text)) and not cues.QUESTION.search(text) and not is_small_talk(turn.said.text)

    if answers(best):
        return None
    near = [
        turn
        for turn in turns
        if abs(turn.position - best.position) <= _TURNS and abs(turn.said.time - best.said.time) <= _SECONDS
    ]
    # A question is answered after it. A remark such as 又是作业啊 is about what came before.
    is_asked = bool(cues.QUESTION.search(best.said.text[-_CHARACTERS:]))
    return max(
        (turn for turn in near if turn.score and answers(turn)),
        key=lambda turn: ((turn.position > best.position) == is_asked, is_admins(turn.said.id), turn.score),
        default=None,
    )


def _test_for(question: str, today: date) -> Callable[[str], object] | None:
    if _WHEN.search(question):
        return lambda text: times_in(text, today) or hours_in(text)
    if _HOW_MANY.search(question):
        return _AMOUNT.search
    return _PLACE.search if _WHERE.search(question) else None
