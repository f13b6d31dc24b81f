"""Recognise this plugin's commands in a message's text, however they are typed."""

import re
import unicodedata
from collections.abc import Callable, Collection
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from ...language.cues import folded
from ...language.markup import MENTION
from ...language.text import simplified
from ...packet.clean import is_small_talk
from .table import ACTIONS, COMMANDS, SPELLINGS

ANSWER_HEADING = "【记忆问答】"
_NAMES = {word: name for name, chinese in COMMANDS.items() for word in (name, chinese)}
_HEAD = 60
"""Only so many characters of a message can be a command's own words."""
_SHORTEST_SUBJECT = 5
"""问 and this many characters, as in /问作业截止时间, are too long for the name of a command."""
_GAP = re.compile(r"[\s:,、;]*")
_PUNCTUATION = " \t\r\n.。!?~,、;:…"
_LEADING_MENTIONS = re.compile(r"\A(?:\s*⟦@[^⟧]+⟧)*\s*")
# What may touch an action that takes no words: 完成3, 来源第3条, 忘记我, 早报开
_TOUCHING = re.compile(r"[#第]?\d|⟦|(?:我\W*(?:确认)?|这[条句个]|开启?|关闭?|全部|)[\W\d]*$")
_VERB_FIRST = re.compile(r"(开启?|关闭?|on|off)\s*(卡片|早报|提醒|card|digest|remind)")
# 我的待办, 查看群规, 看看我的提醒
_BEFORE_A_LIST = re.compile(
    r"(?:查?看[看下]?|我的?|my)\s*(?=我的|待办|日程|安排|提醒(?:列表)?\W*$|文件|群规|群文件|本群|todo)"
)
_TOUCHING_TODO = re.compile(r"添加(本?群)?待办(?:事项)?[\s:]*")
_ORDINAL = re.compile(r"第?\s*(\d+)\s*[条页]")
# 今天, 一下昨晚, 最近3小时, 12月30日, 原文2
_SPAN = re.compile(
    r"(?:一?下)?(?:原[文话][\s\d]*|[\d\s./:h一二两三四五六七八九十半个小时分钟天日号月周星期今昨前本这上下最近过去早中午晚夜刚才-]*)"
)
# 什么时候交, 在哪, 周几, 交不交, 要带书吗, when is it due
_ASKING = re.compile(
    r"什么|啥|怎|咋|哪|谁|几|多[少久大长远]|何|是否|(\w)[不没]\1|[吗么嘛呢没]\W*$|来着|\w\w\s*[?？]"
    r"|\b(?:what|when|where|who|why|how|which)\b"
)
_FIRST_WORD = re.compile(r"[a-z]+|[^\W\x00-\x7f]+")
_LONGEST_QUERY = 30


class Command(NamedTuple):
    name: str
    """`talk` for plain words that were said to the bot."""
    argument: str
    """An action comes first, by its English name. Members are written as in the journal."""
    chinese: bool = False
    """Whether it was typed in Chinese, as the hints in its answer will be."""


class Parser:
    def __init__(self, starts: Collection[str], registered: Callable[[str], str] = lambda _text: "") -> None:
        """`registered` gives the longest command of any other plugin that a text starts with."""
        options = sorted(starts, key=lambda start: (-len(start), start))
        self.prefix = "/" if "/" in starts else next(iter(options), "")
        self._starts = tuple(map(_plain_head, filter(None, options)))
        self._registered = registered
        self._pattern = re.compile(
            rf"({'|'.join(re.escape(_plain_head(start)) for start in options)})({'|'.join(_NAMES)})"
        )

    def is_command(self, text: str) -> bool:
        """For a recorded message, which still has its leading mention of the bot."""
        return bool(self.parse(_LEADING_MENTIONS.sub("", text)))

    def could_be_question(self, text: str) -> bool:
        """For words that were addressed to the bot: neither another plugin's command nor small talk."""
        text = MENTION.sub("", text).strip()
        return bool(text) and not _plain_head(text).startswith(self._starts) and not is_small_talk(text)

    def parse(self, text: str) -> Command | None:
        text = text.strip()
        head = _plain_head(text)
        if not (found := self._pattern.match(head)):
            return None
        if max(len(self._registered(form)) for form in (text[:_HEAD], head)) > found.end():
            return None
        name, rest = _NAMES[found[2]], text[found.end() :]
        if not (_is_ours if found[1] else _is_ours_without_sign)(name, found[2], rest):
            return None
        return Command(name, _argument(name, _after_gap(rest)), chinese=found[2] != name)


def _is_ours(name: str, written: str, rest: str) -> bool:
    """Whether the name ends here, unlike that of /问卷, /asking or /记忆力测试."""
    head = _plain_head(rest)
    if not head.strip(_PUNCTUATION) or head[0] == "⟦" or _after_gap(rest) != rest:
        return True
    if written.isascii() and head[0].isalpha() and not head[0].isascii():
        return True
    if name != "ask":
        return is_understood(name, rest)
    if written.isascii():
        return head[0].isdecimal() and asks(rest)
    # In /问卷 去哪玩 and /问卷调查 去哪玩, the question is another command's argument.
    joined = rest if head[0].isascii() else rest.split()[0]
    return asks(joined) or (len(joined) >= _SHORTEST_SUBJECT and not head[0].isascii())


def _is_ours_without_sign(name: str, _written: str, rest: str) -> bool:
    """With no sign before it, 问一下大家, 做梦！ and memory leak are chat."""
    is_apart = not rest or rest[0].isspace() or rest[0] == "⟦"
    if name == "ask" or not rest:
        return is_apart
    if is_apart:
        return is_understood(name, rest.strip()) or bool(_misspelt(name, rest.strip()))
    # One character, as in 记忆我 or 回顾下, is too little to go by.
    return rest[:2].isalnum() and len(rest.strip(_PUNCTUATION)) > 1 and is_understood(name, rest)


def is_understood(name: str, argument: str) -> bool:
    if _action(name, argument) or argument.startswith("⟦"):
        return True
    values = _values(argument)
    return bool(_SPAN.fullmatch(values) if name == "recap" else re.fullmatch(r"#?\d+\s*(?:h|小时)?", values))


def _action(name: str, argument: str, *, is_ours: bool = False) -> tuple[str, str] | None:
    """The action that an argument starts with, and what follows it. Once it `is_ours`, 删除女朋友 needs no space."""
    head = _plain_head(argument)
    if name == "dream" and re.match(r"记录[\s:]*[开关]", head):  # Recording, and not the log.
        return _action(name, _after_gap(argument[2:]))
    if name == "dream" and (switch := _VERB_FIRST.match(head)):
        return SPELLINGS[name][switch[2]], f"{switch[1]} {argument[switch.end() :]}"
    if name == "memory" and (lead := _BEFORE_A_LIST.match(head)):
        return _action(name, argument[lead.end() :])
    for word in sorted(filter(head.startswith, SPELLINGS[name]), key=len, reverse=True):
        action, rest, after = SPELLINGS[name][word], argument[len(word) :], head[len(word) :]
        if word.isascii():
            has_ended = not re.match(r"[a-z_]", after)
        else:
            entry = ACTIONS[f"{name} {action}"]
            takes_words = entry.takes.is_as_typed or (is_ours and bool(entry.among))
            has_ended = takes_words or _after_gap(rest) != rest or bool(_TOUCHING.match(after))
        if has_ended:
            return action, _after_gap(rest)
    return None


def bare_action(words: str) -> str:
    """The word of the `/memory` action that 待办 or 看看我的提醒 names with nothing after it. Otherwise empty."""
    found = _action("memory", words.strip(_PUNCTUATION + "？！"))
    return found[0] if found and found[1] in ("", "列表") else ""


def _argument(name: str, typed: str) -> str:
    if not _plain_head(typed).strip(_PUNCTUATION) and len(typed) <= _HEAD:
        return "help" if _plain_head(typed) == "?" and name != "ask" else ""
    if not (found := _action(name, typed, is_ours=True)):
        return _values(typed) if name != "ask" and is_understood(name, typed) else typed
    action, rest = found
    if action == "add" and (touching := _TOUCHING_TODO.match(_plain_head(typed))):
        return f"add {'群 ' * bool(touching[1])}待办 {typed[touching.end() :]}".strip()
    is_fixed = not ACTIONS[f"{name} {action}"].takes.is_as_typed or _TOUCHING.fullmatch(_values(rest))
    return f"{action} {_values(rest) if is_fixed else rest}".strip()


def _values(typed: str) -> str:
    """Numbers and fixed words in their plain form: 第３条。 is 3, and 我，确认 is 我 确认."""
    if len(typed) > _HEAD:
        return typed
    plain = _ORDINAL.sub(r"\1", _plain_head(typed).rstrip(_PUNCTUATION))
    return re.sub(r"(?<!\d)[,:]\s*", " ", plain)


def asks(text: str) -> bool:
    return bool(_ASKING.search(folded(text[:500])))


def _misspelt(name: str, argument: str) -> str:
    """As a hint, such as `§memory why 3` for `wyh 3`, or `§dream status` for `/memory status`. Else empty."""
    if not (word := _FIRST_WORD.match(folded(argument[:20]))):
        return ""
    likeness, _, command, action = max(
        (_likeness(word[0], spelling), command == name, command, action)
        for command, spellings in SPELLINGS.items()
        for spelling, action in spellings.items()
        if command == name or spelling == word[0]
    )
    rest = argument[word.end() :].strip()
    if (command, action) == (name, SPELLINGS[name].get(word[0])):
        return ""  # The action was right, and what follows it was not.
    return f"§{command} {action} {rest if len(rest) <= _LONGEST_QUERY else '…'}".strip() if likeness else ""


def suggestion(name: str, argument: str) -> str:
    """One line for an argument that names no action."""
    likely = _misspelt(name, argument)
    if (
        not likely
        and argument.split()[0] not in SPELLINGS[name]
        and len(argument) <= _LONGEST_QUERY
        and argument.isprintable()
        and "⟦" not in argument
    ):
        if asks(argument):
            likely = f"§ask {argument}"
        elif name == "memory":
            likely = f"§memory search {argument}"
    return f"是不是想发：{likely}" if likely and "⟦" not in likely else f"没看懂，用法见 §{name} help"


def _likeness(word: str, spelling: str) -> float:
    """0 unless it is a slip of the finger: tood, stauts, 代办."""
    if word.isascii():
        is_shuffled = sorted(word) == sorted(spelling)
        ratio = max(SequenceMatcher(None, word, spelling).ratio(), 0.9 * is_shuffled)
        return ratio if ratio >= 0.7 else 0
    same = sum(ours == theirs for ours, theirs in zip(word, spelling, strict=False))
    is_close = same == len(spelling) > 1 and len(word) <= same + 2
    return same / len(word) if is_close or (len(word) == len(spelling) == same + 1) else 0


def _after_gap(text: str) -> str:
    gap = _GAP.match(_plain_head(text))
    return text[gap.end() if gap else 0 :].lstrip()


def _plain_head(text: str) -> str:
    """The head of a text in half-width, simplified lower case, with each character in its place."""
    return "".join(map(_plain_character, text[:_HEAD]))


@lru_cache(8192)
def _plain_character(character: str) -> str:
    plain = simplified(unicodedata.normalize("NFKC", character)).lower() if character.isprintable() else " "
    return plain if len(plain) == 1 and unicodedata.category(character) != "No" else character
