"""The `/memory` actions that add a fact, correct it, forget it, and take any of that back."""

from collections.abc import Sequence

from ...errors import InputError
from ...journal.audience import ANYONE
from ...language.markup import MENTION
from ...language.overlap import share_from, unsupported_link, without_links
from ...language.remembering import is_about_speaker
from ...language.subjects import Forbidden
from ...language.text import clip
from ...memory.facts import GROUP, Fact
from ...memory.view import STATE_NAMES
from ...memory.workspace import PRIVATE
from ...service import edits, noting
from ...service.undo import Step, redo_facts, undo_facts
from ...system.threads import in_thread
from .arguments import ITEM_AND_TEXT, ITEMS, NUMBERS, Arguments, addressed, text
from .choosing import facts
from .listings import for_each, joined
from .request import Request
from .table import Action

_READ = "你回复的那条消息已经读成文字，可以搜索和提问了。"
_AFTER_UNDO = {"update": "（改回了原样）", "close": "（还没完成）", "forget": "（找回来了）", "remove": "（找回来了）"}
_FOR_GROUP = r"(?:本?群|group)(?:[\s:：]+|$)(.*)"
_NUMBERS_OR_LAST = NUMBERS._replace(example="[3]", fields="which")
_STATEMENT = text("内容", is_stored=True)
_REMOVED_TOKENS = 30
_RETOUCH = 12
"""An edit that adds at most so many characters, such as a date, is shown."""


@Action("memory add", "添加 新增", "记一条", _STATEMENT, "changes", advice=None)
async def add(request: Request, given: Arguments) -> str:
    group, person = request.group, request.person
    given = given if given.member else addressed(given.text)
    replied, trouble = await request.replied_words()
    if not given.text and (trouble or (replied and replied.medium == "picture" and not person.is_admin)):
        return request.with_prefix(f"【记忆】{trouble or _READ}\n想单独记成一条，请发送：§memory add 内容")
    if not given.text and not replied and request.is_reply:
        raise InputError("The message is not recorded.", "我这里没有那条消息的记录，请把要记的内容写在后面")
    draft = await in_thread(
        lambda: noting.note(group, person, given.member, given.text, request.now, request.record_id(), replied)
    )
    added = await request.service.add_fact(group, draft)
    fact, is_reading = added.fact, bool(replied and replied.kind == "reading")
    may_be_the_groups = person.is_admin and not given.member and not group.id.startswith(PRIVATE)
    is_doubtful = (
        may_be_the_groups and fact.subject == person.id and not (fact.is_public or is_about_speaker(fact.text))
    )
    return joined(
        await in_thread(_added_report, request, added),
        trouble,
        "它的日子已经过了，所以不会列在记忆里，只能搜到。" * (fact.state == "expired"),
        "依据是你回复的那条消息。" if draft.basis else _READ * is_reading,
        request.with_prefix("这条记在你名下。要记给全群，请用 §memory add 群 内容") * is_doubtful,
        _who_finds(fact) * person.is_talking,
    )


@Action("memory remember group", "记住 群", "", _STATEMENT, "changes", pattern=_FOR_GROUP)
@Action("memory add group", "添加 群", "给群记一条", _STATEMENT, "changes", pattern=_FOR_GROUP, for_admins=True)
async def add_for_group(request: Request, given: Arguments) -> str:
    return await add(request, Arguments(member=GROUP, text=given.text))


@Action(
    "memory remember",
    "记住",
    "",
    _STATEMENT,
    "changes",
    advice="记下自己或群里的事、对回答的要求(自己的事以“我”开头，待办前加“待办 ”)",
)
async def remember(request: Request, given: Arguments) -> str:
    """As `add`, for words that were said rather than typed as a command."""
    if not (request.person.is_admin and MENTION.match(given.text)):
        given = given._replace(
            member=await in_thread(noting.subject_of_words, request.group, request.person, given.text)
        )
    return await add(request, given)


@Action(
    "memory edit",
    "修改 更正",
    "改一条记忆",
    ITEM_AND_TEXT,
    "changes",
    facts(),
    otherwise=("memory remind change", "memory remember"),
    advice="更正",
)
def edit(request: Request, given: Arguments) -> str:
    group, person, number = request.group, request.person, given.numbers[0]
    old, _ = edits.explain(group, person, number, request.now)
    if not given.text:
        raise InputError("No text.", "要改成什么？")
    fact = noting.amend(group, person, old, given.text, request.now, request.record_id())
    was = _removed(request, "原来是：", old) * (old.text != fact.text)
    hint = f"改错了就{request.undone_by('memory undo', number)}"
    return joined("【记忆】改好了：", _acknowledged(request, fact, old.text), was, hint)


@Action(
    "memory forget",
    "删除 忘记 忘掉",
    "删一条记忆",
    ITEMS,
    "changes",
    facts(),
    advice="删一条",
    otherwise=("memory remind cancel", "memory forget message"),
)
def forget(request: Request, given: Arguments) -> str:
    removed: list[int] = []

    def remove(number: int) -> str:
        fact, _ = edits.explain(request.group, request.person, number, request.now)
        removed.append(edits.forget(request.group, request.person, number, request.now).number)
        return _removed(request, f"#{number} ", fact)

    lines = for_each(given.numbers, remove)
    if not removed:
        return joined(*lines)
    heading = f"【记忆】第 {'、'.join(map(str, removed))} 条已删除，不会再从以前的消息里记回来。"
    return joined(heading, *lines, f"删错了就{request.undone_by('memory undo', *removed)}")


@Action("memory undo", "撤销", "撤销或恢复刚才的改动", _NUMBERS_OR_LAST, "changes", advice="撤销刚才的")
def undo(request: Request, given: Arguments) -> str:
    return reverse_facts(request, given.numbers, "memory", is_undo=True)


@Action("memory redo", "重做 恢复", "恢复撤销掉的改动", _NUMBERS_OR_LAST, "changes", advice=None)
def redo(request: Request, given: Arguments) -> str:
    return reverse_facts(request, given.numbers, "memory", is_undo=False)


def reverse_facts(request: Request, numbers: Sequence[int], command: str, *, is_undo: bool) -> str:
    if not numbers:
        raise InputError("No number.", "刚才没有可以撤销的改动。更早的请写上编号，比如 §memory undo 3")
    view = request.view

    def line(step: Step) -> str:
        fact = step.after
        if fact.state == "withdrawn":
            return f"#{fact.number} 不再记着了"
        if fact.state != "current" and step.op != "tick":
            return f"#{fact.number} {STATE_NAMES[fact.state]}：{view.text(fact)}"
        tick = f"（你{'还没完成' if is_undo else '已完成'}）"
        note = tick if step.op == "tick" else _AFTER_UNDO.get(step.op, "") * is_undo
        return view.line(fact, named=command == "dream" or fact.subject != request.person.id) + note

    outcomes = (undo_facts if is_undo else redo_facts)(request.group, request.person, numbers, request.now)
    lines = [line(step) if isinstance(step, Step) else step.chinese + "。" for step in outcomes]
    if not (done := [step.after.number for step in outcomes if isinstance(step, Step)]):
        return joined(*lines)
    way_back = request.undone_by(f"{command} {'redo' if is_undo else 'undo'}", *done)
    return joined("【记忆】已撤销：", *lines, f"撤错了就{way_back}") if is_undo else joined("【记忆】已重做：", *lines)


def _who_finds(fact: Fact) -> str:
    if fact.is_private:
        return "只有你私聊我才查得到，也不会交给模型。" if fact.is_confidence else "这是私聊里记的，不会在群里出现。"
    return "群里有人问起，我会转告。" * (fact.is_public and not fact.is_for_group)


def _removed(request: Request, lead: str, fact: Fact) -> str:
    """Enough to recognise it by, unless it goes because the group never wants that topic remembered."""
    is_shown = ANYONE.sees_words(fact.text, Forbidden(request.group.own_settings().never))
    return lead + clip(without_links(request.view.text(fact), "", "[链接]"), _REMOVED_TOKENS) if is_shown else ""


def _acknowledged(request: Request, fact: Fact, old: str = "") -> str:
    """In the group a member's new words are not repeated: the bot would seem to vouch for them, and outlast a recall."""
    person, is_mostly_old = request.person, old and share_from(old, fact.text) >= 0.5
    is_retouched = is_mostly_old and len(fact.text) - len(old) <= _RETOUCH and not unsupported_link(fact.text, "")
    if person.is_alone or person.is_admin or is_retouched:
        return request.view.line(fact, named=fact.subject != person.id)
    return f"#{fact.number} 〔{fact.kind}〕内容就是你刚才说的那句" + f"，时间是{request.view.when(fact)}" * bool(
        fact.due
    )


def _added_report(request: Request, added: edits.Added) -> str:
    view, number = request.view, added.fact.number
    lines = [view.line(fact, named=fact.subject != request.person.id) for fact in added.replaced or added.unchecked]
    way_back = request.undone_by("memory undo", *dict.fromkeys([number, *(fact.number for fact in added.replaced)]))
    if added.replaced:
        lines = ["它取代了：", *(line.replace(f"#{number} ", "原来的", 1) for line in lines), f"弄错了就{way_back}"]
    elif lines:
        to_forget = request.with_prefix(f"§memory forget {' '.join(str(fact.number) for fact in added.unchecked)}")
        lines = ["没有模型帮忙对照，这些相近的还留着：", *lines, f"不再成立的可以删掉：{to_forget}"]
    return joined("【记忆】记下了：", _acknowledged(request, added.fact), *lines)
