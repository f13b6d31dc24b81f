"""Replace members with aliases, hide secrets, and keep text from forging the packet's layout."""

import re
from collections.abc import Iterator
from functools import cached_property

import ahocorasick

from ..journal.records import MENTION, mention, typed
from ..journal.roster import Roster
from ..text import Masked, well_formed
from .names import common_words, spellings
from .secrets import INVISIBLE, URL, hide_secrets

_ALIAS_LETTERS = r"(?!I[DP]|U[IX]|API)[A-Z]{1,3}(?![A-Za-z])"
ALIAS = re.compile(rf"〈(用户[A-Z]+)〉|(用户{_ALIAS_LETTERS})")
_TYPED_ALIAS = re.compile(rf"用户(?={_ALIAS_LETTERS})")
SOMEONE = "〈某成员〉"
_BOT = "〈机器人〉"
_NAMELESS = re.compile("<(某成员|机器人)>")
_HARMLESS = {
    **{wide: wide - 0xFEE0 for wide in (*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B))},
    **str.maketrans("|｜〈〉\u2329\u232a＠．－", "¦¦<><>@.-"),
}
_ASCII_LOWER = {upper: upper + 32 for upper in range(65, 91)}
_STRANGER = re.compile(r"@(?!全体成员|所有人|[我你他她]|注解)[\u4e00-\u9fff]{2,8}(?= |$)")
_LONG_NUMBER = re.compile(r"(?<!\d)\d{5,}")


def plain(text: str) -> str:
    """One line, without hidden characters or any sign that the packet's layout relies on."""
    return " ".join(INVISIBLE.sub("", well_formed(text)).translate(_HARMLESS).split())


class Masker:
    def __init__(self, roster: Roster, group: str) -> None:
        self._roster = roster
        self._members = roster.members
        self._group = group

    def alias(self, user: str) -> Masked:
        return Masked(self._roster.alias_of(user))

    def user_of(self, alias: str) -> str | None:
        return self._users.get(alias)

    def mask(self, text: str) -> Masked:
        pieces = MENTION.split(text)
        pieces[1::2] = map(self._reference, pieces[1::2])
        pieces[::2] = (" " * piece[:1].isspace() + self._mask_words(piece) for piece in pieces[::2])
        return Masked(_NAMELESS.sub(r"〈\1〉", "".join(pieces).strip()))

    def unmask(self, text: str) -> str:
        """Turn a model's aliases into the member references that facts store. It cannot write one itself."""
        return self.with_mentions(typed(text))

    def remask(self, text: str) -> Masked:
        """A model's text, with any secret that it made up hidden and every member spelt as an alias."""
        return self.mask(self.unmask(text))

    def with_mentions(self, text: str) -> str:
        def restore(found: re.Match[str]) -> str:
            user = self.user_of(found[1] or found[2])
            return mention(user) if user else found[0]

        return ALIAS.sub(restore, text)

    def members_in(self, text: str) -> tuple[set[str], str]:
        """The members that a text mentions or names, and the text without them."""
        users, rest = set(MENTION.findall(text)), plain(MENTION.sub(" ", text))
        for start, end, reference in reversed(list(self._names_in(rest))):
            if user := self.user_of(reference[1:-1]):
                users.add(user)
                rest = f"{rest[:start]} {rest[end:]}"
        return users, rest

    @cached_property
    def _users(self) -> dict[str, str]:
        return {member.alias: user for user, member in self._members.items()}

    def _reference(self, user: str) -> str:
        member = self._members.get(user)
        return SOMEONE if not member else _BOT if member.is_bot else f"〈{member.alias}〉"

    def _mask_words(self, text: str) -> str:
        text = _LONG_NUMBER.sub(self._known_number, plain(hide_secrets(text)))
        # A typed 用户B must not read as an alias, to the model or to `unmask`.
        text = _TYPED_ALIAS.sub("用户·", text)
        pieces, done = [], 0
        for start, end, reference in self._names_in(text):
            pieces += [text[done:start], reference]
            done = end
        return _STRANGER.sub(SOMEONE, "".join(pieces) + text[done:])

    def _known_number(self, found: re.Match[str]) -> str:
        return "[号码]" if found[0] == self._group or found[0] in self._members else found[0]

    @cached_property
    def _names(self) -> ahocorasick.Automaton:
        owners: dict[str, str] = {}
        for user, member in self._members.items():
            for name in (plain(name).translate(_ASCII_LOWER) for name in member.names):
                for spelling in {"@" + name, *spellings(name)} - {"@"}:
                    reference = self._reference(user)
                    owners[spelling] = reference if owners.get(spelling, reference) == reference else SOMEONE
        names = ahocorasick.Automaton()
        for spelling, reference in owners.items():
            names.add_word(spelling, (len(spelling), reference))
        names.make_automaton()
        return names

    def _names_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Leftmost, longest names, outside links and placeholders."""
        if not len(self._names):
            return
        lowered = text.translate(_ASCII_LOWER)
        found = [(last + 1 - size, last + 1, reference) for last, (size, reference) in self._names.iter(lowered)]
        links = [link.span() for link in URL.finditer(text)] if found else []
        done = 0
        for start, end, reference in sorted(found, key=lambda hit: (hit[0], -hit[1])):
            in_link = any(first <= start < last for first, last in links)
            if start >= done and not in_link and _stands_alone(lowered, start, end):
                done = end
                yield start - (text[start - 1 : start] == "@" and text[start] != "@"), end, reference


def _stands_alone(text: str, start: int, end: int) -> bool:
    left, right = text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1]
    if any(len(pair) == 2 and pair.isascii() and pair.isalnum() for pair in (left, right)):
        return False
    if text[start] == "@":
        return end - start > 2 or not text[end : end + 1].isalnum()
    if text[start - 1 : start] == "[" and text[end : end + 1] == "]":
        return False
    return not (end - start == 2 and left in common_words() and right in common_words())
