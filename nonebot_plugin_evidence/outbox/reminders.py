"""Reminders that members ask for. Only the member ever sees one."""

import re
from datetime import date, datetime, time
from itertools import count

import sqlalchemy as sa
from msgspec import structs

from ..errors import InputError
from ..journal.clocks import DAY
from ..language.dates import times_in
from ..language.dates.hours import delays_in
from ..language.dates.moments import Due, part_of_day, typed_due, without_moment
from ..language.markup import MENTION
from ..language.masking import one_line, without_credentials
from ..language.text import tokens
from ..memory import tables
from ..memory.facts import MAX_FACT_TOKENS, Fact
from ..memory.rows import GroupSettings, Post
from ..memory.store import Reader
from ..settings import Settings
from ..workspace import PRIVATE, Group, Workspace
from .contents import spoken_moment
from .posts import KEPT_SECONDS, Composed, Occasion, is_wanted, new_id, queue, reader_of
from .timing import slot_of, usual_time
from .wording import subject_of

PER_MEMBER = 20
_LATE_SECONDS = 600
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


def add(group: Group, wish: Post, now: int) -> Post:
    """`wish` has the request, the time, and the words or the fact. Returns it with its number, and when it will come."""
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
        at = time_of(group.settings, transaction, wish, now)
        if at <= now:
            raise InputError("That time has passed.", "这个时间已经过了，请写一个之后的时间，比如 半小时后")
        if at > now + _FURTHEST:
            raise InputError("That is too far ahead.", "只能设一年以内的提醒")
        own = _own(transaction, wish.member)
        twin = next((row for row in own if (row.at, row.text, row.fact) == (wish.at, wish.text, wish.fact)), None)
        if not twin and len(own) >= PER_MEMBER:
            raise InputError("Too many reminders.", f"每人最多设 {PER_MEMBER} 个提醒，先取消一些吧")
        free = next(number for number in count(1) if all(number != row.number for row in own))
        wish = structs.replace(wish, id=twin.id if twin else new_id(), number=twin.number if twin else free)
        wish.lasts, wish.is_private = KEPT_SECONDS, wish.is_private or group.id.startswith(PRIVATE)
        transaction.save(wish)
    group.workspace.on_post()
    return structs.replace(wish, at=at)


def of_member(group: Group, member: str, now: int) -> list[Post]:
    """Soonest first, each with the time at which it will come."""
    with group.store.reading() as reader:
        marks = group.journal.marks()
        own = [row for row in _own(reader, member) if is_wanted(reader, row, marks)]
        timed = [structs.replace(row, at=time_of(group.settings, reader, row, now)) for row in own]
    return sorted(timed, key=lambda row: (row.at, row.number))


def cancel(group: Group, member: str, numbers: list[int] | None) -> int:
    """None stands for all. Returns how many there were."""
    with group.store.writing() as transaction:
        own = {row.number: row for row in _own(transaction, member)}
        if missing := [number for number in numbers or () if number not in own]:
            raise InputError("No such reminder.", f"你没有第 {missing[0]} 个提醒")
        chosen = set(numbers or own)
        for number in chosen:
            transaction.remove(own[number])
    return len(chosen)


def cancel_recalled(workspace: Workspace, scope: str, member: str, message_id: str) -> None:
    """For a request that no journal holds, such as one made in private. An id counts only within its own chat."""
    if workspace.has_database and message_id:
        table = tables.outbox
        where = table.c.is_private if scope.startswith(PRIVATE) else ~table.c.is_private & (table.c.group_id == scope)
        query = sa.select(table.c.group_id, table.c.id).where(where).filter_by(member=member, message_id=message_id)
        with workspace.database.reading() as connection:
            found = connection.execute(query).all()
        for group_id, post_id in found:
            with workspace.group(group_id).bookkeeping.writing() as transaction:
                transaction.remove(Post(post_id, "reminder"))
            workspace.database.purge()


def compose(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    now, standing = occasion.now, occasion.standing
    with group.store.reading() as reader:
        if not is_wanted(reader, post, group.journal.marks()):
            return None
        fact = reader.fact(reader_of(post, standing), post.fact)
    if post.fact and (not fact or standing == "absent" or post.member in group.journal.roster().left):
        return None
    # While QQ will not say that they are still a member, they get only words that they have seen.
    is_withheld = fact and standing == "unknown" and fact.said_at > post.said_at
    about = f"第 {post.fact} 条快到时间了" if is_withheld else subject_of(group, post, fact, now)
    is_late = post.at < now - _LATE_SECONDS
    return Composed(f"【提醒】{about}" + f"（本该在{spoken_moment(group, post.at, now)} 提醒你，抱歉晚了）" * is_late)


def tell_in_group(group: Group, refused: Post, now: int) -> None:
    """Mention a member whom their reminder did not reach, without its words, and once an hour at most."""
    if refused.recipient and not refused.is_private:
        text = "你设的提醒到时间了，但我私聊不了你。加我为好友后会补发，也可以发 §记忆 提醒 查看。"
        note = Post(f"missed-{refused.member}-{now // 3600}", "note", at=now, text=text, mentions=refused.member)
        note.member, note.said_at, note.record, note.account = (
            refused.member,
            refused.said_at,
            refused.record,
            refused.account,
        )
        queue(group, note)


def time_of(settings: Settings, reader: Reader, row: Post, now: int) -> int:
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


def _own(reader: Reader, member: str) -> list[Post]:
    """One that may not have arrived stays in the list."""
    return [
        row for row in reader.load_all(Post) if (row.kind, row.member) == ("reminder", member) and row.state != "sent"
    ]
