"""How an admin corrects what runs did: review, undo, redo, and accepting a refused change."""

import re

from ...dream.notes import OP_NAMES
from ...dream.run import Report
from ...errors import InputError
from ...journal.roster import Roster
from ...language.masking import ALIAS, plain
from ...language.text import clip
from ...memory.view import STATE_NAMES, subject_name
from ...outbox.contents import news_of
from ...service import undo as runs
from ...service.refusals import RefusedChange, accept, refused_changes
from ...system.threads import in_thread
from .arguments import NUMBERS, PAGE, Arguments, numbers, text
from .dream_command import cause_of, personal_note, section
from .listings import PageSize, for_each, joined, paged
from .memory_edits import reverse_facts
from .request import Request
from .table import Action

_RUN = re.compile(r"|\d{8}-\d{6}\S*|[a-z].*", re.IGNORECASE)
"""20270105-030000, or the last one. Anything else that starts with a digit or # lists facts."""
_RUN_OR_FACTS = text("", is_as_typed=False)._replace(fields="")
_HEADINGS = {"merge": "重复的，已合并", "remove": "被后来的说法取代", "expire": "已经过期"}
_TOKENS = 80


@Action("dream review", "复查", "清理重复、矛盾和过期的记忆", _RUN_OR_FACTS, "wide", advice="清理记忆")
async def review(request: Request, given: Arguments) -> str:
    if given.text:
        raise InputError("No argument.", "§dream review 后面不用写别的")
    running = request.service.start_review(request.group, request.now)
    await request.say("收到，开始复查……")
    return await in_thread(_review_report, request, await running)


@Action("dream undo", "撤销", "撤销上一次整理", _RUN_OR_FACTS, "wide", advice="撤销整理")
def undo(request: Request, given: Arguments) -> str:
    if not _RUN.fullmatch(given.text):
        return reverse_facts(request, numbers(given.text), "dream", is_undo=True)
    undone = runs.undo(request.group, request.now, given.text)
    heading = f"已撤销 {undone.run} 那次的 {undone.changes} 处改动，以后也不会从这些消息里记回来。"
    return f"{_undo_report(request, heading, undone)}\n撤错了就{request.undone_by('dream redo')}"


@Action("dream undo preview", "撤销 预览", "", _RUN_OR_FACTS, pattern=r"(?:preview|预览)(.*)")
def preview_undo(request: Request, given: Arguments) -> str:
    undone = runs.preview_undo(request.group, given.text)
    report = _undo_report(request, f"还没有撤销。撤销那次的 {undone.changes} 处改动之后，会是这样：", undone)
    return report + request.with_prefix(f"\n确定就发 §dream undo {undone.run}")


@Action("dream redo", "重做 恢复", "恢复撤销掉的整理", _RUN_OR_FACTS, "wide", advice=None)
def redo(request: Request, given: Arguments) -> str:
    if not _RUN.fullmatch(given.text):
        return reverse_facts(request, numbers(given.text), "dream", is_undo=False)
    redone = runs.redo(request.group, given.text)
    return _undo_report(request, f"已恢复撤销掉的 {redone.changes} 处改动。", redone)


@Action("dream redo preview", "重做 预览", "", _RUN_OR_FACTS, pattern=r"(?:preview|预览)(.*)")
def preview_redo(request: Request, given: Arguments) -> str:
    redone = runs.preview_redo(request.group, given.text)
    report = _undo_report(request, f"还没有恢复。恢复撤销掉的 {redone.changes} 处改动之后，会是这样：", redone)
    return report + request.with_prefix(f"\n确定就发 §dream redo {redone.run}".rstrip())


@Action("dream refused", "未通过 没通过", "没通过核对的改动", PAGE, advice=None)
def show_refused(request: Request, given: Arguments) -> str:
    refused, hidden = refused_changes(request.group, request.audience)
    roster, complete = request.group.journal.roster(), any(item.is_complete for item in refused)
    rows = [("", "\n" + _entry(item, roster)) for item in refused]
    return joined(
        paged("没通过核对", rows, given.page, request.with_prefix("§dream refused"), size=PageSize(4, 1200)),
        f"另有 {hidden} 项涉及撤回、私密或不记的内容，或者原话已经不在，不能查看。" if hidden else "",
        request.with_prefix("觉得该记，就发 §dream accept 编号") if complete else "",
    )


@Action("dream accept", "采纳 接受", "采纳其中一项", NUMBERS, "wide", advice=None)
def accept_some(request: Request, given: Arguments) -> str:
    changed: list[int] = []

    def take(number: int) -> str:
        fact = accept(request.group, request.person, number, request.now)
        changed.append(fact.number)
        return request.view.line(fact, named=True) + f"（{STATE_NAMES[fact.state]}）" * (fact.state != "current")

    lines = for_each(given.numbers, take)
    if not changed:
        return joined(*lines)
    way_back = request.undone_by(f"dream undo {' '.join(f'#{number}' for number in changed)}")
    return joined("【记忆整理】已采纳：", *lines, f"想反悔就{way_back}")


def _entry(item: RefusedChange, roster: Roster) -> str:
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
    cited = [f"模型引的是：{quoted(refusal.quote)}"] if refusal.guard == "quote" and refusal.quote else []
    return "\n".join(
        [f"第 {item.number} 项 {what}".strip(), *cited, *said[:2], f"原因：{item.reason}{f'（{why}）' if why else ''}"]
    )


def _review_report(request: Request, report: Report) -> str:
    news = news_of(request.group, request.audience, report.changes, request.now)
    ended = [entry for entry in news if entry.op in _HEADINGS]
    filed = len({change.fact for change in report.changes if change.op == "refile"})
    if report.error:
        saved = "出错前的改动已经保存。" if report.changes else "记忆没有改动。"
        lines = [f"【记忆复查】失败：{cause_of(request, report.error)}。{saved}"]
    elif not report.packets:
        return "【记忆复查】没有要复查的：还没有记忆，或者一天之内刚复查过，之后没有变化。"
    else:
        outcome = f"清理了 {len(ended)} 条记忆" if ended else "没有重复、矛盾或过期的记忆"
        lines = [f"【记忆复查】看了 {report.reviewed} 份画像，{outcome}。"]
    for op, heading in _HEADINGS.items():
        lines += section(request, heading, [entry.fact for entry in ended if entry.op == op])
    notes = [
        personal_note(request, [entry.fact for entry in ended]),
        f"给 {filed} 条记忆归了类或标了期限。" if filed else "",
        f"另有 {report.refused} 处清理没通过核对，没有做。" if report.refused else "",
        request.with_prefix(f"还有 {report.left} 份没看，再发 §dream review 可以接着看。") if report.left else "",
        request.with_prefix("弄错了就发 §dream undo") if report.changes else "",
    ]
    return "\n".join([*lines, *([""] if len(lines) > 1 else []), *filter(None, notes)]).strip()


def _undo_report(request: Request, heading: str, undone: runs.Undone) -> str:
    """For a redo too."""
    lines = [f"【记忆整理】{heading}"]
    back, gone = undone.back, undone.gone
    lines += [*section(request, "去掉了", gone), *section(request, "恢复了", back)]
    if undone.staying:
        staying = "、".join(f"#{fact.number}" for fact in undone.staying)
        lines += ["", f"{staying} 后来又被确认或改动过，所以还留着。", *section(request, "", undone.staying)[2:]]
    lines += [f"#{fact.number} 是后来又记的，同样的那条就不恢复了。" for fact in undone.twins]
    lines += [f"另有 {undone.lost} 处的原话已经撤回、删除或不能再记，恢复不了。"] if undone.lost else []
    return "\n".join([*lines, personal_note(request, gone + back + undone.staying)]).strip()
