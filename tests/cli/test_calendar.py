import time
from datetime import datetime, timedelta

from dateutil.rrule import rrulestr
from icalendar import Calendar
from msgspec import structs

from nonebot_plugin_evidence.journal.audience import Audience
from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.memory import facts
from nonebot_plugin_evidence.service import agenda, edits
from nonebot_plugin_evidence.service.calendar_file import calendar_of

from ..support import ANN, BOB, GROUP, OWNER, add_fact, evidence

AWKWARD = r"带 a;b,c 和 C:\new\Notes END:VEVENT " + "很长的说明" * 10


def test_the_calendar_parses_back_and_follows_changes(chat, tmp_path):
    now, group, day = int(time.time()), chat.group, chat.workspace.today(int(time.time())) + timedelta(9)
    owner, ann = edits.Person(OWNER, True), edits.Person(ANN, False)
    for member in (OWNER, ANN, BOB):
        chat.say(member, "大家好")
    add_fact(group, owner, facts.GROUP, f"待办 {day} 把班费交给{mention(BOB)}", now)
    add_fact(group, ann, ANN, f"待办 {day} {AWKWARD}", now)
    add_fact(group, ann, ANN, "待办 还书", now)
    add_fact(group, owner, facts.GROUP, "决策 2020-01-02 春游", now)
    add_fact(group, owner, facts.GROUP, f"决策 {day} 开班会", now)
    with group.store.writing() as transaction:
        transaction.write(structs.replace(transaction.changes("fact", [5])[0], op="update", due_time="19:30"))

    def exported(*options):
        done = evidence(tmp_path, "export", "--group", GROUP, "--output", "class.ICS", *options)
        assert done.returncode == 0, done.stderr
        content = (tmp_path / "class.ICS").read_bytes()
        assert content.count(b"\n") == content.count(b"\r\n") and b"TZID:Asia/Shanghai" in content
        return Calendar.from_ical(content).walk("VEVENT"), done.stderr

    (meeting, fee), _ = exported()
    assert meeting.start == datetime.fromisoformat(f"{day}T19:30+08:00")
    assert (fee["summary"], fee.start, fee.end) == ("把班费交给山雀", day, day + timedelta(1))
    assert all(event.walk("VALARM")[0]["trigger"].dt < timedelta(0) for event in (meeting, fee))

    agenda.finish(group, ann, 1, now)
    (_, own), told = exported("--member", ANN)
    assert own["summary"] == AWKWARD and "1 to-do(s) without a date" in told

    edits.correct(group, owner, 1, f"{day + timedelta(1)} 交班费", now)
    printed = evidence(tmp_path, "export", "--group", GROUP, "--format", "ics").stdout
    moved = Calendar.from_ical(printed).walk("VEVENT")[1]
    assert (moved["uid"], moved.start) == (fee["uid"], day + timedelta(1))
    assert moved["sequence"] > fee["sequence"]


def test_a_weekly_fact_is_a_repeating_event(chat):
    owner = edits.Person(OWNER, True)
    for words in ("每周五下午三点组会，到7月3日为止", "每月第一个周六发版", "不许代签到"):
        add_fact(chat.group, owner, facts.GROUP, words, chat.now)
    exported, count, undated = calendar_of(chat.group, Audience(), chat.now)
    meeting, release = Calendar.from_ical(exported).walk("VEVENT")
    times = list(rrulestr(meeting["rrule"].to_ical().decode(), dtstart=meeting.start))
    assert [f"{at:%m-%d %H:%M}" for at in (times[0], times[-1])] == ["05-29 15:00", "07-03 15:00"]
    assert (str(release.start), release["rrule"]["BYDAY"], count, undated) == ("2026-06-06", ["1SA"], 2, 0)
