"""Apply the rules in order. What one rule claims, the later ones do not see."""

import re
from itertools import groupby
from typing import NamedTuple

from ..text import spliced
from . import accounts, keys, links, locks, numbers, passwords
from .folding import fold
from .kinds import Kind, Rule, rule

_CLAIMED = "\0"
_placeholders = rule(None, rf"\[(?:{'|'.join(kind.label for kind in Kind)})\]")
_segments = rule(Kind.SEGMENT, r"\[CQ:[^\]]*\]?")
# Certain forms go first, then what a word announces, then guesses from form alone.
_RULES: tuple[Rule, ...] = (
    _segments,
    keys.known_forms,
    links.parts,
    _placeholders,
    passwords.in_commands,
    passwords.stated,
    accounts.emails,
    numbers.announced,
    accounts.announced,
    passwords.nearby,
    keys.announced,
    passwords.in_logins,
    locks.codes,
    passwords.unannounced,
    keys.unannounced,
    numbers.mobiles,
    numbers.harmless,
    numbers.unannounced,
)
# Every rule needs one of these characters, and much chat has none.
_MAY_HOLD_ONE = re.compile("[!-~码密令号锁门]")


class Secret(NamedTuple):
    start: int
    end: int
    kind: Kind

    @property
    def is_credential(self) -> bool:
        return self.kind.is_credential


def find_secrets(text: str) -> list[Secret]:
    """Sorted spans of `text` as it was given, which do not overlap."""
    rest, origins = fold(text)
    if not _MAY_HOLD_ONE.search(rest):
        return []
    secrets: list[Secret] = []
    for claims in _RULES:
        if not (claimed := list(claims(rest))):
            continue
        characters = list(rest)
        for start, end, kind in claimed:
            for is_taken, run in groupby(characters[start:end], _CLAIMED.__eq__):
                stop = start + len(list(run))
                if kind and not is_taken:
                    secrets.append(Secret(origins[start], origins[stop - 1] + 1, kind))
                characters[start:stop] = _CLAIMED * (stop - start)
                start = stop
        rest = "".join(characters)
    return sorted(secrets)


def hide_secrets(text: str) -> str:
    return spliced(text, ((start, end, f"[{kind.label}]") for start, end, kind in find_secrets(text)))
