"""A fact's text once its date is set anew. The old day and hour, however worded, would contradict the new."""

import re
from datetime import date, datetime
from operator import itemgetter

from ...errors import InputError
from ..text import letters, spliced
from .forms import is_festival
from .hours import hour_of, hours_in, part_of
from .moments import Due
from .reader import Dated, times_in
from .tokens import Token, pattern, phrases_of, scannable, tokens_in
from .writing import without_day

Edit = tuple[int, int, str]
"""The start and end of some words, and what takes their place."""


def redated(text: str, old: Due, new: Due, said: datetime) -> str:
    """明天下午3点交表 becomes 2027-01-15 10:00 交表. Other days and hours that the text names stay."""
    if not old.day:
        return text
    tokens, dates = tokens_in(text), times_in(text, said.date(), "future")
    days = [dated.token for dated in dates if _is_the_day(dated, dates, old.day)]
    edits: list[Edit] = []
    for phrase in phrases_of(scannable(text), tokens):
        if any(token in days for token in phrase):
            edits += _day_edits(text, phrase, new.day or old.day)
            edits += [(t.end - len(t.parts["part"]), t.end, "") for t in phrase if _contradicts(t, new)]
    # 晚上12点 is stored as 23:59, and a bare 3点 as 15:00.
    hours = [h for h in hours_in(text) if old.time and h.minutes is not None and (h.minutes - old.minutes) % 720 <= 1]
    if hours and new.time != old.time:
        edits.append((hours[0].start, hours[0].end, new.time))
    elif old.time:
        edits += [(token.start, token.end, " ".join(new).strip()) for token in tokens if token.kind == "delay"][:1]
    written = _edited(text, edits)
    return (written if new.day else without_day(written, date.fromisoformat(old.day), said.date())) or text


def with_new_time(text: str, words: str, today: date) -> str:
    """The text with its day or hour exchanged, if the words give nothing else. Otherwise the words."""
    old = times_in(text, today, "future")
    is_weekly = any(dated.repeats and dated.is_weekday for dated in old)
    words, typed = words.replace("每", "") if is_weekly else words, words
    days, hours = times_in(words, today, "future"), hours_in(words)
    rest = _edited(words, [(*found[:2], "") for found in days] + [(*found[:2], "") for found in hours])
    is_one = len(hours) <= 1 and len({dated.day for dated in days if not dated.is_doubtful}) == bool(days)
    if not (days or hours) or not is_one or letters(pattern("around a new time").sub("", rest)):
        return typed
    known = [dated.token for dated in old]
    phrases = [phrase for phrase in phrases_of(scannable(text), tokens_in(text)) if any(t in known for t in phrase)]
    old_hours = hours_in(text)
    repeats = days and any(dated.repeats for dated in old) and not (is_weekly and days[0].is_weekday)
    if repeats or (days and len(phrases) > 1) or (hours and len(old_hours) > 1):
        raise InputError("The fact has several dates.", "这一条里的时间不止一个，请把整句重新写一遍")
    edits: list[Edit] = []
    if days:
        day = f"{next(d.day for d in days if not d.is_doubtful)} {'' if hours else part_of(days[0].token)}".strip()
        day = words[days[0].start : days[0].end] if is_weekly else day
        edits += _day_edits(text, phrases[0], day) if phrases else [(0, 0, day)]
    if hours:
        start, end = old_hours[0][:2] if old_hours else (phrases[-1][-1].end if phrases else 0,) * 2
        edits.append((start, end, words[hours[0].start : hours[0].end]))
    return _edited(text, edits)


def _is_the_day(dated: Dated, dates: list[Dated], day: str) -> bool:
    """A lone 明天 is the day even if it now reads as another: a correction keeps what unchanged words meant."""
    is_lone = len(dates) == 1 and dated.relative and not (dated.is_past or dated.is_doubtful or dated.is_period)
    is_a_name = is_festival(dated.token) and dated.is_doubtful  # 元旦晚会
    return not (dated.repeats or is_a_name) and (is_lone or dated.day.isoformat() == day)


def _day_edits(text: str, phrase: list[Token], day: str) -> list[Edit]:
    """All of 1月9日周六 or 周五（2027-01-08） is one day. The 晚 of 明晚 stays."""
    first, *others = (token for token in phrase if token.kind == "day")
    edits = [(first.start, first.end - (text[first.end - 1] in "早晚夜"), day)]
    for token in others:
        brackets = scannable(text[token.start - 1] + text[token.end : token.end + 1]) == "()"
        edits.append((token.start - brackets, token.end + brackets, ""))
    return edits


def _contradicts(token: Token, new: Due) -> bool:
    if not (new.time and token.kind != "clock" and part_of(token)):
        return False
    return hour_of(tokens_in(new.time)[0], part_of(token)).minutes != new.minutes


def _edited(text: str, edits: list[Edit]) -> str:
    """With a space wherever new digits would touch a word."""
    marked = [(start, end, f"\0{words}\0" if words else "") for start, end, words in sorted(edits, key=itemgetter(0))]
    written = re.sub(r"(?<=\w)\0+(?=\d)|(?<=\d)\0+(?=\w)", " ", spliced(text, marked))
    return " ".join(written.replace("\0", "").split())
