"""Which messages state a fact so plainly that it can be stored without a model."""

import re

from ..memory.support import comparable, content
from ..packet import cues
from ..packet.rows import Category, Part
from ..packet.voice import THIRD_PARTY, own_words
from ..text import tokens

_LONGEST, _SHORT = 70, 18
_MOST_DOUBT, _USUAL_DOUBT, _DOUBT_WITHOUT_CUE = 0.5, 0.17, 0.05
_SURE_SCORE = 0.8
_NOT_MEANT = re.compile(
    r"〈机器人〉|记住|如果|要是|假如|假设|万一|除非|好像|也许|大概|梦[见到里]|以为|以前|曾经|小时候|建议|觉得|可以定|[他她]们?[是在住不喜]"
    r"|还是.*[呢好]$|[交做去来]不了|…$|\[(?:密码|密钥|电话|证件号|卡号|号码|邮箱|账号)\]|\b(?:if|thinks|maybe|would|imagine|should|used to|when you)\b"
)
_POINTS_ELSEWHERE = re.compile(
    r"^(?:[你您他她它]们?|[这那][个样种些一]?.?|啥|什么|看看?|[了吧啊呀])*$|^(?:it|you|that|this|them|him|her)"
)
_STOCK_JOKES = re.compile(
    r"对(?:上[班学课]|早八|加班|学习|数学|工作|作业|穷|开会)过敏|负责(?:貌美|吃|躺|摸鱼|喊)|喜欢[上加]班|摸鱼|雷锋|女王|叫我爸爸|to work$|daddy|星云|火星|心里|屎|今年\d岁"
)
_SPEAKS_FOR_ALL = re.compile(
    r"(?:我们|咱们?|最终|最后|大家)决定|决定[用采]|确[认定]采?用|[改定][到在]|\bwe(?:'ve| have)? (?:decided|agreed)"
)


def is_meant(said: str, part: Part) -> bool:
    """`said` is the message's folded text."""
    is_anothers = own_words(said) != said or (THIRD_PARTY.match(said) and not said.startswith("〈"))
    return not (
        is_anothers
        or part.doubt == 1
        or cues.QUESTION.search(said)
        or _NOT_MEANT.search(said)
        or _STOCK_JOKES.search(said)
    )


def plainly_stated(said: str, part: Part) -> Category | None:
    """The kind of fact that a message states all by itself, if it leaves little doubt."""
    cue, size = cues.cue_in(said), tokens(said)
    kind = cue.kind if cue else part.kind
    is_reply = said.startswith("〈") and kind != "待办"
    if cue is cues.AGREED or is_reply or size > (_LONGEST / 2 if kind == "待办" else _LONGEST):
        return None
    if kind == "决策" and not (part.record.by_admin or _SPEAKS_FOR_ALL.search(said)):
        return None
    if not cue:
        speaks_for_itself = kind in ("决策", "错误") or cues.FIRST_PERSON.search(said)
        return kind if speaks_for_itself and part.score >= _SURE_SCORE and part.doubt <= _DOUBT_WITHOUT_CUE else None
    if not _names_something(said, cue):
        return None
    is_nothing_else = cue.pattern.match(said) and size <= _SHORT and not re.search(r"[吧啊呀哈了]{2}|[，,].{7}", said)
    is_announced = cue is cues.DECISION and part.record.by_admin
    allowed = _MOST_DOUBT if is_nothing_else or is_announced else _USUAL_DOUBT * (2 if cue.pattern.match(said) else 1)
    return kind if part.doubt <= allowed else None


def _names_something(said: str, cue: cues.Cue) -> bool:
    """安装失败, 我习惯了 and 我喜欢这个 tell a later reader nothing."""
    rest = comparable(cue.pattern.sub("", said))
    if not rest and len(said) > _SHORT:
        return True  # The cue spans the statement.
    if cue is cues.FAILURE:
        return len(rest) >= 4 or len(comparable(said)) >= 8
    if cue is cues.BACKGROUND or re.search("叫我|吃素|戒.+了|vegetarian|vegan|回复", said):
        return True
    return not _POINTS_ELSEWHERE.search(rest) and bool(content(rest))
