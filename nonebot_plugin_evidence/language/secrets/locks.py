"""Find a code that nobody calls a password. No one sign tells it from a room or a price, so the signs are added up."""

import re
from collections.abc import Iterator

from ..vocabulary import lists_in
from .kinds import Claim, Kind, pattern
from .values import CLAUSE_END, HAN, OTHER_THING_BEFORE, is_made_up, is_ordinary, is_quantity, is_spelt_chinese

_any = lists_in("secrets/locks")
ENTERING = _any("entering")
LINK = rf"(?:{_any('links')}|{ENTERING}|[ :=])"
_NAMED = pattern(
    rf"""{_any("lookalikes")} | (?:zip|post|postal|area|exit|error|status|source)[ ]code
      | (?P<lock>{_any("locks")} | \b{_any("locks in letters")}(?![a-z])
          | \b(?:door|gate|lock|entry|alarm|safe|garage|building)[ ]?code
          | \b(?:the|bike|screen)[ ](?:lock|code)\b | \b(?:front|back|side)[ ](?:door|gate)\b
          | (?:(?<!{HAN})|(?<={_any("before a bare code")}))码(?![农字头了代]))   # 收到码, but not 代码 or 码农
      | (?P<lockable>{_any("lockable")} | \b{_any("lockable in letters")}\b)"""
)
# 093 471, 36-18-72, 二五八一, or a whole run such as #4471 and qiu7731yan
_VALUE = pattern(
    r"\b\d{3}[ ]\d{3}\b(?![ ]\d)|\b\d(?:[ ]\d){3,7}\b|[零一幺二三四五六七八九]{4,5}|[\w\#*@][\w\#*@!$%&.:/+-]*(?<![.:!])"
)
_LINKED = pattern(rf"(?:{LINK}|[,，]){{0,8}}")
_LINKED_BACK = pattern(rf"[ ]?(?:[这就]?是{HAN}{{0,3}}|is[ ](?:the|my)[ ])")  # 820461是大门的
_STATES = pattern(r"[是成:]|\bis\b")
_ENTERED = pattern(rf"{ENTERING}(?:[ ]in|一?下|个|的?是)?[ :]{{0,2}}$")
# 6183就能进, but not 1830开门 or 2026开始
_OPENS = pattern(
    rf"(?!开门)[ ,，]?(?:[就才便即能可以行门锁直接再加按]{{0,4}}|to[ ]){_any('opening')}(?![会始发学课票奖心行度记续])"
)
_GOES_ON = pattern(rf"{CLAUSE_END.pattern}|[ .(（就再然即别吧呗嘛]|[这是试自快]")  # but not 1203室 or 2230关
_NUMBERED_OTHERWISE = pattern(_any("numbered otherwise"))
# A year, a round or well-known number, a price, a day, a room or a model: 2026, 1500, 1299, 20260601, B2104, esp32c3
_COMMONPLACE = pattern(
    rf"""(?:19|20)\d\d | 20[23]\d[01]\d[0-3]\d | [1-9]\d?00+ | [1-9]\d{{1,2}}000+ | \d{{1,3}}99 | {_any("well-known numbers")}
      | [a-z]{{1,3}}-?[1-9]\d{{1,3}}(?:[a-z]\d?|pro|max|plus)? | \d+x\d+"""
)
_REACH = 24
_ENOUGH = 4


def named_in(text: str, start: int = 0, end: int | None = None) -> list[re.Match[str]]:
    """The `lastgroup` of each says whether it is a lock, or only lockable."""
    return [word for word in _NAMED.finditer(text, start, len(text) if end is None else end) if word.lastgroup]


def likeness(value: str) -> int | None:
    """How much a value looks like a code, from 0 to 2. None if it cannot be one."""
    value = value.replace(" ", "")
    if re.fullmatch(r"[#*]\d{3,8}[#*]?|\d{3,8}[#*]|\d\d-\d\d-\d\d", value):
        return 2
    if _COMMONPLACE.fullmatch(value):
        return 0
    if value.isnumeric():
        return {3: 0, 4: 1, 5: 1, 6: 2, 7: 2, 8: 2}.get(len(value))
    if len(value) > 24 or is_ordinary(value) or re.search("[/:]", value):
        return None
    if is_made_up(value):
        return 2 if re.search(r"\d{3}|\d[A-Za-z]+\d|[!@#$%&*]", value) else 1
    return 1 if is_spelt_chinese(value) or re.fullmatch(r"(?=.*\d[A-Z])[A-Z\d]{5}", value) else None  # 7KX2M


def codes(text: str) -> Iterator[Claim]:
    """车锁4816 and 输6183就能进, but not 门锁坏了，我在1203."""
    for value in _VALUE.finditer(text):
        points = likeness(value[0])
        if points is not None and not _is_something_else(value, points) and points + _signs_around(value) >= _ENOUGH:
            yield *value.span(), Kind.PASSWORD


def _is_something_else(value: re.Match[str], points: int) -> bool:
    text, (start, end) = value.string, value.span()
    if is_quantity(text, start, end) or OTHER_THING_BEFORE.search(text, max(start - 12, 0), start):
        return True
    if value[0].startswith("#") and text[max(start - 3, 0) : start].strip().lower() in ("in", "pr", "by"):
        return True  # fixed in #4821
    if points == 2 or _OPENS.match(text, end):
        return False
    return not _GOES_ON.match(text, end) or bool(_NUMBERED_OTHERWISE.search(text, max(start - 12, 0), end + 12))


def _signs_around(value: re.Match[str]) -> int:
    text, (start, end) = value.string, value.span()
    reach = max(start - _REACH, 0)
    words, points = named_in(text, reach, end + _REACH), 0
    for word in words:
        is_lock = word.lastgroup == "lock"
        weight = 2 if is_lock else 1
        is_named_after = is_lock and CLAUSE_END.match(text, word.end() + text.startswith("的", word.end()))
        back = _LINKED_BACK.fullmatch(text, end, word.start()) if is_named_after else None
        if link := _LINKED.fullmatch(text, word.end(), start) or back:
            is_stated = (is_lock or word[0] == "门") and _STATES.search(link[0])
            weight += 2 if is_stated or (not is_lock and len(words) > 1) else 1  # 门是5521; 柜子4418，拿完锁好
        points = max(points, weight)
    if entered := _ENTERED.search(text, reach, start):
        points += 2 if entered[0][0] == "输" and CLAUSE_END.match(text, end) else 1  # 到了直接输482013
    return points + (2 if _OPENS.match(text, end) else 0)
