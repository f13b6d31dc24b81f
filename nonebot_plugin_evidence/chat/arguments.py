"""What follows an action's word: the numbers of facts, or a member."""

import re
import unicodedata

from ..errors import InputError
from ..language.markup import MENTION

MAX_NUMBERS = 20
_ONE_OR_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


def numbers(written: str) -> list[int]:
    """Each number once, as ordered in `3 5`, `3,5、7`, `#3 #5`, `3-6`, `第3条和第5条` or `３到６`."""
    pieces = re.split(r"[\s,、;#第条和。]+", unicodedata.normalize("NFKC", written))
    joined = re.sub(r" ?[-~–—到至] ?", "-", " ".join(filter(None, pieces)))
    found: dict[int, None] = {}
    for piece in joined.split(" "):
        span = _ONE_OR_RANGE.fullmatch(piece)
        if not span:
            raise InputError("Not a list of numbers.", "后面要跟编号，比如 3，几条一起就写 3 5 或 3-6")
        first, last = sorted((int(span[1]), int(span[2] or span[1])))
        found.update(dict.fromkeys(range(first, min(last, first + MAX_NUMBERS) + 1)))
        if len(found) > MAX_NUMBERS:
            raise InputError("Too many numbers.", f"一次最多 {MAX_NUMBERS} 条，请分几次发")
    return list(found)


def addressee(text: str) -> tuple[str, str]:
    """The member whom the text starts by mentioning, if any, and the rest."""
    found = MENTION.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text)
