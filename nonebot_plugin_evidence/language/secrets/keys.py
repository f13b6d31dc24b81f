"""Find keys and tokens: by their issuer's prefix, by the word before them, or because they look random."""

import re
from collections.abc import Iterator

from ..vocabulary import lists_in
from .kinds import Claim, Kind, pattern, rule
from .values import CLAUSE_END, is_made_up, is_ordinary, is_random

_any = lists_in("secrets/keys")
known_forms = rule(
    Kind.KEY,
    rf"""-----BEGIN[ ][A-Z ]{{1,40}}-----[\s\S]*?(?:-----END[ ][A-Z ]{{1,40}}-----|\Z)
      | (?<![a-z\d])(?:
            (?:xox[a-z]|{_any("prefixes")})[-_]   # sk-proj-Ab_cd…
            (?=[\w-]{{0,40}}?(?:\d[a-z]{{0,3}}\d[a-z\d]|[a-z\d]{{16}}))[\w-]{{8,}}
          | (?-i:{_any("cloud prefixes")})[\w-]{{12,}}   # cloud access keys
          | (?-i:eyJ)[\w-]{{8,}}(?:\.[\w.-]+)?                                                     # a JSON web token
          | \d{{8,10}}:(?-i:AA)[\w-]{{20,}}                                                          # a Telegram bot
          | (?-i:(?=[A-Z-]{{0,11}}\d)(?=[\d-]{{0,11}}[A-Z])[A-Z\d]{{5}}(?:-[A-Z\d]{{5}}){{3,5}})           # a product key
        )
      | \bbearer\s(?!token|auth)([\w.~+/=-]{{8,}})
      | \bauthorization["']?:\s?["']?(?:basic|token|digest)\s([\w.~+/=-]{{4,}})
      | \bcookie[ ]?[:是][ ]?([\w.-]{{1,40}}=[!-:<-~]+(?:;[ ]?[\w.-]{{1,40}}=[!-:<-~]+)*)            # Cookie: a=1; b=2
      | (?:助记词|mnemonic|seed[ ]phrase)[ :是]{{1,3}}((?:[a-z]{{3,8}}\s){{5,23}}[a-z]{{3,8}})
    """,
)
_ANNOUNCER = pattern(
    rf"""{_any("announcers")}
      | (?:{_any("announcers in letters")}|session[_-]?id|{_any("kinds of key")}[ _-]?key   # access_key
          |(?<![a-z]){_any("short announcers")}|(?-i:Key))(?:[_-]?id)?(?![a-z])             # ak, myKey, secret_id"""
)
_ASSIGNS = pattern(r"""["']?\s?(?:[:=]|就?[是为]:?|is\b)?\s?["'“「【`]?""")
_VALUE = pattern(r"[\w+/!@\#$%^&*][\w+/!@\#$%^&*.~-]*(?<!\.)={0,2}")
_NAME_IN_CODE = re.compile(r"[a-z]+(?:[_.][a-z]+)+|[a-z]+(?:[A-Z][a-z]+)+|[A-Z]+(?:_[A-Z]+)+|(?:[A-Z][a-z]+)+")
_REACH = 30
_LONG = pattern(
    r"(?<![\w+/-])(?=[\w+/-]{16})[a-z\d][\w+/-]*={0,2}(?:\.[a-z\d]{16,})?",  # the tail is in keys such as Zhipu's
)
_UUID = pattern(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_DIGEST = pattern(r"(?:0x)?(?=\d*[a-f])[\da-f]+")
_SERIAL = pattern(r"[a-z]{0,6}[\d-]+[a-z]{0,3}")
# Before these, a random string is the name of something rather than the way into it.
_NAMES_A_THING = pattern(rf"(?:sha\d*|{_any('things')})[^!-9;<>-~]{{0,8}}$")


def announced(text: str) -> Iterator[Claim]:
    """Programmers say key and token all day, so the value has to look the part."""
    done = 0
    for word in _ANNOUNCER.finditer(text):
        if word.start() < done:
            continue
        assigns = _ASSIGNS.match(text, word.end()) or word
        for value in _VALUE.finditer(text, word.end(), word.end() + 10 * _REACH):
            if value.start() - word.end() > _REACH:
                break
            if value.start() == assigns.end():
                is_key = _is_stated(word[0], assigns[0].strip(), value)
            else:
                is_key = len(value[0]) >= 12 and (is_random(value[0]) or bool(_UUID.fullmatch(value[0])))
            if is_key and not is_ordinary(value[0]):
                done = (_VALUE.match(text, value.start()) or value).end()
                yield value.start(), done, Kind.KEY
        for value in _VALUE.finditer(text, max(word.start() - 3 * _REACH, 0), word.start()):
            if word.start() - value.end() <= 10 and len(value[0]) >= 10 and is_random(value[0]):
                yield *value.span(), Kind.KEY


def _is_stated(word: str, link: str, value: re.Match[str]) -> bool:
    if word.lower() in ("token", "key") and re.fullmatch(r"[a-z]+_\d{1,4}|\w+_[a-z]+", value[0]):  # order_2024
        return is_random(value[0])
    if len(value[0]) >= 8 and is_made_up(value[0]):
        return not value[0].isdigit() or word.lower() not in ("token", "key")
    is_call = value.string.startswith(("(", "["), value.end())
    is_assigned = re.search("[:=]", link) or (link and CLAUSE_END.match(value.string, value.end()))
    is_named = bool(is_assigned) and word.lower() != "key" and not is_call and not _NAME_IN_CODE.fullmatch(value[0])
    return is_named and len(value[0]) >= 6 and not value[0].isdigit()


def unannounced(text: str) -> Iterator[Claim]:
    for found in _LONG.finditer(text):
        value = found[0]
        is_digest = len(value) >= 24 and bool(_DIGEST.fullmatch(value))
        if (
            is_digest
            or _UUID.fullmatch(value)
            or (len(value) >= 20 and is_random(value) and not _SERIAL.fullmatch(value))
        ):
            is_name = _NAMES_A_THING.search(text, max(found.start() - 20, 0), found.start())
            is_commit = is_digest and len(value) in (40, 64)
            yield *found.span(), Kind.NUMBER if is_name or is_commit else Kind.KEY
