"""The group's facts in the order that a newcomer needs them."""

from collections.abc import Iterable
from datetime import date

from ..memory.facts import GROUP, Fact
from ..workspace import Group


def is_rule(fact: Fact) -> bool:
    """What an admin or an announcement laid down with no end."""
    return fact.by_admin and fact.kind in ("决策", "偏好") and not fact.due


def in_standing_order(facts: Iterable[Fact], today: date) -> list[Fact]:
    """Rules as they were given, other decisions and background newest first, what is coming, files, then the past."""
    return sorted(facts, key=lambda fact: ("" < fact.due < str(today), _place(fact)))


def rules_of(group: Group) -> list[Fact]:
    return sorted(filter(is_rule, group.facts([GROUP])), key=_place)


def _place(fact: Fact) -> tuple[int, str, int]:
    # By number, since an edit or a repeat changes a rule's time and must not move it.
    if is_rule(fact):
        return 0, "", fact.number
    if fact.kind == "文件":
        return 5, "", -fact.number
    if fact.due:
        return 3, fact.due, fact.number
    if fact.kind in ("待办", "错误"):
        return 4, "", -fact.number
    return 1 if fact.kind == "决策" else 2, "", -fact.number
