"""Tell other bots' commands from messages that merely start with the same sign."""

import re

from ..language import cues

_START = re.compile(r"(?:⟦[^⟧]*⟧\s*)*([/／!！.#＃])(?=\w)")
# /etc/hosts, /var 满了, /srv2 目录别动
_PATH = re.compile(
    r"[\w.-]*/|(?:etc|usr|var|tmp|opt|home|root|bin|dev|mnt|proc|sys|boot|lib|srv|data)\s*[^\x00-\x7f]"
    r"|[a-z0-9_.-]+\s*(?:这个|那个)?(?:目录|文件夹|分区|路径|接口|路由|页面|[下里][面的])"
)
# 抽卡, 点歌 晴天, r 1d100; not the number in #3 已经修好了
_NAME_AND_ARGUMENT = re.compile(r"(?!\d)(\w{1,8})(?:\s(\S{1,12}))?")
# What sentences have and the names of commands lack: a time, a person, a negation, an auxiliary, a particle.
_SENTENCE = re.compile(
    rf"{cues.WHEN}|\d点|我(?!的)|大家|各位|全[体员]|[不没别勿请要已很真太是在]|禁止|必须|记得|[了吧吗呢啦，。]"
)
_HEADING = re.compile(r"通知|公告|重要|紧急|注意|提醒|作业|求助")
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
