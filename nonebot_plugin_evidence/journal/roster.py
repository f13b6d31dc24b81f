"""Who has appeared in a group, under which names, and the alias that stands for each in a packet."""

import re
from string import ascii_uppercase

from msgspec import Struct, structs

from .records import MENTION, Record

_NAMES_KEPT = 20
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DAY = 86_400


class Member(Struct, frozen=True, omit_defaults=True, gc=False):
    number: int
    name: str = ""
    names: tuple[str, ...] = ()
    last_day: int = 0
    is_bot: bool = False

    @property
    def alias(self) -> str:
        """用户A to 用户Z, then 用户AA."""
        suffix, rest = "", self.number
        while rest:
            rest, letter = divmod(rest - 1, 26)
            suffix = ascii_uppercase[letter] + suffix
        return "用户" + suffix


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

    def name_of(self, user: str) -> str:
        """The group card, else the nickname, else the number; on one line."""
        member = self.members.get(user)
        return (member and " ".join(_CONTROLS.sub(" ", member.name).split())[:40]) or user

    def alias_of(self, user: str) -> str:
        member = self.members.get(user)
        return member.alias if member else "某成员"

    def with_names(self, text: str) -> str:
        return MENTION.sub(lambda found: self.name_of(found[1]), text)

    def _enrol(self, user: str) -> Member:
        return self.members.get(user) or self.members.setdefault(user, Member(len(self.members) + 1))
