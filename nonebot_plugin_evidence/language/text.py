"""Ways to measure and write text that every layer shares."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import NewType
from zoneinfo import ZoneInfo

from opencc import OpenCC

Masked = NewType("Masked", str)
"""Text without real names, ids or secrets: the only kind that may reach a model."""

_NOT_LETTERS = re.compile(r"[^\w+#.]+|\.(?!\d)")
_TERMS = re.compile(r"[a-z0-9][a-z0-9+#]*|[^\W\x00-\x7f]+")
_RADICALS = re.compile("[\u2e80-\u2fd5]")
# NFKC gives the Kangxi radicals their characters, but not these.
_WHOLE = str.maketrans(
    "⺁⺇⺝⺞⺟⺠⺩⺫⺮⺯⺽⻁⻃⻄⻅⻆⻇⻉⻊⻋⻑⻓⻔⻗⻘⻙⻚⻛⻜⻝⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
    "厂几月歹母民王目竹糸臼虎西西见角角贝足车長长门雨青韦页风飞食首马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟",
)
_DIGITS = ["", *"一二三四五六七八九"]
_TENS = ["", "十", *(f"{digit}十" for digit in _DIGITS[2:])]
_SPELT = [ten + digit or "零" for ten in _TENS for digit in _DIGITS]
_SMALL_NUMBERS = {form: value for value, spelt in enumerate(_SPELT) for form in (spelt, str(value))} | {"两": 2}


def tokens(text: str) -> float:
    """Estimate tokens without a vocabulary: 0.75 per non-ASCII character, 1 per digit, 0.4 for the rest."""
    plain = text.encode("ascii", "ignore")
    others = len(plain.translate(None, b"0123456789"))
    return 0.75 * (len(text) - len(plain)) + (len(plain) - others) + 0.4 * others


def clip(text: str, budget: float) -> str:
    """Cut text to a number of tokens, marking the cut."""
    if tokens(text) <= budget:
        return text
    spent = tokens("…")
    for end, character in enumerate(text):
        spent += tokens(character)
        if spent > budget:
            return re.sub(r"〈[^〉]*$|⟦[^⟧]*$", "", text[:end]).rstrip() + "…"
    return text


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Each edit is a start, an end and the words that take that place. They come in order."""
    pieces, done = [], 0
    for start, end, words in edits:
        pieces += [text[done:start], words]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def letters(text: str) -> str:
    """Text without case, spacing or punctuation. C++, C# and 3.5 stay distinct from C and 35."""
    return _NOT_LETTERS.sub("", text.lower())


def terms(text: str) -> set[str]:
    """Latin words and pairs of neighbouring Chinese characters: what two texts on one topic share."""
    found: set[str] = set()
    for run in _TERMS.findall(text.lower()):
        if run.isascii():
            found.add(run)
        else:
            found.update(run[start : start + 2] for start in range(len(run) - 1))
    return found


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode("utf-8")


def without_radicals(text: str) -> str:
    """Some fonts draw 西 and the radical ⻄ alike, and text that comes from their PDFs has the radical."""
    return _RADICALS.sub(lambda found: unicodedata.normalize("NFKC", found[0].translate(_WHOLE)), text)


def simplified(text: str) -> str:
    return text if text.isascii() else str(_to_simplified().convert(text.replace("\0", " ")))


@cache
def _to_simplified() -> OpenCC:
    return OpenCC("t2s")


def size_text(size: int) -> str:
    return f"{size}B" if size < 1024 else f"{size / 1024:.0f}KB" if size < 2**20 else f"{size / 2**20:.1f}MB"


def inert(text: str) -> str:
    """Text that a Markdown viewer shows as it is, rather than as a tag, a link or an image."""
    return re.sub(r"<(?=[A-Za-z/!?])|(?<=\])[(\[:]|\\(?=[<(\[:\\])", r"\\\g<0>", text)


def chinese_number(numeral: str) -> int | None:
    if numeral in _SMALL_NUMBERS:
        return _SMALL_NUMBERS[numeral]
    from cn2an import cn2an  # It takes a fifth of a second to import, and dates and choices seldom need it.

    try:
        return int(cn2an(numeral.replace("〇", "零")[:16], "smart"))
    except (ValueError, LookupError):
        return None


def stamp(time: int, zone: ZoneInfo, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(time, zone).strftime(form)
