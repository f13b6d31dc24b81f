"""Plain talk: which action a member's own words ask for. A model only chooses; rights and checks stay the action's."""

import asyncio
import re
from dataclasses import replace
from typing import Literal

from ...answers.planning import Intent, may_be_sent, plan_talk
from ...answers.recap.spans import asks_for_recap
from ...errors import EvidenceError
from ...language import vocabulary
from ...language.cues import folded
from ...language.masking import without_credentials
from ...language.remembering import asked_to_remember
from ...language.text import letters
from ...language.voice import own_words
from ...search.retrieval import check_length
from ...service.core import Service
from ...service.edits import split_kind
from ...system.threads import in_thread
from .arguments import ONLY_NUMBERS, Arguments, numbers
from .choosing import is_within, pointed_at
from .memory_command import examples
from .parsing import Command, Parser, asks, bare_action
from .recent import Recent, last_of
from .reminders import answered, asked_for, is_a_change, wish_in
from .request import Request
from .table import ACTIONS, Action, Call, find

_REPLIES = {
    "thanks": "不客气。",
    "chat": "闲聊我不在行。群里说过的事可以问我，也可以让我记事、设提醒。",
    "admin": "这件事只有群主和管理员能做。",
}
_OUTCOMES = {"done": "办好了", "failed": "没办成", "choice": "在等对方选一条", "confirmation": "在等对方确认"}
_NOT_SENT = "这句话里像是有私事或密码，所以我没有交给模型，也没有照办。请去掉那部分再说一次，私事可以私聊让我记。"
_NOT_UNDERSTOOD = (
    "这句话可能有私事，我没有交给模型，也没看懂要我别记什么，所以什么也没动。\n"
    "可以说「把某某那条删了」。想让我不再记录你，就说「别记录我了」，以前的也会一起删掉。"
)
_DO_NOT_RECORD = re.compile(r"(?:别|不[要用许准能必]|甭|禁止)[^，,。]{0,12}?记(?![得错])|不记(?!得)")
_WAIT_SECONDS = 15
"""For the model, where the words can be understood without it."""
_PLEASE = r"(?:请|麻烦|你|[帮给]我)*"
_SHAPES = {
    # 取消取快递的提醒, 把明天那个提醒删了
    "memory remind cancel": rf"{_PLEASE}(?:(?:取消|删[掉除])(.*提醒)|把?(.*提醒.*?)给?(?:取消|删)[掉除]?)",
    # 继续记录
    "dream on": rf"{_PLEASE}(?:继续|恢复)记录?",
    # 以后别记录我了, 不要再记我的消息
    "memory forget me": rf"{_PLEASE}(?:以后)?(?:别|不要|不许|停止)再?记录?我(?:的消息|的话|说的话)?",
    # 先别记录群消息了
    "dream off": rf"{_PLEASE}(?:先|暂时|以后)?(?:别|不要|停止|暂停)再?记录(?:本?群的?)?(?:消息|聊天)?",
    # 把我住杭州那条删了, 忘掉我的生日, 刚才那条不要记
    "memory forget": rf"{_PLEASE}(?:把(.+?)给?[删忘去][掉除记了]|(?:删[掉除]|忘[掉记])(.+)|(.*[那这][条个])(?:不要|别|不用)再?记)",
    # 把香菜那条改成我不吃葱, 不对，改到9点, 房租的提醒改到明晚
    "memory edit": rf"(?:不[是对]\W*)?{_PLEASE}(?:把|(?=改|.*[的个]提醒改))(.*?改[成为到].+)",
    # 实验报告做完了, 班费我已经交了
    "memory done": r"(.*?)我?(?:已经)?(?:[做写弄办]完|完成|搞定|交)",
    # 你记得我什么, 你都知道我哪些事
    "memory mine": r"你[都还]?(?:记[得住了]+|知道|了解)(?:关于)?我的?(?:什么|啥|哪些|多少)事?",
}


def kind_of(words: str, *names: str) -> str:
    """The first of those lists in `talk.txt` that has the whole message."""
    key = letters(folded(words[:40]))
    forms = {key, key.rstrip("啊呀哦哈啦吧呢了")}
    return next((name for name in names if forms.intersection(vocabulary.words("talk", name))), "")


def pleasantry(words: str) -> str:
    """The reply to a greeting, thanks or a call for help, which needs no group and no model. Otherwise empty."""
    kind = kind_of(words, "hello", "thanks", "help") if words.strip() else "hello"
    return kind and (_REPLIES.get(kind) or "你好！" * (kind == "hello") + examples(in_plain_talk=True))


def is_talk(service: Service, parser: Parser, scope: str, member: str, words: str, is_addressed: bool) -> bool:
    """Whether a message that is no command is for us. 哈哈 is not, nor what another bot passes on of ours."""
    recent = last_of(service, scope, member)
    if recent and answer_to(recent, words, service.clock(), is_addressed=is_addressed) is not None:
        return True
    if recent and is_addressed and answered(recent, words, service.clock()):
        return True
    is_ours = words.startswith(("【记忆", "【提醒"))
    return is_addressed and not is_ours and bool(parser.could_be_question(words) or pleasantry(words))


def released_shape(words: str) -> Command | None:
    """提醒我… and 记住…, which are understood even where plain talk is not turned on."""
    if wish := wish_in(words):
        return Command("memory", f"remind {wish}", chinese=not words.isascii())
    remembered = asked_to_remember(words)
    return None if remembered is None else Command("memory", f"remember {remembered}".strip(), chinese=True)


def answer_to(recent: Recent, words: str, now: int, *, is_addressed: bool = True) -> list[int] | Literal["no"] | None:
    """What the words say to the bot's open question: the numbers chosen, which for a yes may be none, or no."""
    if not recent.is_waiting(now):
        return None
    kind = kind_of(words, "sure", "yes", "no") if is_addressed else kind_of(words, "sure")
    if kind == "no":
        return "no"
    if kind and len(recent.offered) <= 1:
        return [item.number for item in recent.offered]
    chosen = pointed_at(words, recent.offered)
    return chosen if len(chosen) == 1 or (chosen and is_addressed) else None


async def understand(request: Request) -> tuple[Request, Call] | str:
    """The call, with the request whose words it rests on, or else a reply."""
    words, recent = request.command.argument, request.recent
    check_length(words)
    if (answer := answer_to(recent, words, request.now)) == "no":
        return "好，没有动。"
    if isinstance(answer, list):
        first, call = recent.history[-1]
        chosen = call._replace(given=call.given._replace(numbers=answer))
        return _resumed(first, request), chosen if answer else call._replace(is_doubtful=False)
    if timed := answered(recent, words, request.now):
        return _resumed(timed[0], request), timed[1]
    if reply := pleasantry(words):
        return request.with_prefix(reply)
    shape = await in_thread(_local_reading, request)
    if (shape and not shape.said) or not request.group.settings.llm_model:
        return request, shape or Call(ACTIONS["ask"], Arguments(text=words))
    is_withheld = not await in_thread(may_be_sent, words)
    if is_withheld and ((shape and shape.action.name != "memory forget") or not _DO_NOT_RECORD.search(words)):
        if not shape and request.person.is_alone and not asks(words) and without_credentials(words) == words:
            shape = Call(ACTIONS["memory remember"], Arguments(text=words), words, is_doubtful=True)
        return (request, shape) if shape else _NOT_SENT
    try:
        return await asyncio.wait_for(_by_model(request, shape, is_withheld), _WAIT_SECONDS if shape else None)
    except (EvidenceError, asyncio.TimeoutError):
        if not shape:
            raise
        return request, shape


async def _by_model(request: Request, shape: Call | None, is_withheld: bool) -> tuple[Request, Call] | str:
    words, is_admin = request.command.argument, request.person.is_admin
    replied = await request.replied_to()
    if replied and replied.kind == "self":
        request.recent.note_shown(replied.text)
    context, earlier = await in_thread(_context, request, bool(replied and replied.kind != "self"))
    listed = (action for action in ACTIONS.values() if action.advice is not None and (action.about or action.advice))
    offered = {_key(action): action for action in listed if is_admin or not action.for_admins}
    has_list = any(label.endswith(".") for label in request.recent.shown)  # Only then can a recap go on.
    menu = "".join(f"{k} {a.advice or a.about}；" for k, a in offered.items() if has_list or not k.startswith("recap "))
    menu += "admin 改群设置、停记、提醒全群；" * (not is_admin) + "thanks 道谢；chat 闲聊"
    sent, hidden = _outline(words) if is_withheld else (words, {})
    context += "X1 这样的代号是隐去的词，照抄。" * bool(hidden)
    plan = await plan_talk(request.group, request.person.id, sent, earlier, context, menu, request.now)
    await request.service.recorder.flush()
    intent = Intent(*(re.sub(r"X\d+", lambda found: hidden.get(found[0], found[0]), part) for part in plan.intent))
    if (action := offered.get(intent.action)) and not (is_withheld and action.takes.is_stored):
        source, call = await in_thread(_chosen, request, action, intent, earlier)
        return source, _redirected(request, call)
    if is_withheld and intent.action != "admin":
        return (request, shape) if shape else _NOT_UNDERSTOOD
    if intent.action in _REPLIES:
        return _REPLIES[intent.action]
    question = Call(ACTIONS["ask"], Arguments(text=words, plan=plan))
    return request, question if intent.action == "ask" else shape or question


def _outline(words: str) -> tuple[str, dict[str, str]]:
    """以后不要记X1的话题, and what X1 stands for. Whether or not that is a confidence, a model can tell what is wanted."""
    known = "|".join(sorted(vocabulary.words("talk", "outline"), key=len, reverse=True))
    pieces = re.split(rf"((?:{known}|[\s，,。！!？?、：:])+)", words)
    hidden = {f"X{at // 2 + 1}": piece for at, piece in enumerate(pieces) if piece and not at % 2}
    return "".join(piece if at % 2 or not piece else f"X{at // 2 + 1}" for at, piece in enumerate(pieces)), hidden


def _redirected(request: Request, call: Call) -> Call:
    """Nobody who chose has seen the member's reminders, and a second one must not pass for a change."""
    return call._replace(action=ACTIONS["memory remind change"]) if is_a_change(request, call) else call


def _resumed(first: Request, request: Request) -> Request:
    """Recalling the first message takes the change back, and the rights are those of now."""
    return replace(first, person=replace(request.person, is_talking=first.person.is_talking), now=request.now)


def _local_reading(request: Request) -> Call | None:
    """A call without `said` is certain. Any other gives way to a model's reading."""
    words = request.command.argument
    if asks_for_recap(words, request.local):
        return Call(ACTIONS["ask"], Arguments(text=words))
    action, _ = find("memory", bare_action(words) or "-")
    is_a_list = action and action.spellings and (action.effect, action.takes.fields) == ("reads", "")
    if action and (is_a_list or action.name in ("memory undo", "memory redo")):
        return Call(action)
    if found := re.fullmatch(r"下一页|原[文话] ?(\d{1,3})", words):
        return Call(ACTIONS["recap source"], Arguments([int(found[1])])) if found[1] else Call(ACTIONS["recap next"])
    text = words.rstrip("。！!？?~ 了吧啦")
    for name, pattern in _SHAPES.items():
        is_question = ACTIONS[name].effect != "reads" and asks(words)
        found = re.fullmatch(pattern, text + "了" * (name == "memory forget" and text.endswith("删")))
        if found and not is_question and (name == "memory remind cancel" or not released_shape(words)):
            return _redirected(
                request, _call(ACTIONS[name], ACTIONS[name].takes.read("".join(found.groups(""))), words)
            )
    action, rest = find(*command[:2]) if (command := released_shape(words)) else (None, "")
    action, rest = (action, rest) if action else (asked_for(request), words)
    return Call(action, action.takes.read(rest), words, action.effect == "wide") if action else None


def _context(request: Request, is_reply: bool) -> tuple[str, list[str]]:
    """What has just happened, and the member's own last words. Nobody else's words reach the call that chooses."""
    recent, marks, audience = request.recent, request.group.journal.marks(), request.audience.through_a_model()
    earlier = [
        first.command.argument
        for first, call in recent.history
        if (first.command.name in ("talk", "ask") and may_be_sent(first.command.argument))
        and not audience.kept_from(marks, first.record_id(), first.person.id, first.said_at)
    ]
    notes = [f"你上一步是 {_key(call.action)}，{_OUTCOMES[recent.outcome]}。" for _, call in recent.history[-1:]]
    return "".join(notes) + "这句话回复了群里的一条消息，指它时 text 留空。" * is_reply, earlier


def _key(action: Action) -> str:
    return action.name.removeprefix("memory ")


def _chosen(request: Request, action: Action, intent: Intent, earlier: list[str]) -> tuple[Request, Call]:
    """The model's choice, with only such numbers and stored words as the member gave."""
    words, recent, shape = request.command.argument, request.recent, action.takes
    said = f"（上一句：{earlier[-1]}）现在：{words}" if earlier else words
    text = intent.text * ("text" in shape.fields)
    if shape.is_stored and text and not is_within(split_kind(text)[1].removeprefix("我"), said):
        text = words
    is_named = "which" in shape.fields or (shape.is_stored and intent.which)
    given = _named(intent.which, words)._replace(text=text) if is_named else shape.read(text)
    call = _call(action, given._replace(when=intent.when), words)._replace(said=said)
    first, last = recent.history[-1] if recent.history else (request, call)
    if last.action is not action or recent.outcome == "done":
        return request, call
    # 对，关掉吧 needs the member's own yes. That the model chose the same again is not enough.
    opening = re.split(r"\W|(?<=确[认定])", words)[0]
    if recent.outcome == "confirmation" and answer_to(recent, opening, request.now) == []:
        return _resumed(first, request), last._replace(is_doubtful=False)
    # It may complete their last message: 提醒我交作业 and then 明天8点, or a correction and then 上海那条.
    if not is_within(text, words) and (text or recent.outcome == "choice"):
        return _resumed(first, request), call._replace(given=call.given._replace(text=text or last.given.text))
    return request, call


def _named(which: str, words: str) -> Arguments:
    """A model may have turned 第二个 into 2, which is another thing, so numbers are read from the member's words."""
    if not re.fullmatch(rf"(?=.*\d){ONLY_NUMBERS}", which):
        return Arguments(which=which)
    if place := re.search(r"第(?:[一二三四五六七八九十]+[个条项]?|\d+个)", words):
        return Arguments(which=place[0])
    if not set(re.findall(r"\d+", which)) <= set(re.findall(r"\d+", words)):
        return Arguments()
    is_bare = which.isdecimal() and not re.search(rf"[#＃第] ?{which}|{which} ?条", words)
    return Arguments(numbers(which), which * is_bare)


def _call(action: Action, given: Arguments, words: str) -> Call:
    is_wide = action.effect == "wide" and bool(given.text or action.takes.fields != "text")  # Else it only shows.
    # 老师说周五交报告，记一下 only passes on what is to be kept.
    may_pass_on = action.takes.is_stored and not action.among and not re.search('[“「『"]', words)
    is_quoted = action.effect != "reads" and not may_pass_on and own_words(folded(words)) != folded(words)
    return Call(action, given, words, is_doubtful=is_wide or is_quoted)
