"""What tells a made-up value from a word, a name, a date or an amount."""

import re

from ..vocabulary import lists_in
from .kinds import pattern

_any = lists_in("secrets/values")
HAN = r"[\u4e00-\u9fff]"
CLAUSE_END = pattern(
    r"[ ]?[哈啊哦呀啦了哟噢]?[ ]?(?:$|[\n，。；！、,;!~）)\[]|[^\x00-\u2000\u3000-\u9fff\uff00-\uffef])"
)
UNIT = rf"[ ]?(?:{_any('units')}|(?!{HAN}){_any('units in letters')}\b)"
_UNIT = pattern(UNIT)
_MEASURED = pattern(rf"(?:{_any('measures')}|(?:error|exit|status)[ ]code)[ ]?[:是为]?[ ]?$")
_DATE_OR_VERSION = pattern(
    rf"""(?:(?:19|20)\d\d[-/.])?[01]?\d[-/.][0-3]?\d | (?:19|20)\d\d-\d{{1,4}}   # 2026-12-31, 12/31, 2025-2026
      | [012]?\d:[0-5]\d(?:[:~-][\d:]+)? | \d{{1,2}}[-~]\d{{1,3}}                # 18:00, 9:00-18:00, 8-16
      | [a-z_-]*\d{{1,4}}(?:\.\d{{1,5}})+(?:[-+:][\w.-]+|[a-z]{{1,5}})?          # v1.2.3, qwen2.5-72b, 10.0.0.1:80
      | 0x[\da-f]{{1,8}} | \d{{1,4}}[a-z]{{1,3}}                                 # 0x80070005, 128k
      | {_any("numbered things")}-?[\d-]+ | \#\d{{1,5}}                          # CVE-2026-1234, #42"""
)
_CODE = pattern(
    rf"""[$%]\{{.* | \{{\{{.* | \$(?-i:[A-Z_]+) | <.*> | [*x._?-]+ | your[_-].*          # $DB_PASS, <password>, ****
      | [a-z_.]+[(\[](?:[^\d].*)? | \w*(?:char|int|binary)\(.* | {_any("objects")}\..*   # input(), char(64), os.environ
      | [~.]{{0,2}}/.* | [\w./-]+\.{_any("file endings")}                                # ~/.ssh, notes.txt"""
)
# Words that are said about a password, with any version number: expired, sha256, oauth2.
_DESCRIPTION = pattern(rf"{_any('descriptions')}(?:[-_]?(?:\d{{1,2}}|128|256|512)(?:id|mb4)?)?")
_PRODUCT = pattern(rf"{_any('products')}(?:[-_]?(?:\d{{1,2}}|365)(?:pro)?)?")  # win11, office365
OTHER_THING = pattern(_any("other things"))
OTHER_THING_BEFORE = pattern(
    rf"(?!手机|(?<=取)钱){OTHER_THING.pattern}[^\s,，。的锁门柜箱]{{0,3}}[ :]{{0,2}}$"
)  # 学号是, but not 宿舍门是
# Three syllables or more, with letters that English seldom has: woyaochifan, but not database.
_PINYIN = re.compile(
    r"(?=.*(?:zh|[xq][iu]|ao|wo|[aeo]ng|iu|uo|yu))(?:(?:[zcs]h|[b-df-hj-np-tw-z])[aeiouv]{1,3}(?:ng?)?){3,}"
)
_CHARACTER_CLASSES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def is_description(value: str) -> bool:
    """What follows 密码是 without being the password: md5+salt, incorrect, ${DB_PASS}."""
    return bool(_CODE.fullmatch(value)) or all(map(_DESCRIPTION.fullmatch, re.split("[+/]", value)))


def is_ordinary(value: str) -> bool:
    """A description, a date, a version or a product's name."""
    return is_description(value) or bool(_DATE_OR_VERSION.fullmatch(value) or _PRODUCT.fullmatch(value))


def is_quantity(text: str, start: int, end: int) -> bool:
    """As in 8080 端口, 15999 元 or 报错 1045."""
    if not text[start:end].isdigit():
        return False
    return bool(_UNIT.match(text, end) or _MEASURED.search(text, max(start - 8, 0), start))


def is_made_up(value: str) -> bool:
    """Abc12345, hunter! or 884213, but not hunter or text-embedding-3-small."""
    if re.fullmatch(r"[A-Za-z]+(?:-(?:[A-Za-z]+|[a-z]?\d{1,3}[A-Za-z]?))+", value):
        return False
    if not re.search("[A-Za-z]", value):
        return bool(re.search(r"\d{4}", value))
    return len(value) >= 6 and bool(re.search(r"\d|[A-Za-z][!@#$%^&*]", value))


def is_spelt_chinese(value: str) -> bool:
    return 8 <= len(value) <= 30 and bool(_PINYIN.fullmatch(value))


def is_random(value: str) -> bool:
    """Zx9kQ2mN7pL4 changes between cases and digits more often than getUserById2 does."""
    pieces = _CHARACTER_CLASSES.findall(value)
    in_words = sum(len(piece) for piece in pieces if len(piece) >= 4 and piece.isalpha() and not piece.isupper())
    has_words = in_words > 0.55 * len(value) or len(re.findall("[-_./]", value)) > len(value) / 7
    return len(pieces) >= 4 and not has_words and (any(map(str.isdigit, pieces)) or len(pieces) > len(value) / 3)
