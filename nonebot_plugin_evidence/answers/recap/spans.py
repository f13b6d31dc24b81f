"""The stretch of talk that a member asks about, in `/recap` or in a general question."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from ...errors import InputError
from ...journal.window import Window
from ...language.dates.reader import times_in
from ...language.text import chinese_number, simplified

MAX_DAYS = 7
_NUMBER = r"([0-9]{1,6}|[一二两三四五六七八九十]{1,3})"
# 3, 3h, 最近三个小时, 这两天, 过去 2 天内
_LENGTH = re.compile(rf"^([0-9]{{1,6}})$|(?:最近|过去|这|近)?{_NUMBER}个?(小时|钟头|h|天)(?![前后])[内里来]?")
_VAGUE_HOURS = {"刚才": 1, "刚刚": 1, "最近一周": 168, "最近几天": 72, "这几天": 72, "最近": 24}
_VAGUE = re.compile("|".join(_VAGUE_HOURS))
_DAY_PARTS = {"凌晨": (0, 6), "早": (0, 12), "上午": (0, 12), "中午": (11, 14), "下午": (12, 19), "晚": (18, 24)}
_DAY_PART = re.compile(rf"({'|'.join(_DAY_PARTS)})[上晨]?")
_NOT_WORDS = re.compile(r"[\s,，。?？!！~～]")
_FILLER = re.compile(
    r"请问|请|麻烦|[帮给]我|告诉我|我不在的?(?:时候|期间)|大家|[你我他]们|(?:这个|本)?群(?:里面?|内|友们?|聊)?"
    r"|一下|一天|主要|到底|[都在有又的了过些点呢呀啊吗]"
)
# Without the fillers: 聊什么, 我错啥 (我错过了啥), 什么新鲜事, 总结聊天记录
_THINGS = r"(?:重要|新鲜?|大)?(?:内容|话题|事情?|事儿|消息|东西)"
_GENERAL = re.compile(
    rf"(?:总结|回顾)?(?:聊天?|说|讨论|谈论?|讲|发生|我?(?:错|漏掉?))(?:什么|啥|哪)(?:{_THINGS})?"
    rf"|(?:什么|啥|哪){_THINGS}|(?:总结|回顾)(?:聊天|讨论)?(?:记录|{_THINGS})?"
)
_OF_THE_GROUP = re.compile("群|大家|错过|漏|不在")
_ENGLISH = re.compile(r"what(?:didimiss|haveimissed|happened)")


def span_in(argument: str, now: datetime) -> Window | None:
    """For `/recap`. None stands for what the asker missed."""
    window, rest = _split(argument, now)
    if rest.strip("的") or re.fullmatch(r"\d*\.\d*", argument):  # 1.5 would be read as a date.
        raise InputError("Not a span.", "没看懂要回顾哪段时间。可以写小时数、今天、昨天或本周，比如：§recap 今天")
    return _checked(window)


def asks_for_recap(question: str, now: datetime) -> bool:
    """Whether it names no subject and no speaker. A bare 说了什么 may follow up an answer, and is not one."""
    if len(question) > 60:
        return False
    window, rest = _split(question, now)
    if window and window.since > now.timestamp():  # 明天有什么事 asks about plans.
        return False
    is_general = _GENERAL.fullmatch(_FILLER.sub("", rest)) and (window or _OF_THE_GROUP.search(rest))
    return bool(is_general or _ENGLISH.fullmatch(rest))


def span_asked(question: str, now: datetime) -> Window | None:
    window, rest = _split(question, now)
    is_personal = re.search("错过|漏|不在|miss", rest)
    return _checked(window or (None if is_personal else Window.last(24, int(now.timestamp()))))


def start_of(day: date, zone: tzinfo | None, hour: int = 0) -> int:
    return int((datetime.combine(day, time(), zone) + timedelta(hours=hour)).timestamp())


def _checked(window: Window | None) -> Window | None:
    # A week in which the clocks go back is a second short of an hour over.
    if window and not 0 < window.until - window.since < (MAX_DAYS * 24 + 1) * 3600:
        raise InputError("Too long or empty.", f"只能回顾已经过去的时间，一次最少 1 小时，最多 {MAX_DAYS} 天")
    return window


def _split(text: str, now: datetime) -> tuple[Window | None, str]:
    """The span that a text names, and its other words."""
    text, today = _NOT_WORDS.sub("", simplified(text[:100]).lower()), now.date()
    if length := _LENGTH.search(text):
        hours = (chinese_number(length[1] or length[2]) or 0) * (24 if length[3] == "天" else 1)
        return Window.last(hours, int(now.timestamp())), text.replace(length[0], "", 1)
    if vague := _VAGUE.search(text):
        return Window.last(_VAGUE_HOURS[vague[0]], int(now.timestamp())), text.replace(vague[0], "", 1)
    part = _DAY_PART.search(text)
    dates = [dated for dated in times_in(text, today, "past") if dated.span[0].year > 1970]
    for dated in reversed(dates):
        text = text[: dated.start] + text[dated.end :]
    if not dates and not part:
        return None, text
    first = min((dated.span[0] for dated in dates), default=today)
    last = min(max((dated.span[1] for dated in dates), default=today), today)
    opens, closes = _DAY_PARTS[part[1]] if part else (0, 24)
    window = Window(start_of(first, now.tzinfo, opens), start_of(last, now.tzinfo, closes) - 1)
    return window, _DAY_PART.sub("", text).lstrip("到至和" if len(dates) > 1 else "")
