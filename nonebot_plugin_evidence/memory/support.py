"""Whether a sentence is borne out by the words that it cites. This compares words, not meaning."""

import re

from ..packet.cues import folded
from ..packet.dates import ANNOTATION
from ..packet.mask import ALIAS
from ..text import letters, terms

_LEAST_SUPPORT = 0.25
_LINK = re.compile(
    r"(?:[a-z]+://|www\.)[!-~]+|(?<![a-z0-9.-])(?:[a-z0-9-]+\.)+(?:com|cn|net|org|io|top|xyz|cc|me|dev)\b[!-~]*",
    re.IGNORECASE | re.ASCII,
)
_FRAME = re.compile(
    r"喜欢|偏好|希望|倾向|习惯|讨厌|目前|现在|正在|已经|使用|负责|需要|计划|打算|决定|本群|成员|用户|遇到|问题|表示|允许|禁止"
    r"|工作|上班|任职|居住|学生|出生|毕业生|年级|近期|最近|平时"
    r"|[的了是在我你他她们和与及为把被要会将对于有个也都就不没很更最能爱吃喝用]"
    r"|\b(?:the|an?|to|is|are|am|of|in|on|at|for|and|i|m|t|my|will|not|never|do(?:es)?n?|can|has|have"
    r"|(?:like|dislike|love|hate|prefer|use|eat|drink)s?)\b"
)
_UNITS = re.compile(r"[a-z][a-z0-9+#]*|[^\W\x00-\x7f]|(?<![\d-])\d+(?![\d-])")
_CLAUSE_END = re.compile(r"[，。；！,;!\n]| / |但是?|不过|\bbut\b")
_NOT_NEGATIONS = re.compile(
    r"(.)[不没]\1|不[错少过得]不?|[离忍]不[开住]|差不多|没[错事问]|[特区分级类个识告]别|别[人的墅]"
)
_NEGATIVE = re.compile(
    r"[不没别]|讨厌|禁止|严禁|戒|过敏|拒绝|避免|无法|n't|\b(?:not|never|no|cannot|allergic|(?:hate|dislike|avoid)s?)\b"
)
# What fills one of these is the point of the sentence, however many other words agree.
_SLOTS = re.compile(
    r"对(.{1,8})过敏|在(.{1,8}?)(?:工作|上班|任职|实习)|(?:住在|搬[到去]|来自)(.{2})|(?:allergic to|lives? in|works? at) (\w+)"
)
_NAME = re.compile(r"(?<![A-Za-z0-9])(?<!^)[A-Z][A-Za-z][A-Za-z0-9+#]*")


def comparable(text: str) -> str:
    """The letters of a text, however a model re-spelt its aliases, dates and punctuation."""
    return letters(folded(ANNOTATION.sub("", text)))


def content(text: str) -> set[str]:
    """Chinese characters, numbers and Latin stems, without the words that any fact may have."""
    return {unit[:5].removesuffix("s") for unit in _UNITS.findall(_bare(text))}


def _bare(text: str) -> str:
    return _FRAME.sub(" ", folded(ALIAS.sub(" ", ANNOTATION.sub("", text))))


def clauses(text: str) -> list[str]:
    return _CLAUSE_END.split(folded(ANNOTATION.sub("", text)))


def share_supported(text: str, source: str) -> float:
    """The share of a text's content words that stand in the source. A text with none must be quoted whole."""
    wanted, found = content(text), content(source)
    if not wanted:
        return float(comparable(text) in comparable(source))
    if words := {unit for unit in wanted if not unit.isdigit()}:
        wanted = words  # Numbers have a guard of their own, which knows that 三 is 3.
    elif any(unit.isdigit() for unit in found):
        return 1.0
    share = len(wanted & found) / len(wanted)
    # Single characters meet by chance, so a low share needs a whole word in common too.
    return share if share >= 0.5 or terms(_bare(text)) & terms(_bare(source)) else 0.0


def without_additions(text: str, source: str) -> str:
    """The text without any clause that has nothing at all from the source."""
    known, pieces = content(source), re.split(r"(?<=[，；;])|(?<=, )", text)
    words = [{unit for unit in content(piece) if not unit.isdigit()} for piece in pieces]
    kept = [
        piece for piece, own in zip(pieces, words, strict=True) if not own or own & known or re.search(r"\d", piece)
    ]
    return "".join(kept).rstrip("，；;, ") if len(kept) < len(pieces) else text


def is_borne_out(text: str, source: str, old_text: str = "") -> bool:
    """A rewording is allowed. Another name in the same sentence is not, nor news that the source lacks."""
    known = f"{source}\n{old_text}"
    fillers = [found[found.lastindex or 0] for found in _SLOTS.finditer(folded(text))] + _NAME.findall(
        ALIAS.sub(" ", text)
    )
    if share_supported(text, known) < _LEAST_SUPPORT or any(
        content(f) and not content(f) & content(known) for f in fillers
    ):
        return False
    news = {unit for unit in content(text) - content(old_text) if not unit.isdigit()}
    return not old_text or not news or bool(news & content(source))


def flips_meaning(text: str, source: str) -> bool:
    """Whether a clause of the text is about just what some of the source's are, and negative where none of them is."""
    said = [(content(clause), _is_negative(clause)) for clause in clauses(source)]
    for clause in clauses(text):
        topic = content(clause)
        same = [is_negative for words, is_negative in said if topic and topic <= words and len(words - topic) <= 3]
        if same and _is_negative(clause) not in same:
            return True
    return False


def _is_negative(clause: str) -> bool:
    return len(_NEGATIVE.findall(_NOT_NEGATIONS.sub(" ", clause))) % 2 == 1


def unsupported_link(text: str, source: str) -> str:
    known = {link.rstrip("/.,)").split("://")[-1] for link in _LINK.findall(source.lower())}
    return next((link for link in _LINK.findall(text) if link.lower().rstrip("/.,)").split("://")[-1] not in known), "")
