"""What a to-do says once it is given another date."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from nonebot_plugin_evidence.language.dates.moments import Due, typed_due
from nonebot_plugin_evidence.language.dates.writing import redated

SAID = datetime(2026, 12, 28, 9, tzinfo=ZoneInfo("Asia/Shanghai"))
DAY = "2027-01-20"


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("2026-12-29 下午3点我去续证书", Due(DAY, "10:00"), "2027-01-20 10:00 我去续证书"),
        ("明天下午3点交表", Due(DAY, "15:00"), "2027-01-20 下午3点交表"),
        ("明天下午3点前交表", Due(DAY), "2027-01-20 前交表"),
        ("明天下午3点前交表", Due(), "交表"),
        ("明晚八点半开会", Due(DAY, "09:00"), "2027-01-20 09:00 开会"),
        ("今晚12点前交表", Due(DAY, "18:00"), "2027-01-20 18:00 前交表"),
        ("周五晚上聚餐，7点集合", Due(DAY, "11:30"), "2027-01-20 聚餐，11:30 集合"),
        ("明天下午交表", Due(DAY, "16:00"), "2027-01-20 下午交表"),
        ("1月8日（周五）2点到4点值班", Due(DAY, "18:30"), "2027-01-20 18:30 值班"),
        ("半小时后取快递", Due(DAY, "18:30"), "2027-01-20 18:30 取快递"),
        ("明天9点集合，11点发车", Due(DAY, "08:00"), "2027-01-20 08:00 集合，11点发车"),
        ("⟦@810000003⟧ 明天交3点建议", Due(DAY, "18:30"), "⟦@810000003⟧ 2027-01-20 交3点建议"),
        ("1月9日周六交合同", Due(DAY), "2027-01-20 交合同"),
        ("周六（1月9日）上午交合同", Due(DAY), "2027-01-20 上午交合同"),
        ("明天 星期二 9点交合同", Due(DAY, "09:00"), "2027-01-20 9点交合同"),
        ("元旦交合同", Due(DAY), "2027-01-20 交合同"),
        ("续证书", Due(DAY, "18:30"), "续证书"),
    ],
)
def test_the_old_day_and_hour_give_way_to_the_new(text, new, expected):
    assert redated(text, typed_due(text, SAID), new, SAID) == expected


def test_another_day_in_the_text_stays():
    assert redated("1月8日补交12月3日的作业", Due("2027-01-08"), Due(DAY), SAID) == "2027-01-20 补交12月3日的作业"


@pytest.mark.parametrize("text", ["1月8日（周五）下午2点值班", "1月8日 周五 14:00 值班", "1月8日星期五下午两点值班"])
def test_a_weekday_beside_a_date_does_not_take_its_hour(text):
    assert typed_due(text, SAID) == Due("2027-01-08", "14:00")
