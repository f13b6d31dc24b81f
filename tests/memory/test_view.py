from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from nonebot_plugin_evidence.journal.roster import Roster
from nonebot_plugin_evidence.memory.facts import Fact
from nonebot_plugin_evidence.memory.view import FactView

MONDAY = datetime(2026, 12, 28, 10, tzinfo=ZoneInfo("Asia/Shanghai"))


class Names(Roster):
    def plain_name(self, user):
        return {"1": "思雨", "2": "Ann"}[user]


@pytest.mark.parametrize(
    ("text", "due", "expected"),
    [
        ("2027-01-01 前交作业", "2027-01-01", "1月1日（周五）前交作业"),
        ("作业截止 2027-01-01（周五） 17:00", "2027-01-01", "作业截止1月1日（周五）17:00"),
        ("周五（2027-01-01）交作业", "2027-01-01", "1月1日（周五）交作业"),
        ("元旦（2027-01-01）聚餐", "2027-01-01", "元旦（1月1日，周五）聚餐"),
        ("1月8日交作业", "2027-01-08", "1月8日（周五）交作业"),
        ("周五交作业", "2027-01-01", "1月1日（周五）交作业"),
        ("交作业。", "2026-12-29", "交作业，明天（周二）到期"),
        ("班费交给 ⟦@1⟧ 保管", "", "班费交给思雨保管"),
        ("⟦@1⟧ ⟦@2⟧ 2027-01-08 值日", "2027-01-08", "思雨、Ann 1月8日（周五）值日"),
        ("看 a.cn/2027-01-01 和 2027-13-45", "", "看 a.cn/2027-01-01 和 2027-13-45"),
    ],
)
def test_a_fact_has_its_date_once_with_its_weekday(text, due, expected):
    said = {"subject": "1", "author": "1", "source": "model", "said_at": int(MONDAY.timestamp())}
    fact = Fact(number=1, state="current", kind="待办", text=text, due=due, **said)
    assert FactView(Names(), MONDAY).full(fact) == expected
