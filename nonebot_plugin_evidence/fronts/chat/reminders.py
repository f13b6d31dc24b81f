"""`/memory remind`: set, list, change and cancel reminders: one's own, for other members, and for the whole group."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from msgspec import structs

from ...answers.planning import may_be_sent, pick, plan_talk
from ...errors import EvidenceError, InputError
from ...language.confidences import is_confidence
from ...language.dates.requests import Timing, completed, subject_in, timing_in
from ...language.dates.tokens import pattern, scannable, tokens_in
from ...language.markup import MENTION, mention
from ...language.masking import Masker, one_line
from ...language.text import terms
from ...memory.rows import Post
from ...memory.view import CLOCK
from ...memory.workspace import PRIVATE
from ...outbox import reminders
from ...outbox.addressed import MOST_MENTIONS
from ...outbox.contents import spoken_moment, subject_of
from ...search.speakers import Speakers
from ...service import edits
from ...system.threads import in_thread
from .arguments import ITEM_AND_TEXT, ITEMS, ONLY_NUMBERS, UNCHANGED, Arguments, text
from .choosing import facts, is_within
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
_VERB = r"(?:提醒|通知|艾特|[叫喊催戳])(?:一?下)?"
_THE_REMINDER = re.compile(r"[的个条把](?:提醒|闹钟)|(?:提醒|闹钟)(?:时间)?[改换挪]")
_MOVED = re.compile(rf"{pattern('MOVED_TO').pattern}|改(?=[今明后周早晚上中下\d])")
_CANCEL = r"(?:cancel|delete|取消|删除)"
_TIME_AND_WORDS = text("明早8点 交作业", is_stored=True)
# 3, #3 明早8点, but not 10 分钟后
_OF_A_FACT = re.compile(r"[#第]?(?P<number>\d{1,9})条?(?:\s+(?![点分小个天号日月]|[ap]m\b)(?P<when>.+))?", re.DOTALL)
_BY_A_FACT = "设提醒。对方是按条目里某件事说的时间，就推算出下一次提醒的时刻；对方说了每次都要才重复"
_USAGE = "设提醒：§memory remind 明早8点 交作业"
_ANSWER_SECONDS, _MODEL_SECONDS = 300, 15


def wish_in(addressed: str) -> str | None:
    """The argument that words said to the bot come to, if they ask for a reminder."""
    found = _WISH.fullmatch(addressed.strip())
    if not found or (_ASKS.search(addressed) and not found["when"]):
        return None
    return addressed.strip() if found["when"] else found["rest"].strip() or "list"


def asked_for(request: Request) -> Action | None:
    """The action that plain talk asks for, as far as that shows without a model."""
    members, words = _named_in(request, request.command.argument, "提醒大家")
    if not (members and re.search("提醒(?!一?下?我)", request.command.argument)):
        members, words = [], request.command.argument
    words = scannable(words)
    if not (verb := pattern("asks").search(words)) or pattern("no request").search(words):
        return None
    times = [token for token in tokens_in(words, with_repeats=True) if token.kind != "side"]
    if not _is_for_all(words):
        return ACTIONS["memory remind"] if times or "提醒我" in verb[0] else None
    # 老师提醒大家明天交作业 only reports.
    lead_in = words[: min(verb.start(), times[0].start if times else len(words))]
    action = ACTIONS["memory remind member" if members else "memory remind group"]
    return None if pattern("manners").sub("", f"{lead_in} ") else action


def is_a_change(request: Request, call: Call) -> bool:
    """Whether plain talk that was taken for a correction or a new reminder is about one that is set: 改成9点."""
    words, last = request.command.argument, [call.action.run for _, call in request.recent.history[-1:]]
    if call.action.run in (remind, remind_group):
        moved, verb = _MOVED.search(words), re.search(_VERB, _THE_REMINDER.sub("", words))
        return bool(call.given.which and moved and not verb and not pattern("asks").search(scannable(words)))
    is_just_set = request.recent.outcome == "done" and any(run in (*_SETTERS, change) for run in last)
    is_unnamed = not (call.given.which or call.given.numbers)
    return call.action.name == "memory edit" and bool(_THE_REMINDER.search(words) or (is_just_set and is_unnamed))


def answered(recent: Recent, words: str, now: int) -> tuple[Request, Call] | None:
    """The request that was just asked 什么时候, as a command with the time that the words give."""
    first, call = recent.history[-1] if recent.history and recent.outcome == "failed" else (None, None)
    if not (first and call and call.action.run in _SETTERS) or abs(now - first.now) > _ANSWER_SECONDS:
        return None
    said = _words(first, call.given)
    fact = _OF_A_FACT.fullmatch(said)
    about = call.given.text * (not fact and is_within(call.given.text, said))  # A model leaves out what only asks.
    if not (whole := completed((fact["when"] or "") if fact else said, words, first.local, about)):
        return None
    action = ACTIONS["memory remind group"] if _is_for_all(said) else call.action
    given = Arguments(which=call.given.which, text=f"{fact['number']} {whole}" if fact else whole)
    return replace(first, command=Command("memory", "remind", first.command.chinese)), Call(action, given)


def _is_for_all(words: str) -> bool:
    verb = pattern("asks").search(scannable(words))
    return bool(verb and pattern("asks everyone").search(verb[0]))


def _named_in(request: Request, words: str, instead: str = "") -> tuple[list[str], str]:
    """Whom 提醒下阿澈和栗子 or leading mentions name, and the words with that part exchanged. It blocks."""
    members = request.group.journal.roster().members
    users = {name: user for user, member in members.items() for name in member.names if len(name) > 1 and name in words}
    users |= {found[0]: found[1] for found in MENTION.finditer(words)}
    name = "|".join(map(re.escape, sorted(users, key=len, reverse=True)))
    found = users and re.search(rf"(?:{_VERB}\s*|^(?=⟦))(?:[、,，和跟与@\s]*(?:{name}))+(?:一下|一声)?[\s,，]*", words)
    if not found:
        return [], words
    return list(dict.fromkeys(users[one] for one in re.findall(name, found[0]))), words.replace(found[0], instead, 1)


def _is_theirs(request: Request, row: Post) -> bool:
    """To change or cancel. Whoever is the only one to be mentioned may decline."""
    person = request.person
    return person.is_admin or person.id in (row.recipient, row.mentions, row.member * bool(row.reply_to))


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


def _whom(request: Request, row: Post, everyone: str) -> str:
    return "、".join(map(request.view.roster.name_of, row.mentions.split())) or everyone


def _timing_of(request: Request, row: Post) -> Timing:
    return Timing(datetime.fromtimestamp(row.at, request.group.settings.zone), reminders.repeat_of(request.group, row))


def _is_shown(request: Request, row: Post) -> bool:
    """One that was set in private is only counted in the group."""
    return request.person.is_alone or not (row.is_private and row.recipient)


def _item(request: Request, row: Post) -> Listed:
    is_shown = _is_shown(request, row)
    words = f"第 {row.fact} 条" if row.fact else row.text * is_shown
    about = "私聊里设的" if not is_shown else words if row.fact else subject_of(request.group, row, None, request.now)
    if row.reply_to and not request.person.is_alone:
        about = f"（{request.view.roster.name_of(row.member)}设的）"
    whom = f" 提醒{_whom(request, row, '全群')}" * (not row.recipient)
    when = _when(request, row) + whom
    refused = "（没发出去，请加我为好友）" if row.recipient else "（没发出去）"
    line = f"{row.number}. {when} {about}" + {"failed": refused, "unconfirmed": "（可能没送到）"}.get(row.state, "")
    for_model = f"[{_timing_of(request, row).written()}{whom}] {words}" * (not is_confidence(words))
    return Listed(row.number, line, f"{when} {words}", for_model)


def _items(request: Request, _words: str) -> list[Listed]:
    return [_item(request, row) for row in _rows(request, with_group=True) if _is_theirs(request, row)]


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
    words = _words(request, given)
    return await _set(request, given, "", [] if _is_for_all(words) else (await in_thread(_named_in, request, words))[0])


@Action(
    "memory remind member",
    "提醒 成员",
    "到时在群里 @ 某人提醒",
    text("@成员 明早8点 交作业", is_stored=True)._replace(fields="which,text"),
    "changes",
    pattern=r"(?:member|成员)?\s*(⟦@.*)",
    advice="提醒别人(which 写谁)",
)
async def remind_member(request: Request, given: Arguments) -> str:
    def named() -> list[str]:
        members = request.group.journal.roster().members
        found = _named_in(request, _words(request, given))[0]
        found = found or sorted(Masker(members, request.group.id).members_in(given.which)[0])
        found = found or MENTION.findall(request.command.argument)
        return found or list(Speakers(members, request.person.id).shortened(given.which).values())

    if not (members := await in_thread(named)):
        raise InputError("Nobody is named.", "没认出要提醒谁。请 @ 对方，再说一次")
    if given.text.startswith("⟦"):
        given = given._replace(text=(await in_thread(_named_in, request, given.text))[1])
    return await _set(request, given, "", members)


_SETTERS = (remind, remind_group, remind_member)


async def _set(request: Request, given: Arguments, recipient: str, members: Sequence[str] = ()) -> str:
    person = request.person
    if not recipient and (not (person.is_admin or members) or request.group.id.startswith(PRIVATE)):
        raise InputError("Not an admin.", f"只有群主和管理员能提醒全群。给自己{_USAGE}")
    if len(members) > MOST_MENTIONS:
        raise InputError("Too many.", f"一次最多 @ {MOST_MENTIONS} 人，人多就提醒大家吧")
    wish = await _timed(request, given, await in_thread(_wish, request, recipient, " ".join(members)))
    named, rest = await in_thread(_named_in, request, wish.text)
    wish.text = rest.strip() if named and named == members else wish.text
    wish = await in_thread(reminders.add, request.group, wish, request.now)
    cancel = request.undone_by("memory remind cancel", wish.number).removeprefix("发 ")
    return joined(
        f"好，{await _confirmed(request, wish)}", "要改或取消，跟我说就行。" if person.is_talking else f"取消：{cancel}"
    )


async def _confirmed(request: Request, row: Post) -> str:
    """In the group, only an admin's words are repeated."""
    request.recent.shown = [f"{row.number}."]
    view, person = await in_thread(lambda: request.view), request.person
    is_shown = row.text and _is_shown(request, row) and (person.is_alone or person.is_admin)
    about = (
        f"第 {row.fact} 条"
        if row.fact
        else f"：{view.roster.with_names(row.text)}"
        if is_shown
        else "这件事" * bool(row.text)
    )
    whom = "私聊提醒你" if row.recipient else f"在群里提醒{await in_thread(_whom, request, row, '大家')}"
    note = await request.unreachable_note() if row.recipient else ""
    skips = "\n没有这一天的月份不提醒。" * bool(re.search(r"BYMONTHDAY=[^;]*(?:29|3[01])", row.rule))
    return f"{_when(request, row)} {whom}{about}。{note}{skips}".replace("） ", "）")


@Action(
    "memory remind change",
    "提醒 修改",
    "改提醒的时间或内容",
    ITEM_AND_TEXT,
    "changes",
    _items,
    r"(?:change|edit|修改|更改)\s*([#第]?\d{1,3}条?\s.+)",
    advice="改提醒",
    otherwise=("memory edit",),
)
async def change(request: Request, given: Arguments) -> str:
    (old,) = await in_thread(_chosen, request, given.numbers[:1])
    was = _timing_of(request, old)
    timing, words = await in_thread(_changed, request, was._replace(subject=old.text), given)
    # It ends with the request that gave its words.
    new = await in_thread(_wish, request, old.recipient, old.mentions) if words not in ("", old.text) else old
    new = structs.replace(new, number=old.number, text=words or old.text, state="waiting", tries=0, retry_at=0)
    new.at, new.rule = int(timing.at.timestamp()), timing.written() if timing.repeat else ""
    if (timing.written(), new.text) == (was.written(), old.text):
        raise InputError("Nothing changes.", "要改成什么？比如 改到明晚8点。提醒还是原来的")
    if old.mentions == request.person.id != old.member and not request.person.is_admin:
        raise InputError("Not theirs.", "别人给你设的提醒只能取消，不能改")
    new = await in_thread(reminders.add, request.group, new, request.now)
    request.undone_by(f"memory remind change {old.number} {was.written()} 「{old.text}」")
    before = "内容换了" if timing.written() == was.written() else f"原来是{_when(request, old)}"
    way_back = f"{before}。改错了就{request.hint('memory undo', '撤销')}"
    return joined(f"改好了，{await _confirmed(request, new)}", way_back)


def _changed(request: Request, was: Timing, given: Arguments) -> tuple[Timing, str]:
    """The new time, and any new words. A model's `when` was read with the old one in sight."""
    is_silent = given.text in ("", was.subject) and _MOVED.search(request.command.argument)
    now, text = request.local, _MOVED.split(request.command.argument if is_silent else given.text)[-1].strip()
    if given.when:
        timing, words = was if given.when == UNCHANGED else _exact(given.when, now), given.text
    elif not tokens_in(text, with_repeats=True):
        timing, words = was, text
    else:
        timing = _moved(was, text, now) or timing_in(text, now)
        words = timing.subject if timing else ""
    if not timing:
        raise InputError("No time was given.", "这个时间我拿不准，提醒没有改。请说全一点，比如 改到明晚8点")
    return timing, one_line(words)


def _moved(was: Timing, text: str, now: datetime) -> Timing | None:
    """What the text leaves out stays. A bare 9点 is in the old half of the day, if that is near."""
    old = f"{was.repeat.spoken() if was.repeat else f'{was.at.year}年{was.at.month}月{was.at.day}日'} {was.at:%H:%M}"
    half = ("上午" if was.at.hour < 12 else "下午" if was.at.hour < 18 else "晚上") * text[:1].isalnum()
    near, plain = (timing_in(completed(old, words, now) or "", now) for words in (half + text, text))
    timing = near if near and abs(near.at - was.at) <= timedelta(hours=3) else plain
    if timing and timing.repeat and was.repeat:
        timing = timing._replace(repeat=timing.repeat._replace(until=was.repeat.until))
    return timing and timing._replace(subject="")


@Action(
    "memory remind list", "提醒 列表", "列出我的提醒", pattern=r"(?:我|me)?\s*(?:list|列表|查看|的)?", advice="列提醒"
)
def listing(request: Request, _given: Arguments) -> str:
    rows, is_talking = _rows(request, with_group=True), request.person.is_talking
    if not (
        items := [
            _item(request, row)
            for row in rows
            if not row.mentions or _is_theirs(request, row) or request.person.id in row.mentions.split()
        ]
    ):
        return "你还没有提醒。" + ("可以这样说：明早8点提醒我交作业" if is_talking else request.with_prefix(_USAGE))
    hint = "要改或取消，跟我说就行。" if is_talking else request.with_prefix("取消：§memory remind cancel 编号")
    return joined(f"【记忆·{'我的' * all(row.recipient for row in rows)}提醒】", *(item.line for item in items), hint)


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
    if not (chosen := _chosen(request, given.numbers)):
        return listing(request, given)
    lines = [_item(request, row).line for row in chosen]
    reminders.cancel(request.group, chosen)
    row, way_back = chosen[0], request.with_prefix(f"取消错了可以重新{_USAGE}")
    if len(chosen) == 1 and _is_shown(request, row) and not row.reply_to:
        whom = "".join(map(mention, row.mentions.split())) or "group" * (not row.recipient)
        request.undone_by(
            " ".join(
                filter(
                    None,
                    ["memory remind", whom, str(row.fact or ""), _timing_of(request, row).written(), f"「{row.text}」"],
                )
            )
        )
        way_back = f"取消错了就{request.hint('memory undo', '撤销')}"
    return joined(f"已取消 {len(chosen)} 个提醒。", *lines, way_back)


def _chosen(request: Request, numbers: Sequence[int]) -> list[Post]:
    rows = {row.number: row for row in _rows(request, with_group=bool(numbers))}
    if missing := [number for number in numbers if number not in rows]:
        raise InputError("No such reminder.", f"你没有第 {missing[0]} 个提醒")
    if not all(_is_theirs(request, rows[number]) for number in numbers):
        raise InputError("Not an admin.", "全群的提醒只有群主和管理员能改或取消")
    return [rows[number] for number in numbers or rows]


def _words(request: Request, given: Arguments) -> str:
    """All that the member said, since a model's text may lack a part of the time. Unless that draws on earlier talk."""
    said = request.command.argument
    is_whole = request.command.name == "talk" and (not given.text or is_within(given.text, said))
    return said if is_whole and not _OF_A_FACT.fullmatch(given.text) else _ME.sub("", given.text)


def _wish(request: Request, recipient: str, mentions: str) -> Post:
    """A plain member's reminder for others quotes the request, which the group must therefore have seen."""
    is_quoted = bool(mentions) and not request.person.is_admin
    if is_quoted and request.person.is_alone:
        raise InputError("Not in the group.", "要提醒别人，请在群里 @ 我说")
    return Post(
        "",
        "reminder",
        recipient=recipient,
        mentions=mentions,
        reply_to=request.message_id * is_quoted,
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


def _exact(when: str, now: datetime) -> Timing | None:
    try:
        return Timing.exact(when, now)
    except ValueError:
        if "FREQ" in when:
            raise InputError(
                "No such rule.", "重复的提醒可以按天、工作日、周、月或年来设，一天要几次就分开设"
            ) from None
        return None


async def _from_a_fact(request: Request, words: str) -> str:
    """例会前十分钟 has its time in the memory. Only words that a timed fact shares are worth the call."""
    asked = {term for term in terms(words) if len(term) > 1}
    timed = facts(lambda fact: bool(CLOCK.search(fact.text) or fact.due) and not asked.isdisjoint(terms(fact.text)))
    items = {item.number: item.for_model for item in await in_thread(timed, request, "") if item.for_model}
    is_safe, picked = await in_thread(may_be_sent, words), None
    if items and is_safe:
        with suppress(EvidenceError):
            picked = await pick(request.group, request.person.id, _BY_A_FACT, words, items, request.now)
    return picked.when if picked and picked.is_sure and picked.numbers else ""


async def _timing(request: Request, given: Arguments, words: str) -> Timing:
    """The local reading if it is whole, or else a model's. Plain talk has had its one call already."""
    now, when, is_talk = request.local, given.when, request.command.name == "talk"
    local = await in_thread(timing_in, words, now)
    if local and local.at > now and not (when and words != request.command.argument):
        # A model leaves out what only asks, such as 在群里.
        return local._replace(subject=given.text) if is_talk and is_within(given.text, local.subject) else local
    if not is_talk and request.group.settings.llm_model and tokens_in(words) and await in_thread(may_be_sent, words):
        with suppress(EvidenceError, asyncio.TimeoutError):
            plan = plan_talk(request.group, request.person.id, f"提醒：{words}", [], "", "remind 提醒", request.now)
            when = (await asyncio.wait_for(plan, _MODEL_SECONDS)).intent.when
    if is_talk and not (local or when) and request.group.settings.llm_model:
        when = await _from_a_fact(request, words)
    read = await in_thread(_exact, when, now)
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
