"""The updater for groups without a model: only plain statements, in the speaker's own words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from ...journal.readings import is_quoted
from ...journal.records import Record
from ...language import cues
from ...language.dates.moments import said_due
from ...language.dates.writing import ANNOTATION
from ...language.kinds import CLOSABLE_KINDS, FactKind
from ...language.masking import Masker
from ...language.notices import CHANGE_OF_PLAN, is_timed_notice, sets_a_deadline
from ...language.overlap import comparable, content
from ...language.text import terms
from ...memory.facts import GROUP, Fact
from ...memory.ticks import is_for, is_shared
from ...packet.rows import Packet, PacketRow, Part
from ..proposals import Proposal, ProposedOp
from .announcements import announced
from .banter import Surroundings, is_joking_group
from .statements import is_meant, plainly_stated, stated_change, wording

_HOME = re.compile(r"^我\w{0,4}?(?:住|搬)|^i\S* (?:have )?(?:live in|moved to)\b")
_EMPLOYER = re.compile(r"^我\w{0,4}?(?:在.+(?:工作|上班|任职|实习|[做当])|跳槽|入职)")
_NAME = re.compile("叫我")
_ENDS = re.compile(r"不|戒|[离辞]职|n't|no longer")
_STANCE = re.compile(r"现在|已经|以后|一直|从来|其实|特别|非常|真的|比较|过敏|[再太超挺只住]|longer|\bno\b")
_CLEAR = 0.7
_PILE_ON_DOUBT = 0.02
"""Members do answer a question in turn, so a pile-on may still hold a line that the scorer is all but sure of."""
_NOT_YET = re.compile(
    rf"[没未不]|快|才能|再|等|一半|部分|差点|not|n't|half|{cues.WHEN}[^，。,]{{0,4}}(?:搞定|弄好|done)(?!了)"
)
_SIGN_UP = re.compile(r"\W*接龙")
_NO_NAME = re.compile(rf"^.*的|@全体成员|通知|{cues.WHEN}|[上下中]午|[早晚]上|时间|截止")
_ANY_TASK = re.compile("(?:作业|任务|材料)$")
_VERDICT = re.compile(r"[改挪换][到在为成用]|定[在为]|推迟|提前|取消|moved|is on")


def propose(
    packet: Packet, current: Mapping[int, Fact], masker: Masker, records: Sequence[Record], now: datetime
) -> Iterator[Proposal]:
    """Lazy on purpose: `current` changes as proposals are applied, so a later row can reverse an earlier one."""
    around = Surroundings(records)
    is_joking = is_joking_group(packet)
    for row in packet.rows:
        for part in row.parts:
            if is_quoted(part.record):
                yield from announced(row, part, masker, now) if part.record.by_admin and part.kind != "上下文" else ()
                continue
            if is_joking or _SIGN_UP.match(part.text):
                continue
            if part.kind in ("上下文", FactKind.FILE) or not (proposal := _proposal(row, part, current, masker, now)):
                continue
            is_copied = part.doubt > _PILE_ON_DOUBT and around.is_pile_on(part.record)
            if not is_copied and not around.is_banter(part.record, part.score - part.doubt >= _CLEAR):
                yield proposal


def _proposal(
    row: PacketRow, part: Part, current: Mapping[int, Fact], masker: Masker, now: datetime
) -> Proposal | None:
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
        finished = _finished(said, own) or _finished(said, _shared_with(row.user, said, current))
        return change("close", finished.subject, finished.kind, finished.number) if finished else None
    if changed := stated_change(part):
        reversed_facts = [
            fact for fact in own if fact.kind == changed[0] and _reverses(wording(part), changed[1], fact)
        ]
        if reversed_facts:
            return change("update", row.user, changed[0], reversed_facts[-1].number)
    if part.record.by_admin and (plan := _plan_changed(said, current)):
        return change("remove" if "取消" in said else "update", GROUP, plan.kind, plan.number)
    if part.record.by_admin and is_timed_notice(said):
        kind_called = FactKind.TODO if sets_a_deadline(said) else FactKind.DECISION
        if said_due(
            said, datetime.fromtimestamp(part.record.time, now.tzinfo), is_event=kind_called == FactKind.DECISION
        ).time:
            return change("add", GROUP, kind_called)
    if not (kind := plainly_stated(part)):
        return None
    if kind == FactKind.DECISION:
        moved = next((fact for fact in own if fact.kind == kind and _moves(said, fact)), None)
        return change("update", GROUP, kind, moved.number) if moved else change("add", GROUP, kind)
    return change("add", GROUP if kind == FactKind.TODO and _is_handed_out(wording(part), part) else row.user, kind)


def _plan_changed(said: str, current: Mapping[int, Fact]) -> Fact | None:
    """The one dated fact of the group that 班会改到4点 or 今晚的集合取消 is about."""
    found = CHANGE_OF_PLAN.search(said)
    if not found or re.search("[不没别]|吧", said):
        return None
    name = comparable(_NO_NAME.sub("", said[: found.start()]))
    dated = [fact for fact in current.values() if fact.subject == GROUP and fact.due and fact.source == "builtin"]
    named = [fact for fact in dated if len(name) >= 2 and name in comparable(fact.text)]
    named = named or [fact for fact in dated if _is_short_for(name, fact)]
    is_dated_anew = "取消" in said or re.search(rf"{cues.WHEN}|[点:：号日]", said[found.end() :])
    return named[0] if len(named) == 1 and is_dated_anew else None


def _is_short_for(name: str, fact: Fact) -> bool:
    """As 高数期中 is for 高数的期中考试, and 概率论作业 for 交概率论第五章习题."""
    own = content(_ANY_TASK.sub("", name) if fact.kind == FactKind.TODO else name)
    return len(own) >= 2 and own <= content(fact.text)


def _is_handed_out(said: str, part: Part) -> bool:
    if said.startswith("⟦"):
        return True
    if cues.COMMITMENT.pattern.search(said):
        return False
    return bool(re.search("大家|各位|全体|所有人", said)) or (part.record.by_admin and "我" not in said)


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


def _shared_with(user: str, said: str, current: Mapping[int, Fact]) -> list[Fact]:
    """The shared tasks that a member names in the first person. A bare 搞定了 may be about anything."""
    words = terms(cues.RESOLVED.sub(" ", said)) if cues.FIRST_PERSON.search(said) else set()
    tasks = (fact for fact in current.values() if is_shared(fact) and is_for(fact, user))
    return [task for task in tasks if words & terms(cues.folded(task.text))]


def _moves(said: str, fact: Fact) -> bool:
    """例会改到周四 moves 例会定在周三. Another 例会定在… may be another meeting."""
    stored = cues.folded(fact.text)
    heads = [comparable(_VERDICT.split(text)[0]) for text in (said, stored)]
    is_moved = re.search("[改挪换]|推迟|提前|取消|moved", said) and heads[0] and heads[0] == heads[1]
    dropped = re.search(r"不用(\w+?)了", said)
    return bool(is_moved or (dropped and dropped[1] in stored))


def _reverses(said: str, what: str, fact: Fact) -> bool:
    """Whether a stated change, whose object is `what`, ends the fact."""
    stored = cues.folded(fact.text)
    if re.search("[，,；;]", stored):
        return False  # It says more than one thing, and replacing it would lose the rest.
    if not _ENDS.search(said):
        return any(slot.search(said) and slot.search(stored) for slot in (_HOME, _EMPLOYER, _NAME))
    if _ENDS.search(stored):
        return False
    if re.search("[离辞]职", said):
        return bool(_EMPLOYER.search(stored)) and what in stored
    return content(what) == content(_STANCE.sub("", stored))
