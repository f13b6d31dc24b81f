"""Whether each string of digits and each date in a sentence stands in its source, in any spelling."""

import re
from collections.abc import Collection
from datetime import date, timedelta
from decimal import Decimal

from .cues import folded
from .dates.reader import Preference, dates_in, times_in
from .dates.writing import ANNOTATION
from .masking import PLACEHOLDER
from .text import chinese_number, terms
from .vocabulary import words

_NUMERALS = re.compile(r"[零〇一二两三四五六七八九十百千万]+")
_DIGITS = re.compile(r"(\d+(?:\.\d+)?)\s?(?:([kw千万])(?![a-z])(\d(?![\d千]))?)?")
_WAYS: tuple[Preference, ...] = ("past", "future")
_SCALES = {"k": 1000, "千": 1000, "w": 10_000, "万": 10_000}
_ON_THE_HOUR = re.compile(r"(\d\d?):00(?!\d)")
_HOUR = re.compile(r"(早上?|上午|凌晨)?\s?(\d\d?|[一二两三四五六七八九十]{1,3})\s?(?:[点:]|时(?![间候])|pm\b)")
_WORDS = {"半": 30, "一刻": 15, "三刻": 45, "俩": 2, "仨": 3}
_YEARS = {"今年": 0, "明年": 1, "后年": 2, "去年": -1, "前年": -2, "this year": 0, "next year": 1, "last year": -1}
_ENGLISH = {word: value for value, word in enumerate(words("numbers"))}
_ENGLISH |= {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "hundred": 100}


def days_in(text: str, today: date) -> set[date]:
    """Every day that a text can mean. 周末 is either day, and a bare 周五 may be the last one or the next."""
    text, days = ANNOTATION.sub("", text), set[date]()
    for dated in (dated for dated in dates_in(text, today) if not dated.is_unread):
        offsets = [0, *([-1] if "末" in text[dated.start : dated.end] else [])]
        offsets += range(7) if dated.form == "week" else (-7, 7) if dated.is_doubtful else ()
        days.update(
            dated.day + timedelta(offset) for offset in offsets if date.min.year < dated.day.year < date.max.year
        )
    return days


def has_unsupported_number(text: str, source: str, today: date, days: Collection[date]) -> bool:
    """`days` are the source's dates. Amounts in words, such as 两个 for 俩, are the second opinion's to judge."""
    text, source = (folded(PLACEHOLDER.sub(" ", ANNOTATION.sub("", said))) for said in (text, source))
    # 十月起 may be written from its first day or with its year, and 这个月 up to its last day.
    periods = (dated for prefer in _WAYS for dated in times_in(source, today, prefer) if dated.is_period)
    bounds = {day for dated in periods for day in dated.span}
    for dated in reversed(dates_in(text, today)):
        written = text[dated.start : dated.end]
        if dated.day in days or dated.day in bounds or written in source:
            text = f"{text[: dated.start]} {text[dated.end :]}"
        elif re.search(r"\d{4}", written):
            return True
    known = _numbers(source, today)
    # A fact may say when it was true: 2017-06时在读计算机, 2026年毕业.
    for day in (today, *days, *bounds):
        text = re.sub(rf"(?<!\d){day.year}(?:[年/-] ?0?{day.month}(?![\d/-])|(?=\s?年(?!\s?\d)))", " ", text)
    # Which year's 寒假 or 下学期 is meant is the second opinion's to judge.
    text = re.sub(rf"(?<!\d){today.year + 1}(?=\s?学?年(?!\s?\d))", " ", text)
    text = _ON_THE_HOUR.sub(r"\1", text)
    return any(_scaled(found) not in known for found in _DIGITS.finditer(text))


def _scaled(found: re.Match[str]) -> Decimal:
    """1万5 is 15000."""
    return (Decimal(found[1]) + Decimal(found[3] or 0) / 10) * _SCALES.get(found[2], 1)


def _values(word: str) -> set[Decimal]:
    """两三 is both of its digits; 二十五 is one number."""
    if word.isdigit():
        return {Decimal(word)}
    pieces = [word] if re.search("[十百千万]", word) else [word, *word]
    return {Decimal(value) for value in map(chinese_number, pieces) if value is not None}


def _numbers(source: str, today: date) -> set[Decimal]:
    known = {value for found in _DIGITS.finditer(source) for value in (_scaled(found), Decimal(found[1]))}
    known.update(value for word in re.findall(rf"[0-9]+|{_NUMERALS.pattern}", source) for value in _values(word))
    known.update(Decimal(_ENGLISH[word]) for word in terms(source).intersection(_ENGLISH))
    known.update([value + Decimal("0.5") for value in known] if "半" in source else [])
    known.update(Decimal(value) for word, value in _WORDS.items() if word in source)
    known.update(Decimal(today.year + shift) for word, shift in _YEARS.items() if word in source)
    known.update(
        Decimal(century + year) for year in re.findall(r"(?<!\d)(\d\d)[年届级]", source) for century in ("19", "20")
    )
    known.update(Decimal(half) for pair in re.findall(r"生日\D{0,3}(\d\d)(\d\d)(?!\d)", source) for half in pair)
    for morning, hour in _HOUR.findall(source):
        known.update(value + (12 if value < 12 else -12) for value in _values(hour) if not morning)
    return known
