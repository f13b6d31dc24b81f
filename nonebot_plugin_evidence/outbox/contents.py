"""What a card or a digest says. It is read from the store just before it is shown, so tombstones apply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import NamedTuple

from ..answers.recap.contents import Recap
from ..answers.recap.wording import people
from ..dream.notes import OP_NAMES
from ..dream.run import members_messages
from ..journal.audience import ANYONE, Audience
from ..journal.roster import Roster
from ..language.dates.writing import pin, spoken_day, weekday_of
from ..language.kinds import FactKind
from ..language.overlap import share_from
from ..language.text import clip, stamp
from ..memory.facts import GROUP, MINOR_OPS, Change, Fact, Op
from ..memory.rows import Post
from ..memory.runs import PacketRun
from ..memory.store import Reader
from ..memory.ticks import is_shared
from ..memory.view import FactView, as_of_now, author_name, until_note
from ..memory.workspace import PRIVATE, Group
from ..search.topic_index import Topic

TODOS_SHOWN = 5
_SAME_NOTICE = 0.7
_CHANGES_SHOWN = 8
_ITEM_TOKENS, _TOPIC_TOKENS = 60, 70


class News(NamedTuple):
    op: Op
    fact: Fact
    """As it reads now."""


class Item(NamedTuple):
    number: int
    """The fact's. A topic has 0."""
    tag: str
    text: str
    who: str
    """Whose fact it is, or who stated one of the group's."""
    note: str = ""
    when: str = ""
    """The day and the time, as a person would write them."""
    sentence: str = ""
    """The text with its date in it."""
    is_shared: bool = False


@dataclass(frozen=True)
class Card:
    title: str
    period: str
    scanned: int
    kept: int
    applied: int
    refused: int
    changes: Sequence[Item]
    decisions: Sequence[Item]
    todos: Sequence[Item]
    topics: Sequence[Item] = ()
    topics_note: str = ""
    """Why some are missing."""
    has_news: bool = False
    """One of the to-dos is new or changed."""
    is_digest: bool = False
    """It is for members, and says nothing of how the run went."""


def news_of(group: Group, audience: Audience, changes: Sequence[Change], now: int) -> list[News]:
    """One entry per fact, without whatever was recalled, erased or deleted since the changes were made."""
    if not changes:
        return []
    with group.store.reading() as reader:
        return _news(reader, audience, reader.changes("id", [change.id for change in changes]))


def run_card(group: Group, audience: Audience, packets: Sequence[PacketRun], news: Sequence[News], now: int) -> Card:
    period = f"{stamp(now, group.settings.zone)} {weekday_of(group.workspace.today(now))}"
    facts = group.facts(audience, None if group.id.startswith(PRIVATE) else [GROUP])
    return _card(group, "记忆整理", period, packets, news, facts, now)


def digest_card(group: Group, since: int, now: int) -> Card:
    """Nobody asked for it, so it holds only the group's own facts. Members' profiles appear only as a count."""
    facts, zone = group.facts(ANYONE, [GROUP]), group.settings.zone
    with group.store.reading() as reader:
        packets = [packet for packet in reader.packets() if since < packet.started_at <= now]
        # A review only tidies what was told before.
        reviews = {packet.name for packet in packets if packet.origin == "review"}
        packets = [packet for packet in packets if packet.name not in reviews]
        changes = (change for change in reader.changes("subject", [GROUP]) if change.packet not in reviews)
        news = _news(reader, ANYONE, (change for change in changes if since < change.made_at <= now))
    local, roster = datetime.fromtimestamp(now, zone), group.journal.roster()
    moment = (f"{local:%Y-%m-%d}", f"{local:%H:%M}")
    coming = [fact for fact in facts if _deadline(fact) >= moment and (fact.due or fact.kind == FactKind.TODO)]
    coming.sort(key=_deadline)
    listed = {fact.number for fact in coming[:TODOS_SHOWN]}
    # Each fact is named once, and what is over already is no news.
    others = [n for n in news if n.fact.number not in listed and (n.op == "close" or _deadline(n.fact) >= moment)]
    has_news = bool(listed & {entry.fact.number for entry in news})
    period = f"{local.month}月{local.day}日 {weekday_of(local)}"
    card = _card(group, "记忆早报", period, packets, others, [], now)
    return replace(card, todos=[todo_item(fact, roster, local) for fact in coming], has_news=has_news, is_digest=True)


def with_topics(group: Group, card: Card, recap: Recap, now: int) -> Card:
    """Announcements and summaries. Unasked, the bot does not repeat a member's casual lines."""
    zone, local = group.settings.zone, datetime.fromtimestamp(now, group.settings.zone)
    topics = [
        Item(
            0,
            "通知" if topic.is_notice else stamp(topic.first, zone, "%H:%M"),
            as_of_now(
                "：".join(filter(None, (topic.title, topic.text + topic.change))), topic.first, recap.roster, local
            ),
            people(topic, recap.roster),
        )
        for topic in recap.items
        if topic.title or (topic.by_admin and not _is_remembered(group, topic))
    ]
    note = f"话题没能整理完：{recap.failure.chinese}" if recap.failure else ""
    return replace(card, topics=topics, topics_note=note)


def todo_item(fact: Fact, roster: Roster, now: datetime) -> Item:
    item = _item(fact, "未定", roster, now)
    item = item._replace(sentence=FactView(roster, now).dated(fact), is_shared=is_shared(fact))
    if not fact.due:
        return item
    tag = "逾期" if fact.is_overdue(now) else "今天" if fact.due == now.date().isoformat() else fact.due[5:]
    clock, text = FactView(roster, now).under_its_day(fact)
    return item._replace(tag=tag, text=text, when=spoken_day(date.fromisoformat(fact.due), now.date(), clock))


def spoken_moment(group: Group, moment: int, now: int) -> str:
    """Always with the weekday, as it confirms what was understood."""
    local = datetime.fromtimestamp(moment, group.settings.zone)
    spoken = spoken_day(local.date(), group.workspace.today(now), f"{local:%H:%M}")
    return spoken.replace("今天 ", f"今天（{weekday_of(local)}）")


def _is_remembered(group: Group, notice: Topic) -> bool:
    """Then the digest's other sections tell it as it stands now, or it is over."""
    with group.store.reading() as reader:
        changes = reader.citing("record", notice.records)
    learnt = " ".join(change.text for change in changes if change.subject == GROUP and not change.revoked)
    said = pin(notice.text.replace("@全体成员", ""), group.workspace.today(notice.first), FactKind.TODO)
    return bool(learnt) and share_from(said, learnt) >= _SAME_NOTICE


def _deadline(fact: Fact) -> tuple[str, str]:
    return fact.due or "~", fact.due_time or "24:00"


def _news(reader: Reader, audience: Audience, changes: Iterable[Change]) -> list[News]:
    ops: dict[int, Op] = {}
    for change in (change for change in changes if not change.revoked):
        earlier = ops.get(change.fact)
        is_minor = earlier and (change.op in MINOR_OPS or (earlier, change.op) == ("add", "update"))
        if not is_minor:
            ops[change.fact] = change.op
    facts = filter(None, (reader.fact(audience, number) for number in ops))
    return [News(ops[fact.number], fact) for fact in facts if fact.state != "withdrawn"]


def _card(
    group: Group,
    title: str,
    period: str,
    packets: Sequence[PacketRun],
    news: Sequence[News],
    facts: Sequence[Fact],
    now: int,
) -> Card:
    roster, local = group.journal.roster(), datetime.fromtimestamp(now, group.settings.zone)
    done = [packet for packet in packets if packet.status == "done"]
    decisions = sorted((fact for fact in facts if fact.kind == FactKind.DECISION), key=lambda fact: -fact.said_at)
    todos = sorted((fact for fact in facts if fact.kind == FactKind.TODO), key=_deadline)
    group_first = sorted((entry for entry in news if entry.op not in MINOR_OPS), key=lambda e: e.fact.subject != GROUP)
    return Card(
        title,
        period,
        scanned=sum(members_messages(packet.scanned, packet.details.dropped) for packet in done),
        kept=sum(packet.kept for packet in done),
        applied=sum(packet.applied for packet in done),
        refused=sum(len(packet.details.refusals) for packet in done),
        changes=[_item(fact, OP_NAMES[op], roster, local, fact.kind) for op, fact in group_first],
        decisions=[_item(fact, stamp(fact.said_at, group.settings.zone, "%m-%d"), roster, local) for fact in decisions],
        todos=[todo_item(fact, roster, local) for fact in todos],
    )


def _item(fact: Fact, tag: str, roster: Roster, now: datetime, note: str = "") -> Item:
    who = author_name(fact.speaker, roster)
    notes = (note, until_note(fact, now), "未确认" if fact.source == "builtin" else "")
    return Item(fact.number, tag, FactView(roster, now).text(fact), who, " · ".join(filter(None, notes)))


def digest_text(card: Card, command_prefix: str) -> str:
    topics = list(map(_topic_line, card.topics))
    changes = [f"#{item.number} 〔{item.tag}〕{clip(item.text, _ITEM_TOKENS)}" for item in card.changes]
    sections = (
        ("群里聊了什么", [*topics, *filter(None, [card.topics_note])]),
        ("接下来", _first(list(map(_line, card.todos)), TODOS_SHOWN) + _tick(card.todos[:TODOS_SHOWN], command_prefix)),
        ("群记忆的变化", _first(changes, _CHANGES_SHOWN)),
    )
    blocks = ["\n".join([f"{title}：", *lines]) for title, lines in sections if lines]
    return "\n\n".join([f"【{card.title}】{card.period}", *blocks])


def due_text(group: Group, facts: Sequence[Fact], now: int, command_prefix: str) -> str:
    roster, local = group.journal.roster(), datetime.fromtimestamp(now, group.settings.zone)
    items = [todo_item(fact, roster, local) for fact in facts]
    return "\n".join(["【记忆·待办提醒】", *map(_line, items), *_tick(items, command_prefix)])


def subject_of(group: Group, row: Post, fact: Fact | None, now: int) -> str:
    roster = group.journal.roster()
    if fact:
        return _line(todo_item(fact, roster, datetime.fromtimestamp(now, group.settings.zone)))
    return roster.with_names(row.text) or "你定的时间到了"


def _line(item: Item) -> str:
    return f"#{item.number} {item.sentence}"


def _topic_line(item: Item) -> str:
    text = clip(item.text, _TOPIC_TOKENS)
    return f"〔{item.tag}〕{text}" + ("" if item.who in text else f"（{item.who}）")


def _tick(items: Sequence[Item], command_prefix: str) -> list[str]:
    shared = [item.number for item in items if item.is_shared]
    return [f"自己做完了就发 {command_prefix}记忆 完成 {shared[0]}，不影响别人。"] if shared else []


def _first(lines: list[str], limit: int) -> list[str]:
    return lines[:limit] + ([f"……还有 {len(lines) - limit} 条"] if len(lines) > limit else [])
