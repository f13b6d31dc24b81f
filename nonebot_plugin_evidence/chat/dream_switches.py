"""What an admin turns on and off: recording, the card, the digest and reminders."""

import asyncio
import re

from ..errors import InputError
from ..language.text import stamp
from ..reports import subscriptions
from ..reports.contents import spoken_moment
from ..reports.fonts import find_typeface
from ..reports.subscriptions import Option
from ..service.recorder import Fetched
from ..workspace import PRIVATE, Group
from .request import Request

OPTIONS: dict[str, Option] = {
    "card": "card",
    "卡片": "card",
    "digest": "digest",
    "早报": "digest",
    "remind": "remind",
    "提醒": "remind",
}
SWITCH = re.compile(
    rf"(?P<option>{'|'.join(OPTIONS)})?\s*(?:(?P<on>on|开启?)|off|关闭?)\s*(?P<group>[0-9]+)?",
    re.IGNORECASE | re.ASCII,
)


async def serve(request: Request, switch: re.Match[str]) -> None:
    group, on = request.group, bool(switch["on"])
    if switch["group"] not in (None, group.id):
        if not request.is_superuser:
            raise InputError("Not a superuser.", "只有机器人的超级用户能开关别的群")
        group = await request.service.recorded_group(switch["group"])
    where = "本群" if group.id == request.group.id else f"群 {group.id} "
    if switch["option"]:
        await request.say(
            await asyncio.to_thread(set_option, request, group, OPTIONS[switch["option"].lower()], on, where)
        )
    else:
        await _recording(request, group, on, where)


async def _recording(request: Request, group: Group, on: bool, where: str) -> None:
    hours, fetches = group.settings.window_hours, group.settings.backfill_messages and not group.id.startswith(PRIVATE)
    await asyncio.to_thread(group.journal.set_recording, on, request.said_at)
    if not on:
        await request.say(f"已停止记录{where}的消息，夜间也不再整理。已有的记忆还在。关闭期间的消息，以后也不会补记。")
        return
    await request.say(f"已开始记录{where}的消息。")
    if fetches:
        fetched = await request.fetch_history(group, request.now - hours * 3600)
        if fetched is None:
            await request.say("没能取到之前的聊天记录，只能从现在记起。")
        elif fetched.added or fetched.leaves_gap:
            await request.say(_fetch_report(fetched, group))
    await request.service.refresh(group)


def _fetch_report(fetched: Fetched, group: Group) -> str:
    oldest = stamp(fetched.oldest, group.settings.zone, "%m-%d %H:%M")
    if fetched.leaves_gap:
        done = f"只补记了 {fetched.added} 条消息，" if fetched.added else ""
        cause = "超过了一次补记的上限" if fetched.ending == "capped" else "QQ 那边没有给"
        return f"{done}{oldest} 之前的聊天记录没能取到（{cause}）。这段缺口可以请机器人的主人导入聊天记录来补。"
    if fetched.ending == "exhausted":
        return f"补记了 {fetched.added} 条消息，QQ 提供的聊天记录最早到 {oldest}。"
    return f"补记了最近 {group.settings.window_hours} 小时的 {fetched.added} 条消息。"


def set_option(request: Request, group: Group, option: Option, on: bool, where: str) -> str:
    if option != "card" and group.id.startswith(PRIVATE):
        raise InputError("Not a group.", "早报和提醒只能在群里开")
    subscriptions.switch(group, option, on, request.now, request.account if group.id == request.group.id else "")
    if option == "card":
        if on and not find_typeface(group.settings.card_font):
            return "已开启卡片，但没找到能用的中文字体，暂时还是发文字。请机器人的主人把 EVIDENCE_CARD_FONT 设成一个中文字体文件。"
        return f"{where}的整理结果和早报改用{'图片' if on else '文字'}发送。"
    name = "早报" if option == "digest" else "待办提醒"
    if not on:
        return f"已关闭{where}的{name}。"
    own = group.own_settings()
    morning = subscriptions.next_morning(
        group.settings, request.now, own.digest_at if option == "digest" else own.remind_at
    )
    what = "有新消息才发，只列群的记忆" if option == "digest" else "群待办和活动各提前提醒一次"
    if not group.journal.state().recording:
        when = "现在记录关着，开启记录后才会发。"
    elif option == "remind":
        usual = stamp(morning, group.settings.zone, "%H:%M") if morning else "早上"
        when = f"有钟点的提前一小时，一大早的在前一晚，只有日期的在 {usual}。"
    else:
        when = f"下一次在{spoken_moment(group, morning, request.now)}。" if morning else ""
    return f"已开启{where}的{name}：{what}，不涉及成员的个人记忆。{when}"
