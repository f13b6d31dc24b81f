"""Which words of one text another repeats: advice on a confidence, or the part of a message behind a fact."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from .confidences import is_confidence
from .cues import folded
from .names import common_words
from .text import terms

Span = tuple[int, int]

_CLAUSE = re.compile(r"(?:[^，,。；;！!？?\n ]|(?<=[!-~]) (?=[!-~]))+")
_MARKUP = re.compile(r"⟦[^⟧]*⟧|\[[^\[\]]{1,8}\]")
GRAMMAR = re.compile(r"[我你他她它们的了是在有不没要也都就还又很太去来到和跟把被给这那个吗呢吧啊说上下天周月号点\d]")
_AS_ONES_OWN = ("我有{}", "我是{}", "我得了{}", "i have {}", "i am {}")
_LONGEST = 2000


def repeats_matter(text: str, confidence: str) -> bool:
    """Whether a text has the words that make another a confidence, or a rare word from the clause that tells it."""
    (confidence, told), (_, said) = _with_terms(confidence[:_LONGEST]), _with_terms(text[:_LONGEST])
    if not (shared := said & told):
        return False
    runs = {confidence[start:end] for start, end in _runs(confidence, shared)}
    named = (run for run in runs if not all(map(_is_common, terms(run))))  # Not the 查出来 of 成绩查出来了.
    if any(is_confidence(form.format(run)) for run in named for form in _AS_ONES_OWN):
        return True
    telling = " ".join(filter(is_confidence, _CLAUSE.findall(confidence))) or confidence
    return any(_is_rare(term, telling) for term in shared & terms(telling))


@lru_cache(16)  # Every message of the next minutes is compared with the same confidence.
def _with_terms(text: str) -> tuple[str, set[str]]:
    plain = _MARKUP.sub(" ", folded(text))
    return plain, terms(plain)


def _is_common(term: str) -> bool:
    return term in common_words() or bool(GRAMMAR.search(term))


def _is_rare(term: str, text: str) -> bool:
    """Nor is a pair of characters a rare word if both belong to common ones."""
    if _is_common(term):
        return False
    if term.isascii():
        return len(term) > 2
    at = text.find(term)
    return not (text[max(at - 1, 0) : at + 1] in common_words() or text[at + 1 : at + 3] in common_words())


def parts_behind(text: str, forgotten: Sequence[str], kept: Sequence[str]) -> list[Span]:
    """Where a message states the forgotten facts: whole clauses, or single words of one that a kept fact needs."""
    clauses = {found.span(): terms(found[0]) for found in _CLAUSE.finditer(text)}
    wanted = [terms(fact) for fact in kept]
    nearest = ((max(clauses, key=lambda span: len(clauses[span] & fact)), fact) for fact in wanted if clauses)
    needed = {span for span, fact in nearest if clauses[span] & fact}
    cuts: set[Span] = set()
    for fact in forgotten:
        own = terms(fact).difference(*wanted)
        if not (most := max((len(words & own) for words in clauses.values()), default=0)):
            cuts.update(clauses.keys() - needed if needed or not kept else ())  # It was reworded, and may be any.
            continue
        for (start, end), words in clauses.items():
            if not words & own or 2 * len(words & own) < min(most, len(words)):
                continue
            if (start, end) in needed:
                cuts.update((start + first, start + last) for first, last in _runs(text[start:end], own))
            else:
                cuts.add((start, end))
    return sorted(cuts)


def without_parts(text: str, cuts: Sequence[Span]) -> str:
    pieces, place = [], 0
    for start, end in cuts:
        pieces += [text[place:start], "…" * (start >= place)]
        place = max(place, end)
    return "".join([*pieces, text[place:]])


def _runs(text: str, wanted: set[str]) -> Iterator[Span]:
    """The longest stretches that are made of these terms."""
    covered = bytearray(len(text))
    for term in wanted:
        pattern = rf"(?<![a-z0-9]){re.escape(term)}(?![a-z0-9])" if term.isascii() else re.escape(term)
        for found in re.finditer(pattern, text, re.IGNORECASE):
            covered[found.start() : found.end()] = b"x" * len(found[0])
    return (found.span() for found in re.finditer(b"x+", covered))
