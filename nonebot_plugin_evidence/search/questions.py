"""Read what a question is after: a topic, and perhaps a speaker, a time or a kind of fact."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from ..language.kinds import FactKind
from ..language.masking import Masker
from ..language.vocabulary import lists_in
from .spans import AS_PRINTED, NamedSpan, Span, covering, periods_in, span_of
from .speakers import Speakers
from .words import key_of, normal, weighed, without_asking

_any = lists_in("questions")
_SAY = f"{_any('saying')}[到起]?"
# 说了什么, 聊过哪些, 咋说的, 的发言; what did … say
_FOR_WORDS = rf"{_SAY}[了过的]{{0,2}}是?些?(?:什么|啥|哪些)|(?:怎么|咋)(?:说|讲|回)|的(?:发言|消息|原话)|\bsay\b(?= about|\W*$| yesterday| today| last)"
_KINDS: dict[FactKind, str] = {
    FactKind.TODO: rf"{_any('待办')}|\bto-?dos?\b|\btasks?\b",
    FactKind.DECISION: rf"{_any('决策')}|[敲确商说]?定[了下]来?|\bdeci(?:ded?|sions?)\b",
    FactKind.PREFERENCE: rf"{_any('偏好')}|\bpreferences?\b",
}
_ANY_KIND = "|".join(_KINDS.values())
_ASKS_FOR_WORDS = re.compile(_FOR_WORDS, re.IGNORECASE)
_AFTER_PERSON = re.compile(rf"{_FOR_WORDS}|{_SAY}[了过的]|\bsaid\b|{_ANY_KIND}", re.IGNORECASE)
# 小王[都][关于发票]说了什么
_ADVERB = rf"\s|{_any('adverbs')}|(?:关于|对于?)[^\s,?]{{1,12}}?"
_LAST_ADVERB = re.compile(rf"(?:{_ADVERB})$")
_AND = re.compile(r"\s*(?:[和跟与、]|\band)\s*$")
# 昨天[谁]提到发票 asks about that day's talk. 4月30号的聚会 and 昨天说的聚会 may be settled on any day.
_TALK_FOLLOWS = re.compile(rf"(?:{_ADVERB}|谁|有人|大家|[我你]们|咱们){{0,6}}(?:{_FOR_WORDS}|{_SAY}[了过]|提到|定了)")
_TALK = re.compile(rf"{_SAY}天?|{_any('talk')}|\b{_any('talk_in_english')}\b", re.IGNORECASE)
_EMPTY_WORDS = re.compile(rf"{_any('empty')}|\b(?:i|my|we)\b", re.IGNORECASE)
_FOR_NUMBER = re.compile(rf"{_any('for_a_number')}|\bhow (?:many|much|long|old)\b", re.IGNORECASE)
_NAME_WEIGHT = 0.3
_MOST_VERBS, _LONGEST_NICKNAME = 8, 4


@dataclass(frozen=True)
class Query:
    text: str
    terms: Sequence[str] = ()
    """Other words that the answer may use."""
    speakers: Sequence[str] = ()
    """QQ numbers."""
    since: date | None = None
    until: date | None = None
    """The last day, which is included."""


@dataclass(frozen=True)
class Wanted:
    terms: dict[str, float]
    users: Collection[str] = ()
    span: Span | None = None
    """These two are favoured, unless they are marked as filters."""
    only_users: bool = False
    only_span: bool = False
    kind: FactKind | None = None
    has_topic: bool = True
    """Without one, it asks for whatever the filters leave."""
    asks_for_number: bool = False


def read_query(query: Query, speakers: Speakers, masker: Masker, now: datetime) -> Wanted:
    text = normal(masker.with_mentions(query.text))
    subjects, rest = _subjects(text, speakers, periods_in(text, now))
    named, rest = (alone, "") if (alone := speakers.called(text.strip())) else masker.members_in(rest)
    periods = periods_in(rest, now)
    bare = _blanked(rest, [(period.start, period.end) for period in periods])
    kind = next((kind for kind, words in _KINDS.items() if re.search(words, bare, re.IGNORECASE)), None)
    bare = re.sub(_ANY_KIND, " ", bare, flags=re.IGNORECASE)
    asks_for_talk = bool(_TALK.search(bare))

    users = set(query.speakers) or subjects or named
    has_dates = bool(query.since or query.until)
    span = span_of(query.since, query.until, now.tzinfo) if has_dates else covering(periods)
    is_bare = not key_of(_EMPTY_WORDS.sub(" ", without_asking(_TALK.sub(" ", bare))))
    has_topic = not (is_bare and (users or span or kind or (asks_for_talk and not query.terms)))
    if users and users == named and not (kind or span) and all(map(speakers.is_silent, users)):
        has_topic = True  # All there is to find is what others said of them.
    only_users = bool(query.speakers or (users and (_ASKS_FOR_WORDS.search(text) or (not has_topic and kind))))
    if (
        not users and not text[:1].isascii()
    ):  # 大鹏家住哪 may ask about 大鹏展翅, but "python 怎么学" not about python小白.
        users = {user for name, user in speakers.shortened(text[:_LONGEST_NICKNAME]).items() if text.startswith(name)}
    is_filter = any(_TALK_FOLLOWS.match(rest, period.end) or AS_PRINTED.match(rest, period.start) for period in periods)
    only_span = has_dates or is_filter or bool(periods and not has_topic)

    added = [masker.with_mentions(term) for term in query.terms]
    topic = without_asking(bare if only_span and not has_dates else rest) if has_topic else ""
    terms = weighed([topic, *added])
    if has_topic and not terms:
        terms = weighed([text])
    elif named and not only_users:  # Others speak of a member by name, and a member may be named after a topic.
        names = weighed([without_asking(text), *named])
        terms = {term: _NAME_WEIGHT * weight for term, weight in names.items()} | terms
    return Wanted(terms, users, span, only_users, only_span, kind, has_topic, bool(_FOR_NUMBER.search(text)))


def _subjects(text: str, speakers: Speakers, periods: list[NamedSpan]) -> tuple[set[str], str]:
    """The members whose words or to-dos the text asks for, and the text without their names."""
    users: set[str] = set()
    names = []
    for verb in list(_AFTER_PERSON.finditer(text))[:_MOST_VERBS]:
        end = verb.start()
        while end:
            start, found = _name_before(text, end, speakers, periods)
            if found:
                users |= found
                names.append((start, end))
                end = joined.start() if (joined := _AND.search(text, 0, start)) else 0
            elif period := next((period for period in periods if period.end == end), None):
                end = period.start
            else:
                end = adverb.start() if (adverb := _LAST_ADVERB.search(text, max(end - 16, 0), end)) else 0
    return users, _blanked(text, names)


def _name_before(text: str, end: int, speakers: Speakers, periods: list[NamedSpan]) -> tuple[int, set[str]]:
    first = max([0, *(period.end for period in periods if period.end < end)])
    start, users = speakers.ending(text[first:end])
    if users:
        return first + start, users
    words = re.split(r"\W|请问", text[first:end])[-1]
    is_name = key_of(_EMPTY_WORDS.sub(" ", without_asking(words))) and all(period.end != end for period in periods)
    return end - len(words), speakers.resembling(words) if is_name else set()


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text
