"""Reminders: a member's own, which only they see, and those in the group, for everyone or for the members whom they mention.

One that repeats is a row with a rule, which is never sent. At each of its times it queues a post that is.
"""

from datetime import datetime
from itertools import count

from msgspec import structs

from ..errors import InputError
from ..journal.audience import ANYONE
from ..journal.clocks import DAY
from ..journal.marks import Marks
from ..journal.records import LAST_SECOND
from ..language.confidences import is_confidence
from ..language.dates.moments import Due
from ..language.dates.repeats import Repeat
from ..language.dates.requests import Timing
from ..language.masking import without_credentials
from ..language.subjects import Forbidden
from ..language.text import tokens
from ..memory import tables
from ..memory.facts import MAX_FACT_TOKENS
from ..memory.rows import GroupSettings, Post
from ..memory.store import Reader
from ..memory.workspace import PRIVATE, Group, Workspace
from ..settings import Settings
from ..system.deferred import sa
from .contents import spoken_moment, subject_of
from .due import slot_of, usual_time
from .posts import KEPT_SECONDS, Composed, Occasion, is_wanted, new_id, queue, reader_of

MOST = 20
"""For each member, and for the group."""
FIRST_OF_GROUP = 101
"""The group's are numbered from here, so that one list holds both."""
MOST_FOR_OTHERS = 3
"""For one who is no admin: the members in one reminder, and such reminders that wait or went within a day."""
_LATE_SECONDS = 600
_FURTHEST = 366 * DAY
_GROUP_SECONDS, _REPEAT_SECONDS = 3 * 3600, 12 * 3600
"""How late one for the group, and one that comes again anyway, is still worth sending."""


def add(group: Group, wish: Post, now: int) -> Post:
    """`wish` has the request, the time, and the words or the fact. Returns it with its number, and when it will come.

    If it has a number, it takes the place of that reminder. One that replies to its request is a plain member's for others.
    """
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
        if not wish.recipient and (is_confidence(wish.text) or not _may_go(transaction, wish, marks)):
            raise InputError("It is held back.", "这像是私密的事，或者本群不记的话题，所以不能提醒全群")
        at = time_of(group.settings, transaction, wish, now)
        if at <= now:
            raise InputError("That time has passed.", "这个时间已经过了，请写一个之后的时间，比如 半小时后")
        if at > now + _FURTHEST:
            raise InputError("That is too far ahead.", "只能设一年以内的提醒")
        key = wish.at, wish.text, wish.fact, wish.rule, wish.mentions
        for row in _standing(transaction, wish.recipient):
            is_twin = (row.at, row.text, row.fact, row.rule, row.mentions) == key and row.member == wish.member
            if is_twin or row.number == wish.number:
                transaction.remove(row)
                wish = structs.replace(wish, number=wish.number or row.number)
        _check_room(transaction, wish, now)
        taken = {row.number for row in _standing(transaction, wish.recipient)}
        free = next(number for number in count(1 if wish.recipient else FIRST_OF_GROUP) if number not in taken)
        wish = structs.replace(wish, id=new_id(), number=wish.number or free)
        wish.lasts = _GROUP_SECONDS if not wish.recipient else _REPEAT_SECONDS if wish.rule else KEPT_SECONDS
        wish.is_private = wish.is_private or group.id.startswith(PRIVATE)
        transaction.save(wish)
    group.workspace.on_post()
    return structs.replace(wish, at=at)


def _check_room(reader: Reader, wish: Post, now: int) -> None:
    """Members' reminders for others are counted apart, so that they cannot take the admins' room."""
    if (
        len({row.number for row in _standing(reader, wish.recipient) if bool(row.reply_to) == bool(wish.reply_to)})
        >= MOST
    ):
        raise InputError(
            "Too many reminders.", f"{'每人' if wish.recipient else '每个群'}最多设 {MOST} 个提醒，先取消一些吧"
        )
    if wish.reply_to:
        own = (
            row for row in reader.load_all(Post) if (row.kind, row.member) == ("reminder", wish.member) and row.reply_to
        )
        recent = sum(row.state != "sent" or row.tried_at > now - DAY for row in own)
        if wish.rule or len(wish.mentions.split()) > MOST_FOR_OTHERS or recent >= MOST_FOR_OTHERS:
            limits = f"不能重复，一次最多 {MOST_FOR_OTHERS} 人，一天最多 {MOST_FOR_OTHERS} 个"
            raise InputError("Too many reminders.", f"提醒别人{limits}。更多的请管理员来设")


def _may_go(reader: Reader, row: Post, marks: Marks) -> bool:
    is_allowed = row.recipient or ANYONE.sees_words(row.text, Forbidden(reader.load(GroupSettings()).never))
    return bool(is_allowed) and is_wanted(reader, row, marks)


def listed(group: Group, recipient: str, now: int) -> list[Post]:
    """A member's, or the group's. Soonest first, each with the time at which it will next come."""
    with group.store.reading() as reader:
        marks, rows = group.journal.marks(), dict[int, Post]()
        for row in sorted(_standing(reader, recipient), key=lambda row: (bool(row.rule), row.at)):
            if _may_go(reader, row, marks):  # A series shows how its last post fared.
                at = time_of(group.settings, reader, row, now)
                rows[row.number] = structs.replace(row, at=at, state=rows.get(row.number, row).state)
    return sorted(rows.values(), key=lambda row: (row.at, row.number))


def cancel(group: Group, rows: list[Post]) -> None:
    with group.store.writing() as transaction:
        for row in rows:
            for post in _standing(transaction, row.recipient):
                if post.number == row.number:
                    transaction.remove(post)


def repeat_of(group: Group, row: Post) -> Repeat | None:
    timing = Timing.exact(row.rule, datetime.fromtimestamp(row.at, group.settings.zone))
    return timing.repeat if timing else None


def advance(group: Group, series: Post, now: int) -> None:
    """Queue the post that is due, unless it is too late by now, and move on to the next time."""
    zone = group.settings.zone
    with group.bookkeeping.writing() as transaction:
        row = transaction.load(Post(series.id, series.kind))
        if not row.rule:
            return  # It has just been cancelled.
        due, coming = (Timing.exact(row.rule, datetime.fromtimestamp(at, zone)) for at in (now - row.lasts, now))
        if due and max(row.at, now - row.lasts) <= (at := int(due.at.timestamp())) <= now:
            post = structs.replace(row, id=f"{row.id}-{at}", at=at, rule="", tried_at=0)
            transaction.save(transaction.load(post))
        at = int(coming.at.timestamp()) if coming else 0
        # Whoever has left the group could not cancel it. An ended one stays a while, in case the clock was wrong.
        is_over = at <= now or row.recipient in group.journal.roster().left
        row.state, row.retry_at = ("sent", LAST_SECOND) if is_over else ("waiting", 0)
        transaction.save(structs.replace(row, at=row.at if is_over else at, tried_at=now))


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
        if not _may_go(reader, post, group.journal.marks()):
            return None
        fact = reader.fact(reader_of(post, standing), post.fact)
    if post.fact and (not fact or standing == "absent" or post.member in group.journal.roster().left):
        return None
    # While QQ will not say that they are still a member, they get only words that they have seen.
    is_withheld = fact and standing == "unknown" and fact.said_at > post.said_at
    about = f"第 {post.fact} 条快到时间了" if is_withheld else subject_of(group, post, fact, now)
    if post.reply_to and not fact:  # The group hears no member's words from the bot.
        about = f"{group.journal.roster().name_of(post.member)}让我这时候提醒你，事情见引用的消息"
    is_late = post.at < now - _LATE_SECONDS
    apology = f"（本该在{spoken_moment(group, post.at, now)} 提醒{'你' if post.recipient or post.mentions else '大家'}，抱歉晚了）"
    return Composed(f"【提醒】{about}" + apology * is_late)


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


def _standing(reader: Reader, recipient: str) -> list[Post]:
    """One that may not have arrived stays in the list."""
    rows = reader.load_all(Post)
    return [row for row in rows if (row.kind, row.recipient) == ("reminder", recipient) and row.state != "sent"]
