"""Search terms: stemmed Latin words, Chinese characters, pairs of them, and mentions."""

import re
import unicodedata
from functools import lru_cache
from zlib import crc32

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from ..language.cues import folded
from ..language.markup import MENTION
from ..language.text import well_formed

_RUNS = re.compile(r"[a-z0-9][a-z0-9+#]*|[^\W\x00-\x7f]+")
_PLACEHOLDERS = re.compile(r"\[(?:图片|表情|文件|语音|视频|转发)\]")
_ASKING = re.compile(
    r"为什么|什么时候|什么|怎么样?|哪[里儿个些天]?|多少|是不是|有没有|请问|一下"
    r"|(?<!目)的(?![确士])|了(?!解)|(?<![酒网贴])吧|[吗呢啊是谁啥]"
    r"|(?<![a-z0-9])(?:what|when|where|who|whom|which|why|how|did|does|do|is|are|was|were|has|have|had|be|been|would"
    r"|could|the|an?|of|to|in|on|at|for|and|or|with|about|from|by|as|that|this|it|its|his|her|their|he|she|they|s"
    r"|kind(?= of)|type(?= of)|likely)(?![a-z0-9+#])"
)
_CHARACTER_WEIGHT, _PAIR_WEIGHT = 0.3, 0.5
"""A Chinese word is a pair and two characters, which together count about as much as a Latin word."""
_LONGEST_WORD = 40
_MAX_TERMS = 120
ANALYZER = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()


def _normal(text: str) -> str:
    return folded(unicodedata.normalize("NFKC", well_formed(text)))


def unstemmed(text: str) -> str:
    """Terms separated by spaces, for ANALYZER to finish."""
    terms = []
    for run in _RUNS.findall(_normal(MENTION.sub(r" qq\1 ", _PLACEHOLDERS.sub(" ", text)))):
        terms += [run[:_LONGEST_WORD]] if run.isascii() else [*run, *map(str.__add__, run, run[1:])]
    return " ".join(terms)


@lru_cache(8192)
def _stemmed(text: str) -> str:
    """Facts, summaries and new messages are read for every search. One string takes far less room than its list."""
    return " ".join(ANALYZER.analyze(unstemmed(text)))


def words(text: str) -> list[str]:
    return _stemmed(text).split()


@lru_cache(65_536)
def hashed(term: str) -> str:
    """What the engine holds in place of a term, since it only marks a deleted message and keeps its terms."""
    return f"{crc32(term.encode()):x}"


def hashed_words(text: str) -> str:
    return " ".join(map(hashed, ANALYZER.analyze(unstemmed(text))))


def is_character(term: str) -> bool:
    return len(term) == 1 and not term.isascii()


def query_words(query: str) -> dict[str, float]:
    """Each term with its weight. Words that only ask, such as 什么, are left out."""
    return weighed(words(_ASKING.sub(" ", _normal(query))))


def weighed(terms: list[str]) -> dict[str, float]:
    kept = sorted(dict.fromkeys(terms), key=is_character)[:_MAX_TERMS]
    return {term: _CHARACTER_WEIGHT if is_character(term) else 1.0 if term.isascii() else _PAIR_WEIGHT for term in kept}
