"""Read what a question is after: a topic, and perhaps a speaker, a time or a kind of fact."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from ..language.kinds import FactKind
from ..language.masking import Masker
from .spans import Period, Span, covering, periods_in, span_of
from .speakers import Speakers
from .words import key_of, normal, weighed, without_asking

_SAY = r"(?:说|讲|聊|谈|提|发|问|回复|讨论)[到起]?"
# 说了什么, 聊过哪些, 咋说的, 的发言; what did … say
_FOR_WORDS = rf"{_SAY}[了过的]{{0,2}}是?些?(?:什么|啥|哪些)|(?:怎么|咋)(?:说|讲|回)|的(?:发言|消息|原话)|\bsay\b(?= about|\W*$| yesterday| today| last)"
_KINDS: dict[FactKind, str] = {
    "待办": r"待办(?:事项)?|任务|[要该得](?:做|干|办|交)|没(?:做|完成)|\bto-?dos?\b|\btasks?\b",
    "决策": r"决[定策]|结论|(?:敲|确|商|说)?定[了下]来?|\bdeci(?:ded?|sions?)\b",
    "偏好": r"偏好|喜好|\bpreferences?\b",
}
_ANY_KIND = "|".join(_KINDS.values())
_ASKS_FOR_WORDS = re.compile(_FOR_WORDS, re.IGNORECASE)
_AFTER_PERSON = re.compile(rf"{_FOR_WORDS}|{_SAY}[了过的]|\bsaid\b|{_ANY_KIND}", re.IGNORECASE)
# What may stand between a person or a date and the verb: 小王[昨天][在群里][都]说了什么, 我[还有哪些]待办.
_ADVERB = (
    r"[\s都还又也是的有]|有?没有|什么|啥|哪些|最近|之前|以前|已经|到底|具体|一共|在?群里|[早晚]上|[上中下]午|请问"
    r"|(?:关于|对于?)[^\s,?]{1,12}?"
)
_LAST_ADVERB = re.compile(rf"(?:{_ADVERB})$")
_AND = re.compile(r"\s*(?:[和跟与、]|\band)\s*$")
# 昨天[谁]提到发票 asks about that day's talk. 4月30号的聚会 and 昨天说的聚会 may be settled on any day.
_TALK_FOLLOWS = re.compile(rf"(?:{_ADVERB}|谁|有人|大家|[我你]们|咱们){{0,6}}(?:{_FOR_WORDS}|{_SAY}[了过]|提到|定了)")
_TALK = re.compile(
    rf"{_SAY}天?|发言|发生|错过|消息|原话|内容|话题|动态|总结|记录|\b(?:say|said|talk(?:ed)?|discuss(?:ed)?|miss(?:ed)?|happened)\b",
    re.IGNORECASE,
)
_EMPTY_WORDS = re.compile(
    r"最近|之前|以前|已经|具体|一共|[早晚]上|[上中下]午|事[情儿]?|东西|重要|[我你]们?|[都还又也有在过些生言话没要做和跟与群]|\b(?:i|my|we)\b",
    re.IGNORECASE,
)
_FOR_NUMBER = re.compile(r"多[少久大长]|几|哪[天年]|时候|版本|\bhow (?:many|much|long|old)\b", re.IGNORECASE)
_NAME_WEIGHT = 0.3
_MOST_VERBS = 8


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
    users = users or speakers.opening(text)
    only_span = has_dates or any(not has_topic or _TALK_FOLLOWS.match(rest, period.end) for period in periods)

    added = [masker.with_mentions(term) for term in query.terms]
    topic = without_asking(bare if only_span and not has_dates else rest) if has_topic else ""
    terms = weighed([topic, *added])
    if has_topic and not terms:
        terms = weighed([text])
    elif named and not only_users:  # Others speak of a member by name, and a member may be named after a topic.
        names = weighed([without_asking(text), *named])
        terms = {term: _NAME_WEIGHT * weight for term, weight in names.items()} | terms
    return Wanted(terms, users, span, only_users, only_span, kind, has_topic, bool(_FOR_NUMBER.search(text)))


def _subjects(text: str, speakers: Speakers, periods: list[Period]) -> tuple[set[str], str]:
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


def _name_before(text: str, end: int, speakers: Speakers, periods: list[Period]) -> tuple[int, set[str]]:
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
