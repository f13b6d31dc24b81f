"""Who has appeared in a group, under which names, and the alias that stands for each in a packet."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from msgspec import Struct, structs

from ..language.markup import GUARDED, MENTION, mention
from ..language.names import Member
from .records import Record

ERASED_NAME = "已清除的成员"
_NAMES_KEPT = 20
_TYPED_REFERENCE = re.compile(r"(?<!⟦)[@＠]|(?<![\d@])\d{5,}")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800\U0001d159"
"""Hangul fillers, the empty Braille cell and the null notehead: letters and symbols to Unicode, but nothing to see."""
_DAY = 86_400
_LEAP_DAYS = 7


def initial_of(name: str) -> str:
    """The first character that can be seen. One that this Python does not know yet may be a new emoji."""
    unseen = ("Cc", "Cf", "Mn", "Me", "Zs", "Zl", "Zp")
    return next((c for c in name if unicodedata.category(c) not in unseen and c not in _BLANK_LETTERS), "")


class Roster(Struct):
    """Members by QQ number. Nobody is ever removed, so an alias is never reused."""

    members: dict[str, Member] = {}

    def observe(self, record: Record) -> bool:
        """Note the sender and whoever is mentioned. Returns whether anything changed."""
        count = len(self.members)
        old = self._enrol(record.user)
        if "⟦" in record.text:
            for user in MENTION.findall(record.text):
                self._enrol(user)
        name, day = record.card or record.nickname or old.name, record.time // _DAY
        if record.origin == "live" and old.last_day > day + _LEAP_DAYS:
            old = structs.replace(old, last_day=0)  # A stamp in the future must not freeze the name.
        fresh = [seen for seen in dict.fromkeys((record.card, record.nickname)) if seen and seen not in old.names]
        is_bot = old.is_bot or record.kind == "self"
        if not fresh and is_bot == old.is_bot and (day < old.last_day or (day == old.last_day and name == old.name)):
            return len(self.members) > count
        self.members[record.user] = structs.replace(
            old,
            name=name if day >= old.last_day or not old.name else old.name,
            names=(*old.names, *fresh)[-_NAMES_KEPT:],
            last_day=max(day, old.last_day),
            is_bot=is_bot,
        )
        return True

    def erase(self, users: Iterable[str]) -> None:
        """The alias stays taken, and the names go. A member who speaks again brings theirs back."""
        for user in [user for user in users if user in self.members]:
            self.members[user] = Member(self.members[user].number, is_bot=self.members[user].is_bot, was_erased=True)

    def is_nameless(self, user: str) -> bool:
        return user in self.members and not self.members[user].name

    def is_erased(self, user: str) -> bool:
        return self.is_nameless(user) and self.members[user].was_erased

    def name_of(self, user: str) -> str:
        """The group card, else the nickname, else the number; on one line. A name that shows nothing is passed over."""
        if self.is_erased(user):
            return ERASED_NAME
        member = self.members.get(user)
        for name in (member.name, *reversed(member.names)) if member else ():
            if initial_of(shown := " ".join(_CONTROLS.sub(" ", name).split())[:40]):
                return shown
        return user

    def alias_of(self, user: str) -> str:
        member = self.members.get(user)
        return member.alias if member else "某成员"

    def with_names(self, text: str) -> str:
        return GUARDED.sub(r"\2", MENTION.sub(lambda found: self.name_of(found[1]), text))

    def link_typed(self, text: str, erased: Collection[str] | None = None) -> str:
        """Turn a typed @card into a mention. With `erased`, only those members' cards, and their QQ numbers too."""
        pieces, done = [], 0
        for found in _TYPED_REFERENCE.finditer(text):
            if found[0].isdecimal():
                user, end = found[0] if erased else "", found.end()
            else:
                user, end = self._named_at(text, found.end())
            if user and found.start() >= done and (erased is None or user in erased):
                pieces += [text[done : found.start()], mention(user)]
                done = end
        return "".join(pieces) + text[done:]

    def _named_at(self, text: str, start: int) -> tuple[str, int]:
        """The one member whose longest name or number stands there, and where it ends."""
        ends: dict[int, set[str]] = {}
        for user, member in self.members.items():
            for name in (name for name in (user, *member.names) if text.startswith(name, start)):
                end = start + len(name)
                if not re.fullmatch(r"[A-Za-z0-9]{2}", text[end - 1 : end + 1]):  # @Al is not in @Alice.
                    ends.setdefault(end, set()).add(user)
        end = max(ends, default=start)
        return (ends[end].pop(), end) if len(ends.get(end, ())) == 1 else ("", start)

    def _enrol(self, user: str) -> Member:
        return self.members.get(user) or self.members.setdefault(user, Member(len(self.members) + 1))
