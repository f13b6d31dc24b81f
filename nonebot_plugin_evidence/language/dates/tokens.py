"""Cut a text into everything that looks like a time. What cannot be read is a token too, so nothing is overlooked.

The patterns are in tokens.txt, and those for the words around a time in context.txt.
"""

import re
import string
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

from ..markup import MARKUP
from ..text import chinese_number

# One character for one, so that positions hold in the original text.
_FOLDING = str.maketrans(
    string.ascii_uppercase
    + "０１２３４５６７８９，；！？：（）／．－～　"
    + "這個週禮後內號兩國慶節聖誕過來著剛經遲說氣農曆樓線點時鐘頭臘陽親間會課學當幾兒幫請記開從連續飯",
    string.ascii_lowercase
    + "0123456789,;!?:()/.-~ "
    + "这个周礼后内号两国庆节圣诞过来着刚经迟说气农历楼线点时钟头腊阳亲间会课学当几儿帮请记开从连续饭",
)
_WORDS = {"a": 1, "an": 1, "one": 1, "two": 2, "俩": 2, "three": 3, "four": 4, "five": 5}
Tense = Literal["past", "future", "unclear"]

_REACH = 40
CLAUSE_END = re.compile(r"[,。;!?\n]|\. ")
SENTENCE_END = re.compile(r"[。;!?\n]")


class Token(NamedTuple):
    start: int
    end: int
    kind: str
    how: tuple[str, ...]
    """The rest of its key in tokens.txt."""
    parts: dict[str, str]
    """The named groups that matched."""


def scannable(text: str) -> str:
    return text.translate(_FOLDING)


def tokens_in(text: str, *, with_repeats: bool = False) -> list[Token]:
    """In order and apart."""
    text, found = MARKUP.sub(lambda markup: "⟧" * len(markup[0]), scannable(text)), []
    scanner, lines = _scanner(with_repeats)
    for match in scanner.finditer(text):
        key, source = lines[(match.lastindex or 0) - 1]
        kind, *how = key.split(", ")
        if kind != "plain" and (own := re.compile(source, re.ASCII).match(text, match.start())):
            parts = {name: part for name, part in own.groupdict().items() if part}
            found.append(Token(*match.span(), kind, tuple(how), parts))
    return found


def phrases_of(text: str, tokens: Iterable[Token]) -> list[list[Token]]:
    """The runs of tokens that no other word parts. `text` is scannable."""
    phrases: list[list[Token]] = []
    for token in tokens:
        if phrases and pattern("joint").fullmatch(text, phrases[-1][-1].end, token.start):
            phrases[-1].append(token)
        else:
            phrases.append([token])
    return phrases


def number(written: str) -> int:
    """Raises ValueError for what is no one number, such as 五六 or 十几."""
    if written.isascii():
        return _WORDS.get(written) or int(written)
    value = _WORDS.get(written) or chinese_number(written.replace("廿", "二十").lstrip("零〇") or "零")
    if value is None or re.search("[一二两三四五六七八九]{2}", written):
        raise ValueError(written)
    return value


@cache
def pattern(name: str) -> re.Pattern[str]:
    """From context.txt."""
    first, *others = (source for key, source in _files()["context"] if key == name)
    return re.compile("|".join([first, *others]))


@cache
def _scanner(with_repeats: bool) -> tuple[re.Pattern[str], list[tuple[str, str]]]:
    """One pattern for all tokens, in which an empty group tells the line that matched."""
    left_out = () if with_repeats else ("repeat", "count")
    lines = [(key, source) for key, source in _files()["tokens"] if not (key.isupper() or key.startswith(left_out))]
    branches = (re.sub(r"\(\?P<\w+>", "(?:", f"(?:{source})()") for _, source in lines)
    return re.compile("|".join(branches), re.ASCII), lines


@cache
def _files() -> dict[str, list[tuple[str, str]]]:
    lines: dict[str, list[tuple[str, str]]] = {"tokens": [], "context": []}
    pieces: dict[str, str] = {}
    for name, own in lines.items():
        written = (files(__package__) / f"{name}.txt").read_text("utf-8")
        for key, source in re.findall(r"^(\w[\w, ]*) = (.+)$", written, re.MULTILINE):
            pieces[key] = re.sub(r"\{([A-Z_]+)\}", lambda piece: pieces[piece[1]], source)
            own.append((key, pieces[key]))
    return lines


class Clause(NamedTuple):
    """The words on either side of a date, as far as the next punctuation."""

    before: str
    after: str
    lead_in: str
    """`before`, with the clauses before it."""
    sequel: str
    """The rest of the sentence, beyond `after`."""

    @classmethod
    def around(cls, text: str, start: int, end: int) -> "Clause":
        lead_in, rest = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
        after = CLAUSE_END.split(rest)[0]
        return cls(CLAUSE_END.split(lead_in)[-1], after, lead_in, SENTENCE_END.split(rest)[0][len(after) :])

    def follows(self, name: str) -> bool:
        return bool(pattern(name).search(self.before))

    def precedes(self, name: str) -> bool:
        return bool(pattern(name).match(self.after))

    def tense(self) -> Tense | None:
        if self.follows("plan before") or pattern("plan after").search(self.after):
            return "future"
        if self.follows("past before") or pattern("past after").search(self.after):
            return "past"
        if self.precedes("past with a person"):
            return "past" if self.follows("person") or pattern("person").match(self.after[0]) else "unclear"
        return "unclear" if self.precedes("either tense") else None

    def plain_tense(self) -> Tense | None:
        """For a bare weekday, which is as often every Saturday, or one long ago. None unless it plainly is one day."""
        if story := pattern("another time").search(self.lead_in):
            # Only a deadline of its own gets out of the story: 上次说的报告周五前交.
            is_apart = story.end() < len(self.lead_in) and self.tense() == "future"
            return "future" if is_apart and self.precedes("arranged after") else None
        if self.follows("arranged before") or self.precedes("arranged after"):
            return "future"
        did = (self.follows("doer") and self.precedes("did")) or self.follows("did in english")
        if did or self.precedes("happened"):
            return "past" if self.tense() == "past" else None
        is_notice = self.follows("notice before") and self.precedes("notice after")
        return "future" if (is_notice or self.precedes("occasion")) and self.tense() in (None, "future") else None

    def is_in_a_round(self) -> bool:
        """For a weekday: 每周二和周四 and 周五交，每周一次, but not 周五交每周总结 or 每周五开，这次改到周四."""
        lead_in = SENTENCE_END.split(self.lead_in)[-1]
        return bool(pattern("round").search(f"{lead_in},{self.sequel}")) and not pattern("this once").search(lead_in)

    def sets_a_routine(self) -> bool:
        """Unlike `suggests_habit`, plain enough to hold even in a to-do."""
        return bool(pattern("from now on").search(self.lead_in)) and not self.precedes("first day")

    def suggests_habit(self) -> bool:
        return bool(pattern("habit before").search(self.lead_in)) or self.precedes("habit after")
