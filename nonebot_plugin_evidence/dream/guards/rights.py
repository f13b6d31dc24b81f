"""Whose words may change a fact, and from when. No model is asked about that."""

from ...journal.clocks import believable
from ...memory.facts import GROUP, Fact
from .citation import Citation, Refused


def check_may_change(fact: Fact, citation: Citation, now: int) -> None:
    check_may_overrule(fact, citation.user, citation.parts[0].record.by_admin, citation.said_at, now)


def check_may_overrule(fact: Fact, speaker: str, by_admin: bool, said_at: int, now: int) -> None:
    if fact.source == "person" and speaker not in (fact.author, fact.subject):
        raise Refused("person", "这一条是别人手动记的，只随记的人自己的话改")
    if fact.subject == GROUP and fact.by_admin and not by_admin:
        raise Refused("admin", "管理员定的事只能由管理员的话来改")
    if said_at < believable(fact.said_at, now):
        raise Refused("older", "证据比现有的记忆旧")
