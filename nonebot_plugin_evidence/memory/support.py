"""Whether a sentence is borne out by the words that it cites."""

import re
from collections.abc import Collection
from datetime import date, timedelta
from decimal import Decimal

from ..packet.cues import folded
from ..packet.dates import ANNOTATION, dates_in
from ..packet.mask import ALIAS
from ..text import letters, terms

_CHINESE_NUMBER = re.compile(r"[零〇一二两三四五六七八九十百千万]+")
_NO_NUMBER = re.compile(
    r"十分(?!钟)|千万(?=[别不要记])|万一|零食|第三方|百度|(?<![周期拜研大高初博十])一(?![十百千万点])|一点(?![半钟])"
)
_DIGITS = re.compile(r"(\d+(?:\.\d+)?)\s?([kw千万](?![a-z]))?")
_CLOCK = re.compile(r"(\d\d?):00(?!\d)")
_LINK = re.compile(
    r"(?:[a-z]+://|www\.)[!-~]+|(?<![a-z0-9.-])(?:[a-z0-9-]+\.)+(?:com|cn|net|org|io|top|xyz|cc|me|dev)\b[!-~]*",
    re.IGNORECASE | re.ASCII,
)
_ENGLISH_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_FRAME = re.compile(
    r"喜欢|偏好|希望|倾向|习惯|讨厌|目前|现在|正在|已经|使用|负责|需要|计划|打算|决定|本群|成员|用户|遇到|问题|表示"
    r"|[的了是在我你他她们和与及为把被要会将对于有个也都就不没很更最]"
    r"|\b(?:the|an?|to|is|are|of|in|on|for|and|i|my|will|likes?|prefers?|uses?|not)\b"
)
_UNITS = re.compile(r"[a-z][a-z0-9+#]*|[^\W\x00-\x7f]")
_ENGLISH_NOT = re.compile(r"\b(?:do(?:es)?(?:n't| not)|can(?:'t|not)|never|not|no longer)\b")
_LEAST_SUPPORT = 0.25
_LONG_CLAUSE = 7
_NEGATOR = re.compile(
    r"(?:不(?![错少过])|没(?![错事])有?|(?<![特区分级类个识告])别(?![人的墅]))(?:是很|怎么|[太再大])?"
)


def comparable(text: str) -> str:
    """The letters of a text, however a model re-spelt its aliases, dates and punctuation."""
    return letters(folded(ANNOTATION.sub("", text)))


def share_supported(text: str, source: str) -> float:
    """The share of a text's content words that stand in the source. A text with none must be quoted whole."""
    wanted, found = _content(text), _content(source)
    if not wanted:
        return float(comparable(text) in comparable(source))
    share = len(wanted & found) / len(wanted)
    # Single characters meet by chance, so a low share needs a whole word in common too.
    return share if share >= 0.5 or terms(_bare(text)) & terms(_bare(source)) else 0.0


def is_borne_out(text: str, source: str, old_text: str = "") -> bool:
    """A rewording is allowed. A clause of its own with nothing from the source is not, nor news that the source lacks."""
    known = f"{source}\n{old_text}"
    clauses = (clause for clause in re.split("[，。；,;]", text) if len(_content(clause)) >= _LONG_CLAUSE)
    if share_supported(text, known) < _LEAST_SUPPORT or any(
        not _content(clause) & _content(known) for clause in clauses
    ):
        return False
    news = _content(text) - _content(old_text)
    return not old_text or not news or bool(news & _content(source))


def _bare(text: str) -> str:
    return _FRAME.sub(" ", folded(ALIAS.sub(" ", text)))


def _content(text: str) -> set[str]:
    return {unit[:5].removesuffix("s") for unit in _UNITS.findall(_bare(text))}


def flips_meaning(text: str, source: str) -> bool:
    """Whether the text repeats a stretch of the source with its negation added or left out."""
    if text.isascii():
        core, is_one_clause = _english_core(text), not re.search("[,;]| but ", source)
        differs = bool(_ENGLISH_NOT.search(folded(text))) != bool(_ENGLISH_NOT.search(folded(source)))
        return bool(core) and is_one_clause and differs and core in _english_core(source)
    claim = comparable(text).removeprefix("我")
    core = _NEGATOR.sub("", claim)
    clauses = (comparable(clause) for clause in re.split("[，。；,;！/]", source))
    repeated = [clause for clause in clauses if len(core) > 1 and core in _NEGATOR.sub("", clause)]
    return bool(repeated) and all(_is_negated(clause, core) == (core == claim) for clause in repeated)


def _english_core(text: str) -> str:
    return " ".join(word.removesuffix("s") for word in re.findall("[a-z]+", _ENGLISH_NOT.sub(" ", folded(text))))


def _is_negated(clause: str, core: str) -> bool:
    """Whether a negation stands inside the stretch of the clause that reads `core`, or just before it."""
    marked = _NEGATOR.sub("\0", clause)
    places = [at for at, character in enumerate(marked) if character != "\0"]
    start = marked.replace("\0", "").index(core)
    return "\0" in marked[places[start - 1] if start else 0 : places[start + len(core) - 1]]


def unsupported_link(text: str, source: str) -> str:
    known = {link.rstrip("/.,)").split("://")[-1] for link in _LINK.findall(source.lower())}
    return next((link for link in _LINK.findall(text) if link.lower().rstrip("/.,)").split("://")[-1] not in known), "")


def unsupported_number(text: str, source: str, today: date, days: Collection[date]) -> str:
    """The first number or date in the text that the source does not give. `days` are the source's dates."""
    for dated in reversed(dates_in(text, today)):
        written = text[dated.start : dated.end]
        if dated.day in days:
            text = f"{text[: dated.start]} {text[dated.end :]}"
        elif re.search(r"\d{4}|月", written) and comparable(written) not in comparable(source):
            return written
    known = _numbers(folded(source)) | {Decimal(day.year + shift) for day in days for shift in _year_shifts(source)}
    text = _CLOCK.sub(r"\1", folded(text))
    for found in _DIGITS.finditer(text):
        if _scaled(found) not in known and not (found[2] and found[0] in folded(source)):
            return found[0]
    return next(
        (
            word
            for word in _CHINESE_NUMBER.findall(_NO_NUMBER.sub(" ", text))
            if not _chinese(word) & known and word not in source
        ),
        "",
    )


def days_in(text: str, today: date) -> set[date]:
    """The days that a text names. 周末 is either day."""
    found = dates_in(text, today)
    saturdays = {dated.day - timedelta(1) for dated in found if "末" in text[dated.start : dated.end]}
    return {dated.day for dated in found} | saturdays


def _year_shifts(source: str) -> list[int]:
    return [0, *(shift for word, shift in (("明年", 1), ("去年", -1), ("前年", -2), ("后年", 2)) if word in source)]


def _scaled(found: re.Match[str]) -> Decimal:
    return Decimal(found[1]) * {"k": 1000, "千": 1000, "w": 10_000, "万": 10_000}.get(found[2], 1)


def _chinese(word: str) -> set[Decimal]:
    """两三 is both of its digits; 二十五 is one number."""
    from cn2an import cn2an

    digits = [] if re.search("[十百千万]", word) else list(word)
    values = set()
    for piece in (word[:12], *digits):
        try:
            values.add(Decimal(int(cn2an(piece.replace("〇", "零"), "smart"))))
        except (ValueError, KeyError, IndexError):
            continue
    return values


def _numbers(source: str) -> set[Decimal]:
    known = {value for found in _DIGITS.finditer(source) for value in (_scaled(found), Decimal(found[1]))}
    known.update(Decimal(digits) for digits in re.findall(r"\d+", source))
    known.update(value for word in _CHINESE_NUMBER.findall(source) for value in _chinese(word))
    known.update(Decimal(value) for value, word in enumerate(_ENGLISH_NUMBERS.split()) if word in terms(source))
    if "半" in source:
        known.add(Decimal(30))
    if re.search(r"[点:时]|pm\b", source):
        known |= {hour + 12 if hour < 12 else hour - 12 for hour in known if 0 < hour < 24}
    return known
