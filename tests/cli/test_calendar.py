import time
from datetime import datetime, timedelta

from icalendar import Calendar
from msgspec import structs

from nonebot_plugin_evidence.language.markup import mention
from nonebot_plugin_evidence.memory import facts
from nonebot_plugin_evidence.service import agenda, edits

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
