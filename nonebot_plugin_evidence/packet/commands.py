"""Tell other bots' commands from messages that merely start with the same sign."""

import re

from ..language import cues
from ..language.vocabulary import lists_in

_any = lists_in("packet")
SIGNS = "/／!！.#＃"
_START = re.compile(rf"(?:⟦[^⟧]*⟧\s*)*([{SIGNS}])(?=\w)")
# /etc/hosts, /var 满了, /srv2 目录别动
_PATH = re.compile(rf"[\w.-]*/|{_any('folders')}\s*[^\x00-\x7f]|[a-z0-9_.-]+\s*(?:[这那]个)?{_any('after_a_path')}")
# 抽卡, 点歌 晴天, r 1d100; not the number in #3 已经修好了
_NAME_AND_ARGUMENT = re.compile(r"(?!\d)(\w{1,8})(?:\s(\S{1,12}))?")
# 明天交, 8点集合, 我来, 别迟到
_SENTENCE = re.compile(rf"{cues.WHEN}|\d点|我(?!的)|{_any('of_a_sentence')}")
_HEADING = re.compile(_any("headings"))
_LONGEST_NAME = 4
"""In Chinese characters. After #, game bots take longer ones, such as #雷电将军面板."""


def is_command(text: str) -> bool:
    """In doubt it is not: a command that is kept costs a row, and a notice that is dropped is lost."""
    if not (start := _START.match(text)):
        return False
    sign, rest = start[1], cues.folded(text[start.end() :][:200])
    if sign in "/／":
        return not _PATH.match(rest)
    if not (shape := _NAME_AND_ARGUMENT.fullmatch(rest)):
        return False
    name, argument = shape[1], shape[2] or ""
    if _SENTENCE.search(rest) or _HEADING.search(name) or cues.cue_in(rest):
        return False
    return _chinese_length(argument if sign in "#＃" else max(name, argument, key=_chinese_length)) <= _LONGEST_NAME


def _chinese_length(text: str) -> int:
    return sum(not character.isascii() for character in text)
