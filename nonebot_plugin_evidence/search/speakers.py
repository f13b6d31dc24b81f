"""Whom a question means, where its wording shows that a person stands. There even 咖啡 or 猫 is a name."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from ..language.markup import MENTION
from ..language.names import NAME_PIECE, Member, common_words, spellings
from ..language.vocabulary import lists_in
from .words import normal

# 小王, 王老师, 王总
_BY_SURNAME = re.compile(rf"[小老](\w)|(\w){lists_in('questions')('titles')}")
# Each Latin word, and the few Chinese characters from each place on.
_WORDS = re.compile(r"(?=((?<![A-Za-z])[A-Za-z]{2,}|[\u4e00-\u9fff]{2,6}))")
_ONESELF = ("我", "我自己", "i", "my")
_LONGEST_NAME = 60


class Speakers:
    def __init__(self, members: Mapping[str, Member], asker: str | None) -> None:
        self._members = members
        self._owners = _owners_of(tuple(members.items()))
        self._cards = "\n".join(self._owners)
        self._asker = asker

    def is_silent(self, user: str) -> bool:
        """Only the member list gave their name."""
        return user in self._members and bool(self._members[user].name) and not self._members[user].last_day

    def called(self, name: str) -> set[str]:
        """Those who have exactly this name, or had it."""
        name = normal(name).lower()
        if mentioned := MENTION.fullmatch(name):
            return {mentioned[1]}
        if self._asker and name in _ONESELF:
            return {self._asker}
        return set(self._owners.get(name) or self._owners.get(name.removeprefix("@")) or ())

    def is_whole(self, name: str) -> bool:
        """Rather than a part of a card. With an @, any name is meant as one."""
        cards = (
            normal(card).lower().strip()
            for user in self._members.keys() & self.called(name)
            for card in self._members[user].names
        )
        return name.startswith("@") or name in self._members or name.lower() in cards

    def ending(self, text: str) -> tuple[int, set[str]]:
        """Where the longest name at the end of the text starts, and whose it is."""
        for start in range(max(len(text) - _LONGEST_NAME, 0), len(text)):
            if (users := self.called(text[start:])) and not _is_inside_word(text, start):
                return start, users
        return len(text), set()

    def resembling(self, name: str) -> set[str]:
        """The one member whom a part of a name means: 王老师 for 数学王老师, 郑哥 for 老郑, 小王 for 王建国."""
        name = name.lower()
        cards = [card for card in self._owners if name in card] if len(name) >= 2 and name in self._cards else []
        if not cards and (titled := _BY_SURNAME.fullmatch(name)):
            surname = titled[1] or titled[2]
            familiar = [card for card in (f"老{surname}", f"小{surname}") if titled[2] and card in self._owners]
            cards = familiar or [card for card in self._owners if card[0] == surname]
        users = {user for card in cards for user in self._owners[card]}
        return users if len(users) == 1 else set()

    def shortened(self, text: str) -> dict[str, str]:
        """Each uncommon word of a text that resembles a name, and whose: 一枝花 for 网前一枝花, Leo for Leo陈."""
        found: dict[str, str] = {}
        for word in _WORDS.finditer(text):
            options = [word[1]] if word[1].isascii() else [word[1][:size] for size in range(len(word[1]), 1, -1)]
            for name in options:
                is_new = not any(name in longer for longer in found) and name.lower() not in common_words()
                if is_new and (users := self.resembling(name)):
                    found[name] = users.pop()
        return found


def _is_inside_word(text: str, start: int) -> bool:
    """As 猫 is in 熊猫, and AJ in RAJ."""
    before, name = text[start - 1 : start], text[start:]
    if name[0].isascii():
        return before.isascii() and before.isalnum()
    return len(name) == 1 and before.isalnum() and before not in "和跟与问那"


@lru_cache(32)
def _owners_of(members: tuple[tuple[str, Member], ...]) -> dict[str, set[str]]:
    """A whole name is its owner's alone, even if it is also a part of other cards. Silent members are no speakers."""
    wholes, parts = defaultdict(set), defaultdict(set)
    for user, member in members:
        for name in (normal(name).lower().strip() for name in member.names if member.last_day and not member.is_bot):
            wholes[name].add(user)
            for part in {*spellings(name), *NAME_PIECE.findall(name)}:
                parts[part].add(user)
        wholes[user].add(user)
    return {name: users for name, users in (parts | wholes).items() if name}
