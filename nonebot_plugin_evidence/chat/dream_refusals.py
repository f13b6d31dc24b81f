"""`/dream refused` and `/dream accept`."""

import asyncio

from ..dream.notes import OP_NAMES
from ..errors import InputError
from ..journal.roster import Roster
from ..language.masking import ALIAS, plain
from ..language.text import clip
from ..memory.profiles import STATE_NAMES, subject_name
from ..service.refusals import Refused, accept, refused_changes
from .memory_edits import for_each
from .memory_reports import fact_line
from .request import Request

_PAGE_ITEMS = 4
_TOKENS = 80


async def show(request: Request, written: str) -> None:
    refused, hidden = await asyncio.to_thread(refused_changes, request.group, request.audience)
    roster = await asyncio.to_thread(request.group.journal.roster)
    pages = max(1, -(-len(refused) // _PAGE_ITEMS))
    page = int(written) if written.isdecimal() and len(written) < 9 else 0 if written else 1
    if not 1 <= page <= pages:
        raise InputError("No such page.", f"后面只能跟页码，一共 {pages} 页")
    shown = refused[(page - 1) * _PAGE_ITEMS : page * _PAGE_ITEMS]
    complete = [one.number for one in shown if one.is_complete]
    notes = [
        f"另有 {hidden} 项涉及撤回、私密或不记的内容，或者原话已经不在，不能查看。" if hidden else "",
        f"觉得该记，就发 §dream accept {complete[0]}" if complete else "",
        f"下一页：§dream refused {page + 1}" if page < pages else "",
    ]
    heading = "【记忆·没通过核对】" + (f"共 {len(refused)} 项" if refused else "没有可以查看的。")
    parts = [heading, *(_entry(item, roster) for item in shown), request.with_prefix("\n".join(filter(None, notes)))]
    await request.say("\n\n".join(filter(None, parts)))


async def accept_some(request: Request, written: str) -> None:
    changed: list[int] = []

    def take(number: int) -> str:
        fact = accept(request.group, request.person, number, request.now)
        changed.append(fact.number)
        ended = "" if fact.state == "current" else f"（{STATE_NAMES[fact.state]}）"
        return fact_line(request.group, fact, request.group.journal.roster(), request.now, named=True) + ended

    lines = await for_each(written, take)
    if changed:
        way_back = request.with_prefix(f"想反悔就发 §dream undo {' '.join(f'#{number}' for number in changed)}")
        lines = ["【记忆整理】已采纳：", *lines, way_back]
    await request.say("\n".join(lines))


def _entry(item: Refused, roster: Roster) -> str:
    def quoted(text: str) -> str:
        return f"「{clip(roster.as_said(text), _TOKENS)}」"

    refusal, names = item.refusal, {member.alias: user for user, member in roster.members.items()}
    whose = subject_name(refusal.subject, roster) if refusal.subject else ""
    old = f"#{item.target.number}{quoted(item.target.text)}" if item.target else ""
    new = f"{'改成' if old else ''}「{roster.with_names(refusal.wording)}」" if refusal.wording else ""
    what = " ".join(filter(None, (whose, OP_NAMES.get(refusal.op, ""), old + new)))
    why = ALIAS.sub(lambda alias: roster.name_of(names.get(alias[1] or alias[2], "某成员")), plain(refusal.why))
    said = [
        f"{roster.name_of(words.member)}的原话：{quoted(words.quote)}" for words in item.evidence if words.authorises
    ]
    return "\n".join(
        [f"第 {item.number} 项 {what}".strip(), *said[:2], f"原因：{item.reason}{f'（{why}）' if why else ''}"]
    )
