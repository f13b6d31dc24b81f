"""What is coming, as an iCalendar file. To-dos are events too, since phones' calendars skip VTODO."""

from datetime import date, datetime, time, timedelta, timezone

from icalendar import Alarm, Calendar, Event, vRecur, vText

from ..journal.audience import Audience
from ..journal.roster import Roster
from ..language.dates.moments import Due
from ..language.dates.repeats import Repeat
from ..language.kinds import FactKind
from ..memory.facts import GROUP, Change, Fact, routine_of
from ..memory.view import FactView, author_name
from ..memory.workspace import Group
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
    decisions = [fact for fact in group.facts(audience, [GROUP]) if fact.kind == FactKind.DECISION]
    routines = {fact: routine_of(fact, group.settings.zone) for fact in (*listed, *decisions)}
    facts = [fact for fact, routine in routines.items() if routine or (fact.due and fact in listed)]
    roster = group.journal.roster()
    calendar = Calendar()
    calendar.add("prodid", "-//nonebot-plugin-evidence//ZH")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", f"群 {group.id} 的日程")
    if facts:
        with group.store.reading() as reader:
            histories = reader.histories("fact", [fact.number for fact in facts])
        for fact in facts:
            due, repeat = routines[fact] or (Due(fact.due, fact.due_time), None)
            calendar.add_component(_event(group, fact, due, repeat, histories[fact.number], roster))
        today = group.workspace.today(now)
        calendar.add_missing_timezones(first_date=today - _YEAR, last_date=today + 10 * _YEAR)
        calendar.subcomponents.sort(key=lambda part: part.name != "VTIMEZONE")  # Some readers need the zone first.
    return calendar.to_ical().decode(), len(facts), len(set(listed).difference(facts))


def _event(group: Group, fact: Fact, due: Due, repeat: Repeat | None, history: list[Change], roster: Roster) -> Event:
    day, event = date.fromisoformat(due.day), Event()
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
    if due.time:
        start = datetime.combine(day, time.fromisoformat(due.time), group.settings.zone)
        event.add("dtstart", start)
        event.add("dtend", start if fact.kind == FactKind.TODO else start + _MEETING)
    else:
        event.add("dtstart", day)
        event.add("dtend", day + timedelta(1))
    if repeat:
        rule = vRecur.from_ical(repeat.rule)
        if repeat.until:  # Of the same type as the start, and then in UTC.
            last = datetime.combine(repeat.until, time(23, 59, 59), group.settings.zone)
            rule["UNTIL"] = [last.astimezone(timezone.utc) if due.time else repeat.until]
        event.add("rrule", rule)
    alarm = Alarm()
    alarm.add("action", "DISPLAY")
    alarm.add("description", _Text(title))
    alarm.add("trigger", -(_NOTICE if due.time else _EVENING_BEFORE))
    event.add_component(alarm)
    return event
