"""The `/memory` actions that list what is coming and tick it off."""

import re
from datetime import date

from ...errors import InputError
from ...language.dates.writing import spoken_day
from ...language.kinds import CLOSABLE_KINDS, FactKind
from ...language.text import clip
from ...memory.facts import GROUP
from ...memory.ticks import doers, is_shared
from ...memory.view import FactView, bracketed
from ...outbox import addressed
from ...service import agenda, reading
from ...service.agenda import Entry
from ...system.threads import in_thread
from .arguments import ALL, ITEMS, ONLY_NUMBERS, PAGE, Arguments
from .choosing import facts
from .listings import for_each, joined, paged
from .request import Request
from .table import Action

_LINE_TOKENS = 60
_NAMES_SHOWN = 200
_WITH_ALL = rf"({ONLY_NUMBERS}){ALL}({ONLY_NUMBERS})"
_OPEN, _SHARED = facts(lambda fact: fact.kind in CLOSABLE_KINDS and not fact.is_solution), facts(is_shared)


@Action("memory todo", "待办 日程 安排 todos", "列出待办和日程", PAGE, advice="我的待办")
def todo(request: Request, given: Arguments) -> str:
    person = request.person
    entries = agenda.entries(request.group, request.audience, [GROUP, person.id], request.now)
    shown = [entry for entry in entries if agenda.concerns(entry, person)]
    others = sum(
        agenda.is_open(entry) and entry.fact.subject == GROUP and person.id not in entry.ticked
        for entry in entries
        if entry not in shown
    )
    listing = _listing(request, f"{request.view.roster.name_of(person.id)}的待办", "todo", shown, given.page)
    more = f"群里另有 {others} 条是别人的：§memory todo all" if others and given.page == 1 else ""
    return joined(listing, request.with_prefix(more))


@Action("memory todo all", "待办 全部", "", PAGE, pattern=_WITH_ALL, advice="全群待办")
def every_todo(request: Request, given: Arguments) -> str:
    entries = agenda.entries(request.group, request.audience, None, request.now)
    return _listing(request, "全部待办", "todo all", entries, given.page)


@Action(
    "memory done",
    "完成",
    "某件事我做完了",
    ITEMS,
    "changes",
    _OPEN,
    advice="我做完了",
    otherwise=("memory remind cancel",),
)
def done(request: Request, given: Arguments, for_all: bool = False) -> str:
    view, finished, closable = request.view, [], []

    def finish(number: int) -> str:
        fact = agenda.finish(request.group, request.person, number, request.now, for_all=for_all)
        finished.append(number)
        if fact.state == "current":
            outcome = f"{view.roster.name_of(request.person.id)}已完成"
            closable.extend([number] * request.person.owns(fact))
        else:
            outcome = "已为所有人结束" if is_shared(fact) else "已完成"
        return f"{outcome}第 {number} 条：{clip(view.text(fact), _LINE_TOKENS)}"

    lines = for_each(given.numbers, finish)
    if closable:
        lines.append(request.with_prefix(f"只勾掉了你自己的。要替大家结束：§memory done all {closable[0]}"))
    if finished:
        lines.append(f"弄错了就{request.undone_by('memory undo', *finished)}")
    return "【记忆】" * bool(finished) + joined(*lines)


@Action("memory done all", "完成 全部", "替大家结束一项任务", ITEMS, "wide", _SHARED, _WITH_ALL, advice="替大家结束")
def done_for_all(request: Request, given: Arguments) -> str:
    return done(request, given, for_all=True)


@Action(
    "memory who",
    "进度 谁完成了",
    "一项任务谁完成了、谁还没有",
    ITEMS,
    among=_SHARED,
    otherwise=("ask",),
    advice="任务谁完成了或还没",
)
async def who(request: Request, given: Arguments) -> str:
    members = await request.members()

    def progress(number: int) -> str:
        fact, ticked = agenda.progress(request.group, request.person, number, request.now)
        view, waiting = request.view, agenda.waiting(request.group, fact, ticked, members)

        def names(users: list[str]) -> str:
            return "、".join(map(view.roster.name_of, users[:_NAMES_SHOWN])) + "……" * (len(users) > _NAMES_SHOWN)

        return joined(
            f"【记忆·进度】#{number} {clip(view.text(fact), _LINE_TOKENS)}",
            f"{len(ticked)} 人已完成：{names(ticked)}" if ticked else "还没有人完成。",
            f"还差：{names(waiting)}（{len(waiting)} 人）" if waiting else "不差人了。",
            "没拿到群成员名单，只算了我见过的人。" * (members is None and not doers(fact)),
            f"@ 他们一次：{request.hint(f'memory nudge {number}', '催一下')}"
            * bool(waiting and fact.state == "current"),
        )

    return joined(*await in_thread(for_each, given.numbers, progress))


@Action("memory nudge", "催办 催 催一下", "@ 还没完成任务的人", ITEMS, "wide", _SHARED, advice="催没完成的人")
async def nudge(request: Request, given: Arguments) -> str:
    members = await request.members()

    def mention(number: int) -> str:
        fact, ticked = agenda.progress(request.group, request.person, number, request.now)
        if fact.state != "current" or not (waiting := agenda.waiting(request.group, fact, ticked, members)):
            raise InputError("Nobody to mention.", f"第 {number} 条已经结束或者不差人了，不用催")
        addressed.queue_nudge(request.group, number, waiting, request.account, request.now)
        return f"【记忆】这就在群里 @ 还没完成第 {number} 条的 {len(waiting)} 人。"

    if len(given.numbers) > 1:
        raise InputError("One at a time.", "一次只能催一项任务")
    return await in_thread(mention, given.numbers[0])


def _listing(request: Request, title: str, word: str, entries: list[Entry], page: int) -> str:
    view = request.view
    rows = [(_heading(view, entry), _line(request, view, entry)) for entry in entries]
    has_private = any(
        fact.kind == FactKind.TODO or fact.due for fact in reading.private_ones(request.group, request.person)
    )
    hints = joined(
        f"做完了{'就' * request.person.is_talking}{request.hint('memory done 编号', '某某做完了')}"
        * any(entry.fact.kind == FactKind.TODO for entry in entries),
        "私聊里记的不在群里显示，私聊我发 §memory todo 查看。" * has_private,
    )
    listing = paged(title, rows, page, request.with_prefix(f"§memory {word}"), "眼下没有要做的事。")
    return joined(listing, request.with_prefix(hints))


def _heading(view: FactView, entry: Entry) -> str:
    if not entry.fact.due:
        return "没定日期"
    day = spoken_day(date.fromisoformat(entry.fact.due), view.now.date())
    return f"{'已逾期' if entry.fact.kind == '待办' else '已过去'}：{day}" if entry.is_past else day


def _line(request: Request, view: FactView, entry: Entry) -> str:
    fact, person = entry.fact, request.person
    time, text = view.under_its_day(fact)
    whose = "" if fact.subject in (GROUP, person.id) else f"{view.roster.name_of(fact.subject)}："
    if fact.subject == GROUP and re.search("我(?!们)", text):  # That is whoever said it, and not the reader.
        whose = f"{view.roster.name_of(fact.author)}说："
    notes = [
        "全员" if is_shared(fact) and not doers(fact) else "",
        "群安排" if fact.subject == GROUP and fact.kind != FactKind.TODO else "",
        "你已完成" if person.id in entry.ticked else "",
        f"{len(entry.ticked)} 人已完成" if entry.ticked and person.owns(fact) else "",
        "未确认" if fact.source == "builtin" else "",
    ]
    return " ".join(filter(None, [f"#{fact.number}", time, whose + clip(text, _LINE_TOKENS)])) + bracketed(notes)
