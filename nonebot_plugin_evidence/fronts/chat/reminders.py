"""`/memory remind`: set, list and cancel a member's own reminders, and an admin's for the whole group."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from ...answers.planning import may_be_sent, plan_talk
from ...errors import EvidenceError, InputError
from ...language.confidences import is_confidence
from ...language.dates.requests import Timing, completed, subject_in, timing_in
from ...language.dates.tokens import pattern, scannable, tokens_in
from ...language.masking import one_line
from ...memory.rows import Post
from ...memory.workspace import PRIVATE
from ...outbox import reminders
from ...outbox.contents import spoken_moment, subject_of
from ...service import edits
from ...system.threads import in_thread
from .arguments import ITEMS, ONLY_NUMBERS, Arguments, text
from .choosing import is_within
from .listings import joined
from .parsing import Command
from .recent import Recent
from .request import Request
from .table import ACTIONS, Action, Call, Listed

# 提醒我明天3点取快递, 半小时后提醒我关火, 麻烦明早8点提醒一下我交作业, remind me in 20 minutes to call
_WISH = re.compile(
    r"(?:请你?|麻烦你?|帮我|记得)?(?P<when>|[^，。,你他她别不没]{0,20}?[\d一二三四五六七八九十点半分刻后天日号末午早晚上时候右前] ?)[，,]?(?:记得|请)?"
    r"(?:提醒(?:一下)?我(?![们了])|(?<=[\d点半分刻后])(?<![以今往]后)叫我|remind me\b)(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_ASKS = re.compile(r"什么|几[点号]|哪|多少|怎么")
_ME = re.compile(r"^(?:一下)?(?:我(?!们)|me\b)(?:一下)?[\s,，:：]*", re.IGNORECASE)
_CANCEL = r"(?:cancel|delete|取消|删除)"
_TIME_AND_WORDS = text("明早8点 交作业", is_stored=True)
# 3, #3 明早8点, but not 10 分钟后
_OF_A_FACT = re.compile(r"[#第]?(?P<number>\d{1,9})条?(?:\s+(?![点分小个天号日月]|[ap]m\b)(?P<when>.+))?", re.DOTALL)
_USAGE = "设提醒：§memory remind 明早8点 交作业"
_ANSWER_SECONDS, _MODEL_SECONDS = 300, 15


def wish_in(addressed: str) -> str | None:
    """The argument that words said to the bot come to, if they ask for a reminder."""
    found = _WISH.fullmatch(addressed.strip())
    if not found or (_ASKS.search(addressed) and not found["when"]):
        return None
    return addressed.strip() if found["when"] else found["rest"].strip() or "list"


def asked_for(words: str) -> Action | None:
    """The action that plain talk asks for, as far as that shows without a model."""
    words = scannable(words)
    if not (verb := pattern("asks").search(words)) or pattern("no request").search(words):
        return None
    times = [token for token in tokens_in(words, with_repeats=True) if token.kind != "side"]
    if not _is_for_all(words):
        return ACTIONS["memory remind"] if times or "提醒我" in verb[0] else None
    # 老师提醒大家明天交作业 only reports.
    lead_in = words[: min(verb.start(), times[0].start if times else len(words))]
    return None if pattern("manners").sub("", f"{lead_in} ") else ACTIONS["memory remind group"]


def answered(recent: Recent, words: str, now: int) -> tuple[Request, Call] | None:
    """The request that was just asked 什么时候, as a command with the time that the words give."""
    first, call = recent.history[-1] if recent.history and recent.outcome == "failed" else (None, None)
    if not (first and call and call.action.run in (remind, remind_group)) or abs(now - first.now) > _ANSWER_SECONDS:
        return None
    said = _words(first, call.given)
    fact = _OF_A_FACT.fullmatch(said)
    if not (whole := completed((fact["when"] or "") if fact else said, words, first.local)):
        return None
    action = ACTIONS["memory remind group"] if _is_for_all(said) else call.action
    given = Arguments(text=f"{fact['number']} {whole}" if fact else whole)
    return replace(first, command=Command("memory", "remind", first.command.chinese)), Call(action, given)


def _is_for_all(words: str) -> bool:
    verb = pattern("asks").search(scannable(words))
    return bool(verb and pattern("asks everyone").search(verb[0]))


def _rows(request: Request, *, with_group: bool) -> list[Post]:
    own = reminders.listed(request.group, request.person.id, request.now)
    return own + (reminders.listed(request.group, "", request.now) if with_group else [])


def _when(request: Request, row: Post) -> str:
    first = spoken_moment(request.group, row.at, request.now) if row.at else "时间未定"
    if not (repeat := reminders.repeat_of(request.group, row)):
        return first
    year = f"{repeat.until.year}年" if repeat.until and repeat.until.year != request.local.year else ""
    end = f"，到{year}{repeat.until.month}月{repeat.until.day}日为止" if repeat.until else ""
    return f"{repeat.spoken()} {first[-5:]}（下次是{first[:-5].replace('（', '，').rstrip('）')}{end}）"


def _item(request: Request, row: Post) -> Listed:
    """One that was set in private is only counted in the group."""
    is_shown = request.person.is_alone or not (row.is_private and row.recipient)
    words = f"第 {row.fact} 条" if row.fact else row.text * is_shown
    about = "私聊里设的" if not is_shown else words if row.fact else subject_of(request.group, row, None, request.now)
    when = _when(request, row) + " 提醒全群" * (not row.recipient)
    refused = "（没发出去，请加我为好友）" if row.recipient else "（没发出去）"
    line = f"{row.number}. {when} {about}" + {"failed": refused, "unconfirmed": "（可能没送到）"}.get(row.state, "")
    return Listed(row.number, line, f"{when} {words}", f"[{when}] {words}" * (not is_confidence(words)))


def _items(request: Request) -> list[Listed]:
    """Those that the member may cancel."""
    return [_item(request, row) for row in _rows(request, with_group=request.person.is_admin)]


@Action("memory remind", "提醒", "私聊提醒我，可以重复", _TIME_AND_WORDS, "changes", advice="提醒我(事情)")
async def remind(request: Request, given: Arguments) -> str:
    if given.text.lower() in ("on", "off", "开", "关", "开启", "关闭"):
        return request.with_prefix(f"自己的提醒不用开关。{_USAGE}\n全群的提醒由管理员用 §dream remind on/off 开关。")
    return await _set(request, given, "" if _is_for_all(_words(request, given)) else request.person.id)


@Action(
    "memory remind group",
    "提醒 大家",
    "到时在群里提醒大家",
    text("每周五下午两点 开组会", is_stored=True),
    "changes",
    pattern=r"(?:一下)?(?:group\b|everyone\b|大家|全体成员|全群|所有人)[\s,，:：]*(.*)",
    for_admins=True,
    advice="到时提醒全群(事情)",
)
async def remind_group(request: Request, given: Arguments) -> str:
    return await _set(request, given, "")


async def _set(request: Request, given: Arguments, recipient: str) -> str:
    if not recipient and (not request.person.is_admin or request.group.id.startswith(PRIVATE)):
        raise InputError("Not an admin.", f"只有群主和管理员能提醒全群。给自己{_USAGE}")
    wish = await _timed(request, given, await in_thread(_wish, request, recipient))
    wish = await in_thread(reminders.add, request.group, wish, request.now)
    about, cancel = f"第 {wish.fact} 条" if wish.fact else "", request.undone_by("memory remind cancel", wish.number)
    request.recent.shown = [f"{wish.number}."]
    whom = f"私聊提醒你{about}。{await request.unreachable_note()}" if recipient else f"在群里提醒大家{about}。"
    skips = "\n没有这一天的月份不提醒。" * bool(re.search(r"BYMONTHDAY=[^;]*(?:29|3[01])", wish.rule))
    return f"好，{_when(request, wish)} {whom}{skips}\n取消：{cancel}".replace("） ", "）")


@Action(
    "memory remind list", "提醒 列表", "列出我的提醒", pattern=r"(?:我|me)?\s*(?:list|列表|查看|的)?", advice="列提醒"
)
def listing(request: Request, _given: Arguments) -> str:
    if not (items := [_item(request, row) for row in _rows(request, with_group=True)]):
        return request.with_prefix(f"你还没有提醒。{_USAGE}")
    hint = request.with_prefix("取消：§memory remind cancel 编号")
    return joined("【记忆·我的提醒】", *(item.line for item in items), hint)


@Action(
    "memory remind cancel all",
    "提醒 取消 全部",
    "取消全部提醒",
    effect="wide",
    pattern=rf"{_CANCEL}\s*(?:all|全部|所有)",
    advice="全取消",
)
@Action(
    "memory remind cancel",
    "提醒 取消",
    "取消提醒",
    ITEMS,
    "changes",
    _items,
    rf"{_CANCEL}({ONLY_NUMBERS}|\s(?!all$|全部$|所有$).+)",
)
def cancel(request: Request, given: Arguments) -> str:
    """Without numbers, all of their own."""
    rows = {row.number: row for row in _rows(request, with_group=bool(given.numbers))}
    if missing := [number for number in given.numbers if number not in rows]:
        raise InputError("No such reminder.", f"你没有第 {missing[0]} 个提醒")
    if not (chosen := [rows[number] for number in given.numbers or rows]):
        return listing(request, given)
    if not request.person.is_admin and not all(row.recipient for row in chosen):
        raise InputError("Not an admin.", "全群的提醒只有群主和管理员能取消")
    lines = [_item(request, row).line for row in chosen]
    reminders.cancel(request.group, chosen)
    row, way_back = chosen[0], request.with_prefix(f"取消错了可以重新{_USAGE}")
    if len(chosen) == 1 and (request.person.is_alone or not (row.is_private and row.recipient)):
        when = row.rule or Timing(datetime.fromtimestamp(row.at, request.group.settings.zone)).written()
        request.undone_by(
            f"memory remind {'group ' * (not row.recipient)}{f'{row.fact} ' * bool(row.fact)}{when} 「{row.text}」"
        )
        way_back = request.with_prefix("取消错了就发 §memory undo")
    return joined(f"已取消 {len(chosen)} 个提醒。", *lines, way_back)


def _words(request: Request, given: Arguments) -> str:
    """All that the member said, since a model's text may lack a part of the time. Unless that draws on earlier talk."""
    said = request.command.argument
    is_whole = request.command.name == "talk" and (not given.text or is_within(given.text, said))
    return said if is_whole and not _OF_A_FACT.fullmatch(given.text) else _ME.sub("", given.text)


def _wish(request: Request, recipient: str) -> Post:
    return Post(
        "",
        "reminder",
        recipient=recipient,
        member=request.person.id,
        said_at=request.now,
        record="" if request.is_private else request.record_id(),
        message_id=request.message_id,
        account=request.account,
        is_private=request.is_private,
    )


async def _timed(request: Request, given: Arguments, wish: Post) -> Post:
    words = _words(request, given)
    if found := _OF_A_FACT.fullmatch(words):
        fact, _ = await in_thread(edits.explain, request.group, request.person, int(found["number"]), request.now)
        wish, words = structs.replace(wish, fact=fact.number), found["when"] or ""
        if fact.state != "current" or (fact.is_overdue(request.local) and words[:2] in ("", "提前")):
            raise InputError("It has ended.", f"第 {fact.number} 条已经结束或过了时间")
        if not (wish.recipient or (fact.is_for_group and not fact.is_private)):
            raise InputError("It is not the group's.", f"第 {fact.number} 条不是全群的事，不能提醒全群")
        if fact.due and not words:
            return wish
        words = f"{fact.due} {fact.due_time} {words}" if words.startswith("提前") else words
        given = given._replace(when="")  # The model was not shown the fact.
    timing = await _timing(request, given, words)
    rule, subject = timing.written() if timing.repeat else "", "" if found else one_line(timing.subject)
    return structs.replace(wish, at=int(timing.at.timestamp()), rule=rule, text=subject)


async def _timing(request: Request, given: Arguments, words: str) -> Timing:
    """The local reading if it is whole, or else a model's. Plain talk has had its one call already."""
    now, when, is_talk = request.local, given.when, request.command.name == "talk"
    local = await in_thread(timing_in, words, now)
    if local and local.at > now and not (when and words != request.command.argument):
        return local
    if not is_talk and request.group.settings.llm_model and tokens_in(words) and await in_thread(may_be_sent, words):
        with suppress(EvidenceError, asyncio.TimeoutError):
            plan = plan_talk(request.group, request.person.id, f"提醒：{words}", [], "", "remind 提醒", request.now)
            when = (await asyncio.wait_for(plan, _MODEL_SECONDS)).intent.when
    try:
        read = await in_thread(Timing.exact, when, now)
    except ValueError:
        if "FREQ" in when:
            raise InputError(
                "No such rule.", "重复的提醒可以按天、工作日、周、月或年来设，一天要几次就分开设"
            ) from None
        read = None
    if read and (read.at > now or not local):
        return read._replace(subject=subject_in(given.text if is_talk and given.text else words, now))
    if local:
        return local  # It has passed, and the member is told so.
    question = "这个时间我拿不准，具体是什么时候" if tokens_in(words, with_repeats=True) else "什么时候提醒"
    example = "早上8点" if pattern("comes round").search(words) else "明早8点"
    if now.hour < 5:  # 明早 is then in doubt itself.
        question, example = f"{question}？现在已经是{now.day}号凌晨了，是哪天几点", f"{now.day}号早上8点"
    how = (
        f"回复我就行，比如 {example}"
        if request.service.settings.plain_talk
        else f"请写清楚再发一次，比如 §memory remind {example} 交作业"
    )
    raise InputError("No time was given.", f"{question}？{how}")
