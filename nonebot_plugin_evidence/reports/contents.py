"""What a card or a digest says. It is read from the store just before it is shown, so tombstones apply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ..dream.notes import OP_NAMES
from ..journal.roster import Roster
from ..language.text import stamp
from ..memory.facts import GROUP, Change, Fact, Op
from ..memory.profiles import author_name
from ..memory.runs import PacketRun
from ..memory.store import Reader
from ..recap.contents import Recap
from ..recap.wording import people
from ..workspace import Group

_WEEKDAYS = "一二三四五六日"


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


@dataclass(frozen=True)
class Card:
    title: str
    period: str
    scanned: int
    kept: int
    applied: int
    refused: int
    calls: int
    tokens: int
    changes: Sequence[Item]
    decisions: Sequence[Item]
    todos: Sequence[Item]
    topics: Sequence[Item] = ()
    topics_note: str = ""
    """Why some are missing."""

    @property
    def cost(self) -> str:
        cost = f"调用模型 {self.calls} 次，用了 {self.tokens:,} tokens" if self.calls else "整理时没有调用模型"
        return f"{cost}（不含话题摘要）" if self.topics else cost


def news_of(group: Group, changes: Sequence[Change], now: int) -> list[News]:
    """One entry per fact, without whatever was recalled, erased or deleted since the changes were made."""
    if not changes:
        return []
    with group.store.reading() as reader:
        return _news(reader, reader.changes("id", [change.id for change in changes]))


def run_card(group: Group, packets: Sequence[PacketRun], news: Sequence[News], now: int) -> Card:
    period = f"{stamp(now, group.settings.zone)} 周{_WEEKDAYS[group.workspace.today(now).weekday()]}"
    return _card(group, "记忆整理", period, packets, news, group.facts(), now)


def digest_card(group: Group, since: int, now: int) -> Card:
    """Nobody asked for it, so it holds only the group's own facts. Members' profiles appear only as a count."""
    facts, zone = group.facts([GROUP]), group.settings.zone
    with group.store.reading() as reader:
        packets = [packet for packet in reader.packets() if since < packet.started_at <= now]
        news = _news(reader, (change for change in reader.changes("subject", [GROUP]) if since < change.made_at <= now))
    period = " 至 ".join(stamp(moment, zone, "%m-%d %H:%M") for moment in (since, now))
    return _card(group, "记忆早报", period, packets, news, facts, now)


def with_topics(card: Card, recap: Recap, zone: ZoneInfo) -> Card:
    """Announcements and summaries. Unasked, the bot does not repeat a member's casual lines."""
    topics = [
        Item(
            0,
            "通知" if topic.is_notice else stamp(topic.first, zone, "%H:%M"),
            recap.roster.with_names("：".join(filter(None, (topic.title, topic.text)))),
            people(topic, recap.roster),
        )
        for topic in recap.items
        if topic.title or topic.by_admin
    ]
    note = f"话题没能整理完：{recap.failure.chinese}" if recap.failure else ""
    return replace(card, topics=topics, topics_note=note)


def todo_item(fact: Fact, roster: Roster, today: date) -> Item:
    if not fact.due:
        return _item(fact, "未定", roster)
    tag = "逾期" if fact.is_overdue(today) else "今天" if fact.due == today.isoformat() else fact.due[5:]
    return _item(fact, tag, roster, f"{fact.due[5:]} 到期" if tag == "逾期" else "")


def _news(reader: Reader, changes: Iterable[Change]) -> list[News]:
    ops: dict[int, Op] = {}
    for change in (change for change in changes if not change.revoked):
        earlier = ops.get(change.fact)
        is_minor = earlier and (change.op == "confirm" or (earlier, change.op) == ("add", "update"))
        if not is_minor:
            ops[change.fact] = change.op
    facts = filter(None, map(reader.fact, ops))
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
    roster, today = group.journal.roster(), group.workspace.today(now)
    done = [packet for packet in packets if packet.status == "done"]
    decisions = sorted((fact for fact in facts if fact.kind == "决策"), key=lambda fact: -fact.said_at)
    todos = sorted((fact for fact in facts if fact.kind == "待办"), key=lambda fact: fact.due or "~")
    group_first = sorted((entry for entry in news if entry.op != "confirm"), key=lambda e: e.fact.subject != GROUP)
    return Card(
        title,
        period,
        scanned=sum(packet.scanned for packet in done),
        kept=sum(packet.kept for packet in done),
        applied=sum(packet.applied for packet in done),
        refused=sum(len(packet.details.refusals) for packet in done),
        calls=sum(packet.calls for packet in packets),
        tokens=sum(packet.input_tokens + packet.output_tokens for packet in packets),
        changes=[_item(fact, OP_NAMES[op], roster, fact.kind) for op, fact in group_first],
        decisions=[_item(fact, stamp(fact.said_at, group.settings.zone, "%m-%d"), roster) for fact in decisions],
        todos=[todo_item(fact, roster, today) for fact in todos],
    )


def _item(fact: Fact, tag: str, roster: Roster, note: str = "") -> Item:
    who = author_name(fact.speaker, roster)
    notes = (note, "未确认" if fact.source == "builtin" else "")
    return Item(fact.number, tag, roster.with_names(fact.text), who, " · ".join(filter(None, notes)))
