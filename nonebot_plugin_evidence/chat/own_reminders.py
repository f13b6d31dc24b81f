"""`/memory remind`: set, list and cancel the reminders that come to a member in private."""

import re

from msgspec import structs

from ..errors import InputError
from ..language.confidences import is_confidence
from ..language.text import stamp
from ..memory.rows import Post
from ..outbox import reminders
from ..outbox.contents import spoken_moment
from ..outbox.wording import subject_of
from ..service import edits
from ..threads import in_thread
from .arguments import ITEMS, ONLY_NUMBERS, Arguments, text
from .listings import joined
from .request import Request
from .table import Action, Listed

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
_TROUBLES = {"failed": "（没发出去，请加我为好友）", "unconfirmed": "（可能没送到）"}
_USAGE = "设提醒：§memory remind 明早8点 交作业"


def wish_in(addressed: str) -> str | None:
    """The argument that words said to the bot come to, if they ask for a reminder."""
    found = _WISH.fullmatch(addressed.strip())
    if not found or (_ASKS.search(addressed) and not found["when"]):
        return None
    return f"{found['when']} {found['rest']}".strip() or "list"


def _items(request: Request) -> list[Listed]:
    """One that was set in private is only counted in the group."""
    group, items = request.group, []
    for row in reminders.of_member(group, request.person.id, request.now):
        is_shown = request.person.is_alone or not row.is_private
        words = f"第 {row.fact} 条" if row.fact else row.text * is_shown
        about = "私聊里设的" if not is_shown else words if row.fact else subject_of(group, row, None, request.now)
        when = spoken_moment(group, row.at, request.now) if row.at else "时间未定"
        line = f"{row.number}. {when} {about}" + _TROUBLES.get(row.state, "")
        items.append(Listed(row.number, line, f"{when} {words}", f"[{when}] {words}" * (not is_confidence(words))))
    return items


@Action("memory remind", "提醒", "私聊提醒我", _TIME_AND_WORDS, "changes", advice="提醒我(时间 事情)")
async def remind(request: Request, given: Arguments) -> str:
    rest = _ME.sub("", given.text)
    if rest.lower() in ("on", "off", "开", "关", "开启", "关闭"):
        return request.with_prefix(f"自己的提醒不用开关。{_USAGE}\n全群的提醒由管理员用 §dream remind on/off 开关。")
    wish = await in_thread(lambda: reminders.add(request.group, _wish(request, rest), request.now))
    about, cancel = f"第 {wish.fact} 条" if wish.fact else "", request.undone_by("memory remind cancel", wish.number)
    request.recent.shown = [f"{wish.number}."]
    when = spoken_moment(request.group, wish.at, request.now)
    return f"好，{when} 私聊提醒你{about}。{await request.unreachable_note()}\n取消：{cancel}"


@Action(
    "memory remind list", "提醒 列表", "列出我的提醒", pattern=r"(?:我|me)?\s*(?:list|列表|查看|的)?", advice="列提醒"
)
def listing(request: Request, _given: Arguments) -> str:
    if not (items := _items(request)):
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
    """Without numbers, all of them."""
    group, member = request.group, request.person.id
    lines = {item.number: item.line for item in _items(request)}
    rows = [row for row in reminders.of_member(group, member, request.now) if row.number in (given.numbers or lines)]
    if not reminders.cancel(group, member, list(given.numbers) or None):
        return listing(request, given)
    way_back = request.with_prefix(f"取消错了可以重新{_USAGE}")
    if len(rows) == 1 and (request.person.is_alone or not rows[0].is_private):
        at = stamp(rows[0].at, group.settings.zone)
        request.undone_by(
            f"memory remind {rows[0].fact} {at}" if rows[0].fact else f"memory remind {at} {rows[0].text}"
        )
        way_back = request.with_prefix("取消错了就发 §memory undo")
    return joined(f"已取消 {len(rows)} 个提醒。", *(lines[row.number] for row in rows), way_back)


def _wish(request: Request, rest: str) -> Post:
    local = request.local
    wish = Post(
        "",
        "reminder",
        recipient=request.person.id,
        member=request.person.id,
        said_at=request.now,
        record="" if request.is_private else request.record_id(),
        message_id=request.message_id,
        account=request.account,
        is_private=request.is_private,
    )
    if not (found := _OF_A_FACT.fullmatch(rest)):
        at, words = reminders.moment_in(rest, local)
        return structs.replace(wish, at=at, text=words)
    fact, _ = edits.explain(request.group, request.person, int(found["number"]), request.now)
    if fact.state != "current" or (fact.due and fact.is_overdue(local) and not found["when"]):
        raise InputError("It has ended.", f"第 {fact.number} 条已经结束或过了时间")
    if not (fact.due or found["when"]):
        example = f"§memory remind {fact.number} 明早8点"
        raise InputError("It has no date.", f"第 {fact.number} 条没有日期，请写上时间，比如 {example}")
    at = reminders.moment_for(fact, found["when"], local) if found["when"] else 0
    return structs.replace(wish, at=at, fact=fact.number)
