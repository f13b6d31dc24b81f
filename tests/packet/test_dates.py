from datetime import date

import pytest

from nonebot_plugin_evidence.packet.dates import annotate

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
