"""Which standing facts have room in a request."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from ..language.kinds import FactKind
from ..language.text import terms, tokens
from ..memory.facts import Fact

_HEADING_TOKENS = 8
_LINE_BREAK_TOKENS = 0.4
_NEAR = 0.1


def size_of(facts: Iterable[Fact], line: Callable[[Fact], str]) -> float:
    listed = list(facts)
    headings = _HEADING_TOKENS * len({fact.subject for fact in listed})
    return headings + sum(tokens(line(fact)) + _LINE_BREAK_TOKENS for fact in listed)


def within(
    facts: Iterable[Fact],
    line: Callable[[Fact], str],
    said: Mapping[str, set[str]],
    room: float,
    group_room: float = float("inf"),
) -> list[Fact]:
    """All of them if they fit. The group has half the room, and what the members leave of theirs."""
    ranked = _by_need(facts, said)
    groups, members = [f for f in ranked if f.is_for_group], [f for f in ranked if not f.is_for_group]
    chosen = _first(groups, line, min(group_room, max(room / 2, room - size_of(members, line))))
    return chosen + _first(members, line, room - size_of(chosen, line))


def _by_need(facts: Iterable[Fact], said: Mapping[str, set[str]]) -> list[Fact]:
    """Those that share terms with what was `said` come first. Profiles take turns, so a short one stays whole."""

    def nearness(fact: Fact) -> float:
        topic = terms(fact.text)
        return len(topic & said.get(fact.subject, set())) / (len(topic) + 2) + 0.1 * (fact.kind == FactKind.TODO)

    taken, turns = Counter[str](), []
    for near, fact in sorted(((nearness(f), f) for f in facts), key=lambda pair: (-pair[0], -pair[1].said_at)):
        taken[fact.subject] += 1
        turns.append((near < _NEAR, taken[fact.subject], fact))
    return [fact for *_, fact in sorted(turns, key=lambda turn: turn[:2])]


def _first(facts: list[Fact], line: Callable[[Fact], str], room: float) -> list[Fact]:
    subjects = set()
    for count, fact in enumerate(facts):
        room -= tokens(line(fact)) + _LINE_BREAK_TOKENS + _HEADING_TOKENS * (fact.subject not in subjects)
        subjects.add(fact.subject)
        if room < -0.01:  # Rounding must not cut a profile that fits exactly.
            return facts[:count]
    return facts
