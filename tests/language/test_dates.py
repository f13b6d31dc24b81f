from datetime import date, datetime, time, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.dates import SAMPLES, by_reader, read_cases
from nonebot_plugin_evidence.language.dates.moments import Due, corrected_due, deadline, said_due, typed_due
from nonebot_plugin_evidence.language.dates.repeats import goes_on, without_pinned_day
from nonebot_plugin_evidence.language.dates.writing import ANNOTATION, annotate, pin
from nonebot_plugin_evidence.language.numbers import days_in

WEDNESDAY = date(2026, 5, 20)
MONDAY = date(2026, 12, 28)


@pytest.mark.parametrize("case", read_cases(SAMPLES / "dates.txt"), ids=lambda case: case.text)
def test_the_labelled_cases(case):
    assert by_reader(case) == case.expected


@pytest.mark.parametrize(
    "case",
    [case for name in ("weekdays", "unmarked") for case in read_cases(SAMPLES / f"dates-{name}.txt")],
    ids=lambda case: case.text,
)
def test_a_bare_weekday_gets_the_right_day_or_none_and_a_model_may_give_it(case):
    assert set(by_reader(case)) <= set(case.expected)
    assert {last for first, last in case.expected if (last - first).days < 7} <= days_in(case.text, case.today)


@pytest.mark.parametrize(
    ("text", "as_to_do", "as_event"),
    [
        ("周五晚上7点开班会", "2027-01-01", "2027-01-01"),
        ("周六聚餐", "2027-01-02", "2027-01-02"),
        ("答辩改到周四", "2026-12-31", "2026-12-31"),
        ("组会在周四下午两点", "2026-12-31", ""),
        ("周五不发版", "2027-01-01", ""),
        ("周五交每周总结", "2027-01-01", "2027-01-01"),
        ("周五下午三点开会，每周一次", "", ""),
        ("每个月底结账", "", ""),
        ("demo every Friday", "", ""),
        ("下周出差，周三交表", "", ""),
    ],
)
def test_any_weekday_dates_a_to_do_and_only_a_plain_one_an_event(text, as_to_do, as_event):
    now = datetime(2026, 12, 28, 9, tzinfo=timezone.utc)
    assert typed_due(text, now).day == said_due(text, now, is_to_do=True).day == as_to_do
    assert typed_due(text, now, is_event=True).day == said_due(text, now, is_event=True).day == as_event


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
        "那个bug我周五修",
        "下周一(05-25)到周三(05-27)请假",
        "上周五(05-15)和周六(05-16)",
        "明天(05-21)天气不错",
        "周一到周五上班",
        "我周三晚上都有课",
        "周末喜欢爬山",
        "6月12日(周五)答辩",
        "我周一(05-18)去了医院",
        "上回周五晚上发，周末全在救火",
        "我周末住学校",
        "组会在周四下午两点",
        "周五下午三点开会，每周一次",
        "周六约了牙医",
        "截止时间：周五(05-22)",
        "周五交的作业",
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
        ("待办", "明年6月1日交论文", "2027-06-01 交论文"),
        ("背景", "去年毕业", "2025年毕业"),
        ("背景", "我周六去了医院", "我 2026-05-16 去了医院"),
        ("待办", "国庆前交稿", "国庆（2026-10-01）前交稿"),
        ("决策", "聚餐定在周六（2026-05-16）", "聚餐定在周六（2026-05-16）"),
        ("待办", "周五(05-22)交报告", "2026-05-22 交报告"),
        ("待办", "周五(05-29)交报告", "周五(05-29)交报告"),
        ("待办", "明天核对  值班时间(09-18) ，别忘", "2026-05-21 核对  值班时间(09-18) ，别忘"),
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


@pytest.mark.parametrize("text", ["值班时间(09-18)不接电话", " a  b ， c\n👩‍💻 ", "2027年3月底交论文", "账期(2026-06)"])
def test_text_without_relative_dates_is_pinned_as_it_is(text):
    assert pin(text, WEDNESDAY, "待办") == text


def typed_deadline(text, today):
    day = typed_due(text, datetime.combine(today, time(9), timezone.utc)).day
    return date.fromisoformat(day) if day else None


def iso(day):
    return day and day.isoformat()


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("我月底前交报告", "2026-12-31"),
        ("从 2027-01-08 推迟到 2027-01-15", "2027-01-15"),
        ("1月8日的答辩改到1月15日", "2027-01-15"),
        ("下周五的考试提前到周三", "2027-01-06"),
        ("原定周三，现在周五交", "2027-01-01"),
        ("周五的会推迟到下个月", None),
        ("昨天说的报告周五交", "2027-01-01"),
        ("周五开会，地点待定", "2027-01-01"),
        ("周五的会推迟，时间待定", None),
        ("周三或周五交", None),
        ("我周日交的表格", None),
        ("我20号交的材料，还没消息", None),
        ("我今天去了医院", None),
        ("每月15号交房租", None),
        ("升级到 3.11", None),
    ],
)
def test_the_deadline_of_a_message_or_a_typed_to_do(text, due):
    assert iso(deadline(text, MONDAY)) == due
    assert iso(typed_deadline(text, MONDAY)) == due


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("交报告 1/15", "2027-01-15"),
        ("1.15 交报告", "2027-01-15"),
        ("交报告1.15", "2027-01-15"),
        ("1.15 前升级到 3.11", "2027-01-15"),
        ("周五交的作业", "2027-01-01"),
        ("12月25日交报告", "2026-12-25"),
        ("装 Python 3.11", None),
        ("买 1.25 升可乐", None),
        ("写完2/3", None),
        ("复习3.2", None),
        ("值班时间(09-18)不接电话", None),
    ],
)
def test_a_typed_to_do_is_read_more_readily(text, due):
    assert iso(typed_deadline(text, MONDAY)) == due
    assert deadline(text, MONDAY) in (None, typed_deadline(text, MONDAY))


@pytest.mark.parametrize(
    ("old", "new", "due"),
    [
        ("2027-01-08 交报告", "交报告，从 2027-01-08 推迟到 2027-01-15", "2027-01-15"),
        ("2027-01-08 交报告", "1/15 交报告", "2027-01-15"),
        ("2027-01-08 交报告", "1.15", "2027-01-15"),
        ("2027-01-08 交报告", "交实验报告", "2027-01-08"),
        ("1月8日交材料", "1月8日 改到石榴巷19号交材料", "2027-01-08"),
        ("1月8日交材料", "1月8日交材料，带上12月30日的回执", "2027-01-08"),
        ("1月8日交材料", "改到第十周交材料", None),
        ("1月8日交材料", "每周五交材料", None),
        ("2027-01-08 交报告", "2027-01-08 交报告，时间待定", None),
        ("交报告", "交报告，时间待定", None),
        ("交报告", "下个月交报告", None),
        ("明天交报告", "明天交实验报告", "2027-01-08"),
        ("交报告", "交上周的实验报告", "2027-01-08"),
        ("升级到 3.11", "升级到 3.12", "2027-01-08"),
    ],
)
def test_a_correction_moves_keeps_or_clears_the_deadline(old, new, due):
    now = datetime.combine(MONDAY, time(9), timezone.utc)
    assert corrected_due(old, Due("2027-01-08"), new, now).day == (due or "")


@pytest.mark.parametrize(
    "text",
    [
        "每周五下午三点组会",
        "每周五（2027-01-01）下午三点组会",
        "每月第一个周六发版",
        "每天22点熄灯",
        "以后例会改在周三",
        "1月1日起禁止发广告",
        "从下周一开始改用飞书",
        "下周一起改用飞书",
        "周一起禁止带饭",
        "2027-01-04 起改用飞书",
        "2027-01-04 那周起恢复晨跑",
        "2027-01-04 晚上8点起全员禁言",
        "周一（2027-01-04）以后不收纸质版",
        "周一（2027-01-04）开始查寝",
        "元旦（2027-01-01）起涨价",
        "新群规1月1日正式生效",
        "Starting 2027-01-04 we use Slack",
    ],
)
def test_a_routine_or_a_new_rule_outlasts_its_date(text):
    assert goes_on(text, MONDAY)


@pytest.mark.parametrize(
    "text",
    [
        "4月9日聚餐，每人50",
        "周六9点开始比赛",
        "比赛周六（2027-01-02）开始",
        "明早6点起床集合",
        "周五一起吃饭",
        "下周一起吃饭",
        "2027-01-01 一起吃饭",
        "周五（2027-01-01）下课以后聚餐",
        "周五后端评审",
        "即日起至1月5日报名",
        "1月8日从学校出发",
    ],
)
def test_one_occasion_does_not(text):
    assert not goes_on(text, MONDAY)


@pytest.mark.parametrize(
    ("stored", "mended"),
    [
        ("每周五（2026-09-04）下午三点", "每周五下午三点"),
        ("每周二（2026-09-01）和周四（2026-09-03）训练", "每周二和周四训练"),
        ("每周一（2026-08-31）到周五（2026-09-04）打卡", "每周一到周五打卡"),
        ("2026-08-31 那周起恢复每周五（2026-09-04）的组会", "2026-08-31 那周起恢复每周五的组会"),
        ("每月月底（2026-09-30）结账", "每月月底结账"),
        ("每年国庆（2026-10-01）团建", "每年国庆团建"),
        ("组会固定在周四（2026-09-03）", "组会固定在周四"),
        ("Demo every Friday（2026-09-04）", "Demo every Friday"),
        ("每 2026-09-04 下午交周报", "每周五下午交周报"),
        ("每 2026-09-04 15:00 交周报", "每周五 15:00 交周报"),
        ("每 2026-09-01 和 2026-09-03 值日", "每周二和周四值日"),
        ("隔周 2026-09-04 值日", "隔周周五值日"),
        ("每月 2026-09-30 结账", "每月月底结账"),
        ("Report every 2026-09-04", "Report every Friday"),
    ],
)
def test_a_day_pinned_into_a_routine_is_taken_out(stored, mended):
    assert without_pinned_day(stored) == mended
    assert without_pinned_day(mended) == mended


@pytest.mark.parametrize(
    "text",
    [
        "聚餐定在周六（2026-09-05）",
        "每人 2026-09-04 前交表",
        "每周的周报周五（2026-09-04）前补交",
        "以后周五（2026-09-04）开始查寝",
        "每周 2026-09-04 起查寝",
        "每 2026-09-30 结账",
        "每周五（2026-13-45）",
    ],
)
def test_other_pinned_days_stay(text):
    assert without_pinned_day(text) == text
