"""A day as a person would write it in chat."""

from datetime import date

_NEAR = {-1: "昨天", 1: "明天", 2: "后天"}
_DAYS_WITHOUT_YEAR = 180
"""A reader takes 1月8日 for the nearest such day, even across New Year."""


def spoken_day(day: date, today: date, time: str = "") -> str:
    """今天 18:00, 明天（周五）, 1月8日（周五）17:00, 2028年1月8日（周六）. `time` is HH:MM or empty."""
    ahead = (day - today).days
    if not ahead:
        return f"今天 {time}".strip()
    year = f"{day.year}年" if abs(ahead) > _DAYS_WITHOUT_YEAR else ""
    name = _NEAR.get(ahead) or f"{year}{day.month}月{day.day}日"
    return f"{name}（{weekday_of(day)}）{time}"


def weekday_of(day: date) -> str:
    return f"周{'一二三四五六日'[day.weekday()]}"
