"""Reminders that members ask for. Only the member ever sees one."""

import re
from datetime import date, datetime, time
from itertools import count

import sqlalchemy as sa
from msgspec import structs

from ..errors import InputError
from ..journal.clocks import DAY, LEAP
from ..language.dates import times_in
from ..language.dates.hours import delays_in
from ..language.dates.moments import Due, part_of_day, typed_due, without_moment
from ..language.markup import MENTION
from ..language.masking import one_line, without_credentials
from ..language.text import tokens
from ..memory import tables
from ..memory.facts import MAX_FACT_TOKENS, Fact
from ..memory.own_reminders import is_wanted, reader_of
from ..memory.rows import GroupSettings, OwnReminder
from ..memory.store import Reader
from ..settings import Settings
from ..workspace import Group, Workspace
from .posts import may_retry
from .reminders import usual_time
from .timing import slot_of

PER_MEMBER = 20
MOST_TRIES = 6
_FURTHEST = 366 * DAY
_HOURS = {"凌": 6, "清": 7, "早": 8, "上": 9, "下": 15, "傍": 18, "晚": 20, "夜": 21, "半": 23}
"""For 明早 or 下午 without an hour, by the word's first character."""
_USUAL_HOUR = 9
_REPEATS = re.compile(r"每[天日早晚周月年隔]|每个?(?:星期|礼拜|月|小时)|天天|\bevery\b", re.IGNORECASE)
_HEAD = 30
"""The time is looked for in so many leading characters first, since what follows may name another."""
_JOINTS = re.compile(r"(?:[\s,，在的]|at|on)*")
_IN_A_WHILE = re.compile(r"^再?过(.{1,6}?(?:小时|钟头|分钟|天))(?![之以]?后)")  # 过半小时
_UNREAD_HOUR = re.compile(r"\s*\d+[点:：]")  # 明天25点
_FILLER = re.compile(r"^(?:[\s,，:：、]|的时候|to |左右|一下|记得|[之以]?前(?![台往端面]))+|[\s,，。!！]+$")


def moment_in(written: str, now: datetime) -> tuple[int, str]:
    """The time that 明早8点 交作业 asks for, and what it is about. The first time counts, where there are two."""
    if _REPEATS.search(re.split(r"[，,]", written)[0]):
        raise InputError("A reminder does not repeat.", "还不能设重复的提醒，请写一个具体的时间，比如 明早8点 交作业")
    written = _IN_A_WHILE.sub(r"\1后", written)
    heads = (
        written[:end]
        for end in range(min(len(written), _HEAD), 0, -1)
        if not written[end - 1 : end + 1].isdecimal() or end == len(written)
    )
    for head in (*(head for head in heads if _JOINTS.fullmatch(without_moment(head, now))), written):
        rest = without_moment(head, now) if head == written else written[len(head) :]
        if _UNREAD_HOUR.match(rest):
            break
        if moment := _moment(MENTION.sub(" ", head), now):
            return int(moment.timestamp()), _FILLER.sub("", one_line(rest))
    raise InputError("No time was given.", "什么时候提醒？请写上时间，比如 明早8点 交作业，或者 半小时后 取快递")


def moment_for(fact: Fact, written: str, now: datetime) -> int:
    """As `moment_in`, and 提前半小时 counts back from the fact's own time."""
    ahead = next(delays_in(f"{written}后"), None) if written.startswith("提前") else None
    if not (ahead and fact.due_time):
        return moment_in(written, now)[0]
    due = datetime.fromisoformat(f"{fact.due} {fact.due_time}").replace(tzinfo=now.tzinfo)
    return int(due.timestamp()) - 60 * (ahead.minutes or 0)


def _moment(text: str, now: datetime) -> datetime | None:
    due, part = typed_due(text, now), part_of_day(text, now)
    if not due.day and (not part or times_in(text, now.date())):
        return None
    clock = time.fromisoformat(due.time) if due.time else time(_HOURS.get(part[:1], _USUAL_HOUR))
    return datetime.combine(date.fromisoformat(due.day) if due.day else now.date(), clock, now.tzinfo)


def add(group: Group, wish: OwnReminder, now: int) -> OwnReminder:
    """Returns it with its number, and with the time at which it will come."""
    if tokens(wish.text) > MAX_FACT_TOKENS:
        raise InputError("The text is too long.", f"太长了，请写在 {MAX_FACT_TOKENS} 字以内")
    if without_credentials(wish.text) != wish.text:
        raise InputError("The text holds a credential.", "里面像是有密码、证件号或卡号，请去掉再设")
    with group.store.writing() as transaction:
        marks = group.journal.marks()
        if wish.member in marks.opted_out or marks.erases(wish.member, wish.said_at):
            raise InputError("You have asked not to be recorded.", "你要求过不被记录，所以没法保存提醒")
        if wish.record in marks.recalled:
            raise InputError("The message was recalled.", "这条消息撤回了，没有设提醒")
        at = _time_of(group.settings, transaction, wish, now)
        if at <= now:
            raise InputError("That time has passed.", "这个时间已经过了，请写一个之后的时间，比如 半小时后")
        if at > now + _FURTHEST:
            raise InputError("That is too far ahead.", "只能设一年以内的提醒")
        own = [row for row in transaction.load_all(OwnReminder) if row.member == wish.member]
        twin = next((row for row in own if (row.at, row.text, row.fact) == (wish.at, wish.text, wish.fact)), None)
        if not twin and len(own) >= PER_MEMBER:
            raise InputError("Too many reminders.", f"每人最多设 {PER_MEMBER} 个提醒，先取消一些吧")
        taken = {row.number for row in own}
        wish = structs.replace(wish, number=twin.number if twin else next(n for n in count(1) if n not in taken))
        transaction.save(wish)
    return structs.replace(wish, at=at)


def of_member(group: Group, member: str, now: int) -> list[OwnReminder]:
    """Soonest first, each with the time at which it will come."""
    with group.store.reading() as reader:
        rows, marks = reader.load_all(OwnReminder), group.journal.marks()
        own = [row for row in rows if row.member == member and is_wanted(reader, row, marks)]
        timed = [structs.replace(row, at=_time_of(group.settings, reader, row, now)) for row in own]
    return sorted(timed, key=lambda row: row.at)


def cancel(group: Group, member: str, numbers: list[int] | None) -> int:
    """None stands for all. Returns how many there were."""
    with group.store.writing() as transaction:
        own = {row.number: row for row in transaction.load_all(OwnReminder) if row.member == member}
        if missing := [number for number in numbers or () if number not in own]:
            raise InputError("No such reminder.", f"你没有第 {missing[0]} 个提醒")
        chosen = set(numbers or own)
        for number in chosen:
            transaction.remove(own[number])
    return len(chosen)


def cancel_recalled(workspace: Workspace, member: str, message_id: str) -> None:
    """For a request that no journal holds, such as one made in private."""
    if workspace.has_database and message_id:
        table = tables.own_reminders
        with workspace.database.reading() as connection:
            query = sa.select(table.c.group_id, table.c.number).filter_by(member=member, message_id=message_id)
            found = connection.execute(query).all()
        for group_id, number in found:
            with workspace.group(group_id).bookkeeping.writing() as transaction:
                transaction.remove(OwnReminder(member, number))
            workspace.database.purge()


def groups_owing(workspace: Workspace, now: int) -> list[str]:
    if not workspace.has_database:
        return []
    table = tables.own_reminders
    query = sa.select(table.c.group_id).where(table.c.at <= now, table.c.failures < MOST_TRIES).distinct()
    with workspace.database.reading() as connection:
        today = str(workspace.today(now))
        return [
            group_id
            for group_id in sorted(connection.scalars(query).all())
            if workspace.serves(group_id) and _ripe(workspace.settings, Reader(connection, group_id, today), now)
        ]


def take(group: Group, now: int) -> list[tuple[OwnReminder, Fact | None]]:
    """One member's that are due, with their to-dos. They are removed before they are sent."""
    with group.store.writing() as transaction:
        ripe, marks = [], group.journal.marks()
        for row in _ripe(group.settings, transaction, now):
            if is_wanted(transaction, row, marks):
                ripe.append(row)
            else:
                transaction.remove(row)
        own = [row for row in ripe if row.member == ripe[0].member]
        for row in own:
            transaction.remove(row)
        return [(row, transaction.fact(reader_of(row), row.fact)) for row in own]


def give_back(group: Group, refused: list[OwnReminder], now: int) -> None:
    with group.store.writing() as transaction:
        marks = group.journal.marks()
        for row in refused:
            if is_wanted(transaction, row, marks):
                taken = {other.number for other in transaction.load_all(OwnReminder) if other.member == row.member}
                number = next(n for n in count(row.number) if n not in taken)
                transaction.save(structs.replace(row, number=number, failures=row.failures + 1, failed_at=now))


def _ripe(settings: Settings, reader: Reader, now: int) -> list[OwnReminder]:
    """One that seems over a week late is held back, since the clock may be wrong."""
    return [
        row
        for row in reader.load_all(OwnReminder)
        if row.failures < MOST_TRIES
        and may_retry(row.failures, row.failed_at, now)
        and now - LEAP < _time_of(settings, reader, row, now) <= now
    ]


def _time_of(settings: Settings, reader: Reader, row: OwnReminder, now: int) -> int:
    """One that follows its to-do comes when the group would be told, or else halfway to the deadline."""
    fact = None if row.at else reader.fact(reader_of(row), row.fact)
    if not fact or not fact.due:
        return row.at
    local = datetime.fromtimestamp(now, settings.zone)
    usual = usual_time(settings, reader.load(GroupSettings()), local)
    slot = slot_of(Due(fact.due, fact.due_time), fact.text, usual, local)
    opens, closes = int(slot.opens.timestamp()), int(slot.closes.timestamp())
    halfway = (row.said_at + closes) // 120 * 60
    return opens if opens > row.said_at else max(halfway, closes - 3600) if slot.is_timed else halfway
