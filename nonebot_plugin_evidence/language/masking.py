"""Mask text on its way to a model, and restore what comes back."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import count

import ahocorasick

from .hidden_names import HiddenNames, with_fingerprints
from .markup import GUARDED, MARKUP, MENTION, guarded, mention, set_apart, typed
from .names import Member, common_words, spellings
from .secrets.finder import find_secrets
from .secrets.folding import INVISIBLE
from .secrets.kinds import Kind
from .secrets.links import URL
from .text import Masked, well_formed

_ALIAS_LETTERS = r"(?!I[DP]|U[IX]|API)[A-Z]{1,3}(?![A-Za-z])"
ALIAS = re.compile(rf"〈(用户[A-Z]+)〉|(用户{_ALIAS_LETTERS})")
SOMEONE = "〈某成员〉"
_BOT = "〈机器人〉"
_NAME = "名字"
_LABELS = "|".join([_NAME, *(kind.label for kind in Kind if not kind.is_credential)])
PLACEHOLDER = re.compile(rf"\[({_LABELS})\d+\]")
_STAND_IN = re.compile(f"{ALIAS.pattern}|{SOMEONE}|{_BOT}|{PLACEHOLDER.pattern}")
# A typed 用户B or [电话1] must not pass for ours, so it goes out as 用户·B or [电话·1].
_TYPED_ALIAS = re.compile(rf"用户(?={_ALIAS_LETTERS})")
_TYPED_PLACEHOLDER = re.compile(rf"\[(?:{_LABELS})(?=\d+\])")
_DOTTED = re.compile(rf"(用户|\[(?:{_LABELS}))·")
_HARMLESS = {
    **{wide: wide - 0xFEE0 for wide in (*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B))},
    **str.maketrans("|｜〈〉\u2329\u232a＠．－", "¦¦<><>@.-"),
}
_EMOJI = "[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]"
_HIDDEN_CHARACTER = re.compile(f"((?<={_EMOJI})\u200d(?={_EMOJI}))|{INVISIBLE.pattern}")  # The joiner in 👩‍💻 stays.
_ASCII_LOWER = {upper: upper + 32 for upper in range(65, 91)}
_STRANGER = re.compile(r"@(?!全体成员|所有人|[我你他她]|注解)[\u4e00-\u9fff]{2,8}(?= |$)")
_LONG_NUMBER = re.compile(r"(?<!\d)\d{5,}")

_Originals = dict[str, list[str]]
"""For each reference such as 〈用户A〉, what stood in its places: a mention, or a name as it was typed."""


def one_line(text: str) -> str:
    """Without line breaks or hidden characters."""
    return " ".join(_HIDDEN_CHARACTER.sub(r"\1", well_formed(text)).split())


def plain(text: str) -> str:
    """One line, without any sign that the packet's layout relies on."""
    return one_line(text).translate(_HARMLESS)


def without_credentials(text: str) -> str:
    """Text as people may be shown it: all but passwords, keys, and ID and card numbers."""
    pieces = MARKUP.split(text)
    for place in range(0, len(pieces), 2):
        for secret in reversed(find_secrets(pieces[place])):
            if secret.is_credential:
                pieces[place] = f"{pieces[place][: secret.start]}[{secret.kind.label}]{pieces[place][secret.end :]}"
    return "".join(pieces)


def fingerprints_of(names: Iterable[str], known: tuple[str, ...]) -> tuple[str, ...]:
    """All that masking needs of names that are not to be kept."""
    return with_fingerprints(known, (spelling for name in names for spelling in _spellings_of(name)))


class Masker:
    """Serves one request and its answer, so that a numbered placeholder means the same throughout."""

    def __init__(self, members: Mapping[str, Member], group: str, placeholders: dict[str, str] | None = None) -> None:
        self._members = members
        self._group = group
        self.placeholders = {} if placeholders is None else placeholders
        """What each stands for. A credential gets no number, and so cannot come back."""
        self._by_value = {value: placeholder for placeholder, value in self.placeholders.items()}

    def alias(self, user: str) -> Masked:
        return Masked(self._members[user].alias if user in self._members else "某成员")

    def user_of(self, alias: str) -> str | None:
        return self._users.get(alias)

    def mask(self, text: str) -> Masked:
        return self._mask(text, defaultdict(list))

    def restore(self, text: str, sources: Collection[str] = ()) -> str:
        """A model's text in the words of the unmasked `sources` that it draws on.

        An alias becomes a member reference, unless it stood for a name that was only typed: 可乐 may be the drink.
        """
        originals: _Originals = defaultdict(list)
        for source in sources:
            self._mask(source, originals)
        text = typed(text).replace("¦", "|").replace("\0", "")
        found = list(_STAND_IN.finditer(text))
        uses = Counter(map(_spelt_in_full, found))
        values = [self._original(stand_in, originals, uses) for stand_in in found]
        between = [_DOTTED.sub(r"\1", piece) for piece in _STAND_IN.sub("\0", text).split("\0")]

        def joined(values: list[str]) -> str:
            return "".join(piece + value for piece, value in zip(between, [*values, ""], strict=True))

        # Away from the words that announced it, a value may no longer be recognised by the next request.
        masked = self.mask(joined(values))
        for place, (stand_in, value) in enumerate(zip(found, values, strict=True)):
            if value != stand_in[0] and not MENTION.fullmatch(value) and plain(value) in masked:
                values[place] = guarded(stand_in[3] or _NAME, value)
            if not stand_in[3] and value != stand_in[0] and not MENTION.fullmatch(value):
                after = between[place + 1]
                is_copied = any(value + after[:1] in source for source in sources)
                values[place] += " " * (not is_copied and set_apart(value, "", after) != value)
        return without_credentials(joined(values))

    def remask(self, text: str) -> Masked:
        """A model's text, fit to be sent again."""
        return self.mask(self.restore(text))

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

    @cached_property
    def _names(self) -> tuple[ahocorasick.Automaton, HiddenNames]:
        return _names_of(tuple(self._members.values()))

    def _original(self, stand_in: re.Match[str], originals: _Originals, uses: Counter[str]) -> str:
        if stand_in[3]:
            return self.placeholders.get(stand_in[0], f"[{stand_in[3]}]")
        reference = _spelt_in_full(stand_in)
        options = originals[reference]
        if not options:
            return self.with_mentions(stand_in[0])
        if len(options) == uses[reference]:  # The sentence was copied, so each place gets its own back.
            uses[reference] -= 1
            return options.pop(0)
        return next(filter(MENTION.fullmatch, options), options[0])

    def _mask(self, text: str, originals: _Originals) -> Masked:
        pieces = []
        for piece in MARKUP.split(text):
            if mentioned := MENTION.fullmatch(piece):
                pieces.append(_reference(self._members.get(mentioned[1])))
                originals[pieces[-1]].append(piece)
            elif value := GUARDED.fullmatch(piece):
                pieces.append(self._placeholder(value[1], value[2]))
            else:
                pieces += [" " * piece[:1].isspace(), self._mask_words(piece, originals), " " * piece[-1:].isspace()]
        return Masked(" ".join("".join(pieces).split()))

    def _mask_words(self, text: str, originals: _Originals) -> str:
        text = plain(self._without_secrets(_TYPED_PLACEHOLDER.sub(r"\g<0>·", text)))
        text = _LONG_NUMBER.sub(self._known_number, _TYPED_ALIAS.sub("用户·", text))
        pieces, done = [], 0
        for start, end, reference in self._names_in(text):
            # A typed @card is as good as a mention: exports have no other kind.
            user = self.user_of(reference[1:-1]) if text[start] == "@" else None
            originals[reference].append(mention(user) if user else text[start:end])
            pieces += [text[done:start], reference]
            done = end
        text = "".join(pieces) + text[done:]
        originals[SOMEONE] += _STRANGER.findall(text)
        return _STRANGER.sub(SOMEONE, text)

    def _without_secrets(self, text: str) -> str:
        pieces, done = [], 0
        for start, end, kind in find_secrets(text):
            stand_in = f"[{kind.label}]" if kind.is_credential else self._placeholder(kind.label, text[start:end])
            pieces += [text[done:start], stand_in]
            done = end
        return "".join(pieces) + text[done:]

    def _placeholder(self, label: str, value: str) -> str:
        if value not in self._by_value:
            candidates = (f"[{label}{number}]" for number in count(len(self.placeholders) + 1))
            self._by_value[value] = next(free for free in candidates if free not in self.placeholders)
            self.placeholders[self._by_value[value]] = value
        return self._by_value[value]

    def _known_number(self, found: re.Match[str]) -> str:
        is_known = found[0] == self._group or found[0] in self._members
        return self._placeholder(Kind.NUMBER.label, found[0]) if is_known else found[0]

    def _names_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Leftmost, longest names, outside links and placeholders."""
        (names, hidden), lowered = self._names, text.translate(_ASCII_LOWER)
        hits = names.iter(lowered) if len(names) else ()
        found = [(last + 1 - size, last + 1, reference) for last, (size, reference) in hits]
        found += [(start, end, SOMEONE) for start, end in hidden.spans(text, lowered)]
        taken = [span.span() for pattern in (URL, PLACEHOLDER) for span in pattern.finditer(text)] if found else []
        done = 0
        for start, end, reference in sorted(found, key=lambda hit: (hit[0], -hit[1])):
            is_taken = any(first <= start < last for first, last in taken)
            if start >= done and not is_taken and _stands_alone(lowered, start, end):
                done = end
                yield start - (text[start - 1 : start] == "@" and text[start] != "@"), end, reference


def _reference(member: Member | None) -> str:
    return SOMEONE if not member else _BOT if member.is_bot else f"〈{member.alias}〉"


def _spelt_in_full(stand_in: re.Match[str]) -> str:
    """Models drop the brackets of 〈用户A〉."""
    return f"〈{stand_in[2]}〉" if stand_in[2] else stand_in[0]


@lru_cache(32)
def _names_of(members: tuple[Member, ...]) -> tuple[ahocorasick.Automaton, HiddenNames]:
    """Compiling the names takes longer than a search."""
    owners: dict[str, str] = {}
    for member in members:
        reference = _reference(member)
        for name in member.names:
            for spelling in _spellings_of(name):
                owners[spelling] = reference if owners.get(spelling, reference) == reference else SOMEONE
    names = ahocorasick.Automaton()
    for spelling, reference in owners.items():
        names.add_word(spelling, (len(spelling), reference))
    names.make_automaton()
    return names, HiddenNames(fingerprint for member in members for fingerprint in member.fingerprints)


def _spellings_of(name: str) -> set[str]:
    name = plain(name).translate(_ASCII_LOWER)
    return {"@" + name, *spellings(name)} - {"@"}


def _stands_alone(text: str, start: int, end: int) -> bool:
    left, right = text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1]
    if any(len(pair) == 2 and pair.isascii() and pair.isalnum() for pair in (left, right)):
        return False
    if text[start] == "@":
        return end - start > 2 or not text[end : end + 1].isalnum()
    if text[start - 1 : start] == "[" and text[end : end + 1] == "]":
        return False
    return not (end - start == 2 and left in common_words() and right in common_words())
