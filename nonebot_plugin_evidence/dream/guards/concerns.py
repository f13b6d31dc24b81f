"""Whether a row is about a fact at all. What it says of the fact is for the second opinion."""

import re

from ...language import cues
from ...language.dates import ANNOTATION
from ...language.markup import mention
from ...language.masking import ALIAS, PLACEHOLDER
from ...language.overlap import FRAME_WORDS, content
from ...language.text import terms
from ...memory.facts import Fact
from ...memory.ticks import is_shared
from ...packet.rows import Packet, Row
from ..proposals import ProposedOp
from .citation import Citation

_ANSWER_SECONDS = 600
_SHORT_ANSWER = 3
"""Units of content, as in 取消了 or 改周五."""
_SHARED_CHARACTERS = 1 / 3
_TIME_WORDS = re.compile(
    r"[今明昨后][天晚早年]|[这本上下]个?(?:周|星期|月)|[上下]午|[早晚]上|\d[\d:-]*|[这那]个|什么|一[下个只]|可以"
)
_STAND_INS = re.compile("|".join(pattern.pattern for pattern in (ALIAS, PLACEHOLDER, ANNOTATION)))
_FILLER = re.compile(r"[好啦啊哈呀嗯全部]|终于|总算|\b(?:all|it|s|ok)\b")
# A member has one of each at a time, so the new one need share no word with the old: 住在杭州, then 我搬去上海了.
_ATTRIBUTES = [
    re.compile(attribute)
    for attribute in (
        r"住在|[我家]住|常[住驻]|定居|坐标|搬[到去回家来]|\b(?:lives?|based) in\b|\bmoved\b",
        r"在[^，。,]{1,12}(?:工作|上班|任职|实习|[做当])|入职|跳槽|转行|[辞离]职|被裁|退休|换工作|\bworks? (?:at|for|as)\b|\b(?:quit|joined)\b",
        r"在读|[大研高初博][一二三四]|年级|学生|毕业|考研|上岸|休学|转专业|\b(?:student|graduated)\b",
        r"叫[我他她]|称呼|改名|\bcall(?:ed| me)\b",
        r"\d岁",
        r"单身|脱单|[结离]婚|已婚|分手",
        r"(?:用|换成?|转)\s?[a-z]{2}|\b(?:uses?|switched to) [a-z]",
    )
]


def concerns(op: ProposedOp, citation: Citation, fact: Fact, fact_text: str, packet: Packet) -> bool:
    """`fact_text` is masked, like the rows."""
    row = citation.row
    is_theirs = row.user in (fact.subject, fact.author) or mention(row.user) in fact.text or is_shared(fact)
    if op == "close" and is_theirs and any(_is_bare_report(part.text) for part in citation.parts):
        return True
    answered = (earlier for earlier in packet.rows[: row.number - 1] if _answers(row, earlier))
    return any(_is_about(said.text, fact_text) for said in (row, *answered))


def _is_about(said: str, fact_text: str) -> bool:
    said, fact_text = (cues.folded(_STAND_INS.sub(" ", text)) for text in (said, fact_text))
    if any(attribute.search(said) and attribute.search(fact_text) for attribute in _ATTRIBUTES):
        return True
    said, fact_text = (FRAME_WORDS.sub(" ", _TIME_WORDS.sub(" ", text)) for text in (said, fact_text))
    if any(map(content, terms(said) & terms(fact_text))):
        return True
    # Words of one character, as in 养猫 and 猫送人了. In a longer fact, single characters meet by chance.
    topic = content(fact_text)
    return len(topic & content(said)) >= _SHARED_CHARACTERS * len(topic) > 0


def _answers(row: Row, earlier: Row) -> bool:
    first, asked = row.parts[0].record, earlier.parts[-1].record
    if first.reply_to:
        return any(first.reply_to == part.record.message_id for part in earlier.parts)
    if first.time - asked.time > _ANSWER_SECONDS:
        return False
    is_asked = earlier.user != row.user and (cues.QUESTION.search(earlier.text) or mention(row.user) in asked.text)
    is_short = earlier.number == row.number - 1 and len(content(ANNOTATION.sub("", row.text))) <= _SHORT_ANSWER
    return bool(is_asked or (is_short and not cues.FIRST_PERSON.search(cues.folded(row.text))))


def _is_bare_report(text: str) -> bool:
    """搞定了, and nothing else."""
    rest, reports = cues.RESOLVED.subn(" ", cues.folded(ANNOTATION.sub("", text)))
    return bool(reports) and not content(_FILLER.sub(" ", _TIME_WORDS.sub(" ", rest)))
