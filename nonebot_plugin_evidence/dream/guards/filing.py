"""The topic and the end that a model gives a fact. One that cannot be right is left out, and the fact is kept."""

import re
from contextlib import suppress
from datetime import date, timedelta

from ...language.dates.reader import dates_in
from ...language.masking import ALIAS, one_line
from ...language.subjects import Forbidden

# 过敏忌口, 工作/学业, CI 流程. No digits, links or stand-ins, so that a heading can carry no claim and name nobody.
_TOPIC = re.compile(r"[^\W\d_](?:[^\W\d_]|[ /、+]){0,11}")
_LONGEST = timedelta(20 * 366)


def checked_topic(topic: str, never: Forbidden) -> str:
    topic = one_line(topic)
    return topic if _TOPIC.fullmatch(topic) and not ALIAS.search(topic) and not never.named_in(topic) else ""


def checked_until(until: str, text: str, said: date) -> str:
    """Not before the words were said, which is a wrong year. Nor the very next Friday of something weekly."""
    with suppress(ValueError):
        day = date.fromisoformat(until[:10])
        soonest = timedelta(8 if any(dated.repeats for dated in dates_in(text, said)) else 0)
        if soonest <= day - said <= _LONGEST:
            return day.isoformat()
    return ""
