"""Who has appeared in a group, under which names and alias, and who has left."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct, structs

from ..language.markup import ERASED, GUARDED, MENTION, mention, set_apart
from ..language.masking import fingerprints_of
from ..language.names import Member
from ..language.text import clip
from .records import PRESENT, SPOKEN, Record

ERASED_NAME = "已清除的成员"
LEFT = "（已退群）"
_SAYS_LEFT = re.compile(r"[\s\0，,（(]*已经?退(?:出?了?本?群)")
_NAMES_KEPT = 20
_TYPED_REFERENCE = re.compile(r"(?<!⟦)[@＠]|(?<![\d@])\d{5,}")
_AFTER_AT = re.compile(r"(?<=(?<!⟦)[@＠]).", re.DOTALL)
_ONE_WORD = re.compile(r"[A-Za-z0-9]{2}")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800\U0001d159"
"""Hangul fillers, the empty Braille cell and the null notehead: letters and symbols to Unicode, but nothing to see."""
_DAY = 86_400
_LEAP_DAYS = 7


def initial_of(name: str) -> str:
    """The first character that can be seen. One that this Python does not know yet may be a new emoji."""
    unseen = ("Cc", "Cf", "Mn", "Me", "Zs", "Zl", "Zp")
    return next((c for c in name if unicodedata.category(c) not in unseen and c not in _BLANK_LETTERS), "")


def left_mark(text: str, end: int) -> str:
    """What follows the name of one who has left, unless the text itself goes on to say so."""
    return "" if _SAYS_LEFT.match(text, end) else LEFT


class Roster(Struct, omit_defaults=True):
    """Members by QQ number. Nobody is ever removed, so an alias is never reused."""

    members: dict[str, Member] = {}
    left: dict[str, int] = {}
    """When each left, if nothing shows them back. One who has not spoken is here too: an import may yet name them."""

    def observe(self, record: Record) -> bool:
        """Any record but a departure. Returns whether anything changed."""
        is_back = record.user in self.left and _shows_return(record, self.left[record.user])
        if is_back:
            del self.left[record.user]
        return (record.kind in SPOKEN and self._note_names(record)) or is_back

    def observe_departure(self, departure: Record, others: Iterable[Record]) -> None:
        """`others` must hold its member's later records, since those may have arrived first."""
        user, time = departure.user, departure.time
        later = (r for r in others if r.user == user and (r.time, r.seq) > (time, departure.seq))
        if not any(_shows_return(record, time) for record in later):
            self.left[user] = max(time, self.left.get(user, 0))

    def _note_names(self, record: Record) -> bool:
        """Of the sender and whoever is mentioned."""
        count = len(self.members)
        old = self._enrol(record.user)
        if "⟦" in record.text:
            for user in MENTION.findall(record.text):
                if user != ERASED:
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
        """The alias stays taken, and the names go but for fingerprints. A member who speaks again brings theirs back."""
        for user in list(users):
            self.left.pop(user, None)
            if old := self.members.get(user):
                hidden = fingerprints_of(old.names, old.fingerprints)
                self.members[user] = Member(old.number, is_bot=old.is_bot, was_erased=True, fingerprints=hidden)

    def adopt_name_keys(self, keys: Iterable[str]) -> None:
        """They are all that 0.2.0 kept of erased names. Any erased member may hold them, as masking names nobody."""
        wanted = tuple(keys)
        bare = [user for user, member in self.members.items() if self.is_erased(user) and not member.fingerprints]
        if wanted and bare and not any(wanted[0] in member.fingerprints for member in self.members.values()):
            self.members[bare[0]] = structs.replace(self.members[bare[0]], fingerprints=wanted)

    def note_listed(self, user: str, names: Sequence[str], *, is_hidden: bool) -> None:
        """A member list may be stale, so it renames only those who have never spoken."""
        old = self._enrol(user)
        if is_hidden:
            hidden = fingerprints_of(names, old.fingerprints)
            self.members[user] = structs.replace(old, was_erased=True, fingerprints=hidden)
        elif names:
            fresh = [name for name in dict.fromkeys(names) if name not in old.names]
            name = old.name if old.last_day and old.name else names[0]
            self.members[user] = structs.replace(old, name=name, names=(*old.names, *fresh)[-_NAMES_KEPT:])

    def is_nameless(self, user: str) -> bool:
        return user in self.members and not self.members[user].name

    def is_erased(self, user: str) -> bool:
        return user == ERASED or (self.is_nameless(user) and self.members[user].was_erased)

    def has_left(self, user: str) -> bool:
        member = self.members.get(user)
        return user in self.left and not (self.is_erased(user) or (member and member.is_bot))

    def unmarked(self) -> "Roster":
        """As if nobody had left, for text that is stored or edited."""
        return Roster(self.members)

    def name_of(self, user: str, most_tokens: int = 0) -> str:
        """A member as people are shown them."""
        name = self.plain_name(user)
        return (clip(name, most_tokens) if most_tokens else name) + LEFT * self.has_left(user)

    def plain_name(self, user: str) -> str:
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
        """A fact, a summary or an answer, as people are shown it."""

        def named(found: re.Match[str]) -> str:
            name = self.plain_name(found[1]) + (left_mark(text, found.end()) if self.has_left(found[1]) else "")
            return set_apart(name, text[: found.start()].rstrip("\0"), text[found.end() :].lstrip("\0"))

        return GUARDED.sub(r"\2", MENTION.sub(named, text))

    def as_said(self, text: str) -> str:
        """Someone's own words, with names and nothing added."""
        return self.unmarked().with_names(text)

    def link_typed(self, text: str, erased: Collection[str] | None = None) -> str:
        """Turn a typed @card into a mention. With `erased`, only those members' cards, and their QQ numbers too."""
        pieces, done, owners = [], 0, self._owners(set(_AFTER_AT.findall(text)))
        for found in _TYPED_REFERENCE.finditer(text):
            if found[0].isdecimal():
                user, end = found[0] if erased else "", found.end()
            else:
                user, end = _named_at(text, found.end(), owners)
            if user and found.start() >= done and (erased is None or user in erased):
                pieces += [text[done : found.start()], mention(user)]
                done = end
        return "".join(pieces) + text[done:]

    def without(self, text: str, erased: Collection[str]) -> str:
        """Their mentions, typed @cards and QQ numbers become a mention that says nothing of who was meant."""
        linked = self.link_typed(text, erased) if erased else text
        return MENTION.sub(lambda found: mention(ERASED) if found[1] in erased else found[0], linked)

    def signs_of(self, users: Collection[str]) -> list[str]:
        """A text that `without` would change holds one of these."""
        names = (name for user in users if user in self.members for name in self.members[user].names)
        return [*users, *(at + name for name in names for at in "@＠")]

    def _owners(self, initials: Collection[str]) -> dict[int, dict[str, set[str]]]:
        """Of the names and numbers with these initials, by their length, longest first."""
        owners: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for user, member in self.members.items() if initials else ():
            for name in (user, *member.names):
                if name[:1] in initials:
                    owners[len(name)][name].add(user)
        return dict(sorted(owners.items(), reverse=True))

    def _enrol(self, user: str) -> Member:
        return self.members.get(user) or self.members.setdefault(user, Member(len(self.members) + 1))


def _named_at(text: str, start: int, owners: dict[int, dict[str, set[str]]]) -> tuple[str, int]:
    """The one member whose longest name or number stands there, and where it ends."""
    for length, by_name in owners.items():
        end = start + length
        # @Al is not in @Alice.
        if (users := by_name.get(text[start:end])) and not _ONE_WORD.fullmatch(text[end - 1 : end + 1]):
            return (min(users), end) if len(users) == 1 else ("", start)
    return "", start


def _shows_return(record: Record, left_at: int) -> bool:
    """Within the very second of a departure, only what is heard after it does."""
    return record.kind in PRESENT and (record.time > left_at or (record.time == left_at and record.origin == "live"))
