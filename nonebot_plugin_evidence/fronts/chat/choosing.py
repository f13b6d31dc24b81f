"""Which facts or reminders a member means, when they name them by words or by place."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from ...answers.planning import may_be_sent, pick
from ...errors import EvidenceError, InputError
from ...language.cues import folded
from ...language.markup import MENTION, mention
from ...language.masking import Masker
from ...language.overlap import comparable, share_from, unsupported_link
from ...language.text import chinese_number, clip
from ...memory.facts import GROUP, Fact
from ...memory.view import bracketed
from ...system.threads import in_thread
from .arguments import ALL, ITEM_AND_TEXT, UNCHANGED
from .listings import joined
from .recent import Unsettled
from .request import Request
from .table import Call, Listed

_MOST_OFFERED, _LINE_TOKENS = 8, 60
_ALIKE, _FAITHFUL = 0.5, 0.8
_FRAME = re.compile(r"[那这](?:一?[条个项]|句话?|件事)|关于|刚才|刚刚|上面|消息|记忆|记录|提醒|待办|[我的了把]")
_PLACE = re.compile(
    r"(?:就?[是选要]|删掉?)?(?:(?P<sign>[#第])?(?P<n>\d{1,9}|(?<=第)[一二三四五六七八九十]{1,3})(?P<unit>[个条项])?"
    rf"|(?P<end>最?[前后])面?那?一?[个条者]|(?P<all>(?:{ALL}|[两三这]几?[个条]都|都)[是要删]?掉?))[了吧啊]?\W*"
)


class NoMatch(InputError):
    def __init__(self) -> None:
        super().__init__("Nothing matches.", "没找到你说的那条。请换个说法，或者写上编号")


def facts(keep: Callable[[Fact], bool] = lambda _fact: True) -> Callable[[Request, str], list[Listed]]:
    """For `Action.among`: the member's own, the group's, and those of whomever they name, as far as they may see."""

    def listed(request: Request, _words: str) -> list[Listed]:
        group, view, own = request.group, request.view, request.person.id
        subjects = [own, GROUP, *Masker(view.roster.members, group.id).members_in(request.command.argument)[0]]
        sendable = {fact.number for fact in group.facts(request.audience.through_a_model(), subjects)}

        def item(fact: Fact) -> Listed:
            about = f"{'群' if fact.is_for_group else mention(fact.subject)} {fact.due} {fact.due_time}".strip()
            line = view.line(fact, named=fact.subject != own)
            return Listed(fact.number, line, fact.text, f"[{about}] {fact.text}" * (fact.number in sendable))

        return [item(fact) for fact in reversed(group.facts(request.audience, subjects)) if keep(fact)]

    return listed


def pointed_at(words: str, listed: Sequence[Listed]) -> list[int]:
    """What 第二个, 最后一条, 都是 or one of their numbers means in a list that was just shown."""
    numbers = [item.number for item in listed]
    if not numbers or not (found := _PLACE.fullmatch(folded(words).replace(" ", ""))):
        return []
    if not found["n"]:
        return numbers if found["all"] else [numbers[0 if "前" in found["end"] else -1]]
    number = chinese_number(found["n"]) or 0
    is_place = found["unit"] == "个" or not found["n"].isdecimal()
    if number in numbers and not (is_place and listed[0].line.startswith("#")):
        return [number]
    return numbers[number - 1 : number] if found["sign"] != "#" and number else []


def naming_words(which: str) -> str:
    """住杭州, of 我住杭州那条. Empty for 刚才那条."""
    return _FRAME.sub(" ", folded(MENTION.sub(" ", which))).strip()


def is_within(words: str, text: str) -> bool:
    """Whether the text has each of the words, with its characters in order: 住杭州 in 我住在杭州."""
    pieces = [piece for word in re.split(r"[\s,，。、:：;；]", words) if (piece := comparable(word))]
    rests = [iter(comparable(text)) for _ in pieces]
    return bool(pieces) and all(sign in rest for piece, rest in zip(pieces, rests, strict=True) for sign in piece)


async def with_numbers(request: Request, call: Call) -> Call:
    """Raises Unsettled where the member must choose."""
    given, has_model = call.given, bool(call.said and request.group.settings.llm_model)
    rewords = has_model and call.action.takes is ITEM_AND_TEXT
    if not call.action.among or (given.numbers and not (rewords or given.which)):
        return call
    if (items := await in_thread(call.action.among, request, naming_words(given.which))) is None:
        return call
    is_a_word = given.which.isdecimal() and not any(item.number in given.numbers for item in items)
    if is_a_word and any(given.which in re.findall(r"\d+", item.words) for item in items):  # 502那个
        given = given._replace(numbers=())
    call = call._replace(given=given._replace(when=""))  # It was read without the item in sight.
    found, is_sure = _named(request, call, items)
    if has_model and (rewords or not is_sure):
        rest = [] if is_sure or not given.which else items
        call, found, is_sure = await _picked(request, call, [*found, *rest], found, is_sure)
    if not (found or given.numbers):
        raise NoMatch
    if not is_sure:
        raise _which(request, call, found)
    return call._replace(given=call.given._replace(numbers=given.numbers or [item.number for item in found]))


def confirmation(request: Request, call: Call) -> Unsettled:
    """It says what would be done, so that a wrong reading shows."""
    action, given = call.action, call.given
    items = action.among(request, naming_words(given.which)) if action.among else None
    lines = [clip(item.line, _LINE_TOKENS) for item in items or () if item.number in given.numbers]
    is_shown = request.person.is_admin or request.person.is_alone  # The group hears no member's words from the bot.
    text = request.view.roster.as_said(clip(given.text, _LINE_TOKENS)) if is_shown else "……" * bool(given.text)
    question = f"你是要{action.about}{bracketed([text])}吗？" if action.about else "要把这句话新记一条吗？"
    return Unsettled(joined(question, *lines, "是的话请回复「确认」。"), call)


async def _picked(
    request: Request, call: Call, items: list[Listed], found: list[Listed], is_sure: bool
) -> tuple[Call, list[Listed], bool]:
    """The model's choice among the items, or else what their words gave."""
    sendable, picked = {item.number: item.for_model for item in items if item.for_model}, None
    with suppress(EvidenceError):
        is_safe = await in_thread(may_be_sent, call.said)
        if is_safe and sendable:
            picked = await pick(request.group, request.person.id, call.action.about, call.said, sendable, request.now)
    await request.service.recorder.flush()
    if not picked:
        return call, found, is_sure
    chosen = [item for item in dict.fromkeys(items) if item.number in picked.numbers]
    if not is_sure and (chosen or call.given.which):
        # Of several, only ticking off goes ahead unasked.
        found = chosen or [item for item in found if not item.for_model]
        is_sure = picked.is_sure and (len(chosen) == 1 or (bool(chosen) and call.action.name == "memory done"))
    source = " ".join([call.said, *(item.words for item in found)])
    is_faithful = share_from(picked.text, source) >= _FAITHFUL and not unsupported_link(picked.text, source)
    is_new = is_faithful and picked.text not in ("", *(item.words for item in found))
    if is_sure and (is_new or picked.when):
        text = picked.text if is_new else "" if call.action.name == "memory remind change" else call.given.text
        call = call._replace(given=call.given._replace(text=text))
    return call._replace(given=call.given._replace(when=picked.when or UNCHANGED * is_new)), found, is_sure


def _named(request: Request, call: Call, items: list[Listed]) -> tuple[list[Listed], bool]:
    """The likely ones, and whether they are surely meant."""
    if call.given.numbers:
        return [item for item in items if item.number in call.given.numbers], True
    by_label = {item.line.split()[0]: item for item in items}
    shown = [by_label[label] for label in request.recent.shown if label in by_label]
    if len(shown) == len(request.recent.shown) and (numbers := pointed_at(call.given.which, shown)):
        return [item for item in shown if item.number in numbers], len(numbers) == 1
    if numbered := [item for item in items if item.number in _as_number(call.given.which)]:
        return numbered, False
    if not (words := naming_words(call.given.which)):
        return shown or items, len(request.recent.shown if shown else items) == 1
    if exact := [item for item in items if is_within(words, item.words)]:
        exact = [item for item in exact if item in shown and request.recent.outcome == "choice"] or exact
        return exact, len(exact) == 1
    likeness = {item: share_from(words, item.words) for item in items}
    return sorted((item for item in items if likeness[item] >= _ALIKE), key=lambda item: -likeness[item]), False


def _as_number(which: str) -> list[int]:
    """第三条, where no list was shown to count in."""
    found = _PLACE.fullmatch(which)
    return [chinese_number(found["n"]) or 0] if found and found["n"] else []


def _which(request: Request, call: Call, found: list[Listed]) -> Unsettled:
    offered = found[:_MOST_OFFERED]
    lines = ["你说的是这条吗？" if len(found) == 1 else "你说的是哪一条？"]
    lines += [clip(item.line, _LINE_TOKENS) for item in offered]
    lines += [f"……还有 {len(found) - len(offered)} 条"] * (len(found) > len(offered))
    command = f"§{call.action.name} {offered[0].number}" + " 内容" * bool(call.given.text)
    how = "回复「是」就行。" if len(found) == 1 else "回复编号，或者「第二个」这样就行。"
    hint = how if request.service.settings.plain_talk else request.with_prefix(f"请写上编号再发一次，比如 {command}")
    return Unsettled(joined(*lines, hint), call, offered)
