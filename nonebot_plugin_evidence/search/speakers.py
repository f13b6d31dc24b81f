"""Whom a question means, where its wording shows that a person stands. There even 咖啡 or 猫 is a name."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from ..language.markup import MENTION
from ..language.names import NAME_PIECE, Member, common_words, spellings
from .words import normal

# 小王, 王老师, 王总
_BY_SURNAME = re.compile(r"[小老](\w)|(\w)(?:老师|同学|医生|师傅|教练|经理|总|工|哥|姐)")
# Each Latin word, and the few Chinese characters from each place on.
_WORDS = re.compile(r"(?=((?<![A-Za-z])[A-Za-z]{2,}|[\u4e00-\u9fff]{2,6}))")
_ONESELF = ("我", "我自己", "i", "my")
_LONGEST_NAME, _LONGEST_NICKNAME = 60, 4


class Speakers:
    def __init__(self, members: Mapping[str, Member], asker: str | None) -> None:
        self._members = members
        self._owners = _owners_of(tuple(members.items()))
        self._asker = asker

    def is_silent(self, user: str) -> bool:
        """Only the member list gave their name."""
        return user in self._members and bool(self._members[user].name) and not self._members[user].last_day

    def called(self, name: str) -> set[str]:
        """Those who have exactly this name, or had it."""
        name = normal(name).lower()
        if mentioned := MENTION.fullmatch(name):
            return {mentioned[1]}
        return {self._asker} if self._asker and name in _ONESELF else set(self._owners.get(name, ()))

    def ending(self, text: str) -> tuple[int, set[str]]:
        """Where the longest name at the end of the text starts, and whose it is."""
        for start in range(max(len(text) - _LONGEST_NAME, 0), len(text)):
            if (users := self.called(text[start:])) and not _is_inside_word(text, start):
                return start, users
        return len(text), set()

    def opening(self, text: str) -> set[str]:
        """The one member whose card holds the text's first words, as 大鹏展翅 does for 大鹏家住哪."""
        for name in (text[:size] for size in range(_LONGEST_NICKNAME, 1, -1)):
            if name.isalpha() and not name[0].isascii() and name not in common_words():
                if users := self._with_card_holding(name):
                    return users if len(users) == 1 else set()
        return set()

    def resembling(self, name: str) -> set[str]:
        """The one member whose card holds these words, as 数学王老师 does, or who has that surname."""
        name = name.lower()
        users = self._with_card_holding(name)
        if not users and (titled := _BY_SURNAME.fullmatch(name)):
            surname = titled[1] or titled[2]
            users = {user for card, owners in self._owners.items() if card[0] == surname for user in owners}
        return users if len(users) == 1 and len(name) >= 2 else set()

    def shortened(self, text: str) -> dict[str, str]:
        """Words that may be short for one member's name, and whose: 一枝花 for 网前一枝花, Leo for Leo陈, 郑哥 for 老郑."""
        cards, found = "\n".join(self._owners), dict[str, str]()
        for word in _WORDS.finditer(text):
            options = [word[1]] if word[1].isascii() else [word[1][:size] for size in range(len(word[1]), 1, -1)]
            for name in options:
                is_new = not any(name in longer for longer in found) and name.lower() not in common_words()
                if is_new and (users := self._short_for(name.lower(), cards)):
                    found[name] = users.pop()
        return found

    def _short_for(self, name: str, cards: str) -> set[str]:
        """`cards` holds every name, and spares most words the search."""
        if titled := _BY_SURNAME.fullmatch(name):
            familiar = self.called(f"老{titled[2]}") | self.called(f"小{titled[2]}")
            return familiar if len(familiar) == 1 else self.resembling(name)
        return self.resembling(name) if name in cards else set()

    def _with_card_holding(self, words: str) -> set[str]:
        return {user for card, owners in self._owners.items() if words in card for user in owners}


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
