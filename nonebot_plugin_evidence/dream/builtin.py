"""The updater for groups without a model: only plain statements, in the speaker's own words."""

import re
from collections.abc import Iterator, Mapping

from ..memory.facts import GROUP, Fact
from ..memory.proposals import Proposal, ProposedOp
from ..memory.support import comparable, content
from ..packet import cues
from ..packet.dates import ANNOTATION
from ..packet.mask import Masker
from ..packet.rows import CLOSABLE_KINDS, Packet, Part, Row
from ..text import terms
from .statements import is_meant, plainly_stated

# Each names something of which a member has one at a time.
_SLOTS = [
    re.compile(slot)
    for slot in (
        r"住在|我住|搬[到去回]|\b(?:live in|moved to)\b",
        r"在[^，。,]{1,12}(?:工作|上班)(?![服日群室])|入职|跳槽|辞职了|离职了|\bwork (?:at|for)\b",
        r"叫我|call me",
        r"今年\d+",
    )
]
_STANCE = re.compile(r"现在|已经|以后|还是|其实|特别|非常|真的|[又再太超啦戒改]")
_NOT_YET = re.compile(
    rf"[没未不]|快|才能|再|等|一半|部分|差点|not|n't|half|{cues.WHEN}[^，。,]{{0,4}}(?:搞定|弄好|done)(?!了)"
)
_VERDICT = re.compile(r"改[到在为成用]|定[在为]|推迟|提前|取消|moved|is on")


def propose(packet: Packet, current: Mapping[int, Fact], masker: Masker) -> Iterator[Proposal]:
    """Lazy on purpose: `current` changes as proposals are applied, so a later row can reverse an earlier one."""
    for row in packet.rows:
        for part in row.parts:
            if part.kind not in ("上下文", "文件") and (proposal := _proposal(row, part, current, masker)):
                yield proposal


def _proposal(row: Row, part: Part, current: Mapping[int, Fact], masker: Masker) -> Proposal | None:
    said = cues.folded(ANNOTATION.sub("", part.text))
    if not is_meant(said, part):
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
    cue = cues.cue_in(said)
    is_reversal = (
        cue and cues.CHANGE.search(said) and any(fact.kind == cue.kind and _replaces(said, fact) for fact in own)
    )
    if not (kind := cue.kind if cue and is_reversal else plainly_stated(said, part)):
        return None
    subject = GROUP if kind == "决策" or (kind == "待办" and _is_handed_out(said, part)) else row.user
    replaced = next(
        (fact for fact in own if (fact.subject, fact.kind) == (subject, kind) and _replaces(said, fact)), None
    )
    return change("update", subject, kind, replaced.number) if replaced else change("add", subject, kind)


def _is_handed_out(said: str, part: Part) -> bool:
    if cues.COMMITMENT.pattern.search(said):
        return False
    return bool(re.search("〈|大家|各位|全体|所有人|你", said)) or (part.record.by_admin and "我" not in said)


def _finished(said: str, own: list[Fact]) -> Fact | None:
    """The open item that a report names; a bare 搞定了 counts only if there is just one."""
    if _NOT_YET.search(said):
        return None
    rest = re.sub(r"已经|今天|终于|总算|全部|好的|[我的都了啦已]|it's|\ball\b", " ", cues.RESOLVED.sub(" ", said))
    open_items = [fact for fact in own if fact.kind in CLOSABLE_KINDS]
    matches = (
        [fact for fact in open_items if terms(rest) & terms(cues.folded(fact.text))] if comparable(rest) else open_items
    )
    return matches[0] if len(matches) == 1 else None


def _replaces(said: str, fact: Fact) -> bool:
    stored = cues.folded(fact.text)
    if fact.kind == "决策":
        heads = [comparable(_VERDICT.split(text)[0]) for text in (said, stored)]
        dropped = re.search(r"不用(\w+?)了", said)
        return (bool(heads[0]) and heads[0] == heads[1]) or bool(dropped and dropped[1] in stored)
    if fact.kind not in ("偏好", "背景"):
        return False
    # A longer fact says more than the slot, and replacing it would lose the rest.
    if "，" not in stored and any(slot.search(said) and slot.search(stored) for slot in _SLOTS):
        return True
    topic = content(_STANCE.sub("", said))
    return bool(topic) and topic == content(_STANCE.sub("", stored))
