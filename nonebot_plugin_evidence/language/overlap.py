"""What two texts have in common. This compares words, and says nothing about meaning."""

import re
from collections.abc import Iterable

from .cues import folded
from .dates.writing import ANNOTATION
from .masking import ALIAS, PLACEHOLDER
from .text import letters

# https://a.cn/x, www.a.cn, a.com/x
_LINK = re.compile(
    r"(?:[a-z]+://|www\.)[!-~]+|(?<![a-z0-9.-])(?:[a-z0-9-]+\.)+(?:com|cn|net|org|io|top|xyz|cc|me|dev)\b[!-~]*",
    re.IGNORECASE | re.ASCII,
)
# Words that any fact may have: 我喜欢喝乌龙茶 is about 乌龙茶.
FRAME_WORDS = re.compile(
    r"喜欢|偏好|希望|倾向|习惯|讨厌|目前|现在|正在|已经|使用|负责|需要|计划|打算|决定|本群|成员|用户|遇到|问题|表示|允许|禁止"
    r"|工作|上班|任职|居住|学生|出生|毕业生|年级|近期|最近|平时|[的了我]"
    r"|\b(?:the|an?|to|is|are|am|of|in|on|at|for|and|i|m|t|my|will|not|never|do(?:es)?n?|can|has|have"
    r"|(?:like|dislike|love|hate|prefer|use|eat|drink)s?)\b"
)
_FRAME_CHARACTERS = re.compile(r"[是在你他她们和与及为把被要会将对于有个也都就不没很更最能爱吃喝用]")
_UNITS = re.compile(r"[a-z][a-z0-9+#]*|[^\W\x00-\x7f]|(?<![\d-])\d+(?![\d-])")
_PRINTABLE = re.compile(r"[!-~]+")


def comparable(text: str) -> str:
    """The letters of a text, however a model re-spelt its aliases, dates and punctuation."""
    return letters(folded(ANNOTATION.sub("", text)))


def content(text: str) -> set[str]:
    """Chinese characters, numbers and Latin stems, without the words that any fact may have."""
    words = FRAME_WORDS.sub(" ", folded(ALIAS.sub(" ", ANNOTATION.sub("", text))))
    return {unit[:5].removesuffix("s") for unit in _UNITS.findall(_FRAME_CHARACTERS.sub(" ", words))}


def share_from(text: str, source: str) -> float:
    """The share of a text's content that stands in the source."""
    wanted = content(text)
    return len(wanted & content(source)) / len(wanted) if wanted else float(comparable(text) in comparable(source))


def borrows(text: str, others: Iterable[str], said: str) -> bool:
    """Whether a text has three units of content in a row from one of the others, which were not in what was said."""
    lent = {run for other in others for run in _runs(other)}
    return bool(lent and (_runs(text) & lent) - _runs(said))


def _runs(text: str) -> set[tuple[str, ...]]:
    pieces = re.split(r"[^\w ]", FRAME_WORDS.sub("|", folded(ALIAS.sub("|", text))))
    units = [_UNITS.findall(piece) for piece in pieces]
    return {tuple(piece[start : start + 3]) for piece in units for start in range(len(piece) - 2)}


def unsupported_link(text: str, source: str) -> str:
    text, source = PLACEHOLDER.sub(" ", text), PLACEHOLDER.sub(" ", source)
    known = {link.rstrip("/.,)").split("://")[-1] for link in _LINK.findall(source.lower())}
    return next((link for link in _LINK.findall(text) if link.lower().rstrip("/.,)").split("://")[-1] not in known), "")


def without_links(text: str, shown: str, instead: str) -> str:
    """Word by word, since a made-up link may be the beginning of a real one."""

    def checked(found: re.Match[str]) -> str:
        word = found[0]
        if not re.search(r"[.:]", word):
            return word
        while link := unsupported_link(word, shown):
            word = word.replace(link, instead)
        return word

    return _PRINTABLE.sub(checked, text)
