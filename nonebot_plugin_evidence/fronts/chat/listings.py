"""Lists in pages that fit a phone's screen, and what a search found."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from ...errors import InputError
from ...language.dates.writing import spoken_day
from ...memory.view import FactView, author_name, spoken_moment
from ...search.hits import Hit
from ...search.retrieval import Retrieval
from .parsing import asks


class PageSize(NamedTuple):
    lines: int
    characters: int


PAGE_LINES = 8
_SCREEN = PageSize(PAGE_LINES, 400)
IN_A_FORWARD = PageSize(100, 27_000)
"""One merged forward, which holds a member's facts however long they are."""
IN_PARTS = PageSize(100, 6000)
"""A private chat takes no forward, and gets six messages at most."""
_FOLLOW_UP_CHARACTERS = 6


def joined(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def for_each(numbers: Sequence[int], act: Callable[[int], str]) -> list[str]:
    """What `act` says of each number, or why it was refused. One that is refused does not hold up the others."""
    if not numbers:
        raise InputError("No number.", "后面要跟编号，比如 3")
    outcomes = []
    for number in numbers:
        try:
            outcomes.append(act(number))
        except InputError as error:
            outcomes.append(error.chinese + "。")
    return outcomes


def paged(
    title: str,
    rows: Sequence[tuple[str, str]],
    page: int,
    command: str,
    when_empty: str = "还没有。",
    item: str = "",
    size: PageSize = _SCREEN,
) -> str:
    """A row is a heading, which may be empty, and a line. With a number added, `command` shows a page and `item` a row."""
    if not rows and page == 1:
        return f"【记忆·{title}】{when_empty}"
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


def unread_note(retrieval: Retrieval) -> list[str]:
    return [f"（{retrieval.unsearched}）"] if retrieval.unsearched else []


def hit_line(retrieval: Retrieval, hit: Hit) -> str:
    roster = retrieval.snapshot.roster
    if fact := next((fact for fact in (*retrieval.facts, *retrieval.expired) if fact.number == hit.fact), None):
        return FactView(roster, retrieval.now).line(fact, named=True) + "（已过期）" * (fact.state == "expired")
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
