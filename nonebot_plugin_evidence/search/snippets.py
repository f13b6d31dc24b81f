"""Cut a long text down to the parts that bear on a query."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar, cast

from ..language.masking import PLACEHOLDER
from ..language.secrets.links import URL
from ..language.text import clip, tokens

T = TypeVar("T", bound=str)
_SENTENCE_END = re.compile(r"[。！？；]|[.!?;] |$")
_CLAUSE = re.compile(r"(?:[!-~]+|〈[^〉]*〉|.){1,36}")
_UNBROKEN = re.compile(rf"{URL.pattern}|{PLACEHOLDER.pattern}|\d[\d -]*\d")
_LONGEST_LINK = 200


def snippet(text: T, size: float, match: Callable[[str], float]) -> T:
    """The opening and the later sentence that matches best, each of about `size` tokens at most."""
    if tokens(text) <= 1.3 * size:
        return text
    cut = _end(text, 0, 0.75 * size if text.isascii() else size)
    ends = sorted({0, *(found.end() for found in _SENTENCE_END.finditer(text))})
    later = [(max(start, cut), end) for start, end in pairwise(ends) if end > cut]
    parts = [part for start, end in later for part in _parts(text, start, end, size)]
    start, end = max(parts, key=lambda part: match(text[part[0] : part[1]]), default=(0, 0))
    if not match(text[start:end]):
        return cast(T, text[:cut].rstrip() + "…" * (cut < len(text)))
    end = _end(text[:end], start, size)
    return cast(T, text[:cut] + "…" * (start > cut) + text[start:end].rstrip() + "…" * (end < len(text)))


def _parts(text: str, start: int, end: int, size: float) -> list[tuple[int, int]]:
    if tokens(text[start:end]) <= size:
        return [(start, end)]
    return [found.span() for found in _CLAUSE.finditer(text, start, end)]


def _end(text: str, start: int, size: float) -> int:
    """Half a link or number is no use to anyone, so a cut moves to its end."""
    end = start + len(clip(text[start:], size).removesuffix("…"))
    links = (link for link in _UNBROKEN.finditer(text) if len(link[0]) <= _LONGEST_LINK)
    return next((link.end() for link in links if link.start() < end < link.end()), end)
