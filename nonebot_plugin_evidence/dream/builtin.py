"""The updater for groups without a model: only plain statements, in the speaker's own words."""

import re
from collections.abc import Iterator, Mapping

from ..memory.facts import GROUP, Fact
from ..memory.proposals import Proposal, ProposedOp
from ..memory.support import comparable
from ..packet import cues
from ..packet.dates import ANNOTATION
from ..packet.mask import Masker
from ..packet.rows import Category, Packet, Part, Row
from ..packet.voice import own_words
from ..text import terms, tokens

_MOST_DOUBT = 0.45
_USUAL_DOUBT = 0.17
_DOUBT_WITHOUT_CUE = 0.05
_SURE_SCORE = 0.8
_SHORT = 18
_LONGEST = 70
_NOT_MEANT = re.compile(
    r"〈机器人〉|记住|如果|要是|假如|假设|万一|除非|好像|也许|大概|梦[见到里]|[他她]们?[是在住不喜]|我的?(?:[室舍朋]友|同[事学]|老[婆公]|[爸妈哥姐弟妹])|…$|\[(?:密码|密钥|电话|证件号|号码|邮箱|账号)\]"
    r"|\b(?:if|maybe|would|imagine)\b"
)
_SLOTS = [
    re.compile(slot)
    for slot in (r"住在?|搬[到去回]|\b(?:live|moved)\b", r"工作|上班|入职|跳槽|\bwork\b", r"叫我|call me", r"今年\d+")
]
_STANCE = re.compile(
    r"^(?:其实|现在|又|还是|以后)*我?|现在|已经|以后|还是|其实|特别|非常|真的|喜欢|讨厌|[不再又很最超太爱了也都啦]"
)


def propose(packet: Packet, current: Mapping[int, Fact], masker: Masker) -> Iterator[Proposal]:
    """Lazy on purpose: `current` changes as proposals are applied, so a later row can reverse an earlier one."""
    for row in packet.rows:
        for part in row.parts:
            if part.kind not in ("上下文", "文件") and (proposal := _proposal(row, part, current, masker)):
                yield proposal


def _proposal(row: Row, part: Part, current: Mapping[int, Fact], masker: Masker) -> Proposal | None:
    said = cues.folded(ANNOTATION.sub("", part.text))
    whole = cues.folded(row.text)
    if own_words(whole) != whole or cues.QUESTION.search(said) or _NOT_MEANT.search(said) or part.doubt == 1:
        return None
    own = [fact for fact in current.values() if fact.author == row.user and fact.source == "builtin"]

    def change(op: ProposedOp, subject: str, kind: str, fact: int = 0) -> Proposal:
        name = "群" if subject == GROUP else masker.alias(subject)
        text = re.sub(r"\[图片\]|@全体成员|^大家好\W*", "", part.text).strip(" 。！!~")
        return Proposal.model_validate(
            {
                "op": op,
                "subject": name,
                "kind": kind,
                "fact": fact,
                "text": text,
                "lines": [row.number],
                "quote": part.text,
            }
        )

    if cues.RESOLVED.search(said):
        finished = _finished(said, own)
        return change("close", finished.subject, finished.kind, finished.number) if finished else None
    if not (kind := _plainly_stated(said, part)):
        return None
    subject = GROUP if kind == "决策" or (kind == "待办" and _is_handed_out(said, part)) else row.user
    replaced = next(
        (fact for fact in own if (fact.subject, fact.kind) == (subject, kind) and _replaces(said, fact)), None
    )
    return change("update", subject, kind, replaced.number) if replaced else change("add", subject, kind)


def _plainly_stated(said: str, part: Part) -> Category | None:
    """The kind of fact that a message states all by itself, if it leaves little doubt."""
    cue, size = cues.cue_in(said), tokens(said)
    kind = cue.kind if cue else part.kind
    # A reply makes sense only beside what it answers.
    if (
        cue is cues.AGREED
        or size > (_LONGEST / 2 if kind == "待办" else _LONGEST)
        or (said.startswith("〈") and kind != "待办")
    ):
        return None
    if not cue:
        speaks_for_itself = part.record.by_admin if kind == "决策" else kind == "错误" or cues.FIRST_PERSON.search(said)
        return kind if speaks_for_itself and part.score >= _SURE_SCORE and part.doubt <= _DOUBT_WITHOUT_CUE else None
    if cue is cues.FAILURE and len(comparable(cue.pattern.sub("", said))) < 4 and len(comparable(said)) < 8:
        return None  # 安装失败 names nothing.
    is_nothing_else = cue.pattern.match(said) and size <= _SHORT and not re.search(r"[，,]|[吧啊呀哈了]{2}", said)
    is_announced = cue is cues.DECISION and part.record.by_admin
    return kind if part.doubt <= (_MOST_DOUBT if is_nothing_else or is_announced else _USUAL_DOUBT) else None


def _is_handed_out(said: str, part: Part) -> bool:
    if cues.COMMITMENT.pattern.search(said):
        return False
    return bool(re.search("〈|大家|各位|全体|所有人|你", said)) or (part.record.by_admin and "我" not in said)


def _finished(said: str, own: list[Fact]) -> Fact | None:
    """The open item that a report names; a bare 搞定了 counts only if there is just one."""
    if re.search(r"[没未不]|快|才能|再|等|not|n't", said):
        return None
    open_items = [fact for fact in own if fact.kind in ("待办", "错误")]
    topic = terms(cues.RESOLVED.sub(" ", said))
    named = [fact for fact in open_items if topic & terms(cues.folded(fact.text)) - {"已经", "今天", "我的"}]
    matches = named or (open_items if len(comparable(said)) <= 5 else [])
    return matches[0] if len(matches) == 1 else None


def _replaces(said: str, fact: Fact) -> bool:
    stored = cues.folded(fact.text)
    if fact.kind not in ("偏好", "背景"):
        return False
    if any(slot.search(said) and slot.search(stored) for slot in _SLOTS):
        return True
    topic = _STANCE.sub("", comparable(said))
    return bool(topic) and topic == _STANCE.sub("", comparable(stored))
