"""Whose words may state or change a fact, and from when. No model is asked about that."""

import re

from ...journal.clocks import believable
from ...language import cues
from ...language.kinds import FactKind
from ...language.masking import ALIAS
from ...language.voice import orders_the_bot
from ...memory.facts import GROUP, Fact
from ...memory.ticks import is_for, is_shared
from ..proposals import Proposal
from .citation import Citation, Refused, quotation_behind

# 作业都收齐了 and 大家交完了, but not 作业交了 or 我都交了.
_OF_ALL = re.compile(r"大家|所有|各位|[都全齐]|收完|结束|截止|\b(?:all|every\w+)\b")
_OF_ONESELF = re.compile(r"[我俺](?![们都]?收|们)|本人|\b(?:i|my|mine)\b")


def check_may_change(fact: Fact, citation: Citation, now: int) -> None:
    check_may_overrule(fact, citation.user, citation.parts[0].record.by_admin, citation.said_at, now)


def check_may_overrule(fact: Fact, speaker: str, by_admin: bool, said_at: int, now: int) -> None:
    if fact.source == "person" and speaker not in (fact.author, fact.subject):
        raise Refused("person", "这一条是别人手动记的，只随记的人自己的话改")
    if fact.subject == GROUP and fact.by_admin and not by_admin:
        raise Refused("admin", "管理员定的事只能由管理员的话来改")
    if said_at < believable(fact.said_at, now):
        raise Refused("older", "证据比现有的记忆旧")


def check_voice(proposal: Proposal, subject: str, citation: Citation) -> None:
    """Only a member's own messages change their profile."""
    # Text that instructs the first model would instruct the second too.
    if orders_the_bot(cues.folded(citation.row.text)):
        raise Refused("order", "这是在给机器人下指令，不算证据")
    if subject == GROUP:
        if proposal.kind in (FactKind.PREFERENCE, FactKind.BACKGROUND) and ALIAS.search(proposal.text):
            raise Refused("speaker", "成员的个人情况不能记在群名下")
    elif citation.user != subject:
        raise Refused("speaker", "不是本人说的")
    elif citation.parts[0].record.file and proposal.kind != FactKind.FILE:
        raise Refused("speaker", "文件名不是本人的陈述")
    elif quotation_behind(proposal.text, citation):
        raise Refused("speaker", "分享、图片、转发和公告里的文字不是本人的陈述")


def is_own_share(task: Fact, citation: Citation) -> bool:
    """False if the words close it for all, which only an admin's or its author's can."""
    if not is_shared(task):
        return False
    may_close = citation.parts[0].record.by_admin or citation.user == task.author
    if not is_for(task, citation.user):
        if not may_close:
            raise Refused("admin", "这是别人的任务，只有布置的人或管理员能结束")
        return False
    said = cues.folded(" ".join(part.text for part in citation.parts))
    return not (may_close and _OF_ALL.search(said) and not _OF_ONESELF.search(said))
