"""Profiles, to-dos, one fact's history, and changes by hand."""

from collections.abc import Callable
from itertools import groupby
from typing import Literal

from fastapi import APIRouter, Response

from ....errors import BusyError, InputError
from ....journal.audience import THE_OPERATOR
from ....journal.roster import Roster
from ....language.markup import MENTION, mention, typed
from ....memory.facts import GROUP
from ....memory.profiles import by_subject
from ....memory.sections import in_order, needs_headings, sections_of
from ....memory.workspace import Group
from ....service import edits, reading, undo
from ....service.edits import AS_OPERATOR
from ....service.ops import tracing
from ....system.threads import in_thread
from ..context import Ctx, InGroup, Page, PageNumber, Text, check_member

_PROFILE_FACTS = 100
_STEPS: dict[str, tuple[Callable[..., object], str]] = {
    "finish": (edits.finish, "已标为完成"),
    "reopen": (undo.reopen, "已重新打开"),
    "remove": (edits.forget, "已删除这条记忆"),
}
router = APIRouter(prefix="/groups/{group_id}")


@router.get("/profiles")
def profiles(ctx: Ctx, group: InGroup, page: PageNumber = 1, q: str = "") -> Response:
    """Members without facts are listed too, since their messages can be erased. Silent ones only when sought."""
    roster, facts = group.journal.roster(), by_subject(group.facts(THE_OPERATOR))
    members = ((user, member) for user, member in roster.members.items() if member.last_day or q)
    named = (user for user, member in members if member.name and not member.is_bot)
    subjects = [subject for subject in dict.fromkeys([GROUP, *facts, *named]) if reading.is_called(subject, roster, q)]
    subjects.sort(key=lambda subject: (subject != GROUP, -len(facts.get(subject, ()))))
    shown = Page(subjects, page)
    facts = {subject: in_order(facts.get(subject, ())) for subject in shown.items}
    return ctx.show("profiles", group=group, page=shown, facts=facts, query=q)


@router.get("/profiles/{subject}")
def profile(ctx: Ctx, group: InGroup, subject: str, page: PageNumber = 1, ended: bool = False) -> Response:
    _check_subject(group, subject)
    facts = reading.profile(group, AS_OPERATOR, subject, ended=ended)
    sections = [] if ended else sections_of(facts)
    shown = Page(facts if ended else in_order(facts), page, _PROFILE_FACTS)
    headings = (
        {fact.number: heading for heading, listed in sections for fact in listed} if needs_headings(sections) else {}
    )
    return ctx.show(
        "profile",
        group=group,
        subject=subject,
        page=shown,
        sections=[(heading, list(own)) for heading, own in groupby(shown.items, lambda f: headings.get(f.number, ""))],
        ended=ended,
        sources=reading.sources(group, shown.items),
    )


@router.post("/profiles/{subject}")
async def add(ctx: Ctx, group: InGroup, subject: str, kind: Text = "", text: Text = "") -> Response:
    await in_thread(_check_subject, group, subject)
    page, written = f"/groups/{group.id}/profiles/{subject}", f"{kind} {typed(text)}" if text.strip() else ""
    try:
        draft = await in_thread(edits.draft_fact, group, AS_OPERATOR, subject, written, ctx.now)
        replaced = (await ctx.service.add_fact(group, draft)).replaced
    except (InputError, BusyError) as error:
        return ctx.refused(error, page)
    numbers = "、".join(f"#{fact.number}" for fact in replaced)
    return ctx.succeeded(f"记下了，取代了 {numbers} 原来的说法" if replaced else "记下了", page)


@router.get("/todos")
def todos(ctx: Ctx, group: InGroup, page: PageNumber = 1, ended: bool = False) -> Response:
    shown = Page(reading.todos(group, THE_OPERATOR, ctx.now, ended=ended), page)
    return ctx.show(
        "todos",
        group=group,
        page=shown,
        ended=ended,
        sources=reading.sources(group, shown.items),
        ticks=reading.ticks(group),
    )


@router.get("/facts/{number}")
def fact(ctx: Ctx, group: InGroup, number: int) -> Response:
    found, history = tracing.history_of(group, number)
    editable = _editable(found.text, group.journal.roster())
    last = undo.last_change(history)
    return ctx.show(
        "fact",
        group=group,
        fact=found,
        history=history,
        editable=editable,
        undoable=last if found.text and last and not undo.has_run_out(found, last) else None,
        redoable=undo.last_undone(history),
    )


@router.post("/facts/{number}/correct")
def correct(ctx: Ctx, group: InGroup, number: int, text: Text = "") -> Response:
    roster, written = group.journal.roster(), typed(text)
    mentioned = MENTION.findall(tracing.history_of(group, number)[0].text)
    for user in sorted(mentioned, key=lambda user: -len(roster.plain_name(user))):
        written = written.replace(_editable(mention(user), roster), mention(user))
    return ctx.change(
        lambda: edits.correct(group, AS_OPERATOR, number, written, ctx.now), "已更正", _page_of(group, number)
    )


@router.post("/facts/{number}/due")
def set_due(ctx: Ctx, group: InGroup, number: int, day: Text = "", time: Text = "") -> Response:
    return ctx.change(
        lambda: edits.set_due(group, AS_OPERATOR, number, day, time, ctx.now),
        "已保存日期" if day else "已清除日期",
        _page_of(group, number),
    )


@router.post("/facts/{number}/{step}")
def set_state(ctx: Ctx, group: InGroup, number: int, step: Literal["finish", "reopen", "remove"]) -> Response:
    work, done = _STEPS[step]
    return ctx.change(lambda: work(group, AS_OPERATOR, number, ctx.now), done, _page_of(group, number))


def _page_of(group: Group, number: int) -> str:
    return f"/groups/{group.id}/facts/{number}"


def _editable(text: str, roster: Roster) -> str:
    """Members as @name, which `correct` turns back into references, so that no real name is stored."""
    return roster.with_names(MENTION.sub(lambda found: "@" + typed(roster.plain_name(found[1])), text))


def _check_subject(group: Group, subject: str) -> None:
    if subject != GROUP:
        check_member(group, subject)
