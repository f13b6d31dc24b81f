"""A request for a reminder is read whole, or not at all."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.dates import SAMPLES
from nonebot_plugin_evidence.language.dates.repeats import Repeat
from nonebot_plugin_evidence.language.dates.requests import answered, timing_in

ZONE = ZoneInfo("Asia/Shanghai")
NOW = datetime(2027, 3, 10, 15, 20, tzinfo=ZONE)


def shown(timing):
    if not timing:
        return ""
    repeat = timing.repeat and f"{timing.repeat.spoken()} {str(timing.repeat.until or '')[5:]}"
    return f"{timing.at:%m-%d %H:%M} | {timing.subject} | {repeat or ''}".strip(" |")


def test_the_labelled_requests():
    read, labelled = {}, {}
    for line in (SAMPLES / "requests.txt").read_text("utf-8").splitlines():
        if line.startswith("@ "):
            now = datetime.fromisoformat(line[2:]).replace(tzinfo=ZONE)
        elif not line.startswith("#"):
            text, _, label = line.partition(" |")
            read[text], labelled[text] = shown(timing_in(text, now)), label.strip(" |")
    assert read == labelled


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("提醒我交作业", "明早8点", "03-11 08:00 | 交作业"),
        ("明天6点半提醒我取快递", "晚上", "03-11 18:30 | 取快递"),
        ("明天下午五六点提醒我取快递", "5点半吧", "03-11 17:30 | 取快递"),
        ("开学那天下午2点提醒我交表", "9月1号", "09-01 14:00 | 交表"),
        ("开学那天下午2点提醒我交表", "下午3点", ""),
        ("每天提醒我喝水", "上午10点", "03-11 10:00 | 喝水 | 每天"),
        ("每周提醒我交周报", "周五下午4点", "03-12 16:00 | 交周报 | 每周五"),
        ("明天下课提醒我拿快递", "半小时后", "03-10 15:50 | 下课 拿快递"),
        ("明天6点半提醒我取快递", "算了", ""),
    ],
)
def test_an_answer_fills_in_what_was_in_doubt(text, answer, expected):
    assert shown(answered(text, answer, NOW)) == expected


def test_a_series_keeps_its_hour_when_the_clocks_change_and_ends():
    first = datetime(2027, 3, 26, 9, tzinfo=ZoneInfo("Europe/Berlin"))
    repeat = Repeat.checked("FREQ=WEEKLY;BYDAY=FR", first.date().replace(month=4, day=9))
    assert [f"{at:%m-%d %H:%M}" for at in repeat.after(first, first, 5)] == ["04-02 09:00", "04-09 09:00"]


@pytest.mark.parametrize("rule", ["FREQ=SECONDLY", "FREQ=WEEKLY", "FREQ=DAILY;INTERVAL=0", "FREQ=DAILY;BYHOUR=1,2"])
def test_a_rule_that_cannot_be_said_is_refused(rule):
    with pytest.raises(ValueError, match="FREQ"):
        Repeat.checked(rule)


PIECES = [
    *"一十两0139月号周天后点半每到起早 ，",
    "提醒我",
    "提前",
    "小时",
    "连续",
    "次",
    "腊月",
    "9999年",
    "中秋",
    "每天",
]


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_no_request_is_read_once_an_unknown_day_stands_before_it(text):
    timing_in(text, NOW)
    assert timing_in(f"开学那天，{text}", NOW) is None
