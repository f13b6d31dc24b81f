"""`/memory remind`: set, list and cancel the reminders that come to a member in private."""

import asyncio
import re
from datetime import datetime

from msgspec import structs

from ..errors import InputError
from ..memory.rows import OwnReminder
from ..reports import own_reminders
from ..reports.contents import spoken_moment
from ..reports.wording import subject_of
from ..service import edits
from .arguments import numbers
from .request import Request

# 提醒我明天3点取快递, 半小时后提醒我关火, 麻烦明早8点提醒一下我交作业, remind me in 20 minutes to call
_WISH = re.compile(
    r"(?:请你?|麻烦你?|帮我|记得)?(?P<when>|[^，。,你他她别不没]{0,20}?[\d一二三四五六七八九十点半分刻后天日号末午早晚上时候右前] ?)[，,]?(?:记得|请)?"
    r"(?:提醒(?:一下)?我(?![们了])|(?<=[\d点半分刻后])(?<![以今往]后)叫我|remind me\b)(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_ASKS = re.compile(r"什么|几[点号]|哪|多少|怎么")
_ME = re.compile(r"^(?:一下)?(?:我(?!们)|me\b)(?:一下)?[\s,，:：]*", re.IGNORECASE)
_LIST = re.compile(r"|list|列表|查看|的", re.IGNORECASE)
_CANCEL = re.compile(r"(?:cancel|delete|取消|删除)\s*(?P<which>all|全部|所有|[\d\s#第个条,，、-]*)", re.IGNORECASE)
# 3, #3 明早8点, but not 10 分钟后
_OF_A_FACT = re.compile(r"[#第]?(?P<number>\d{1,9})条?(?:\s+(?![点分小个天号日月]|[ap]m\b)(?P<when>.+))?", re.DOTALL)
_USAGE = "设提醒：§memory remind 明早8点 交作业"


def wish_in(addressed: str) -> str | None:
    """The argument that words said to the bot come to, if they ask for a reminder."""
    found = _WISH.fullmatch(addressed.strip())
    if not found or (_ASKS.search(addressed) and not found["when"]):
        return None
    return f"{found['when']} {found['rest']}".strip() or "list"


async def serve(request: Request, rest: str) -> str:
    return await asyncio.to_thread(_reply, request, _ME.sub("", rest))


def _reply(request: Request, rest: str) -> str:
    if _LIST.fullmatch(rest):
        return _listing(request)
    if found := _CANCEL.fullmatch(rest):
        return _cancel(request, found["which"].lower())
    if rest.lower() in ("on", "off", "开", "关", "开启", "关闭"):
        return request.with_prefix(f"自己的提醒不用开关。{_USAGE}\n全群的提醒由管理员用 §dream remind on/off 开关。")
    group, now = request.group, request.now
    wish = own_reminders.add(group, _wish(request, rest), now)
    about = f"第 {wish.fact} 条" if wish.fact else ""
    cancel = request.with_prefix(f"§memory remind cancel {wish.number}")
    return f"好，{spoken_moment(group, wish.at, now)} 私聊提醒你{about}。\n取消：{cancel}"


def _wish(request: Request, rest: str) -> OwnReminder:
    local = datetime.fromtimestamp(request.now, request.group.settings.zone)
    wish = OwnReminder(
        request.person.id,
        said_at=request.now,
        record="" if request.is_private else request.record_id(),
        message_id=request.message_id,
        account=request.account,
        is_private=request.is_private,
    )
    if not (found := _OF_A_FACT.fullmatch(rest)):
        at, text = own_reminders.moment_in(rest, local)
        return structs.replace(wish, at=at, text=text)
    fact, _ = edits.explain(request.group, request.person, int(found["number"]), request.now)
    if fact.state != "current" or (fact.due and fact.is_overdue(local) and not found["when"]):
        raise InputError("It has ended.", f"第 {fact.number} 条已经结束或过了时间")
    if not (fact.due or found["when"]):
        example = request.with_prefix(f"§memory remind {fact.number} 明早8点")
        raise InputError("It has no date.", f"第 {fact.number} 条没有日期，请写上时间，比如 {example}")
    at = own_reminders.moment_for(fact, found["when"], local) if found["when"] else 0
    return structs.replace(wish, at=at, fact=fact.number)


def _listing(request: Request) -> str:
    group, lines = request.group, []
    for row in own_reminders.of_member(group, request.person.id, request.now):
        about = f"第 {row.fact} 条" if row.fact else subject_of(group, row, None, request.now)
        when = spoken_moment(group, row.at, request.now) if row.at else "时间未定"
        refused = "（没发出去，请加我为好友）" if row.failures else ""
        lines.append(
            f"{row.number}. {when} {about if request.person.is_alone or not row.is_private else '私聊里设的'}{refused}"
        )
    if not lines:
        return request.with_prefix(f"你还没有提醒。{_USAGE}")
    return "\n".join(["【记忆·我的提醒】", *lines, request.with_prefix("取消：§memory remind cancel 编号")])


def _cancel(request: Request, which: str) -> str:
    own = own_reminders.of_member(request.group, request.person.id, request.now)
    if not own or (not which and len(own) > 1):
        return _listing(request)
    chosen = None if which in ("", "all", "全部", "所有") else numbers(which.replace("个", ""))
    count = own_reminders.cancel(request.group, request.person.id, chosen)
    return f"已取消 {count} 个提醒。"
