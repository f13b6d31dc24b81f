"""What a recap says. It is read from the journal and the index just before it is shown, so tombstones apply."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from msgspec import structs

from ...errors import EvidenceError
from ...journal.audience import Audience
from ...journal.clocks import DAY
from ...journal.marks import CLOCK_SLACK
from ...journal.records import ANONYMOUS, READABLE, Record
from ...journal.roster import Roster
from ...journal.window import Window
from ...language.kinds import FactKind
from ...language.markup import mention
from ...language.text import tokens
from ...memory.facts import GROUP, Fact
from ...memory.ticks import doers, is_for, ticked_by
from ...memory.workspace import Group
from ...packet.clean import is_bot, is_small_talk
from ...packet.commands import is_command
from ...packet.rows import Snapshot
from ...search import topic_index
from ...search.topic_index import Period, Topic
from .changes import with_changes
from .summaries import notices_in, topic_of, words_of
from .topic_packet import build_topic_packet

FEW_MESSAGES = 4
"""Fewer than this are quicker to read than a summary of them."""
_PAGE = 4, 6, 6
"""Mentions, notices and topics."""
_TASKS, _KEY_LINES, _SLIGHT_TOKENS, MAX_ORIGINALS = 3, 2, 3.5, 15


class Recap(NamedTuple):
    """One page."""

    window: Window
    messages: int
    tasks: Sequence[Fact]
    mentions: Sequence[Topic]
    notices: Sequence[Topic]
    topics: Sequence[Topic]
    told: int
    """How many items the earlier pages had."""
    left_out: int
    roster: Roster
    failure: EvidenceError | None = None

    @property
    def items(self) -> list[Topic]:
        """In the order of their numbers."""
        return [*self.mentions, *self.notices, *self.topics]


def talk_in(records: Iterable[Record], snapshot: Snapshot) -> Iterator[Record]:
    """What members said to each other, as far as it may be shown."""
    by_bot = cache(partial(is_bot, snapshot=snapshot))
    return (record for record in records if _is_talk(record) and not by_bot(record.user) and snapshot.shows(record))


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
    told: Sequence[Collection[str]] = (),
    pages: int = 1,
) -> Recap:
    """`told` holds the records of each item on earlier pages, so none is skipped if the index has changed since."""
    member, snapshot = audience.member, group.snapshot(audience)
    facts = group.facts(audience, [GROUP, member])
    # The day before has what is replied to. The day after has changes that no run may have read yet.
    around = list(Window(max(window.since - DAY, 0), window.end + DAY).read(group.journal))
    since = list(talk_in((record for record in around if record.time >= window.since), snapshot))
    talk = [r for r in since if window.holds(r) and (r.user, r.time) != (member, window.since)]
    periods = topic_index.periods(group, window.since, talk[-1].time) if talk else []
    periods += [period for period in unkept if period.stands(snapshot.marks, snapshot.ignored)]
    ids, covered = {record.id for record in talk}, {record for period in periods for record in period.covered}
    found = [topic for period in periods for topic in period.topics if not ids.isdisjoint(topic.records)]
    # A short window may hold none of its day's topics.
    found += _key_lines([record for record in talk if not found or record.id not in covered], snapshot)
    mentions = _mentions(member, talk, around, snapshot.roster) if member else []
    mentioning = {topic.records[-1] for topic in mentions[: _PAGE[0]]}
    found = [topic for topic in found if topic.title or not mentioning.issuperset(topic.records)]
    notices = sorted((topic for topic in found if topic.is_notice), key=lambda t: (not t.by_admin, -t.last))
    topics = sorted((topic for topic in found if not topic.is_notice), key=lambda topic: -topic.messages)
    parts = [[topic for topic in part if originals_of(topic) not in told] for part in (mentions, notices, topics)]
    shown = [sorted(part[: size * pages], key=lambda t: t.first) for part, size in zip(parts, _PAGE, strict=True)]
    marked = iter(with_changes(group, [topic for part in shown for topic in part], since))
    mentions, notices, topics = ([next(marked) for _ in part] for part in shown)
    tasks = _tasks(group, member, facts, window) if member and not told else []
    messages, left_out = sum(r.kind != "reading" for r in talk), sum(map(len, parts)) - sum(map(len, shown))
    return Recap(window, messages, tasks, mentions, notices, topics, len(told), left_out, snapshot.roster)


def originals_of(topic: Topic) -> tuple[str, ...]:
    return (*topic.records, *topic.around)


def _is_talk(record: Record) -> bool:
    is_members = record.kind in READABLE and record.kind != "self" and record.user != ANONYMOUS
    return is_members and not record.command and not is_command(record.text)


def _key_lines(records: Sequence[Record], snapshot: Snapshot) -> list[Topic]:
    """Topics without a model: each notice, and the most telling lines of each conversation."""
    packet = build_topic_packet(records, snapshot)
    lines, topics = packet.lines, notices_in(packet)
    for talk in packet.conversations:
        others = [n for n in talk.lines if not lines[n].is_notice and tokens(lines[n].text) >= _SLIGHT_TOKENS]
        if best := sorted([n for n in others if not is_small_talk(lines[n].text)][:_KEY_LINES]):
            topic = topic_of(packet, best)
            following = [r.id for r in talk.records if r.time >= topic.first and r.id not in topic.records]
            around = tuple(following[: max(MAX_ORIGINALS - len(topic.records), 0)])
            topics.append(structs.replace(topic, around=around, messages=len(talk.records)))
    return topics


def _mentions(member: str, talk: Sequence[Record], around: Sequence[Record], roster: Roster) -> list[Topic]:
    """Others' messages that mention the member or reply to them: the latest first, but small talk last."""
    own = {record.message_id: record.id for record in around if record.user == member and record.message_id}
    others = (record for record in reversed(talk) if record.user != member and record.kind != "reading")
    found = [r for r in others if r.reply_to in own or mention(member) in roster.link_typed(r.text)]
    return [
        Topic(
            title="",
            text=words_of([record]).removeprefix(mention(member)).strip() or "@了你",
            first=record.time,
            last=record.time,
            participants=(record.user,),
            records=(record.id,),
            around=tuple(filter(None, [own.get(record.reply_to)])),
        )
        for record in sorted(found, key=lambda record: is_small_talk(record.text.replace(mention(member), "")))
    ]


def _tasks(group: Group, member: str, facts: Sequence[Fact], window: Window) -> list[Fact]:
    """The member's open to-dos that are new in the window, or due by the day after it."""
    soon = (group.workspace.today(window.until) + timedelta(1)).isoformat()
    todos = [fact for fact in facts if fact.kind == FactKind.TODO and is_for(fact, member)]
    ticked, moment = ticked_by(group.store, member, todos), datetime.fromtimestamp(window.until, group.settings.zone)
    own = [fact for fact in todos if fact.number not in ticked and (doers(fact) or not fact.is_overdue(moment))]
    timely = [fact for fact in own if window.since <= fact.said_at <= window.until or "" < fact.due <= soon]
    return sorted(timely, key=lambda fact: fact.due or "~")[:_TASKS]
