"""What `/memory` says: a profile whole, and other lists in pages that fit a phone's screen."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from ..errors import InputError
from ..files.summary import summary_of
from ..files.upload_store import STATUS_NAMES, UploadEntry
from ..journal.roster import Roster
from ..language.dates import spoken_day
from ..language.masking import plain
from ..language.text import clip, size_text
from ..memory.facts import SOURCE_NOTE, Evidence, Fact
from ..memory.profiles import STATE_NAMES, author_name, subject_name, topic_name
from ..memory.sections import GENERAL_HEADINGS, needs_headings, sections_of
from ..memory.spoken import spoken, spoken_moment
from ..service.search import Hit, Retrieval
from ..workspace import Group
from .near_misses import asks


class PageSize(NamedTuple):
    lines: int
    characters: int


PAGE_LINES = 8
_SCREEN = PageSize(PAGE_LINES, 400)
FOLDED = PageSize(100, 27_000)
"""One merged forward, which holds a member's facts however long they are."""
IN_PARTS = PageSize(100, 6000)
"""A private chat takes no forward, and gets six messages at most."""
_QUOTES = 3
_FOLLOW_UP_CHARACTERS = 6
_SUMMARY_TOKENS = 200
_READ = ("extracted", "listed")


def paged(
    title: str,
    rows: Sequence[tuple[str, str]],
    page: int,
    command: str,
    hint: str = "",
    item: str = "§memory why",
    size: PageSize = _SCREEN,
) -> str:
    """A row is a heading, which may be empty, and a line. With a number added, `command` shows a page and `item` a row."""
    if not rows and page == 1:
        return f"【记忆·{title}】还没有。{hint}"
    pages: list[list[tuple[str, str]]] = [[]]
    for row in rows:
        characters = sum(len(line) for _, line in (*pages[-1], row))
        if pages[-1] and (len(pages[-1]) == size.lines or characters > size.characters):
            pages.append([])
        pages[-1].append(row)
    if not 1 <= page <= len(pages):
        other_sense = f"。要看 #{page} 的话，请发：{item} {page}" if item else ""
        raise InputError("No such page.", f"一共只有 {len(pages)} 页{other_sense}")
    shown = [f"【记忆·{title}】共 {len(rows)} 条"]
    for heading, section in groupby(pages[page - 1], key=lambda row: row[0]):
        shown += [f"▍{heading}"] * bool(heading) + [line for _, line in section]
    if len(pages) > 1:
        shown.append(f"第 {page}/{len(pages)} 页" + (f"，下一页：{command} {page + 1}" if page < len(pages) else ""))
    return "\n".join(shown)


def profile_rows(group: Group, facts: Sequence[Fact], now: int) -> list[tuple[str, str]]:
    """One subject's facts. A line has a tag where no heading says what it is about. It blocks."""
    roster, local = group.journal.roster(), datetime.fromtimestamp(now, group.settings.zone)
    sections = sections_of(facts)
    is_headed = needs_headings(sections)

    def row(heading: str, fact: Fact) -> tuple[str, str]:
        if is_headed:
            tag = fact.topic if heading in GENERAL_HEADINGS else ""
        else:
            tag = heading if fact.is_solution else fact.topic or fact.kind
        line = f"#{fact.number} " + f"〔{topic_name(tag, roster)}〕" * bool(tag) + spoken(fact, roster, local)
        return topic_name(heading, roster) * is_headed, line

    return [row(heading, fact) for heading, listed in sections for fact in listed]


def fact_line(group: Group, fact: Fact, roster: Roster, now: int, *, named: bool = False) -> str:
    return _fact_line(fact, roster, datetime.fromtimestamp(now, group.settings.zone), named)


def _fact_line(fact: Fact, roster: Roster, now: datetime, named: bool) -> str:
    owner = f"{subject_name(fact.subject, roster)}：" if named else ""
    return f"#{fact.number} 〔{fact.kind}〕{owner}{spoken(fact, roster, now)}"


def file_line(group: Group, number: int, entry: UploadEntry, roster: Roster) -> str:
    """A file that was read needs no word on its state."""
    day = datetime.fromtimestamp(entry.time, group.settings.zone)
    notes = [roster.name_of(entry.user), f"{day.month}月{day.day}日", size_text(entry.size)]
    notes += [] if entry.status in _READ else [STATUS_NAMES[entry.status]]
    return f"#{number} {clip(plain(entry.name), 24) or '未命名文件'}（{'，'.join(notes)}）"


def file_report(group: Group, number: int, entry: UploadEntry) -> str:
    roster, summary = group.journal.roster(), summary_of(group.files, entry)
    lines = ["【记忆·文件】", file_line(group, number, entry, roster)]
    if not any(summary):
        is_read = entry.status in _READ
        lines.append(f"没有摘要：{'开头是私密的内容' if is_read else STATUS_NAMES[entry.status]}。")
    for title, text in zip(("摘要", "提纲", "开头"), summary, strict=True):
        lines += [f"{title}：{clip(roster.with_names(text), _SUMMARY_TOKENS)}"] if text else []
    return "\n".join(lines)


def unread_note(retrieval: Retrieval) -> list[str]:
    count = retrieval.unread_files
    return [f"（还有 {count} 个文件没读完，这次没有查全，请稍后再试）"] if count else []


def why_report(group: Group, fact: Fact, evidence: Sequence[Evidence], now: int) -> str:
    roster = group.journal.roster()
    ended = "" if fact.state == "current" else f"（{STATE_NAMES[fact.state]}）"
    lines = [f"【记忆·来源】{ended}", fact_line(group, fact, roster, now, named=True)]
    for words in evidence[-_QUOTES:]:
        verb = "手动记下" if not words.line else "发" if SOURCE_NOTE.search(fact.text) else "说"
        when = spoken_moment(words.said_at, datetime.fromtimestamp(now, group.settings.zone))
        lines.append(f"{when}，{author_name(words.member, roster)}{verb}：")
        lines.append(f"「{roster.as_said(words.quote)}」")
    if not evidence:
        lines.append("原话已经应本人的要求隐藏了。")
    if len(evidence) > _QUOTES:
        lines.append(f"更早还有 {len(evidence) - _QUOTES} 条原话。")
    return "\n".join(lines)


def hit_line(retrieval: Retrieval, hit: Hit) -> str:
    roster = retrieval.snapshot.roster
    if fact := next((fact for fact in (*retrieval.facts, *retrieval.expired) if fact.number == hit.fact), None):
        return _fact_line(fact, roster, retrieval.now, named=True) + "（已过期）" * (fact.state == "expired")
    said = f"「{hit.shown.removesuffix(hit.note)}」{hit.note}" if hit.category == "上下文" else f"文件 {hit.shown}"
    return f"{author_name(hit.user, roster)} {day_of(hit.time, retrieval.now)}：{said}"


def day_of(time: int, now: datetime) -> str:
    return spoken_day(datetime.fromtimestamp(time, now.tzinfo).date(), now.date())


def result_lines(retrieval: Retrieval, hits: Sequence[Hit]) -> list[str]:
    """An exchange as its time and a line for each turn."""
    lines = []
    for (is_talk, _), block in groupby(hits, lambda hit: (hit.category == "上下文" and not hit.fact, hit.heading)):
        if not is_talk:
            lines += [hit_line(retrieval, hit) for hit in block]
            continue
        turns = _to_the_point(list(block))
        lines.append(f"〔{spoken_moment(turns[0].time, retrieval.now)}〕")
        lines += [f"{author_name(hit.user, retrieval.snapshot.roster)}：{hit.shown}" for hit in turns]
    return lines


def _to_the_point(turns: list[Hit]) -> list[Hit]:
    """The turns that match, and the questions and answers that go on from them: 班费多少, 50, 交给谁, 思雨."""
    kept: list[Hit] = []
    for before, turn in zip([None, *turns], turns, strict=False):
        follows = kept and kept[-1] is before
        if turn.matches or (follows and (asks(kept[-1].whole) or _is_follow_up(turn.whole))):
            kept.append(turn)
    if kept and not kept[-1].matches and _is_follow_up(kept[-1].whole):
        kept.pop()  # Nobody answered it.
    return kept or turns


def _is_follow_up(text: str) -> bool:
    return len(text) <= _FOLLOW_UP_CHARACTERS and asks(text)
