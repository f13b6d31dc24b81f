"""Which standing facts have room in a request."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from ..language.text import terms, tokens
from ..memory.facts import GROUP, Fact

_HEADING_TOKENS = 8
_LINE_BREAK_TOKENS = 0.4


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
    """All of them if they fit. A short profile stays whole, and a long one keeps what is nearest to the terms `said`."""
    profiles: dict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        profiles[fact.subject].append(fact)
    group = profiles.pop(GROUP, [])
    sizes = {member: size_of(own, line) for member, own in profiles.items()}
    chosen = _nearest(group, line, said, min(group_room, max(room / 2, room - sum(sizes.values()))))
    room -= size_of(chosen, line)
    for served, member in enumerate(sorted(sizes, key=sizes.__getitem__)):
        own = _nearest(profiles[member], line, said, room / (len(sizes) - served))
        room -= size_of(own, line)
        chosen += own
    return chosen


def _nearest(facts: list[Fact], line: Callable[[Fact], str], said: Mapping[str, set[str]], room: float) -> list[Fact]:
    def nearness(fact: Fact) -> tuple[float, int]:
        topic = terms(fact.text)
        return len(topic & said.get(fact.subject, set())) / (len(topic) + 2) + 0.1 * (fact.kind == "待办"), fact.said_at

    chosen, room = [], room - _HEADING_TOKENS
    for fact in sorted(facts, key=nearness, reverse=True):
        room -= tokens(line(fact)) + _LINE_BREAK_TOKENS
        if room < -0.01:  # Rounding must not cut a profile that fits exactly.
            break
        chosen.append(fact)
    return chosen
