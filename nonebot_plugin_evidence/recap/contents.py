"""What a recap says. It is read from the journal and the index just before it is shown, so tombstones apply."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

from msgspec import structs

from .. import topic_index
from ..audience import Audience
from ..errors import EvidenceError
from ..journal.clocks import DAY
from ..journal.marks import CLOCK_SLACK
from ..journal.records import ANONYMOUS, READABLE, Record, time_of
from ..journal.roster import Roster
from ..journal.window import Window
from ..language.markup import mention
from ..memory.facts import GROUP, Fact
from ..memory.ticks import doers, is_for, ticked_by
from ..packet.clean import is_bot, is_small_talk
from ..packet.commands import is_command
from ..packet.rows import Snapshot
from ..topic_index import Period, Topic
from ..workspace import Group
from .summaries import is_slight, notices_in, topic_of, words_of
from .topic_packet import build_topic_packet

FEW_MESSAGES = 4
"""Fewer than this are quicker to read than a summary of them."""
MAX_ORIGINALS = 15
_MENTIONS, _TASKS, _NOTICES, _TOPICS = 4, 3, 6, 6
_KEY_LINES = 2


@dataclass(frozen=True)
class Recap:
    window: Window
    messages: int
    tasks: Sequence[Fact]
    mentions: Sequence[Topic]
    notices: Sequence[Topic]
    topics: Sequence[Topic]
    left_out: int
    roster: Roster
    failure: EvidenceError | None

    @property
    def items(self) -> list[Topic]:
        """In the order of their numbers."""
        return [*self.mentions, *self.notices, *self.topics]


def talk_in(records: Iterable[Record], snapshot: Snapshot) -> Iterator[Record]:
    """What members said to each other, as far as it may be shown."""
    by_bot = cache(partial(is_bot, snapshot=snapshot))
    for record in filter(_is_talk, records):
        if not by_bot(record.user) and snapshot.shows(record):
            yield record


def missed_by(group: Group, member: str, now: int) -> Window:
    """Since the member last spoke. If that is over a day ago, the last 24 hours, and only then is `hours` set."""
    day = Window.last(24, now)
    spoke = [record.time for record in day.read(group.journal) if record.user == member and _is_talk(record)]
    return Window(spoke[-1], max(now, spoke[-1]) + CLOCK_SLACK) if spoke else day


def compose(
    group: Group,
    audience: Audience,
    window: Window,
    unkept: Sequence[Period] = (),
    failure: EvidenceError | None = None,
) -> Recap:
    member, snapshot = audience.member, group.snapshot(audience)
    facts = group.facts(audience, [GROUP, member]) if member else []
    talk = list(talk_in(window.read(group.journal), snapshot))
    while talk and talk[0].user == member and talk[0].time == window.since:
        del talk[0]  # Their own last words, with which the window opens.
    periods = topic_index.periods(group, window.since, talk[-1].time) if talk else []
    periods += [period for period in unkept if period.stands(snapshot.marks, snapshot.ignored)]
    ids, covered = {record.id for record in talk}, {record for period in periods for record in period.covered}
    found = [topic for period in periods for topic in period.topics if not ids.isdisjoint(topic.records)]
    # A short window may hold none of its day's topics.
    found += _key_lines([record for record in talk if not found or record.id not in covered], snapshot)

    mentions = _mentions(group, member, talk, snapshot) if member else []
    told = {record for topic in mentions[-_MENTIONS:] for record in topic.records}
    found = [topic for topic in found if topic.title or not told.issuperset(topic.records)]
    notices = sorted((topic for topic in found if topic.is_notice), key=lambda t: (not t.by_admin, -t.last))
    topics = sorted((topic for topic in found if not topic.is_notice), key=lambda topic: -topic.messages)
    shown = [
        sorted(part, key=lambda t: t.first) for part in (mentions[-_MENTIONS:], notices[:_NOTICES], topics[:_TOPICS])
    ]
    return Recap(
        window,
        sum(record.kind != "reading" for record in talk),
        tasks=_tasks(group, member, facts, window),
        mentions=shown[0],
        notices=shown[1],
        topics=shown[2],
        left_out=len(mentions) + len(found) - sum(map(len, shown)),
        roster=snapshot.roster,
        failure=failure,
    )


def originals(group: Group, audience: Audience, record_ids: Collection[str]) -> list[Record]:
    """Those that can still be shown."""
    times = [time_of(record) for record in record_ids]
    records = (record for record in Window(min(times), max(times)).read(group.journal) if record.id in record_ids)
    return list(talk_in(records, group.snapshot(audience)))


def _is_talk(record: Record) -> bool:
    is_members = record.kind in READABLE and record.kind != "self" and record.user != ANONYMOUS
    return is_members and not record.command and not is_command(record.text)


def _key_lines(records: Sequence[Record], snapshot: Snapshot) -> list[Topic]:
    """Topics without a model: each notice, and the most telling lines of each conversation."""
    if not records:
        return []
    packet = build_topic_packet(records, snapshot)
    lines, topics = packet.lines, list(notices_in(packet))
    for talk in packet.conversations:
        others = [n for n in talk.lines if not (lines[n].is_notice or is_slight(lines[n]))]
        if best := sorted(others[:_KEY_LINES]):
            said = [f"{mention(lines[n].records[0].user)}：{words_of(lines[n].records)}" for n in best]
            topic = topic_of(packet, best, "", "\n".join(said))
            following = talk.record_ids[talk.record_ids.index(topic.records[0]) :]
            around = tuple(dict.fromkeys([*topic.records, *following]))[:MAX_ORIGINALS]
            topics.append(structs.replace(topic, records=around, messages=talk.messages, is_excerpt=True))
    return topics


def _mentions(group: Group, member: str, talk: Sequence[Record], snapshot: Snapshot) -> list[Topic]:
    """Others' messages that mention the member or reply to them. Those that say something come last, and so stay."""
    if not talk:
        return []
    earlier = Window(max(talk[0].time - DAY, 0), talk[-1].time).read(group.journal)
    own = {record.message_id: record.id for record in earlier if record.user == member and record.message_id}
    found = [
        record
        for record in talk
        if record.user != member
        and record.kind != "reading"
        and (record.reply_to in own or mention(member) in snapshot.roster.link_typed(record.text))
    ]
    found.sort(key=lambda record: not is_small_talk(record.text.replace(mention(member), "")))
    return [
        Topic(
            title="",
            text=words_of([record]).removeprefix(mention(member)).strip() or "@了你",
            first=record.time,
            last=record.time,
            participants=(record.user,),
            records=tuple(filter(None, [own.get(record.reply_to), record.id])),
        )
        for record in found
    ]


def _tasks(group: Group, member: str, facts: Sequence[Fact], window: Window) -> list[Fact]:
    """The member's open to-dos that are new in the window, or due by the day after it."""
    soon = (group.workspace.today(window.until) + timedelta(1)).isoformat()
    todos = [fact for fact in facts if fact.kind == "待办"]
    ticked, moment = ticked_by(group.store, member, todos), datetime.fromtimestamp(window.until, group.settings.zone)
    own = [fact for fact in todos if is_for(fact, member) and fact.number not in ticked]
    own = [fact for fact in own if doers(fact) or not fact.is_overdue(moment)]
    timely = [fact for fact in own if window.since <= fact.said_at <= window.until or "" < fact.due <= soon]
    return sorted(timely, key=lambda fact: fact.due or "~")[:_TASKS]
