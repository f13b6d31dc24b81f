from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nonebot_plugin_evidence.packet.dating import ANNOTATION, annotate, pin

WEDNESDAY = date(2026, 5, 20)


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("明天", "05-21"),
        ("明晚", "05-21"),
        ("后天", "05-22"),
        ("大後天", "05-23"),
        ("昨天", "05-19"),
        ("周五", "05-22"),
        ("周一", "05-25"),
        ("这周一", "05-18"),
        ("下周三", "05-27"),
        ("下下个礼拜天", "06-07"),
        ("月底", "05-31"),
        ("下个月3号", "06-03"),
        ("三天后", "05-23"),
        ("这周内", "05-24"),
        ("下周", "05-25起"),
        ("下个月", "2026-06"),
        ("the day before yesterday", "05-18"),
        ("in two days", "05-22"),
        ("tomorrow", "05-21"),
        ("next Tuesday", "05-26"),
    ],
)
def test_a_relative_date_gets_its_day(words, day):
    assert annotate(f"{words} 交", WEDNESDAY) == f"{words}({day}) 交"


@pytest.mark.parametrize(
    "text",
    [
        "说明天气不错",
        "目前天气还行",
        "每周五开会",
        "每周三发版，周五不动",
        "一周三次",
        "上回周五出的事",
        "明日方舟",
        "5月25日交",
    ],
)
def test_other_words_are_left_alone(text):
    assert annotate(text, WEDNESDAY) == text


def test_another_year_is_spelt_out():
    assert annotate("明天交报告", date(2026, 12, 31)) == "明天(2027-01-01)交报告"


@pytest.mark.parametrize(
    "dated",
    [
        "周五(05-22)下午三点开会",
        "周五(05-22)10点开会",
        "下周三(05-27)14:00开会",
        "周五(05-22)定稿",
        "周一(05-25)起执行",
        "每个人周五(05-22)前交周报",
        "那个bug我周五(05-22)修",
        "下周一(05-25)到周三(05-27)请假",
        "上周五(05-15)和周六(05-16)",
        "明天(05-21)天气不错",
        "周一到周五上班",
        "我周三晚上都有课",
        "周末喜欢爬山",
        "6月12日(周五)答辩",
        "我周一去了医院",
        "入群三天后才能发言",
        "小明天天迟到",
        "每月月底结账",
        "every other Friday",
        "Black Friday on Monday.com",
    ],
)
def test_the_words_around_a_date_decide(dated):
    assert annotate(ANNOTATION.sub("", dated), WEDNESDAY) == dated


@pytest.mark.parametrize(
    ("kind", "text", "pinned"),
    [
        ("待办", "周五下午交报告", "2026-05-22 下午交报告"),
        ("待办", "下周交报告", "2026-05-25 那周交报告"),
        ("背景", "下个月搬去深圳", "2026年6月搬去深圳"),
        ("决策", "聚餐定在周六", "聚餐定在周六（2026-05-23）"),
        ("决策", "周会改到周四", "周会改到周四"),
        ("偏好", "周末爬山", "周末爬山"),
    ],
)
def test_a_fact_keeps_its_habits_and_pins_its_days(kind, text, pinned):
    assert pin(text, WEDNESDAY, kind) == pinned


@given(
    st.lists(
        st.sampled_from([*"一二十两〇0139月号周天后底下个-/ ", "9999年12月31日", "0001-1-1", "TONİGHT", "may "]),
        max_size=8,
    )
)
def test_annotating_only_adds_dates(pieces):
    text = "".join(pieces)
    assert ANNOTATION.sub("", annotate(text, WEDNESDAY)) == text
