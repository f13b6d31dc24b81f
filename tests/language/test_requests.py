"""A request for a reminder is read whole, or not at all."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.dates import SAMPLES
from nonebot_plugin_evidence.language.dates.repeats import Repeat
from nonebot_plugin_evidence.language.dates.requests import Timing, completed, routine_in, timing_in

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
        ("每天提醒我吃药，到月底为止", "早上8点", "03-11 08:00 | 吃药 | 每天 03-31"),
        ("每隔三天提醒我浇花", "明早8点", "03-11 08:00 | 浇花"),
        ("每周提醒我交周报", "周五下午4点", "03-12 16:00 | 交周报 | 每周五"),
        ("明天下课提醒我拿快递", "半小时后", "03-10 15:50 | 下课 拿快递"),
        ("周五交作业，周四晚上8点提醒我买9点的票", "明晚8点", "03-11 20:00 | 交作业， 买9点的票"),
        ("明晚8点提醒我洗衣服，或者后天", "周五", "03-12 20:00 | 洗衣服，或者后天"),
        ("明晚8点多提醒我洗衣服", "8点20", "03-11 20:20 | 洗衣服"),
        ("明天6点半提醒我取快递", "明天开会吗", ""),
    ],
)
def test_an_answer_fills_in_what_was_in_doubt(text, answer, expected):
    assert shown(timing_in(completed(text, answer, NOW) or "", NOW)) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2027-03-12", "03-12 09:00"),
        ("2027-03-05T15:00:00 RRULE:FREQ=WEEKLY;INTERVAL=2;BYHOUR=15;BYMINUTE=0", "03-19 15:00 |  | 每2周的周五"),
        ("2027-03-11 08:00 FREQ=DAILY;BYDAY=MO,WE;UNTIL=20270401T235959Z", "03-15 08:00 |  | 每周一、三 04-01"),
        ("2027-03-11 08:00 FREQ=DAILY;INTERVAL=2;COUNT=3", "03-11 08:00 |  | 每2天 03-15"),
        ("2027-03-31 17:00 FREQ=MONTHLY;BYSETPOS=-1;BYDAY=MO,TU,WE,TH,FR", "03-31 17:00 |  | 每月最后一个工作日"),
        ("2027-04-05 09:00 FREQ=YEARLY;BYMONTH=4;BYMONTHDAY=5", "04-05 09:00 |  | 每年"),
        ("明天", ""),
    ],
)
def test_a_models_spellings_come_to_one_that_is_stored(written, expected):
    timing = Timing.exact(written, NOW)
    assert shown(timing) == expected
    assert not timing or Timing.exact(timing.written(), NOW) == timing


def test_routines_in_facts():
    expected = {
        "每周五下午三点组会": "03-12 15:00 每周五",
        "周五下午三点开会，每周一次": "03-12 15:00 每周五",
        "以后例会改在周四": "03-11  每周四",
        "本学期每周二和周四3点在301训练": "03-11 15:00 每周二、四",
        "每周五下午3点的组会改到周四": "03-11 15:00 每周四",
        "每周五组会从3点改到4点": "03-12 16:00 每周五",
        "2027-03-15 那周起恢复每周五下午三点的组会": "03-19 15:00 每周五",
        "每月第一个周六发版": "04-03  每月第1个周六",
    }
    in_doubt = (
        "组会在周四",
        "隔周周三开组会",
        "每周五的组会暂停",
        "寒假每周五值班",
        "每周五组会，这周改到周四",
        "每天22点熄灯",
    )
    found = {text: routine_in(text, NOW) for text in (*expected, *in_doubt)}
    assert {text: f"{one[0].day[5:]} {one[0].time} {one[1].spoken()}" for text, one in found.items() if one} == expected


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
