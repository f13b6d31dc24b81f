"""How normalised text and stored facts mark a member or a guarded value."""

import re

MENTION = re.compile(r"⟦@([^⟧]+)⟧")
GUARDED = re.compile(r"⟦([^@:⟧]+):([^⟧]*)⟧")
"""In a fact, ⟦电话:62345678⟧ is a value that people see and a model must not, though no pattern would find it there."""
MARKUP = re.compile(r"(⟦[^⟧]+⟧)")
_LETTER = re.compile(r"[A-Za-z0-9]|⟦@")
_NUMERAL_OR_UNIT = re.compile("[一二两三四五六七八九十百千万年月号点]")
ERASED = "-"
"""Takes the place of an erased member's QQ number in a mention."""


def mention(user: str) -> str:
    """How normalised text and stored facts refer to a member."""
    return f"⟦@{user}⟧"


def guarded(label: str, value: str) -> str:
    return f"⟦{label}:{value}⟧"


def set_apart(name: str, before: str, after: str) -> str:
    """A name with the spaces that keep it from running into letters or digits: 柚木 2026 年, 一刀999 三月."""
    is_joined = _LETTER.match(before[-1:]) and _LETTER.match(name)
    goes_on = _LETTER.match(after) and name[-1:] != "）"
    is_counted = name[-1:].isdecimal() and _NUMERAL_OR_UNIT.match(after)
    return " " * bool(is_joined) + name + " " * bool(goes_on or is_counted)


def typed(text: str) -> str:
    """Text as someone typed it, made unable to pass for a mention."""
    return text.replace("⟦", "[").replace("⟧", "]")
