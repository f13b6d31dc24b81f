"""What is coming, as an iCalendar file. To-dos are events too, since phones' calendars skip VTODO."""

from datetime import date, datetime, time, timedelta, timezone

from icalendar import Alarm, Calendar, Event, vText

from ..audience import Audience
from ..journal.roster import Roster
from ..memory.facts import Change, Fact
from ..memory.view import FactView, author_name
from ..workspace import Group
from . import agenda

_MEETING = timedelta(hours=1)
_NOTICE = timedelta(hours=1)
_EVENING_BEFORE = timedelta(hours=4)
_YEAR = timedelta(366)


class _Text(vText):
    """The library would take the backslash and N in a Windows path for a line break."""

    def to_ical(self) -> bytes:
        return rb"\\".join(vText(piece).to_ical() for piece in self.split("\\"))


def calendar_of(group: Group, audience: Audience, now: int) -> tuple[str, int, int]:
    """The group's entries, or those of a member's own list. Then how many it holds, and how many lack a date."""
    listed = agenda.listed(group, audience, now)
    facts, roster = [fact for fact in listed if fact.due], group.journal.roster()
    calendar = Calendar()
    calendar.add("prodid", "-//nonebot-plugin-evidence//ZH")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", f"群 {group.id} 的日程")
    if facts:
        with group.store.reading() as reader:
            histories = reader.histories("fact", [fact.number for fact in facts])
        for fact in facts:
            calendar.add_component(_event(group, fact, histories[fact.number], roster))
        today = group.workspace.today(now)
        calendar.add_missing_timezones(first_date=today - _YEAR, last_date=today + 10 * _YEAR)
        calendar.subcomponents.sort(key=lambda part: part.name != "VTIMEZONE")  # Some readers need the zone first.
    return calendar.to_ical().decode(), len(facts), len(listed) - len(facts)


def _event(group: Group, fact: Fact, history: list[Change], roster: Roster) -> Event:
    day, event = date.fromisoformat(fact.due), Event()
    title = FactView(roster, datetime.fromtimestamp(fact.said_at, group.settings.zone)).under_its_day(fact)[1]
    changed_at = max(max(change.made_at, change.revoked_at) for change in history)
    steps = len(history) - 1 + sum(bool(change.revoked_at) for change in history)
    event.add("uid", f"{group.id}-{fact.number}@nonebot-plugin-evidence")
    # Counting changes is not enough: an undo and a redo must raise it too, and neither adds one.
    event.add("sequence", changed_at - history[0].made_at + steps)
    event.add("dtstamp", datetime.fromtimestamp(changed_at, timezone.utc))
    event.add("summary", _Text(title))
    source = f"群 {group.id} 的记忆 #{fact.number}，来自{author_name(fact.author, roster)}"
    event.add("description", _Text(f"{roster.with_names(fact.text)}\n{source}"))
    if fact.due_time:
        start = datetime.combine(day, time.fromisoformat(fact.due_time), group.settings.zone)
        event.add("dtstart", start)
        event.add("dtend", start if fact.kind == "待办" else start + _MEETING)
    else:
        event.add("dtstart", day)
        event.add("dtend", day + timedelta(1))
    alarm = Alarm()
    alarm.add("action", "DISPLAY")
    alarm.add("description", _Text(title))
    alarm.add("trigger", -(_NOTICE if fact.due_time else _EVENING_BEFORE))
    event.add_component(alarm)
    return event
