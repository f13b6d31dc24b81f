"""What an admin sets and switches: `/dream set`, recording, the card, the digest and reminders."""

import re
from functools import partial

from ...errors import InputError
from ...language.subjects import Forbidden
from ...language.text import stamp
from ...language.typed_values import time_of_day
from ...memory.rows import GroupSettings
from ...memory.view import subject_name
from ...memory.workspace import PRIVATE, Group
from ...outbox import digest
from ...outbox.card import find_typeface
from ...outbox.contents import spoken_moment
from ...outbox.digest import Option
from ...outbox.due import next_post_time
from ...service import group_settings
from ...service.group_settings import BY_NAME, SETTINGS, Setting
from ...service.recorder import Fetched
from ...system.threads import in_thread
from .arguments import Arguments, text
from .listings import joined
from .request import Request
from .table import Action

SWITCH = re.compile(r"(?:card |digest |remind )?(?:(?P<on>on|开启?)|off|关闭?)\s*(?P<group>[0-9]+)?", re.IGNORECASE)
_OPTIONS: dict[str, Option] = {"card": "card", "digest": "digest", "remind": "remind"}
_NAMES = {name: setting for setting in SETTINGS for name in (setting.name, setting.chinese, *setting.aliases)}
_TIMES = {"digest": BY_NAME["digest time"], "remind": BY_NAME["reminder time"]}
_FACTS_SHOWN = 15
_ON_OR_OFF, _GROUP = text("on/off", is_as_typed=False), text("", is_as_typed=False)._replace(fields="")
_SETTINGS = f"设置(空，或 {'/'.join(s.chinese for s in SETTINGS if s.name not in (*_OPTIONS, 'digest time'))} 加值，不记 +话题/-话题)"


@Action("dream set", "设置 设定", "调整本群的设置", text(""), "wide", advice=_SETTINGS)
def change(request: Request, given: Arguments) -> str:
    group = request.group
    before = group.own_settings()
    if not given.text:
        lines = [_line(request, setting, before) for setting in group_settings.settings_for(group)]
        usage = "修改：§dream set 名称 内容\n恢复：§dream set 名称 默认\n说明：§dream set 名称"
        return "\n".join(["【记忆·设置】", *lines, "", request.with_prefix(usage)])
    setting, written = _split(given.text)
    if not written:
        usage = request.with_prefix("§dream set") + f" {setting.chinese} {setting.example.split(' 或 ')[0]}"
        choices = f"可选：{'、'.join(setting.labels)}。" if setting.choices else ""
        heading = f"{_line(request, setting, before)}\n{setting.about}。{choices}\n例如：{usage}"
        return joined(heading, *_remarks(request, setting, before))
    if option := _OPTIONS.get(setting.name):
        return _set_option(request, group, option, bool(setting.value_of(group, written)), "本群")
    if setting.name == "never" and written[0] in "+-":
        named = re.split(r"[\s、,，+]+", written[1:].strip())
        kept = [topic for topic in before.never.split("、") if topic and topic not in named]
        written = "、".join(kept + named * (written[0] == "+")) or "默认"
    own = group_settings.change(group, setting, written, request.now, request.account)
    request.undone_by(f"dream set {setting.chinese} {setting.written(group, before) or '默认'}")
    lines = [f"已设置。{_line(request, setting, own)}", *_remarks(request, setting, own)]
    if lifted := [topic for topic in before.never.split("、") if topic and topic not in own.never.split("、")]:
        lines.append(f"原来的「{group.journal.roster().as_said('、'.join(lifted))}」已不在其中。")
    return joined(*lines)


async def _switch(word: str, request: Request, given: Arguments) -> str:
    """A superuser may add another group's number."""
    group, option = request.group, _OPTIONS.get(word)
    if not (switch := SWITCH.fullmatch(f"{word} {given.text}".strip())):
        if not option:
            raise InputError("Not a group's number.", "没看懂，用法见 §dream help")
        return await in_thread(_set_as_typed, request, option, given.text)
    if switch["group"] not in (None, group.id):
        if not request.is_superuser:
            raise InputError("Not a superuser.", "只有机器人的超级用户能开关别的群")
        group = await request.service.recorded_group(switch["group"])
    where = "本群" if group.id == request.group.id else f"群 {group.id} "
    if option:
        return await in_thread(_set_option, request, group, option, bool(switch["on"]), where)
    return await _recording(request, group, bool(switch["on"]), where)


Action("dream on", "开启 开", "开始记录本群", _GROUP, "wide")(partial(_switch, "on"))
Action("dream off", "关闭 关", "停止记录本群", _GROUP, "wide")(partial(_switch, "off"))
Action("dream digest", "早报", "每日早报", _ON_OR_OFF, "changes", advice="早报(on/off/钟点)")(
    partial(_switch, "digest")
)
Action("dream remind", "提醒", "群待办到期前提醒", _ON_OR_OFF, "changes", advice="待办提醒(on/off)")(
    partial(_switch, "remind")
)
Action("dream card", "卡片", "用图片回复", _ON_OR_OFF, "changes", advice="图片卡片(on/off)")(partial(_switch, "card"))


def _set_as_typed(request: Request, option: Option, written: str) -> str:
    """每天8点发早报 gives a time, and turns it on too."""
    changed = change(request, Arguments(text=f"{option} {written}"))
    is_time = _split(f"{option} {written}")[0] in _TIMES.values()
    return _set_option(request, request.group, option, True, "本群") if is_time else changed


def _split(rest: str) -> tuple[Setting, str]:
    """图片 全部, 图片全部, focus: exams and digest_time=8:30 all name a setting and give a value."""
    for name in sorted(_NAMES, key=len, reverse=True):
        pattern = name.replace(" ", r"[\s_-]*") + "(?![a-z])" * name.isascii()
        if found := re.match(rf"{pattern}[\s:：=]*", rest, re.IGNORECASE):
            setting, written = _NAMES[name], rest[found.end() :]
            is_time = setting.name in _TIMES and written not in ("0", "1") and time_of_day(written) is not None
            return _TIMES[setting.name] if is_time else setting, written
    raise InputError("No such setting.", f"没有这一项，可以设置：{'、'.join(setting.chinese for setting in SETTINGS)}")


def _line(request: Request, setting: Setting, own: GroupSettings) -> str:
    return f"{setting.chinese}：{group_settings.shown(request.group, setting, own, request.now)}"


def _remarks(request: Request, setting: Setting, own: GroupSettings) -> list[str]:
    group = request.group
    lines = [group_settings.remark(group, setting, own)]
    if setting.name == "never" and (facts := group_settings.forbidden_facts(group, request.audience, own)):
        # Not their words, which the whole group would then read.
        roster, never = group.journal.roster(), Forbidden(own.never)
        lines.append(f"已有 {len(facts)} 条记忆提到了这些话题：")
        lines += [
            f"#{fact.number} {subject_name(fact.subject, roster)}（{roster.as_said(never.named_in(fact.text))}）"
            for fact in facts[:_FACTS_SHOWN]
        ]
        more = "删掉这些后，发送 §dream set 不记 看其余的。" if len(facts) > _FACTS_SHOWN else ""
        lines.append(request.with_prefix(f"要删除，发送 §memory forget {facts[0].number}。{more}"))
    return lines


async def _recording(request: Request, group: Group, on: bool, where: str) -> str:
    hours, fetches = group.settings.window_hours, group.settings.backfill_messages and not group.id.startswith(PRIVATE)
    await in_thread(group.journal.set_recording, on, request.said_at)
    if not on:
        way_back = f"想恢复就{request.hint('dream on', '继续记录')}" * (group.id == request.group.id)
        return joined(
            f"已停止记录{where}的消息，夜间也不再整理。已有的记忆还在。关闭期间的消息，以后也不会补记。", way_back
        )
    await request.say(f"已开始记录{where}的消息。")
    if fetches:
        fetched = await request.fetch_history(group, request.now - hours * 3600)
        if fetched is None:
            await request.say("没能取到之前的聊天记录，只能从现在记起。")
        elif fetched.added or fetched.leaves_gap:
            await request.say(_fetch_report(fetched, group))
    await request.service.refresh(group)
    return ""


def _fetch_report(fetched: Fetched, group: Group) -> str:
    oldest = stamp(fetched.oldest, group.settings.zone, "%m-%d %H:%M")
    if fetched.leaves_gap:
        done = f"只补记了 {fetched.added} 条消息，" if fetched.added else ""
        cause = "超过了一次补记的上限" if fetched.ending == "capped" else "QQ 那边没有给"
        return f"{done}{oldest} 之前的聊天记录没能取到（{cause}）。这段缺口可以请机器人的主人导入聊天记录来补。"
    if fetched.ending == "exhausted":
        return f"补记了 {fetched.added} 条消息，QQ 提供的聊天记录最早到 {oldest}。"
    return f"补记了最近 {group.settings.window_hours} 小时的 {fetched.added} 条消息。"


def _set_option(request: Request, group: Group, option: Option, on: bool, where: str) -> str:
    if option != "card" and group.id.startswith(PRIVATE):
        raise InputError("Not a group.", "早报和提醒只能在群里开")
    if bool(getattr(group.own_settings(), BY_NAME[option].field)) != on:
        request.undone_by(f"dream {option} {'off' if on else 'on'}" + f" {group.id}" * (group.id != request.group.id))
    digest.switch(group, option, on, request.now, request.account if group.id == request.group.id else "")
    if option == "card":
        if on and not find_typeface(group.settings.card_font):
            return "已开启卡片，但没找到能用的中文字体，暂时还是发文字。请机器人的主人把 EVIDENCE_CARD_FONT 设成一个中文字体文件。"
        return f"{where}的整理结果和早报改用{'图片' if on else '文字'}发送。"
    name = "早报" if option == "digest" else "待办提醒"
    if not on:
        return f"已关闭{where}的{name}。"
    own = group.own_settings()
    morning = next_post_time(group.settings, request.now, own.digest_at if option == "digest" else own.remind_at)
    what = "有新消息才发，只列群的记忆" if option == "digest" else "群待办和活动各提前提醒一次"
    if not group.journal.state().recording:
        when = "现在记录关着，开启记录后才会发。"
    elif option == "remind":
        usual = stamp(morning, group.settings.zone, "%H:%M") if morning else "早上"
        when = f"有钟点的提前一小时，一大早的在前一晚，只有日期的在 {usual}。"
    else:
        when = f"下一次在{spoken_moment(group, morning, request.now)}。" if morning else ""
    return f"已开启{where}的{name}：{what}，不涉及成员的个人记忆。{when}"
