"""Search terms: Latin words and their parts, Chinese characters and pairs of them, emoji, and mentions."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

from Stemmer import Stemmer

from ..language.markup import MENTION
from ..language.text import simplified, well_formed, without_radicals
from ..language.vocabulary import lists_in

_any = lists_in("questions")
_RUNS = re.compile(r"[A-Za-z0-9][A-Za-z0-9+#]*|[^\W\x00-\x7f]+|[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]")
_PLACEHOLDERS = re.compile(r"\[(?:图片|表情|文件|语音|视频|转发)\]")
# 138-1234-5678, 010 62345678
_SPACED_NUMBER = re.compile(r"(?<!\d)\d{3,4}(?:[ -]\d{4,8}){1,3}(?!\d)")
# 7.10 in ghc7.10.3
_VERSION = re.compile(r"(?<![\d.])\d{1,3}\.\d{1,3}(?!\d)")
# PostgreSQL16 holds PostgreSQL and 16, and also Postgre and SQL.
_LETTERS_OR_DIGITS = re.compile(r"[A-Za-z]{2,}|\d{2,}")
# People know a tracking or phone number by its last four digits: 4756 in SF1029384756.
_LAST_DIGITS = re.compile(r"(?<=\d{3})\d{4}(?!\d)")
_HUMPS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
# 发票抬头[是][什么][来着]; not the 的 of 目的 or the 说 of 小说
_ASKING = re.compile(
    rf"{_any('asking')}|在?哪[里儿个些天位]?|(?<!目)的(?![确士])|了(?!解)|(?<![酒网贴])吧|(?<![小传解])说(?!明)"
    rf"|(?<![a-z0-9])(?:{_any('asking_in_english')}|(?:kind|type)(?= of))(?![a-z0-9+#])",
    re.IGNORECASE,
)
_CHARACTER_WEIGHT, _PART_WEIGHT = 0.25, 0.5
"""A Chinese word is a pair and two characters, which together count as much as a Latin word."""
_PREFIX = 5
"""Words that open with as many like letters are akin: mongo and MongoDB."""
_LONGEST_WORD = 40
_MAX_TERMS = 120
_SHORTEST_FRAGMENT = 3


def normal(text: str) -> str:
    return simplified(unicodedata.normalize("NFKC", without_radicals(well_formed(text))))


def key_of(text: str) -> str:
    """The text as it is searched: a term is in it where `needle(term)` is. Empty if it has no words."""
    text = _searchable(text)
    runs = _RUNS.findall(text) + _VERSION.findall(text) + [_digits(number) for number in _SPACED_NUMBER.finditer(text)]
    forms = (" ".join(_forms(run[:_LONGEST_WORD])) if run.isascii() else run.lower() for run in runs)
    return f" {' '.join(forms)} " if runs else ""


kept_key_of = lru_cache(8192)(key_of)
"""For facts and summaries, which every search reads."""


def length_of(key: str) -> int:
    """In Chinese characters and Latin words, roughly."""
    return len(key) - len(key.encode("ascii", "ignore")) + key.count(" ")


def needle(term: str) -> str:
    return f" {term} " if term.isascii() else term


def terms_in(key: str) -> list[str]:
    return [term for run in key.split() for term in ([run] if run.isascii() else _characters_and_pairs(run))]


def literal_runs(text: str) -> list[str]:
    """The terms and stretches of Chinese that a key holds if its message holds this text."""
    runs = _RUNS.findall(_SPACED_NUMBER.sub(_digits, _searchable(text)))
    return [_forms(run[:_LONGEST_WORD])[0] if run.isascii() else run.lower() for run in runs]


def is_fragment(run: str) -> bool:
    """Whether a literal search also finds it inside a longer number or code."""
    return len(run) >= _SHORTEST_FRAGMENT and run.isascii() and any(map(str.isdigit, run))


@lru_cache(65_536)
def hashed(term: str) -> int:
    """What the postings hold in place of a term."""
    return crc32(term.encode())


def is_character(term: str) -> bool:
    """Or a small number, which tells as little."""
    return len(term) <= 2 if term.isdecimal() else len(term) == 1 and not term.isascii() and term.isalnum()


def without_asking(question: str) -> str:
    """Without the words that only ask, such as 什么 and 来着."""
    return _ASKING.sub(" ", normal(question))


def weighed(texts: Iterable[str]) -> dict[str, float]:
    """The terms of a query, each with its weight."""
    weights: dict[str, float] = {}
    for run in (run for text in map(_searchable, texts) for run in _RUNS.findall(text) + _VERSION.findall(text)):
        if run.isascii():
            whole, *parts = _forms(run[:_LONGEST_WORD])
            weights = dict.fromkeys(parts, _PART_WEIGHT / max(len(parts), 1)) | weights
            weights[whole] = _CHARACTER_WEIGHT if is_character(run) else _PART_WEIGHT if parts else 1
        elif run.isalnum():
            terms = _characters_and_pairs(run.lower())
            weights |= {term: _CHARACTER_WEIGHT if len(term) == 1 else _PART_WEIGHT for term in terms}
        else:
            weights[run] = 1
    return {term: weights[term] for term in sorted(weights, key=is_character)[:_MAX_TERMS]}


def _searchable(text: str) -> str:
    return normal(MENTION.sub(r" \1 ", _PLACEHOLDERS.sub(" ", text)))


def _digits(number: re.Match[str]) -> str:
    return re.sub(r"\D", "", number[0])


def _characters_and_pairs(run: str) -> list[str]:
    return [*run, *map(str.__add__, run, run[1:])]


@lru_cache(65_536)
def _forms(word: str) -> tuple[str, ...]:
    """A Latin word's stem, and then the other terms that find it."""
    parts = [word, *_LETTERS_OR_DIGITS.findall(word), *_HUMPS.findall(word), *_LAST_DIGITS.findall(word)]
    prefix = [word[:_PREFIX].lower() + "*"] if len(word) >= _PREFIX and word[:_PREFIX].isalpha() else []
    stems = Stemmer("english", 0).stemWords([part.lower() for part in parts])  # Threads may not share a stemmer.
    return tuple(dict.fromkeys(stems + prefix))
