"""Which messages are confidences: those that ask not to be passed on, or tell of a private matter of their speaker's.

A linear model judges the words around each hint. `training/confidences.py` makes its weights.
"""

import re
import zlib
from array import array
from functools import cache, lru_cache
from importlib.resources import files
from math import fsum

import ahocorasick

from .confidence_features import Word, hints_among, plain_form, vocabulary, words_of
from .vocabulary import word_lists

WEIGHTS_FILE = "confidence_weights.bin"
STEPS = 32
"""A weight is stored as one byte, in so many steps to a unit of log odds."""
_THRESHOLD = 0.5 * STEPS  # Above even odds, since near misses are far commoner in a group than confidences.
_ASKING = ("dont", "forbid", "secret", "spread", "tell", "outsider", "other", "surname", "this")
_NOT_WORDS = re.compile(r"\[[^\[\]]{1,16}\]|[\W_]")


@lru_cache(1024)  # Each confidence sends its neighbours to be judged again, and is asked about for each of them.
def is_confidence(text: str) -> bool:
    """Whether a message asks to keep something personal quiet, or tells of its speaker's illness, sexuality, faith,
    politics or debts. A notice, or a request not to pass on materials, is none."""
    return _is_hinted(text) and _convinces(words_of(text))


@lru_cache(64)
def is_bare_request(text: str) -> bool:
    """Whether a message asks for secrecy and says nothing else, so that the confidence is in the messages around it."""
    if not _is_hinted(text):
        return False
    words = words_of(text)
    return any(word.role == "request" for word in words) and not _says_more(words) and _convinces(words)


def _is_hinted(text: str) -> bool:
    """For an ordinary message this one pass is the whole cost."""
    return any(_hints().iter(plain_form(text).replace("-", " ")))


@cache
def _hints() -> ahocorasick.Automaton:
    automaton = ahocorasick.Automaton()
    for word in vocabulary().values():
        if word.is_hint:
            automaton.add_word(word.text.replace("_", " "), True)
    automaton.make_automaton()
    return automaton


def _convinces(words: list[Word]) -> bool:
    return any(_score(features) > _THRESHOLD for features in hints_among(words))


def _score(features: dict[int, float]) -> float:
    weights = _weights()
    return fsum(weights[column] * value for column, value in features.items())  # `sum` rounds by Python's version.


@cache
def _weights() -> "array[int]":
    return array("b", zlib.decompress((files(__package__) / WEIGHTS_FILE).read_bytes()))


def _says_more(words: list[Word]) -> bool:
    """One stray character is a particle rather than content."""
    if any(word.kind == "life" and not _framing().fullmatch(word.text) for word in words):
        return True
    others = (word.text for word in words if word.kind not in _ASKING)
    rest = "".join(f" {text} " if text.isascii() else text for text in others)
    return len(_NOT_WORDS.sub("", _framing().sub("", rest))) > 1


@cache
def _framing() -> re.Pattern[str]:
    words = sorted(word_lists("requests")[""], key=len, reverse=True)
    return re.compile("|".join(rf"\b{word}\b" if word.isascii() else word for word in words))
