"""The `/memory` actions by which members take back their own messages, one or all. Neither can be undone."""

from ...errors import InputError
from ...journal.records import Record
from ...journal.window import Window, said_order
from ...memory.facts import quote_of
from ...memory.view import spoken_moment
from ...search.questions import Query
from ...search.retrieval import Retrieval
from ...service.upkeep import erasure
from ...system.threads import in_thread
from .arguments import ITEMS, Arguments, text
from .choosing import naming_words
from .memory_command import TO_BE_RECORDED
from .request import Request
from .table import Action, Listed

_WHAT_STAYS = "别人说到你的话、别人发的文件和截图，还有机器人主人的备份，都会留着。旧转发里认不出是你说的话也会留着。"
_CONFIRMED = text("", is_as_typed=False)._replace(fields="")
_JUST_NOW_SECONDS = 1800
_SEARCH_TOKENS, _LATEST = 600, 40


def _own_messages(request: Request, words: str) -> list[Record]:
    """Those that the words find, and then the latest, which a model may still recognise. Without words, the last."""
    member, journal = request.person.id, request.group.journal
    if not words:
        talk = Window(request.said_at - _JUST_NOW_SECONDS, request.said_at).read(journal)
        own = (said for said in talk if said.user == member and said.kind == "message" and not said.command)
        return sorted(own, key=said_order)[-1:]
    retrieval = Retrieval(request.group, request.now, request.audience)
    hits = retrieval.search(Query(words, speakers=(member,)), _SEARCH_TOKENS)
    ids = [hit.record for hit in hits if hit.record and hit.matches]
    if not ids:
        retrieval.check_complete()
    ids += [said.id for said in retrieval.holding(member, _LATEST)]
    return [
        said
        for said in map(journal.find, dict.fromkeys(ids))
        if said and said.user == member and said.kind == "message"
    ]


def _listed(request: Request, words: str) -> list[Listed] | None:
    if request.is_reply or not request.person.is_talking:
        return None
    messages, view = _own_messages(request, words), request.view
    if not words:
        return [Listed(said.seq, "你在群里发的上一条消息", "", "") for said in messages]
    for_models = request.group.snapshot(request.audience.through_a_model())

    def item(said: Record) -> Listed:
        quote = for_models.rest_of(said.id, said.user, said.time) or quote_of(said)
        when, is_sendable = spoken_moment(said.time, view.now), for_models.shows(said)
        line = f"{said.seq}. {when}「{view.roster.as_said(quote)}」"
        return Listed(said.seq, line, quote, f"[{when}] {quote}" * is_sendable)

    return list(map(item, messages))


@Action(
    "memory forget message",
    "删除 这条",
    "永久忘掉一条自己发的消息",
    ITEMS._replace(example=""),
    "wide",
    _listed,
    pattern="|message|这[条句个]",
    advice="忘掉我发过的或所回复的某句话",
)
async def forget_message(request: Request, given: Arguments) -> str:
    if request.is_reply:
        message = await request.replied_to(any_age=True)
    elif len(given.numbers) == 1:
        named = await in_thread(_own_messages, request, naming_words(given.which))
        message = next((said for said in named if said.seq in given.numbers), None)
    elif given.numbers:
        raise InputError("One at a time.", "消息忘掉就找不回来了，请一条一条来")
    else:
        raise InputError(
            "No number.", "后面要跟编号或那条里的词。想让我忘掉你发过的一条消息，就在群里回复那条消息再跟我说一次"
        )
    if not message:
        raise InputError("The message is not recorded.", "没找到那条消息的记录，所以什么也没删")
    await in_thread(erasure.forget_message, request.group, request.person.id, message, request.now)
    return "【记忆】那条消息已经忘掉了，从它记下的内容也一并删了。"


@Action(
    "memory forget me",
    "忘记我",
    "删光并不再记录我",
    _CONFIRMED,
    "changes",
    pattern=r"(?:me|我)\s*(confirm|yes|确认)?",
    advice="删光我的",
)
async def forget_me(request: Request, given: Arguments) -> str:
    """Only the typed command confirms it, so no model can."""
    if await request.service.forget_member(request.group, request.person.id, request.now, confirmed=bool(given.text)):
        return request.with_prefix(f"【记忆】已经全部删除，以后也不再记录你。{TO_BE_RECORDED}\n{_WHAT_STAYS}")
    return request.with_prefix(
        "【记忆】这会永久删除你在本群的全部消息、文件和记忆，之后也不再记录你，无法恢复。\n"
        f"{_WHAT_STAYS}\n确定的话，请在 5 分钟内发送：\n§memory forget me confirm"
    )


@Action("memory remember me", "记住我", "重新记录我", effect="wide", pattern="me|我")
def record_me(request: Request, _given: Arguments) -> str:
    was_out = erasure.opt_in(request.group, request.person.id, request.said_at)
    return "【记忆】好的，从现在起重新记录你的消息。" if was_out else "【记忆】你的消息一直在记录。"
