"""An action's arguments, and the shapes in which they are typed."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...answers.planning import SearchPlan
from ...errors import InputError
from ...language.markup import MENTION

MAX_NUMBERS = 20
UNCHANGED = "="
"""As `Arguments.when`: a model has changed only the words."""
ALL = r"(?:(?<![a-z])all(?![a-z])|全部|全体|所有人?|大家)"
ONLY_NUMBERS = r"[\d\s,，、;；#＃第条个和。~～–—到至-]*"
_ONE_OR_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
# 3 不吃葱, #3：不吃葱, 第3条 改成 不吃葱
_NUMBER_FIRST = re.compile(r"[#＃第]?(\d{1,9})(?!\d)条?[\s:：,，]*(?:改[成为到][\s:：]*)?(.+)", re.DOTALL)
# 香菜 改成 不吃葱
_WORDS_FIRST = re.compile(r"(|\D.*?)\s*改[成为到][\s:：]*(.+)", re.DOTALL)


class Arguments(NamedTuple):
    numbers: Sequence[int] = ()
    which: str = ""
    """Words in place of numbers."""
    text: str = ""
    member: str = ""
    page: int = 1
    when: str = ""
    """In plain talk, the time that a model read in the text: YYYY-MM-DD HH:MM, and any RRULE. It is unchecked."""
    plan: SearchPlan | None = None
    """In plain talk, the search that the same call planned."""


class Shape(NamedTuple):
    read: Callable[[str], Arguments]
    example: str = ""
    fields: str = ""
    """Which of `which` and `text` a model fills. Its `text` is read as if it were typed."""
    is_as_typed: bool = False
    """Otherwise it holds only numbers and fixed words, whose width, case and punctuation do not matter."""
    is_stored: bool = False
    """It is kept as the member's words, so a model may only shorten it."""


def numbers(written: str) -> list[int]:
    """Each number once, as ordered in `3 5`, `3,5、7`, `#3 #5`, `3-6`, `第3条和第5条` or `３到６`."""
    pieces = re.split(r"[\s,、;#第条个和。]+", unicodedata.normalize("NFKC", written))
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


def _items(written: str) -> Arguments:
    return Arguments(numbers(written)) if written and re.fullmatch(ONLY_NUMBERS, written) else Arguments(which=written)


def _item_and_text(written: str) -> Arguments:
    if found := _NUMBER_FIRST.fullmatch(written):
        return Arguments([int(found[1])], text=found[2])
    if found := _WORDS_FIRST.fullmatch(written):
        return Arguments(which=found[1], text=found[2])
    raise InputError("No number or text.", "请写上编号和新内容，比如 §memory edit 3 周五交报告")


def addressed(written: str) -> Arguments:
    """The member whom the text starts by mentioning, if any, and the rest."""
    found = MENTION.match(written)
    return Arguments(member=found[1], text=written[found.end() :].strip()) if found else Arguments(text=written)


def _page(written: str) -> Arguments:
    given = addressed(written)
    if not re.fullmatch(r"(?:#?\d{1,9})?", given.text):
        raise InputError("Not a page.", "后面只能跟页码，比如 2")
    return Arguments(member=given.member, page=int(given.text.lstrip("#") or 1))


NOTHING = Shape(lambda _written: Arguments())
PAGE = Shape(_page)
"""It may follow a member."""
NUMBERS = Shape(lambda written: Arguments(numbers(written) if written else ()), "3", "text")
ITEMS = Shape(_items, "3", "which")
ITEM_AND_TEXT = Shape(_item_and_text, "3 内容", "which,text", is_as_typed=True, is_stored=True)


def text(example: str, *, is_as_typed: bool = True, is_stored: bool = False) -> Shape:
    return Shape(lambda written: Arguments(text=written), example, "text", is_as_typed, is_stored)
