"""The changes that runs refused, for an admin to look over and to accept after all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from msgspec import structs

from ..errors import InputError
from ..journal.audience import ANYONE, THE_OPERATOR, WRITING_MODEL, Audience
from ..language.confidences import is_confidence
from ..language.kinds import CLOSABLE_KINDS
from ..language.overlap import borrows
from ..memory.facts import Change, Evidence, Fact, Op, quote_of
from ..memory.runs import PacketRun, Refusal
from ..memory.store import Reader
from ..memory.workspace import Group
from .edits import Person, accepted_text
from .undo import is_forbidden

_REASONS = {
    "format": "模型给的格式不对",
    "subject": "认不出说的是哪位成员",
    "rows": "没有给出原话",
    "quote": "模型引的话和原话对不上",
    "number": "里面的数字或日期，原话里没有",
    "link": "里面的链接，原话里没有",
    "member": "提到的人，原话里没有",
    "check": "复核时觉得和原话的意思不符",
}
"""For the guards whose own reasons speak of rows and fields."""
_CALLED_PRIVATE = re.compile(r"私密|隐私|保密|秘密|外传|不记|confiden(?:ce|tial)|privat|secret", re.IGNORECASE)
"""The second opinion also refuses confidences and forbidden topics, and only its own words tell."""
_LISTED = 200


@dataclass(frozen=True)
class RefusedChange:
    number: int
    """Counted from the group's first refusal, so that a later run changes no number."""
    packet: str
    refusal: Refusal
    reason: str
    target: Fact | None
    """The fact that it would change."""
    evidence: list[Evidence]

    @property
    def is_complete(self) -> bool:
        """Whether it says enough to be accepted."""
        op, target = self.refusal.op, self.target
        has_aim = op == "add" or (target and (op != "close" or target.kind in CLOSABLE_KINDS))
        return bool(self.refusal.subject and self.evidence and has_aim)


def refused_changes(group: Group, audience: Audience) -> tuple[list[RefusedChange], int]:
    """The latest that are still open, newest first, and how many more may not be shown."""
    with group.store.reading() as reader:
        waiting = [entry for entry in _numbered(reader) if not entry[2].accepted_as][-_LISTED:]
        shown = [refused for entry in waiting if (refused := _shown(group, reader, audience, *entry))]
    # A window that was read again was refused again.
    distinct = {(r.refusal.op, r.refusal.subject, r.refusal.fact, r.refusal.wording, r.reason): r for r in shown}
    return sorted(distinct.values(), key=lambda refused: -refused.number), len(waiting) - len(shown)


def refused_in(group: Group, audience: Audience, packet: str) -> dict[int, RefusedChange]:
    """Those of one packet that may be shown, by their place among its refusals."""
    with group.store.reading() as reader:
        return {
            next(place for place, other in enumerate(own.details.refusals) if other is refusal): refused
            for number, own, refusal in _numbered(reader)
            if own.name == packet and (refused := _shown(group, reader, audience, number, own, refusal))
        }


def accept(group: Group, person: Person, number: int, now: int) -> Fact:
    """Store a refused change as if it had passed, so it stays its speaker's. Recalling any of its messages still takes it back."""
    if not person.is_admin:
        raise InputError("Only admins accept a refused change.", "只有群主和管理员能采纳")
    with group.store.writing() as transaction:
        if not (entry := next((entry for entry in _numbered(transaction) if entry[0] == number), None)):
            raise InputError(f"There is no refused change {number}.", f"没有第 {number} 项")
        _, packet, refusal = entry
        if refusal.accepted_as:
            raise InputError("It was accepted already.", f"第 {number} 项已经采纳过了，是 #{refusal.accepted_as}")
        if not (refused := _shown(group, transaction, person.audience, *entry)):
            raise InputError("Its words may not be used.", f"第 {number} 项涉及撤回、私密或不记的内容，不能采纳")
        fact = transaction.write(_change(group, transaction, refused, now))
        marked = structs.replace(refusal, accepted_as=fact.number)
        refusals = [marked if other is refusal else other for other in packet.details.refusals]
        transaction.save_packet(structs.replace(packet, details=structs.replace(packet.details, refusals=refusals)))
        return fact


def _numbered(reader: Reader) -> Iterator[tuple[int, PacketRun, Refusal]]:
    packets = (packet for packet in reversed(reader.packets()) if packet.origin != "review")
    refusals = (
        (packet, refusal) for packet in packets for refusal in packet.details.refusals if not refusal.is_settled
    )
    return ((number, packet, refusal) for number, (packet, refusal) in enumerate(refusals, 1))


def _shown(
    group: Group, reader: Reader, audience: Audience, number: int, packet: PacketRun, refusal: Refusal
) -> RefusedChange | None:
    """None for what was recalled, erased, forgotten, private or forbidden, whether then or since."""
    marks, target = group.journal.marks(), reader.fact(audience, refusal.fact)
    if refusal.fact and not target:
        return None
    was_scrubbed = refusal.records and not refusal.evidence
    if refusal.guard in ("tombstone", "never") or was_scrubbed or (target and target.state == "withdrawn"):
        return None
    evidence = []
    for words in refusal.evidence:
        record = group.journal.find(words.record)
        if not record or not ANYONE.sees(record, marks):  # Accepting it would tell anyone.
            return None
        evidence.append(structs.replace(words, quote=quote_of(record)))
    texts = [refusal.wording, refusal.quote, *(words.quote for words in evidence)]
    if any(is_confidence(text) or is_forbidden(reader, text) for text in texts) or _CALLED_PRIVATE.search(refusal.why):
        return None
    # The proposer of a refusal that 0.2.0 stored had seen what was typed in private.
    private = (fact.text for fact in reader.facts(THE_OPERATOR, [refusal.subject], ended=True) if fact.is_private)
    if borrows(f"{refusal.wording} {refusal.why}", private, " ".join(words.quote for words in evidence)):
        return None
    return RefusedChange(number, packet.name, refusal, _REASONS.get(refusal.guard, refusal.reason), target, evidence)


def _change(group: Group, reader: Reader, refused: RefusedChange, now: int) -> Change:
    refusal, target, op = refused.refusal, refused.target, cast(Op, refused.refusal.op)
    if not refused.is_complete:
        raise InputError("The change is incomplete.", f"第 {refused.number} 项不完整，没法采纳，需要的话请手动记一条")
    if refusal.subject in group.journal.marks().opted_out:
        raise InputError("That member has asked not to be recorded.", "这位成员要求过不被记录，所以没有记")
    if target and target.state != "current":
        raise InputError(
            f"Fact {target.number} has ended.", f"第 {refused.number} 项要改的 #{target.number} 已经结束了"
        )
    words = next((words for words in reversed(refused.evidence) if words.authorises), refused.evidence[-1])
    record = group.journal.find(words.record)
    # What an admin had settled stays an admin's to change.
    by_admin = bool(record and record.by_admin) or bool(target and target.by_admin)
    decided = {"author": words.member, "by_admin": by_admin, "source": "model", "said_at": words.said_at}
    if target and op != "update":
        stated = target.stated(**decided)
    else:
        text = accepted_text(group, refusal.wording)
        if twin := next(
            (
                fact
                for fact in reader.facts(WRITING_MODEL, [refusal.subject])
                if (fact.text, fact.due) == (text, refusal.due)
            ),
            None,
        ):
            raise InputError(f"Fact {twin.number} says that already.", f"已经记着了：#{twin.number}")
        stated = {"subject": refusal.subject, "kind": refusal.kind, "text": text, **decided}
        stated |= {"due": refusal.due, "due_time": refusal.due_time, "until": refusal.until, "topic": refusal.topic}
    return Change(**stated, fact=refusal.fact, op=op, made_at=now, evidence=tuple(refused.evidence))
