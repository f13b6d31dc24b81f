"""Write days into text: beside a relative one in a packet, in its place in a fact, and anew when a date is changed."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from operator import itemgetter

from ...errors import InputError
from ..kinds import FactKind
from ..text import letters, spliced
from .forms import is_festival
from .hours import hour_of, hours_in, part_of
from .moments import Due
from .reader import Dated, dates_in, times_in
from .tokens import Token, pattern, phrases_of, scannable, tokens_in

# (05-25), (2027-01-01), (05-25起), (2026-06)
ANNOTATION = re.compile(r"\((?:(?:\d{4}-)?\d\d-\d\d起?|\d{4}-\d\d)\)")
PINNED = re.compile(r"（\d{4}-\d\d-\d\d）")
_PART_OF_DAY = {"早": "早上", "晚": "晚上", "夜": "晚上"}
_ENDINGS = _PART_OF_DAY | {"内": "前"}
_NEAR = {-1: "昨天", 1: "明天", 2: "后天"}
_DAYS_WITHOUT_YEAR = 180
"""A reader takes 1月8日 for the nearest such day, even across New Year."""
# The rest of 周五之前, but not the 前 of 前往.
_TAIL = re.compile(r"\s*(?:[之以]?前(?![往台端面去]))?[\s，,：:]*")
Edit = tuple[int, int, str]
"""The start and end of some words, and what takes their place."""


def annotate(text: str, today: date) -> str:
    """明天 becomes 明天(05-25). The year is written where it is not the message's own."""
    plain = (d for d in dates_in(text, today) if d.relative and not (d.is_doubtful or ANNOTATION.match(text, d.end)))
    return spliced(text, ((dated.end, dated.end, _annotation(dated, today.year)) for dated in plain))


def _annotation(dated: Dated, year: int) -> str:
    if dated.form == "month":
        return f"({dated.day:%Y-%m})"
    day = dated.day.isoformat().removeprefix(f"{year}-")
    return f"({day}起)" if dated.form == "week" else f"({day})"


def pin(text: str, today: date, kind: FactKind, readings: Mapping[str, Dated] | None = None) -> str:
    """Text that still reads right in a month. `readings` are what its words meant in the messages that it comes from.

    A loose form is one day only in a to-do. A decision keeps the word beside the date, and elsewhere it is a habit.
    What the text itself makes a routine, such as 每周五, stays whatever the message said.
    Nothing changes but relative dates, and an annotation that a model copied with one.
    """
    for dated in reversed(times_in(text, today, "future" if kind == FactKind.TODO else None)):
        before, word, after = text[: dated.start], text[dated.start : dated.end], text[dated.end :]
        meant = (readings or {}).get(word, dated)
        if not meant.relative or PINNED.match(after):
            continue
        is_doubtful = meant.is_doubtful and not (meant.is_unmarked and kind == FactKind.TODO)
        stays = (
            dated.repeats
            or is_doubtful
            or (meant.form == "loose" and kind not in (FactKind.TODO, FactKind.DECISION, FactKind.ERROR))
        )
        if bracket := ANNOTATION.match(after):
            agrees = bracket[0] in (_annotation(meant, meant.day.year), _annotation(meant, 0))
            if not dated.repeats and (not agrees or (stays and readings is None)):
                continue
            after = after[bracket.end() :]
        if stays:
            text = before + word + after
        elif is_festival(dated.token) or (meant.form == "loose" and kind != FactKind.TODO):
            text = f"{before}{word}（{meant.day}）{after}"
        else:
            text = _joined(before, _absolute(word, meant), after)
    return text


def _absolute(word: str, dated: Dated) -> str:
    day = dated.day
    if dated.form == "year":
        return f"in {day.year}" if word.isascii() else f"{day.year}年"
    if dated.form == "month":
        return f"{day:%Y-%m}" if word.isascii() else f"{day.year}年{day.month}月"
    if dated.form == "week":
        return f"the week of {day}" if word.isascii() else f"{day} 那周"
    return f"{day} {_ENDINGS.get(word[-1], '')}".rstrip()


def _joined(before: str, written: str, after: str) -> str:
    """With a space wherever the date's digits would touch a word."""
    if before[-1:].isalnum():
        written = " " + written
    if after[:1].isalnum() and written[-1].isdigit():
        written += " "
    return before + written + after


def spoken_day(day: date, today: date, time: str = "") -> str:
    """今天 18:00, 明天（周五）, 1月8日（周五）17:00, 2028年1月8日（周六）. `time` is HH:MM or empty."""
    ahead = (day - today).days
    if not ahead:
        return f"今天 {time}".strip()
    year = f"{day.year}年" if abs(ahead) > _DAYS_WITHOUT_YEAR else ""
    name = _NEAR.get(ahead) or f"{year}{day.month}月{day.day}日"
    return f"{name}（{weekday_of(day)}）{time}"


def weekday_of(day: date) -> str:
    return f"周{'一二三四五六日'[day.weekday()]}"


def without_day(text: str, day: date, said_on: date) -> str:
    """2027-01-08 前交报告 becomes 交报告, and 班会改到周五 班会改到这天. A text with other days too stays whole."""
    weekday = ("一", "二", "三", "四", "五", "六", "日天")[day.weekday()]
    short = re.sub(rf"(?<=[\d日号天])\s?[（(](?:周|星期)[{weekday}][）)]", "", text)
    found = dates_in(short, said_on, "future")
    if any(dated.day != day or dated.form in ("week", "month") for dated in found):
        return text
    for dated in reversed(found):
        before, word, after = short[: dated.start], short[dated.start : dated.end], short[dated.end :]
        if is_festival(dated.token) or dated.is_doubtful or dated.is_weekend or re.match("[A-Za-z]", word):
            continue
        part = _PART_OF_DAY.get(word[-1], "")
        if before.endswith(("（", "(")) and after.startswith(("）", ")")):
            short = before[:-1] + after[1:]
        elif pattern("needs a day").search(before) or after.lstrip().startswith(
            ("起", "开始", "后", "之后", "以后", "的", "那")
        ):
            short = f"{before.rstrip()}这天{part}{after.lstrip()}"
        else:
            short = before.rstrip() + part + (after if part else _TAIL.sub("", after, count=1))
    return short.strip(" ，,：:") or text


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
