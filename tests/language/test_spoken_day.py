from datetime import date

import pytest

from nonebot_plugin_evidence.language.dates.writing import spoken_day


@pytest.mark.parametrize(
    ("day", "time", "spoken"),
    [
        ("2026-12-31", "", "今天"),
        ("2026-12-31", "18:00", "今天 18:00"),
        ("2027-01-01", "", "明天（周五）"),
        ("2026-12-30", "", "昨天（周三）"),
        ("2027-01-08", "17:00", "1月8日（周五）17:00"),
        ("2026-01-08", "", "2026年1月8日（周四）"),
        ("2027-12-26", "", "2027年12月26日（周日）"),
    ],
)
def test_a_day_reads_as_a_person_would_write_it(day: str, time: str, spoken: str) -> None:
    assert spoken_day(date.fromisoformat(day), date(2026, 12, 31), time) == spoken
