"""Find phone, identity, card and other long numbers."""

import re
from collections.abc import Iterator

from ..vocabulary import lists_in
from .kinds import Claim, Kind, pattern, rule
from .values import HAN, UNIT, is_ordinary, is_quantity

_any = lists_in("secrets/numbers")
# The words that announce a number, and the fewest digits that it has.
_ANNOUNCERS = (
    (Kind.IDENTITY, 6, rf"{_any('identity')}|\bssn|\bid[ ]card"),
    (Kind.NUMBER, 4, _any("pickup")),
    (Kind.NUMBER, 7, _any("orders and meetings")),
    (Kind.BANK_CARD, 12, rf"(?<![打显网声])卡|{_any('bank')}|\bcard"),  # 卡号, but not 显卡
    (Kind.PHONE, 7, rf"{_any('phone')}|\b{_any('phone in letters')}"),
    (Kind.NUMBER, 5, rf"(?<![a-z])(?:{_any('account in letters')}|q(?![1-4]\b))|{_any('account')}"),  # Q 54321, not Q3
)
_WORD = "|".join(f"({words})" for _, _, words in _ANNOUNCERS)
# E12345678, (0755)2345 6789, A123456(7). It stops before a time or a count: 6234 5678 18点
_DIGITS = r"(?:\+|[(（](?=\+?\d{2,4}[)）]))?(?-i:[A-Za-z]{0,3})\+?\d+(?:(?:[)）][ ]?|[ ]?-[ ]?|\s)\d+(?![\d:]|\.\d|[ ]?[点月日号楼人个]))*(?:x\b|\([\da]\))?"
# 我的QQ号码是 12345678, 电话改成了 6234 5678
_LINK = r"(?:[ ]?(?:号码?|码|id|no\.?|number|就?[是系]|为|is|[改换]成?了|[改换]成|[加搜打]我?|后[六6八8]位|[:=,，\#“「【])){0,5}\s?"
_WORD_FIRST = pattern(rf"(?:{_WORD}){_LINK}(?P<number>{_DIGITS})(?![a-z\d]|\.\d)")
_NUMBER_FIRST = pattern(rf"""(?<![\w.-])(?P<number>[a-z]{{0,2}}\d[\d -]{{3,24}}[\dx](?:\([\da]\))?)[ ,，(（]{{0,2}}
         (?: (?:这是|就?[是系]|加|这个|我){HAN}{{0,3}}?                    # 87654321 这是我QQ
           | (?<=\d{{7}}[ (（]){HAN}{{0,3}}?(?=[^\d]{{2,4}}(?:$|[\n，。)）])) )   # 87463920 物业电话
         (?:{_WORD})""")
# Digits in groups: +86 138 1234 5678, (415) 555-0132, 110101 19900307 123X
_GROUPS = pattern(r"""(?<![\d.])(?:\+[ ]?|[(（](?=\+?\d{2,4}[)）]))?\+?\d+(?:(?:[)）][ ]?|[ ]\(|[\s.-])\d+)*(?:x\b)?""")
_IDENTITY = pattern(r"[1-8]\d{5}(?:(?:19|20)\d\d(?:0\d|1[012])[0-3]\d{4}[\dx])")
# Any country's code and at most 15 digits in all, as E.164 allows, or one of China's area codes
_DIALLED = pattern(r"(?:\+(?:00)?|00)(?:[17]\d{10,11}|[2-689]\d{7,14})|0\d{8,12}")
_BETWEEN = r"[\s.,，。、_/~·*-]{0,3}"

mobiles = rule(
    Kind.PHONE,
    rf"""(?<!\d)(?<!\d[.-])(?:(?:\+|00)?86[ -]?)?1[3-9]\d
         (?: \d{{8}} | {_BETWEEN}\d{{4}}{_BETWEEN}\d{{4}} | (?:[ ]\d){{8}}   # 138，1234，5678
           | [^\0-@]\d{{4}}[^\0-@]\d{{4}} )(?!\d|[ -]\d{{4}}\b)                                 # 138🌟1234🌟5678
       | (?<!\d)1[ -][3-9](?:[ -]\d){{9}}(?!\d)""",
)
harmless = rule(
    None,
    rf"""(?<![\d.-])(?: (?:\d{{1,3}}\.){{3}}\d{{1,3}}(?![.\d]) | \d+\.\d+(?![.\d])     # 10.0.0.1, 3.14159265358979
           | (?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d(?![\d-]) | [012]?\d:[0-5]\d(?!\d)  # 2026-06-01, 18:00
           | 0x[\da-f]{{1,16}}\b | [1-9]\d{{0,3}}0{{5,12}}(?!\d) | \d{{1,13}}(?={UNIT}) )   # 0x80070005, 120000000 元
    """,
)


def announced(text: str) -> Iterator[Claim]:
    for form in (_WORD_FIRST, _NUMBER_FIRST):
        for found in form.finditer(text):
            words = [word for index, word in enumerate(found.groups(), 1) if index != form.groupindex["number"]]
            kind, fewest, _ = next(entry for entry, word in zip(_ANNOUNCERS, words, strict=True) if word)
            number, (start, end) = found["number"], found.span("number")
            digits = re.sub(r"[^\dXx]", "", number)
            is_amount = len(digits) < 11 and is_quantity(text, start, end)
            if len(digits) >= fewest and not is_amount and not is_ordinary(number.split()[0]):
                yield start, end, Kind.PHONE if kind is Kind.NUMBER and _is_mobile(digits) else kind


def unannounced(text: str) -> Iterator[Claim]:
    for found in _GROUPS.finditer(text):
        if kind := _kind_of(found[0]):
            yield *found.span(), kind
    for found in re.finditer(r"\d{9,}", text):
        yield *found.span(), Kind.NUMBER


def _kind_of(number: str) -> Kind | None:
    groups = re.findall(r"[\dXx]+", number)
    digits, sizes = "".join(groups), [len(group) for group in groups]
    if not 9 <= len(digits) <= 20:
        return None
    if _IDENTITY.fullmatch(digits):
        return Kind.IDENTITY
    if len(digits) >= 15 and digits.isdigit() and min(sizes[:-1], default=4) >= 4:
        # A mistyped UnionPay number still gives most of a card away.
        is_unionpay = digits.startswith("62") and len(digits) >= 16
        is_in_fours = sizes[:4] == [4] * 4 and len({group[:2] for group in groups}) > 2
        if is_unionpay or (digits[0] in "3456" and (is_in_fours or _passes_luhn(digits))):
            return Kind.BANK_CARD
    is_list = len(sizes) > 3 and max(sizes) <= 2 and number[0] != "+"
    if _is_mobile(digits) or (not is_list and _is_phone(number)):
        return Kind.PHONE
    is_meeting = "-" in number and len(sizes) >= 3 and min(sizes) >= 3
    return Kind.NUMBER if is_meeting else None


def _passes_luhn(digits: str) -> bool:
    doubled = "".join(str(int(digit) * (1 + place % 2)) for place, digit in enumerate(reversed(digits)))
    return sum(map(int, doubled)) % 10 == 0


def _is_mobile(digits: str) -> bool:
    return bool(re.fullmatch(r"1[3-9]\d{9}", digits))


def _is_phone(number: str) -> bool:
    """Written as people dial it: +852 9123 4567, (0755)2345 6789, 415.555.0132."""
    is_american = re.fullmatch(r"\(?\d{3}(?:\) ?|[.-])\d{3}[.-]\d{4}", number)
    return bool(is_american or _DIALLED.fullmatch(re.sub(r"[^\d+]", "", number)))
