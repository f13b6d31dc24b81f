"""Recognise a name that is no longer kept, by its fingerprints."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from zlib import crc32

from .names import is_distinctive

NAME_KEY = "name-"
# Each Latin word, and the few Chinese characters from each place on.
_MAY_BE_A_NAME = re.compile(r"(?=((?<![A-Za-z\d])[A-Za-z][A-Za-z\d_]{2,}|[\u4e00-\u9fff]{2,4}))")


def name_key(name: str) -> str:
    """Stands for an erased member in exports that give a name but no QQ number."""
    return NAME_KEY + blake2b(name.encode(), digest_size=6).hexdigest()


def with_fingerprints(known: tuple[str, ...], spellings: Iterable[str]) -> tuple[str, ...]:
    """Each is `hint:length:salt:digest`. Many openings share a hint, which spares hashing at most places of a text."""
    finder, added = HiddenNames(known), []
    for spelling in sorted(set(spellings)):
        if (0, len(spelling)) not in finder.spans(spelling, spelling):
            salt = secrets.token_hex(4)
            added.append(f"{_hint(spelling[:2]):x}:{len(spelling)}:{salt}:{_digest(spelling, salt)}")
    return (*known, *added)


class HiddenNames:
    def __init__(self, fingerprints: Iterable[str]) -> None:
        self._by_hint: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        self._keys: set[str] = set()
        for fingerprint in fingerprints:
            if fingerprint.startswith(NAME_KEY):
                self._keys.add(fingerprint)
            else:
                hint, length, salt, digest = fingerprint.split(":")
                self._by_hint[int(hint, 16)].append((int(length), salt, digest))

    def spans(self, text: str, lowered: str) -> Iterator[tuple[int, int]]:
        for start in range(len(lowered) - 1) if self._by_hint else ():
            for length, salt, digest in self._by_hint.get(_hint(lowered[start : start + 2]), ()):
                if _digest(lowered[start : start + length], salt) == digest:
                    yield start, start + length
        # A name key is of a whole card, and does not tell its length.
        for found in _MAY_BE_A_NAME.finditer(text) if self._keys else ():
            word = found[1]
            for name in [word] if word.isascii() else (word[:size] for size in range(2, len(word) + 1)):
                if name_key(name) in self._keys and is_distinctive(name.lower()):
                    yield found.start(), found.start() + len(name)


def _hint(opening: str) -> int:
    return crc32(opening.encode(errors="replace")) & 0xFFF


def _digest(spelling: str, salt: str) -> str:
    return blake2b(spelling.encode(errors="replace"), digest_size=6, salt=salt.encode()).hexdigest()
