"""What a recap says. It is read from the journal and the index just before it is shown, so tombstones apply."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from msgspec import structs

from ...errors import EvidenceError
from ...journal.audience import ANYONE, Audience
from ...journal.clocks import DAY
from ...journal.marks import CLOCK_SLACK
from ...journal.records import ANONYMOUS, READABLE, Record
from ...journal.roster import Roster
from ...journal.window import Window, said_order
from ...language import cues
from ...language.kinds import FactKind
from ...language.markup import mention
from ...language.notices import CHANGE_OF_PLAN
from ...language.repeating import GRAMMAR
from ...language.text import clip, letters, terms, tokens
from ...memory.facts import GROUP, Fact
from ...memory.ticks import doers, is_for, ticked_by
from ...memory.workspace import Group
from ...packet.clean import is_bot, is_small_talk
from ...packet.commands import is_command
from ...packet.rows import Snapshot
from ...search import topic_index
from ...search.outdated import outdated
from ...search.topic_index import Period, Topic
from .conversations import wording
from .summaries import notices_in, topic_of, words_of
from .topic_packet import build_topic_packet

FEW_MESSAGES = 4
"""Fewer than this are quicker to read than a summary of them."""
_PAGE = 4, 6, 6
"""Mentions, notices and topics."""
_TASKS, _KEY_LINES, _SLIGHT_TOKENS, MAX_ORIGINALS = 3, 2, 3.5, 15
# 聚餐改到周日; 我去不了了; 算了
_TAKES_BACK = re.compile(rf"(?![-→]){CHANGE_OF_PLAN.pattern}|不了\w{{0,4}}了|不\w{{0,2}}了\b|算了|作废|收回")
_PLAN = re.compile(rf"{cues.WHEN}|(?<!\w)我")
_BARE_LETTERS, _AFTERTHOUGHT_SECONDS, _QUOTE_TOKENS = 8, 600, 30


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


def with_changes(group: Group, topics: Sequence[Topic], talk: Sequence[Record]) -> list[Topic]:
    """The memory knows what a run has read. Of later `talk`, code can only point to a line that may take one back."""
    cited = {record for topic in topics for record in topic.records}
    known = outdated(group, cited, ANYONE.through_a_model().searching())
    by_id = {record.id: record for record in talk if record.id in cited}
    speakers = {record.user for record in by_id.values()}
    words = ((record, wording(record.text)) for record in reversed(talk) if record.user in speakers or record.by_admin)
    turns = [record for record, text in words if _TAKES_BACK.search(text) and not cues.QUESTION.search(text)]

    def change_of(topic: Topic) -> str:
        said = [by_id[record] for record in topic.records if record in by_id]
        # A summary already tells what changed within its own lines.
        said = list({record.user: record for record in said}.values()) if topic.title else said
        if note := next((known[record.id] for record in said if record.id in known), ""):
            return note
        later = next((turn for turn in turns if any(_takes_back(turn, one, topic) for one in said)), None)
        if not later or (topic.title and later.id in topic.records):
            return ""
        quote = f"{mention(later.user)}说：{clip(words_of([later]), _QUOTE_TOKENS)}"
        return "（先说的那句后来可能有变）" if later.id in topic.records else f"（后来可能有变，{quote}）"

    return [structs.replace(topic, change=change_of(topic)) for topic in topics]


def _takes_back(later: Record, said: Record, topic: Topic) -> bool:
    """Its speaker may, or for a notice any admin: in a reply, a bare afterthought, or words that share more than a day."""
    if said_order(later) <= said_order(said) or not (later.user == said.user or (later.by_admin and topic.is_notice)):
        return False
    plan = wording(said.text)
    first, second = (terms(re.sub(cues.WHEN, " ", text)) for text in (plan, wording(later.text)))
    shared = (term for term in first & second if not (term.isascii() or GRAMMAR.search(term)))
    is_bare = len(letters(later.text)) <= _BARE_LETTERS and later.time - said.time <= _AFTERTHOUGHT_SECONDS
    is_tied = later.reply_to == said.message_id if later.reply_to else is_bare and later.user == said.user
    return (is_tied or any(shared)) and (topic.is_notice or bool(_PLAN.search(plan) and not cues.QUESTION.search(plan)))
