import pytest

from nonebot_plugin_evidence.language.typed_values import amount, time_of_day

TIMES = {
    "08:30": ["8:30", "08：30", "８:３０", "8.30", "八点半", "每天早上8点30分", "8:30 AM"],
    "07:30": ["早上7点半", "早上 7 点 半。"],
    "21:00": ["21点", "晚上九点", "每晚9点整", "9pm", "21", "晚上21:00", "二十一點"],
    "15:15": ["下午三点一刻"],
    "08:05": ["八点零五分", "8点05"],
    "00:00": ["晚上12点", "凌晨12点", "24点", "零点", "12am"],
    "12:00": ["中午12点", "12pm"],
    "13:00": ["中午一点"],
}


def test_times_as_people_type_them():
    for expected, spellings in TIMES.items():
        assert {written: f"{time_of_day(written):%H:%M}" for written in spellings} == dict.fromkeys(spellings, expected)


@pytest.mark.parametrize("written", ["", "25点", "8:60", "8:3", "早上19点", "明天8点", "8点和9点", "-1", "早上"])
def test_what_is_no_time(written):
    assert time_of_day(written) is None


def test_amounts():
    assert {amount(text) for text in ("50000", "50,000", "5万", "5W", "50k", "五万", "5 万 tokens")} == {50_000}
    assert (amount("1.5万"), amount("0")) == (15_000, 0)
    assert {amount(text) for text in ("-5", "1.5", "很多", "5万5万", "9" * 5000, "")} == {None}
