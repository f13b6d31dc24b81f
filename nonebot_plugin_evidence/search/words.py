"""Search terms: stemmed Latin words, Chinese characters, and pairs of them."""

import re

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from ..packet.cues import folded

_RUNS = re.compile(r"[a-z0-9][a-z0-9+#]*|[^\W\x00-\x7f]+")
_NOT_WORDS = re.compile(r"⟦[^⟧]*⟧|\[(?:图片|表情|文件|语音|视频|转发)\]")
_ASKING = re.compile(
    r"什么时候|什么|怎么样?|为什么|哪[里儿个些天]?|多少|是不是|有没有|请问|一下|[的了吗呢啊吧是谁啥]"
    r"|\b(?:what|when|where|who|whom|which|why|how|did|does|do|is|are|was|were|has|have|had|be|been|would|could|the|an?|of|to"
    r"|in|on|at|for|and|or|with|about|from|by|as|that|this|it|its|his|her|their|he|she|they|s|kind|type|likely)\b"
)
_CHARACTER_WEIGHT = 0.35
_MAX_TERMS = 48
_stemmer = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english"))
ANALYZER = _stemmer.build()


def unstemmed(text: str) -> str:
    """Terms separated by spaces, for ANALYZER to finish."""
    terms = []
    for run in _RUNS.findall(folded(_NOT_WORDS.sub(" ", text))):
        terms += [run[:40]] if run.isascii() else [*run, *map(str.__add__, run, run[1:])]
    return " ".join(terms)


def words(text: str) -> list[str]:
    return list(ANALYZER.analyze(unstemmed(text)))


def query_words(query: str) -> dict[str, float]:
    """Each term with its weight. A lone character means less than a pair, and words that only ask mean nothing."""
    terms = words(_ASKING.sub(" ", folded(query))) or words(query)
    weights = {term: _CHARACTER_WEIGHT if len(term) == 1 and not term.isascii() else 1.0 for term in terms}
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:_MAX_TERMS])
