"""The `/memory` actions that list what is coming and tick it off."""

import asyncio
import re
from datetime import date, datetime
from itertools import groupby

from ..errors import InputError
from ..journal.roster import Roster
from ..language.dates import spoken_day, without_day
from ..language.text import clip
from ..memory.facts import GROUP, Fact
from ..memory.profiles import bracketed
from ..memory.spoken import CLOCK, spoken_text, with_names
from ..memory.ticks import doers, is_shared
from ..service import agenda, reading
from ..service.agenda import Entry
from .arguments import numbers
from .request import Request

_ALL = re.compile(r"(?<![a-z])all(?![a-z])|全部|全体|所有人?|大家", re.IGNORECASE)
_PAGE_ENTRIES = 8
_PAGE_CHARACTERS = 360
_LINE_TOKENS = 60
_NAMES_SHOWN = 60


async def todo(request: Request, rest: str) -> str:
    page, everything = _ALL.subn("", rest)
    return await asyncio.to_thread(_listing, request, numbers(page)[0] if page.strip() else 1, bool(everything))


async def done(request: Request, rest: str) -> str:
    written, for_all = _ALL.subn(" ", rest)
    return await asyncio.to_thread(_finish, request, numbers(written), bool(for_all))


async def who(request: Request, written: str) -> str:
    return "\n".join([await asyncio.to_thread(_progress, request, number) for number in numbers(written)])


def _listing(request: Request, page: int, everything: bool) -> str:
    person, roster = request.person, request.group.journal.roster()
    entries = agenda.entries(request.group, request.audience, None if everything else [GROUP, person.id], request.now)
    shown = [entry for entry in entries if everything or agenda.concerns(entry, person)]
    title = "【记忆·全部待办】" if everything else f"【记忆·{roster.name_of(person.id)}的待办】"
    others = 0 if everything else sum(_is_others(entry, request) for entry in entries)
    more = request.with_prefix(f"\n群里另有 {others} 条是别人的：§memory todo all") if others and page == 1 else ""
    if any(fact.kind == "待办" or fact.due for fact in reading.private_ones(request.group, person)):
        more += request.with_prefix("\n私聊里记的不在群里显示，私聊我发 §memory todo 查看。")
    if not shown:
        return f"{title}眼下没有要做的事。{more}"
    pages = _pages([(_heading(request, entry), _line(request, entry, roster)) for entry in shown])
    if not 1 <= page <= len(pages):
        raise InputError("No such page.", f"没有第 {page} 页，一共只有 {len(pages)} 页")
    lines = [f"{title}共 {len(shown)} 条"]
    for heading, rows in groupby(pages[page - 1], key=lambda row: row[0]):
        lines += [f"▍{heading}", *(line for _, line in rows)]
    if len(pages) > 1:
        following = request.with_prefix(f"，下一页：§memory todo {'all ' * everything}{page + 1}")
        lines.append(f"第 {page}/{len(pages)} 页" + following * (page < len(pages)))
    elif any(entry.fact.kind == "待办" for entry in shown):
        lines.append(request.with_prefix("做完了发 §memory done 编号"))
    return "\n".join(lines) + more


def _is_others(entry: Entry, request: Request) -> bool:
    is_hidden = agenda.is_open(entry) and not agenda.concerns(entry, request.person)
    return is_hidden and entry.fact.subject == GROUP and request.person.id not in entry.ticked


def _pages(rows: list[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    pages: list[list[tuple[str, str]]] = [[]]
    for row in rows:
        size = sum(len(heading) + len(line) for heading, line in (*pages[-1], row))
        if pages[-1] and (len(pages[-1]) == _PAGE_ENTRIES or size > _PAGE_CHARACTERS):
            pages.append([])
        pages[-1].append(row)
    return pages


def _heading(request: Request, entry: Entry) -> str:
    if not entry.fact.due:
        return "没定日期"
    day = spoken_day(date.fromisoformat(entry.fact.due), request.group.workspace.today(request.now))
    return f"{'已逾期' if entry.fact.kind == '待办' else '已过去'}：{day}" if entry.is_past else day


def _line(request: Request, entry: Entry, roster: Roster) -> str:
    fact, person = entry.fact, request.person
    text = _text(request, fact, roster)
    time = "" if CLOCK.search(text) else fact.due_time
    whose = "" if fact.subject in (GROUP, person.id) else f"{roster.name_of(fact.subject)}："
    notes = [
        "全员" if is_shared(fact) and not doers(fact) else "",
        "群安排" if fact.subject == GROUP and fact.kind != "待办" else "",
        "你已完成" if person.id in entry.ticked else "",
        f"{len(entry.ticked)} 人已完成" if entry.ticked and person.owns(fact) else "",
        "未确认" if fact.source == "builtin" else "",
    ]
    return " ".join(filter(None, [f"#{fact.number}", time, whose + text])) + bracketed(notes)


def _text(request: Request, fact: Fact, roster: Roster) -> str:
    said_on = request.group.workspace.today(fact.said_at)
    text = without_day(fact.text, date.fromisoformat(fact.due), said_on) if fact.due else fact.text
    text = clip(with_names(text, roster), _LINE_TOKENS)
    # In a group's fact, 我 is whoever said it, and not the reader.
    return f"{roster.name_of(fact.author)}说：{text}" if fact.subject == GROUP and re.search("我(?!们)", text) else text


def _dated_text(request: Request, fact: Fact, roster: Roster) -> str:
    """For a reply that has no day as its heading."""
    now = datetime.fromtimestamp(request.now, request.group.settings.zone)
    return clip(spoken_text(fact, roster, now), _LINE_TOKENS)


def _finish(request: Request, wanted: list[int], for_all: bool) -> str:
    roster, lines, closable = request.group.journal.roster(), [], []
    for number in wanted:
        try:
            fact = agenda.finish(request.group, request.person, number, request.now, for_all=for_all)
        except InputError as error:
            if len(wanted) == 1:
                raise
            lines.append(error.chinese)
            continue
        if fact.state == "current":
            outcome = f"{roster.name_of(request.person.id)}已完成"
            closable += [number] if request.person.owns(fact) else []
        else:
            outcome = "已为所有人结束" if is_shared(fact) else "已完成"
        lines.append(f"{outcome}第 {number} 条：{_dated_text(request, fact, roster)}")
    if closable:
        lines.append(request.with_prefix(f"只勾掉了你自己的。要替大家结束：§memory done all {closable[0]}"))
    return "【记忆】" + "\n".join(lines)


def _progress(request: Request, number: int) -> str:
    fact, ticked = agenda.progress(request.group, request.person, number, request.now)
    roster = request.group.journal.roster()
    names = "、".join(map(roster.name_of, ticked[:_NAMES_SHOWN])) + "……" * (len(ticked) > _NAMES_SHOWN)
    lines = [f"【记忆·进度】#{number} {_dated_text(request, fact, roster)}"]
    lines.append(f"{len(ticked)} 人已完成：{names}" if ticked else "还没有人完成。")
    if waiting := sorted(doers(fact).difference(ticked)):
        lines.append(f"还差：{'、'.join(map(roster.name_of, waiting))}")
    return "\n".join(lines)
