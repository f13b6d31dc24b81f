"""Find a password that stands in a message of its own, after one that asks for it or announces it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ..vocabulary import lists_in
from .finder import find_secrets
from .folding import fold
from .kinds import Kind, pattern
from .links import URL
from .locks import ENTERING, LINK, likeness, named_in
from .passwords import ANNOUNCER
from .values import OTHER_THING, OTHER_THING_BEFORE, is_description, is_made_up, is_ordinary, is_quantity

_any = lists_in("secrets/exchanges")
REACH_SECONDS = 2 * 3600
REACH_LINES = 15
_NEAR_LINES = 5
"""For a value that may as well be a room or a price, and after a mere mention of a password."""
_SENTENCE_LINES = 3
"""For a value inside a sentence."""
_LONGEST = 300
_FEW_WORDS = 24
_HIDDEN = f"[{Kind.PASSWORD.label}]"

# Every word for a password or a lock has one of these, and most chat has none.
_MAY_OPEN = re.compile(
    "[密秘码碼令暗门門锁鎖险險线線序取压壓验驗🔑箱柜櫃盒盾闸閘机機登输輸按热熱短六脑腦板台]|[A-Za-zＡ-ｚ]"
)
_THING = pattern(
    rf"{_any('other announcers')}|(?:api|access|secret)[ ](?:key|token)|(?:door|gate|lock|entry)[ ]code|\bpin\b"
    r"|(?:token|key)(?=[ ]?(?:是[多啥什]|发|给))"  # token 是多少, but not token 设多少
)
_ASKS_BEFORE = pattern(_any("asking before"))
_ASKS_AFTER = pattern(_any("asking after"))
# 密码改了, 密码是, 解压密码：, and the word alone
_ANNOUNCES = pattern(rf"{_any('changed')}|(?:^|[是为:=👇↓]|\bis)[\s.。…]*$")
# 门禁是多少, wifi改成了
_ASKS_OF_LOCK = pattern(
    rf"(?:{LINK}|[号 ]){{0,6}}(?:{_any('asking of a lock')}(?![时点楼层个人条数分岁])|(?<=[是为成])了?[:?？ ]*$|(?<=[改换]了)$)"
)
# Of what is only lockable, 多少 may ask the price. 门按多少 and 后台怎么登 do not.
_ASKS_THE_WAY_IN = pattern(rf"(?!用){ENTERING}|[怎咋念报]")
_ASKS_HOW = pattern(rf"{_any('asking how')}(?![ ]m[ua])[a-z' ]{{0,12}}$")  # 怎么解锁, what's the code, but not how much
_LOCKS = ("lock", "lockable")
_CLAUSE_BREAK = re.compile("[,，。;；!！?？]")
_AFTER_A_VALUE = pattern(rf"[哈啊呀哦噢呢吧啦嘛哟呗]|[ ]?(?:$|[,，。;；!！(（])|[ ](?!{OTHER_THING.pattern})")
_AMOUNT_OR_QUESTION = pattern(r"\b[1-9]\d{0,2}0{3,}\b|[吗?？]\s*$")  # 销量 500000, 有人选了CS2040吗
_NOT_FOR_IT = pattern(_any("not asking for it"))
_QUESTION = pattern(_any("questions"))
_SMALL_WORDS = pattern(rf"(?<![a-z])(?=[a-z]){_any('small words')}(?![a-z])|(?![a-z]){_any('small words')}")
_CHATTER = pattern(rf"{_any('chatter')}|(?:h+[aei]*)+|23{{2,}}|o+k+|[eh]m+|lo+l")  # hahaha, 2333
_NOT_WORDS = re.compile(rf"⟦[^⟧]*⟧|(?<!\w)@\S+|\[(?!密码)[^\[\]\d]{{1,6}}\]|{URL.pattern}")  # mentions, faces and links
# 482 913, or all up to the next space without the closing punctuation
_VALUE = pattern(r"\d{1,4}(?:[ ]\d{1,4}(?![\w:.-]))+|[\w\#*@$][!\#-&*+\--;=?-Z^_a-z~]*(?<![.:;?~-])")
_THREE_DIGITS = re.compile(r"(?!666|555|233|[1-9]00)\d{3}")  # Not a cheer, a sob, a laugh or a round sum.
_FILE_OR_HOST = re.compile(r"\.[a-z]{2,4}$")
_SEPARATED = re.compile("[.:/-]")


_Cue = Literal["", "hints", "mentions", "awaits", "gives"]


class Said(NamedTuple):
    text: str
    time: int
    quotes: int | None = None
    """The place of the message that it replies to."""


class _Value(NamedTuple):
    start: int
    end: int
    text: str
    is_long: bool
    """Too long for a room, a year or most prices."""


class _Reading(NamedTuple):
    cue: _Cue
    """Whether it names a password or only hints at one with a lock, and whether the value is then still to come."""
    asks: Literal["", "something", "another value"]
    values: tuple[_Value, ...]
    is_bare: bool
    """Only small words lead up to a value, and its clause ends with it: 是 8848 哈，记得关门."""
    is_brief: bool
    has_number: bool
    is_question: bool


def takes_part(text: str) -> bool:
    """Whether a message can open or answer such an exchange. Most cannot."""
    reading = _read(text)
    return bool(reading.cue or reading.values)


@lru_cache(1024)
def opens(text: str) -> bool:
    return bool(_MAY_OPEN.search(text)) and bool(_cue_in(_words_of(text[:_LONGEST])))


def answers_in(chat: Sequence[Said]) -> Iterator[int]:
    """The places of the messages that give a password, or repeat one that was just given."""
    given: dict[int | None, set[str]] = {}
    last_cue = -1 - REACH_LINES
    for place, said in enumerate(chat):
        if opens(said.text):
            last_cue = place
        if (place - last_cue > REACH_LINES and said.quotes is None) or not (reading := _read(said.text)).values:
            continue
        recent = range(place - 1, max(place - REACH_LINES, 0) - 1, -1)
        earlier = [other for other in recent if said.time - chat[other].time <= REACH_SECONDS]
        values = {value.text for value in reading.values}
        if said.quotes is not None and ((quoted := _read(chat[said.quotes].text)).cue or quoted.asks):
            earlier = [said.quotes]
        is_repeat = any(values & given[other] for other in (*recent, said.quotes) if other in given)
        if is_repeat or _answers(reading, [(_read(chat[other].text), other in given) for other in earlier]):
            given[place], last_cue = values, place
            yield place


def without_values(text: str) -> str:
    """For a message that is known to give a password."""
    origins = fold(text)[1]
    for start, end, *_ in reversed(_values_in(_words_of(text))[0]):
        text = f"{text[: origins[start]]}{_HIDDEN}{text[origins[end - 1] + 1 :]}"
    return text


def _answers(answer: _Reading, earlier: Sequence[tuple[_Reading, bool]]) -> bool:
    """`earlier` is newest first, and tells of each whether it gave a password."""
    is_long = any(value.is_long for value in answer.values)
    is_word = all(value.text.isalpha() for value in answer.values)
    if not (answer.is_bare or (is_long and answer.is_brief)):
        return False
    if all(len(value.text) == 3 for value in answer.values):  # So like a room that it must come at once.
        return bool(earlier) and earlier[0][0].cue == "awaits"
    like_a_code = max(likeness(value.text) or 0 for value in answer.values)
    is_answered = follows_number = False
    for distance, (other, gave_one) in enumerate(earlier):
        if other.cue == "awaits":
            if not answer.is_bare:
                return distance < _SENTENCE_LINES and not is_answered
            return is_long or (distance < _NEAR_LINES and not (is_word and is_answered))
        if other.cue not in ("", "hints") and is_long and answer.is_bare and distance < _NEAR_LINES:
            return True
        if not distance and _leads_straight_to(other, answer, like_a_code):
            return True
        # The latest question has the first claim: 在哪个教室, and then 3021.
        if other.asks and not (is_long and (other.asks == "something" or follows_number)):
            return False
        is_answered |= gave_one or other.cue == "gives"
        follows_number |= other.has_number
    return False


def _leads_straight_to(last: _Reading, answer: _Reading, like_a_code: int) -> bool:
    """The less that the last message says of a password, the more the value has to look like one."""
    if last.asks == "another value":
        return False
    if last.cue == "mentions":  # 验证码到了, and then 8213
        return like_a_code == 2 or bool(like_a_code and answer.is_bare and not last.is_question)
    return last.cue == "hints" and like_a_code == 2 and answer.is_bare  # 门锁着呢, and then 470236


@lru_cache(1024)
def _read(text: str) -> _Reading:
    words = _words_of(text[:_LONGEST])
    values, rest = _values_in(words)
    cue = _cue_in(words) if opens(text) else ""
    secrets = find_secrets(text[:_LONGEST]) if cue or values else []
    if cue and any(secret.is_credential for secret in secrets):
        cue, values = "gives", ()  # Masking finds that one by itself.
    is_question = bool(_QUESTION.search(words))
    asks: Literal["", "something", "another value"] = ""
    if is_question and not (cue == "awaits" or _THING.search(words)):
        asks = "another value" if OTHER_THING.search(words) else "something"
    # Among other words, a phone number is just that: 打 13812345678 问他.
    is_brief = len(rest) <= _FEW_WORDS and all(secret.is_credential for secret in secrets)
    is_brief = is_brief and not _AMOUNT_OR_QUESTION.search(words)
    is_bare = not rest or (is_brief and any(_fills_its_clause(words, value) for value in values))
    return _Reading(cue, asks, values, is_bare, is_brief, any(map(str.isdigit, words)), is_question)


def _fills_its_clause(words: str, value: _Value) -> bool:
    before = _CLAUSE_BREAK.split(words[: value.start])[-1]
    return not _other_letters(before) and bool(_AFTER_A_VALUE.match(words, value.end))


def _other_letters(words: str) -> str:
    return "".join(filter(str.isalpha, _SMALL_WORDS.sub("", words)))


def _words_of(text: str) -> str:
    return _NOT_WORDS.sub(lambda found: " " * len(found[0]), fold(text)[0])


def _cue_in(words: str) -> _Cue:
    named = [*ANNOUNCER.finditer(words)] or [*_THING.finditer(words), *named_in(words)]
    is_hinted = False
    for word in named:
        before, after = words[max(word.start() - 20, 0) : word.start()], words[word.end() : word.end() + 20].strip()
        of_lock = _ASKS_OF_LOCK.match(after) if word.lastgroup in _LOCKS else None
        is_hinted |= word.lastgroup == "lock" or bool(of_lock or _ASKS_HOW.search(before))
        if word.lastgroup == "lockable" and not (of_lock and _ASKS_THE_WAY_IN.search(of_lock[0])):
            continue
        if _NOT_FOR_IT.search(_CLAUSE_BREAK.split(after[of_lock.end() if of_lock else 0 :])[0]):
            continue
        is_awaited = _ASKS_BEFORE.search(before) or _ASKS_AFTER.search(after) or _ANNOUNCES.search(after)
        if word.lastgroup == "lock":  # 门禁多少, but not wifi又断了呢
            is_awaited = _ASKS_HOW.search(before)
        if of_lock or is_awaited:
            return "awaits"
    if any(word.lastgroup not in _LOCKS for word in named):
        return "mentions"
    return "hints" if is_hinted else ""


def _values_in(words: str) -> tuple[tuple[_Value, ...], str]:
    """With the letters that are left beside them and the small words."""
    if (short := _THREE_DIGITS.search(words)) and len(re.findall(r"\d", words)) == 3 and not _other_letters(words):
        return (_Value(*short.span(), short[0], is_long=False),), ""
    found = [value for value in _VALUE.finditer(words) if len(value[0]) >= 4 and not _CHATTER.fullmatch(value[0])]
    if not found:
        return (), words
    values = [value for value in found if _may_be_one(value)]
    # A plain word counts only when it is the whole answer.
    plain = [] if values else [v for v in found if len(v[0]) >= 6 and v[0].isalpha() and not is_ordinary(v[0])]
    pieces, done = [], 0
    for value in values or plain[-1:]:
        pieces.append(words[done : value.start()])
        done = value.end()
    rest = _other_letters(" ".join([*pieces, words[done:]]))
    values = [value for value in values if not (rest and is_ordinary(value[0]))] or ([] if rest else plain[-1:])
    return tuple(_Value(*value.span(), value[0], _is_long(value[0])) for value in values), rest


def _may_be_one(value: re.Match[str]) -> bool:
    words, text = value.string, value[0].replace(" ", "")
    if not (is_made_up(text) or likeness(text) == 2 or (text.isalnum() and not text.isalpha())) or is_description(text):
        return False
    if _FILE_OR_HOST.search(text):
        return False
    if is_quantity(words, *value.span()) or (is_ordinary(text) and _SEPARATED.search(text)):  # 18:00, v1.2.3
        return False
    return not OTHER_THING_BEFORE.search(words, max(value.start() - 12, 0), value.start())


def _is_long(value: str) -> bool:
    return len(value) >= 6 and not value.isalpha()
