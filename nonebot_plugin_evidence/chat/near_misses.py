"""The command that someone probably meant."""

import re
from difflib import SequenceMatcher

from ..language.cues import folded
from .vocabulary import SPELLINGS

# 什么时候交, 在哪, 周几, 交不交, 要带书吗, when is it due
_ASKING = re.compile(
    r"什么|啥|怎|咋|哪|谁|几|多[少久大长远]|何|是否|(\w)[不没]\1|[吗么嘛呢没]\W*$|来着|\w\w\s*[?？]"
    r"|\b(?:what|when|where|who|why|how|which)\b"
)
_FIRST_WORD = re.compile(r"[a-z]+|[^\W\x00-\x7f]+")
_LONGEST_QUERY = 30


def asks(text: str) -> bool:
    return bool(_ASKING.search(folded(text[:500])))


def misspelt(name: str, argument: str) -> str:
    """As a hint, such as `§memory why 3` for `wyh 3`, or `§dream status` for `/memory status`. Else empty."""
    if not (word := _FIRST_WORD.match(folded(argument[:20]))):
        return ""
    likeness, _, command, action = max(
        (_likeness(word[0], spelling), command == name, command, action)
        for command, spellings in SPELLINGS.items()
        for spelling, action in spellings.items()
        if command == name or spelling == word[0]
    )
    rest = argument[word.end() :].strip()
    if (command, action) == (name, SPELLINGS[name].get(word[0])):
        return ""  # The action was right, and what follows it was not.
    return f"§{command} {action} {rest if len(rest) <= _LONGEST_QUERY else '…'}".strip() if likeness else ""


def suggestion(name: str, argument: str) -> str:
    """One line for an argument that names no action."""
    likely = misspelt(name, argument)
    if (
        not likely
        and argument.split()[0] not in SPELLINGS[name]
        and len(argument) <= _LONGEST_QUERY
        and argument.isprintable()
        and "⟦" not in argument
    ):
        if asks(argument):
            likely = f"§ask {argument}"
        elif name == "memory":
            likely = f"§memory search {argument}"
    return f"是不是想发：{likely}" if likely and "⟦" not in likely else f"没看懂，用法见 §{name} help"


def _likeness(word: str, spelling: str) -> float:
    """0 unless it is a slip of the finger: tood, stauts, 代办."""
    if word.isascii():
        is_shuffled = sorted(word) == sorted(spelling)
        ratio = max(SequenceMatcher(None, word, spelling).ratio(), 0.9 * is_shuffled)
        return ratio if ratio >= 0.7 else 0
    same = sum(ours == theirs for ours, theirs in zip(word, spelling, strict=False))
    is_close = same == len(spelling) > 1 and len(word) <= same + 2
    return same / len(word) if is_close or (len(word) == len(spelling) == same + 1) else 0
