"""What the classifier of confidences sees of a text. Training and scoring both use this."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from .text import simplified, well_formed
from .vocabulary import word_lists

BITS = 18
_REACH = 24  # How many words on either side can bear on a hint.
_PEOPLE = ("me", "we", "you", "other", "someone")
_TAGS = re.compile(r"⟦[^⟦⟧]{0,40}⟧|\[[一-鿿]{1,4}\]|https?://[!-~]+")
_SPACED_OUT = re.compile(r"(?<![一-鿿])[一-鿿](?: [一-鿿](?![一-鿿])){2,}")  # 别 外 传
_SPACE_AS_COMMA = re.compile(r"(?<=[一-鿿]) +(?=[一-鿿])")  # 周三不来了 要去化疗
_UNITS = re.compile(r"[a-zà-ǜ]+(?:'(?:m|t|ve|d|ll|re)\b)?|\d+(?:[.,]\d+)*|[^ '_-]")
_PLAIN_FORMS = str.maketrans("，；！？：’（）、…~～\n\t\u3000著揹", ",,。?,',,,,,,,  着背")  # OpenCC leaves 著 and 揹.


class Word(NamedTuple):
    text: str
    kind: str
    """Its class in the vocabulary, or else itself."""
    role: str = ""

    @property
    def is_hint(self) -> bool:
        return self.role in ("matter", "request")


_EDGE = Word("|", "|")


@cache
def vocabulary() -> dict[str, Word]:
    """By the units that spell each word, joined by spaces."""
    words = {}
    for heading, texts in word_lists("confidences").items():
        role, _, kind = heading.partition(" ")
        for text in texts:
            words[" ".join(_UNITS.findall(text))] = Word(text, kind, role)
    plurals = {f"{key}s": word for key, word in words.items() if key.isascii() and len(key) > 3}
    return plurals | words


@cache
def _beginnings() -> frozenset[str]:
    return frozenset(key[:at] for key in vocabulary() for at, sign in enumerate(key) if sign == " ")


def plain_form(text: str) -> str:
    return simplified(well_formed(text)).lower().translate(_PLAIN_FORMS)


def words_of(text: str) -> list[Word]:
    text = _SPACED_OUT.sub(lambda match: match[0].replace(" ", ""), plain_form(_TAGS.sub(" ", text)))
    units = _UNITS.findall(_SPACE_AS_COMMA.sub(",", text))
    known, beginnings = vocabulary(), _beginnings()
    words, at = [], 0
    while at < len(units):
        key, end = units[at], at + 1
        word, at = known.get(key) or _unlisted(key), end
        while key in beginnings and end < len(units):
            key, end = f"{key} {units[end]}", end + 1
            if key in known:
                word, at = known[key], end
        words.append(word)
    return words


def _unlisted(unit: str) -> Word:
    if unit in ",.。!;:()":
        return _EDGE
    if unit[0].isdigit():
        return Word("0", "money" if len(unit) > 4 else "0")
    return Word(unit, "0" if unit in "一二两三四五六七八九十几百千" else unit)


def hints_among(words: list[Word]) -> Iterator[dict[int, float]]:
    """The features of each hint's surroundings, so that a long message is judged place by place."""
    seen = set()  # Spam repeats itself.
    for at, word in enumerate(words):
        if not word.is_hint:
            continue
        before, after = words[max(at - _REACH, 0) : at], words[at + 1 : at + 1 + _REACH]
        if word.kind in ("dont", "forbid") and not any(w.kind in ("tell", "spread") for w in _clause(after)[:8]):
            continue
        if (place := (len(before), *before, word, *after)) not in seen:
            seen.add(place)
            yield _features(before[::-1], word, after)


def _clause(words: list[Word]) -> list[Word]:
    return words[: words.index(_EDGE)] if _EDGE in words else words


def _subject(before: list[Word]) -> str:
    """The nearest person, unless they are only spoken to or owed: 跟我妈出柜了."""
    for at, word in enumerate(before):
        if word.kind in _PEOPLE:
            earlier = [w.kind for w in before[at + 1 : at + 3] if w.kind != "me"][:1]
            if earlier not in (["to"], ["owing"], ["tell"]):
                return word.kind
    return ""


def _features(before: list[Word], hint: Word, after: list[Word]) -> dict[int, float]:
    """`before` runs backwards from the hint. Most features are shared by all hints of a role, so rare words gain too."""
    left, right = _clause(before), _clause(after)
    earlier, later = before[len(left) :], after[len(right) :]
    subject = _subject(left) or f"{_subject(earlier)} earlier"
    behind, ahead = ([word.kind for word in side] for side in (left, right))
    classes_behind, classes_ahead = ([word.kind for word in side if word.role] for side in (left, right))
    listed = [word for word in before + after if word.role]
    has_me = any(word.kind == "me" for word in listed)
    characters = "".join(word.text for word in [*before[:12][::-1], hint, *after[:12]])
    characters = "" if characters.isascii() else characters

    close = ["", f"by {subject}", f"by {subject} then {_subject(after)}", f"me {has_me}", f"{behind[:1]}_{ahead[:1]}"]
    for side, kinds, classes in (("<", behind, classes_behind), (">", ahead, classes_ahead)):
        close += [f"{side}{kinds[:size]}" for size in (1, 2, 3)] + [f"{side}{side}{classes[:size]}" for size in (1, 2)]
        close.append(f"by {subject} {side}{kinds[:1]}")
    sided = [f"left {kind}" for kind in classes_behind] + [f"right {kind}" for kind in classes_ahead]
    shape = [f"start {behind[-1:]}", f"end {ahead[-1:]}", f"end {ahead[-1:]} {bool(later)}", f"at {min(len(left), 6)}"]
    blocks = [
        (0.33, close + [f"{hint.kind} {name}" for name in close]),
        (0.7, [f"is {hint.text}", f"is {hint.text} by {subject}"]),
        (0.55, sided + [f"with {word.kind}" for word in listed]),
        (0.3, [f"by {subject} {name}" for name in sided] + [f"with the word {word.text}" for word in listed]),
        (0.35, [f"{scope} with {word.kind}" for scope in (hint.kind, subject) for word in listed]),
        (0.4, [f"near {word.text}" for word in left[:8] + right[:8]]),
        (0.4, [f"just left {kind}" for kind in behind[:4]] + [f"just right {kind}" for kind in ahead[:3]]),
        (0.4, [*shape, f"me {has_me} {bool(earlier)} {bool(later)}"]),
        (0.3, [f"pair {pair}" for pair in pairwise([*behind[:10][::-1], "hint", *ahead[:10]])]),
        (0.3, [f"earlier {word.kind}" for word in earlier] + [f"later {word.kind}" for word in later]),
        (0.3, [f"spelt {characters[at : at + size]}" for size in (1, 2) for at in range(len(characters))]),
    ]
    return {crc32(f"{hint.role} {name}".encode()) % 2**BITS: value for value, names in blocks for name in names}
