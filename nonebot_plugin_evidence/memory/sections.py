"""One subject's facts under headings, with what matters most first. Every profile is laid out from this."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..language.kinds import FactKind
from ..language.masking import one_line
from .facts import GROUP, Fact

RULES, DIET, COMING, SOLVED = "群规", "过敏忌口", "待办和安排", "常见问题"
_BY_KIND = {
    FactKind.DECISION: "定下的事",
    FactKind.BACKGROUND: "基本情况",
    FactKind.PREFERENCE: "喜好和习惯",
    FactKind.ERROR: "还没解决的问题",
    FactKind.FILE: "文件",
}
GENERAL_HEADINGS = (_BY_KIND[FactKind.DECISION], _BY_KIND[FactKind.BACKGROUND], _BY_KIND[FactKind.PREFERENCE])
_DIVIDED = (RULES, *GENERAL_HEADINGS)
"""The headings whose facts move out under their topic, where they share one."""
_ORDER = (RULES, DIET, *GENERAL_HEADINGS, COMING, _BY_KIND[FactKind.ERROR], SOLVED, _BY_KIND[FactKind.FILE])
_FEW_FACTS, _FEW_RULES = 3, 10
# Typed facts and older ones have no topic. A wrong guess only moves a line.
_ALLERGY = re.compile(r"(?<!不)(?<!不再)[过過]敏(?![感捷锐銳])|不耐受|allerg|intoleran", re.IGNORECASE)
_DIET = re.compile(
    r"忌[口食]|不能?[吃喝](?![早午晚]?[饭飯餐]|[亏虧])|[吃喝]不[了得]|吃素|素食|清真|vegan|vegetarian|halal|gluten",
    re.IGNORECASE,
)


class Section(NamedTuple):
    heading: str
    """It may be a model's words, so it is shown or masked as a fact's text is."""
    facts: list[Fact]


def sections_of(facts: Iterable[Fact]) -> list[Section]:
    """A topic that only one fact has gets no heading."""
    placed = [(fact, _block(fact), _topic(fact)) for fact in sorted(facts, key=_place)]
    sizes = Counter((block == RULES, topic) for _, block, topic in placed if block in _DIVIDED and topic)
    has_many_rules = sum(block == RULES for _, block, _ in placed) > _FEW_RULES
    sections: dict[str, list[Fact]] = defaultdict(list)
    for fact, block, topic in placed:
        is_shared = block in _DIVIDED and sizes[block == RULES, topic] > 1
        if block == RULES:
            sections[f"{RULES}·{topic}" if is_shared and has_many_rules else RULES].append(fact)
        else:
            sections[topic if is_shared else block].append(fact)

    def rank(section: Section) -> tuple[int, bool, int]:
        """By number, so that a new fact moves no heading."""
        first = _ORDER.index(_block(section.facts[0]))
        return first, section.heading not in _ORDER, min(fact.number for fact in section.facts)

    return sorted((Section(*section) for section in sections.items()), key=rank)


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    return [fact for section in sections_of(facts) for fact in section.facts]


def needs_headings(sections: list[Section]) -> bool:
    """A few lines, or a heading over each, read better as a plain list."""
    return sum(len(section.facts) for section in sections) > max(len(sections), _FEW_FACTS)


def is_rule(fact: Fact) -> bool:
    """What an admin or an announcement laid down for the group, with no end."""
    is_laid_down = fact.kind in (FactKind.DECISION, FactKind.PREFERENCE) or (
        fact.kind == FactKind.BACKGROUND and fact.topic == RULES
    )
    return fact.subject == GROUP and fact.by_admin and is_laid_down and not fact.last_day


def is_essential(fact: Fact) -> bool:
    """A rule, an allergy or a dietary limit."""
    return _block(fact) in (RULES, DIET)


def _block(fact: Fact) -> str:
    if is_rule(fact):
        return RULES
    if fact.kind == FactKind.TODO or (fact.due and fact.last_day):
        return COMING
    if fact.is_solution:
        return SOLVED
    words = f"{fact.topic} {fact.text}"
    is_diet = fact.kind not in (FactKind.ERROR, FactKind.FILE) and (_ALLERGY.search(words) or _DIET.search(words))
    return DIET if is_diet else _BY_KIND[fact.kind]


def _topic(fact: Fact) -> str:
    """Not one of our own headings: what a member said must not pass for an admin's rule."""
    topic = one_line(fact.topic)
    return "" if topic in _ORDER or topic.startswith(f"{RULES}·") else topic


def _place(fact: Fact) -> tuple[int, str, int]:
    """Rules as they were given, allergies before other limits, what is coming by date, and the rest newest first."""
    block = _block(fact)
    if block == COMING:
        return _ORDER.index(block), f"{fact.due or '~'} {fact.due_time or '~'}", fact.number
    is_milder = block == DIET and not _ALLERGY.search(fact.text)
    # By number, since an edit or a repeat changes a fact's time and must not move it.
    return _ORDER.index(block), "~" * is_milder, fact.number if block in (RULES, DIET) else -fact.number
