"""The `/memory` actions that add a fact, correct it, forget it or show where it came from."""

import asyncio
import re
from collections.abc import Callable

from ..errors import InputError
from ..language.remembering import is_about_speaker
from ..memory.facts import GROUP, Fact
from ..service import edits, noting
from ..upkeep import erasure
from ..workspace import PRIVATE
from . import memory_reports as reports
from .arguments import addressee, numbers
from .replied import replied_words
from .request import Request

_READ = "你回复的那条消息已经读成文字，可以搜索和提问了。"
_FOR_GROUP = re.compile(r"(?:本?群|group)(?:[\s:：]+|$)", re.IGNORECASE)
# 3 不吃葱, #3：不吃葱, 第3条 改成 不吃葱
_NUMBER_FIRST = re.compile(r"[#＃第]?(\d{1,9})(?!\d)条?[\s:：,，]*(?:改[成为][\s:：]*)?(.+)", re.DOTALL)


async def for_each(written: str, act: Callable[[int], str]) -> list[str]:
    """What `act` says of each number, or why it was refused. It may block."""

    def outcome(number: int) -> str:
        try:
            return act(number)
        except InputError as error:
            return error.chinese + "。"

    return [await asyncio.to_thread(outcome, number) for number in numbers(written)]


async def why(request: Request, written: str) -> str:
    def report(number: int) -> str:
        fact, evidence = edits.explain(request.group, request.person, number, request.now)
        return reports.why_report(request.group, fact, evidence, request.now)

    return "\n\n".join(await for_each(written, report))


async def add(request: Request, rest: str) -> str:
    group, person = request.group, request.person
    subject, text = addressee(rest)
    if for_group := _FOR_GROUP.match(text):
        subject, text = GROUP, text[for_group.end() :]
    replied, trouble = await replied_words(request)
    is_reading = bool(replied and replied.kind == "reading")
    if not text and (trouble or (replied and replied.medium == "picture" and not person.is_admin)):
        return request.with_prefix(f"【记忆】{trouble or _READ}\n想单独记成一条，请发送：§memory add 内容")
    if not text and not replied and request.is_reply:
        raise InputError("The message is not recorded.", "我这里没有那条消息的记录，请把要记的内容写在后面")
    record = await asyncio.to_thread(request.record_id)
    draft = await asyncio.to_thread(noting.note, group, person, subject, text, request.now, record, replied)
    added = await request.service.add_fact(group, draft)
    fact = added.fact
    lines = ["【记忆】记下了：", await _line(request, fact), trouble, *await _other_facts(request, added)]
    if fact.state == "expired":
        lines.append("它的日子已经过了，所以不会列在记忆里，只能搜到。")
    if draft.basis:
        lines.append("依据是你回复的那条消息。")
    elif is_reading:
        lines.append(_READ)
    could_be_the_groups = person.is_admin and not subject and not group.id.startswith(PRIVATE)
    if could_be_the_groups and fact.subject == person.id and not is_about_speaker(fact.text):
        lines.append(request.with_prefix("这条记在你名下。要记给全群，请用 §memory add 群 内容"))
    return "\n".join(filter(None, lines))


async def _other_facts(request: Request, added: edits.Added) -> list[str]:
    if added.replaced:
        heading, hint, facts = "它取代了：", "弄错了就发 §memory undo", added.replaced
    else:
        heading, hint, facts = (
            "没有模型帮忙对照，这些相近的还留着：",
            "不再成立的可以删掉：§memory forget",
            added.unchecked,
        )
    lines = [await _line(request, fact) for fact in facts]
    numbers = " ".join(str(fact.number) for fact in facts)
    return [heading, *lines, request.with_prefix(f"{hint} {numbers}")] if facts else []


async def remember(request: Request, rest: str) -> str:
    """As `add`, for words that were said rather than typed as a command."""
    if not (request.person.is_admin and (addressee(rest)[0] or _FOR_GROUP.match(rest))):
        await asyncio.to_thread(noting.check_own, request.group, request.person, rest)
    return await add(request, rest)


async def edit(request: Request, rest: str) -> str:
    if not (found := _NUMBER_FIRST.fullmatch(rest)):
        raise InputError(
            "No number or text.", request.with_prefix("请写上编号和新内容，比如 §memory edit 3 周五交报告")
        )
    record = await asyncio.to_thread(request.record_id)
    fact = await asyncio.to_thread(
        noting.amend, request.group, request.person, int(found[1]), found[2], request.now, record
    )
    return f"【记忆】改好了：\n{await _line(request, fact)}"


async def forget(request: Request, written: str) -> str:
    if request.is_reply and written in ("", "这条", "这句", "这个"):
        return await _forget_message(request)
    if not written:
        raise InputError("No number.", "后面要跟编号，比如 3。想让我忘掉你发过的一条消息，就在群里回复它再发这个命令")
    removed: list[int] = []

    def remove(number: int) -> str:
        removed.append(edits.forget(request.group, request.person, number, request.now).number)
        return ""

    lines = list(filter(None, await for_each(written, remove)))
    if removed:
        way_back = request.with_prefix(f"删错了就发 §memory undo {' '.join(map(str, removed))}")
        lines = [f"【记忆】第 {'、'.join(map(str, removed))} 条已删除，不会再从以前的消息里记回来。", *lines, way_back]
    return "\n".join(lines)


async def _forget_message(request: Request) -> str:
    if not (message := await request.replied_to(any_age=True)):
        raise InputError("The message is not recorded.", "没找到那条消息的记录，所以什么也没删")
    await asyncio.to_thread(erasure.forget_message, request.group, request.person.id, message, request.now)
    return "【记忆】那条消息已经忘掉了，从它记下的内容也一并删了。"


async def _line(request: Request, fact: Fact) -> str:
    roster = await asyncio.to_thread(request.group.journal.roster)
    return reports.fact_line(request.group, fact, roster, request.now, named=fact.subject != request.person.id)
