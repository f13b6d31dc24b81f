"""Pair a response with the question or proposal that it answers. Alone, 好 or 50 says nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..language import cues
from ..language.cues import Reason
from ..language.kinds import FactKind
from ..language.markup import mention
from ..language.vocabulary import lists_in
from .clean import is_small_talk
from .lines import NOTABLE, Candidate, Line

_any = lists_in("packet")
SHORT_LETTERS = 12
_QUESTION_LETTERS = 20
"""In a longer line, a word such as 什么 seldom asks anything. It takes a question mark or a particle."""
_CHAT_LETTERS = 4
"""A yes-or-no question this short, such as 有人在吗, is small talk."""
_READ_CHARACTERS = 120
_ANSWER_SECONDS = 600
_QUIET_ANSWER_SECONDS = 3 * 3600
"""With nothing said in between, an answer may come much later."""
_RESPONSES = 3

# 班费交多少啊, 几点集合, 交给谁
_ASKS_DETAIL = re.compile(
    rf"{_any('asking_for_a_detail')}|[在去到]哪(?!怕)|[哪谁][啊呀呢]?\W*$"
    r"|\bhow (?:much|many)\b|\bwhat time\b|^(?:when|where|who)\b"
)
# 用什么格式, 带不带电脑, 线上还是线下呢
_ASKS = re.compile(rf"{cues.QUESTION.pattern}|(?<!没)(?:什么|啥)|哪[个些种家]|(\w)[不没]\1|\w还是\w+[呢啊呀]$")
# Every question has one of these, in either script. Most lines have none, and need no closer reading.
_MAY_ASK = re.compile(r"[?？吗嗎么麼嘛啥谁誰哪几幾多不没沒问問人还還]|[Ww]h[aeo]|[Hh]ow")
_ENDS_ASKING = re.compile(r"[?？吗]\W*$")
# 要不改到周六, 周五聚餐怎么样, 那就用蓝色的吧, 海报你来做
_PROPOSES = re.compile(
    rf"(?<!不)要不(?![是要])|^那?不如|{_any('proposing')}|{_any('ending_a_proposal')}\W*$"
    r"|(?:我们|咱|大家|一起|那?就|[改换定][到成在用为]).{1,20}吧\W*$|\b(?:how about|let's|shall we|should we)\b"
)
# 好, 行吧, 可以，我来订, 不行，那天有课; not 好热, 好 热 or 行李呢. Every line is tried, so it is written for both scripts.
_VERDICT = re.compile(
    r"(?:⟦[^⟧]*⟧\s*)*(?:那|我|我[觉覺]得|嗯+)?"
    rf"(?:好+|行+|[对對]+|嗯+|{_any('yes')}|(?P<no>不太?{_any('after_not')}?|{_any('no')}))"
    r"[的了吧啊呀哒嘞滴啦]{0,2}(?![\w?？]| \w$)"
)
_EVASION = re.compile(rf"{_any('evading')}|\bidk\b")
# 好了, 加上就行了, 果然可以了
_WORKS = re.compile(rf"(?:^|\W|就|果然|[现現]在|真的){_any('working')}[了啦]|\bworks now", re.IGNORECASE)
# 50, 6 and 116 are answers; 666 and 233 are laughter.
_NUMBER = re.compile(r"(?!6{3}|1{3}|233)\d+")
# 80, 三点, 周六
_FIGURE = re.compile(rf"\d|[一二两三四五六七八九十百][点块元号楼十百千]|{cues.WHEN}")


class _Move(NamedTuple):
    """What a line does in the conversation."""

    text: str
    asks: bool
    asks_detail: bool
    proposes: bool


def pair(candidates: Iterable[Candidate]) -> None:
    """Set what each line answers, and whether the exchange is evidence although neither line is."""
    responses: dict[Line, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        for line in _answered(candidate):
            responses[line].append(candidate)
    for line, group in responses.items():
        for response in _distinct(line, group):
            response.answers = (*response.answers, line)
            if response.doubt < 1 and (kind := _settled_kind(line, response)):
                is_ruling = response.line.record.by_admin and kind == FactKind.DECISION
                response.settles = kind, Reason.ADMIN_ANSWER if is_ruling else Reason.RESPONSE


def pair_fixes(candidates: Iterable[Candidate]) -> None:
    """好了 from a member who reported a fault answers that report, and the first and last advice since."""
    faults: dict[str, Candidate] = {}
    for report in sorted(candidates, key=lambda candidate: candidate.order):
        fault = faults.get(report.user)
        if fault and _WORKS.search(report.line.text) and not _asks(report.line):
            since = [line for line in (*fault.after, *report.recent) if line.record.user != report.user]
            advice = [
                line for line in since if not line.unfit and fault.order[0] <= line.record.time <= report.order[0]
            ]
            if advice and report.order[0] - faults.pop(report.user).order[0] <= _QUIET_ANSWER_SECONDS:
                report.answers = tuple(dict.fromkeys((report.replied or advice[-1], advice[0], fault.line)))
                report.settles = FactKind.ERROR, Reason.DONE
        elif report.kind == FactKind.ERROR and report.is_notable:
            faults[report.user] = report


def awaits(asked: Candidate, response: Candidate) -> bool:
    """Whether a line would mislead without this response: an open question, or a plan that was taken up or refused."""
    move, line = _move(asked.line), response.line
    if response.settles or (response.verdict is not None and move.proposes):
        return True
    if not asked.is_notable:
        return False
    if move.asks:
        return response.verdict is not None or bool(line.unfit or response.replied)
    needs_assent = not asked.line.record.by_admin and (line.record.by_admin or asked.kind == FactKind.DECISION)
    is_their_call = needs_assent or _is_addressed(asked.line, response)
    is_plan = asked.score >= NOTABLE and asked.kind in (FactKind.DECISION, FactKind.TODO)
    # A member's 收到 under an admin's notice changes nothing.
    return is_plan and (response.verdict is False or (response.verdict is True and is_their_call))


def _move(line: Line) -> _Move:
    text = cues.folded(line.text[-_READ_CHARACTERS:])
    may_ask = len(line.key) <= _QUESTION_LETTERS or bool(_ENDS_ASKING.search(text))
    asks_detail = may_ask and bool(_ASKS_DETAIL.search(text))
    return _Move(text, asks_detail or (may_ask and bool(_ASKS.search(text))), asks_detail, bool(_PROPOSES.search(text)))


def _asks(line: Line) -> bool:
    return bool(_MAY_ASK.search(line.text)) and _move(line).asks


def _verdict(text: str) -> bool | None:
    found = _VERDICT.match(text.lower())
    return not found["no"] if found else None


def _is_agreement(response: Candidate) -> bool:
    """Such as 就这么定, which is a decision whatever it follows."""
    if response.line.unfit:
        return len(response.line.key) <= SHORT_LETTERS and bool(cues.AGREED.pattern.search(response.line.text))
    return response.reason is Reason.AGREED


def _is_addressed(asked: Line, response: Candidate) -> bool:
    return mention(response.user) in asked.text


def _answered(response: Candidate) -> list[Line]:
    line = response.line
    response.verdict = True if _is_agreement(response) else _verdict(line.text)
    if line.record.file or (response.verdict is None and not _can_answer(response)):
        return []
    others = [response.replied] if response.replied else _since_last_turn(response)
    others = [other for other in others if not other.record.file]
    if response.verdict is not None:
        moves = ((other, _move(other)) for other in others)
        statements = (other for other in others if not other.unfit and _verdict(other.text) is None)
        found = next((other for other, move in moves if move.asks or move.proposes), None) or next(statements, None)
        return [found] if found else others[:1] if response.replied else []
    # Anyone's next line may be an answer. Past other talk, only a bare word or an admin's line is taken for one.
    reach = others if line.unfit or line.record.by_admin else others[:1]
    questions = [other for other in reach if _asks(other)]
    # Two questions in a row from one member get two answers in a row, and which is which takes a reader.
    questions = [other for other in questions[:2] if other.record.user == questions[0].record.user]
    return questions if questions and not _asks(line) else []


def _can_answer(response: Candidate) -> bool:
    key = response.line.key
    if len(key) > SHORT_LETTERS and not response.replied:
        return False
    return not (_EVASION.search(key) or (is_small_talk(key) and not _NUMBER.fullmatch(key)))


def _since_last_turn(response: Candidate) -> list[Line]:
    """What others said since the speaker last did, latest first."""
    record = response.line.record
    others: list[Line] = []
    for line in reversed(response.recent):
        patience = _QUIET_ANSWER_SECONDS if line is response.recent[-1] else _ANSWER_SECONDS
        if record.time - line.record.time > patience:
            break
        if line.record.user != record.user:
            others.append(line)
        elif others or not line.unfit:
            break
    return others


def _distinct(asked: Line, responses: list[Candidate]) -> list[Candidate]:
    """An admin's word comes first. The members who say yes, or no, are shown by the first of them."""
    found: dict[object, Candidate] = {}
    for response in sorted(responses, key=lambda response: (not response.line.record.by_admin, response.order)):
        says = response.line.key if response.verdict is None else response.verdict
        found.setdefault((says, _is_addressed(asked, response) and response.user), response)
    return list(found.values())[:_RESPONSES]


def _settled_kind(asked: Line, response: Candidate) -> FactKind | None:
    line, move = response.line, _move(asked)
    by_admin, is_verdict = line.record.by_admin, response.verdict is not None
    if asked.record.user == response.user or cues.JOKING.search(move.text):
        return None
    if _is_agreement(response) or (is_verdict and move.proposes and (by_admin or _FIGURE.search(asked.key))):
        return FactKind.DECISION
    if not move.asks:
        return None
    if "你" in move.text:
        # 你住哪 and 杭州 say what 我住杭州 says.
        cue = cues.cue_in(move.text.replace("你", "我"))
        return cue.kind if cue and cue in cues.ABOUT_SELF else None
    if move.asks_detail:
        is_about_the_answer = not (is_verdict or "你" in line.text)
        return FactKind.DECISION if is_about_the_answer and (by_admin or _FIGURE.match(line.key)) else None
    return FactKind.DECISION if by_admin and (is_verdict or line.unfit) and len(asked.key) > _CHAT_LETTERS else None
