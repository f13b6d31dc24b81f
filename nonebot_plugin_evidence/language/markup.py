"""How normalised text and stored facts mark a member or a guarded value."""

import re

MENTION = re.compile(r"⟦@([^⟧]+)⟧")
GUARDED = re.compile(r"⟦([^@:⟧]+):([^⟧]*)⟧")
"""In a fact, ⟦电话:62345678⟧ is a value that people see and a model must not, though no pattern would find it there."""
MARKUP = re.compile(r"(⟦[^⟧]+⟧)")
ERASED = "-"
"""Takes the place of an erased member's QQ number in a mention."""


def mention(user: str) -> str:
    """How normalised text and stored facts refer to a member."""
    return f"⟦@{user}⟧"


def guarded(label: str, value: str) -> str:
    return f"⟦{label}:{value}⟧"


def typed(text: str) -> str:
    """Text as someone typed it, made unable to pass for a mention."""
    return text.replace("⟦", "[").replace("⟧", "]")
