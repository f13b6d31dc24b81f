"""`/dream set [NAME [VALUE]]`."""

import asyncio
import re

from ..errors import InputError
from ..language.subjects import Forbidden
from ..language.typed_values import time_of_day
from ..memory.profiles import subject_name
from ..memory.rows import GroupSettings
from ..service import group_settings
from ..service.group_settings import BY_NAME, SETTINGS, Setting
from . import dream_switches
from .request import Request

_NAMES = {name: setting for setting in SETTINGS for name in (setting.name, setting.chinese, *setting.aliases)}
_TIMES = {"digest": BY_NAME["digest time"], "remind": BY_NAME["reminder time"]}
_FACTS_SHOWN = 15


async def serve(request: Request, rest: str) -> None:
    await request.say(await asyncio.to_thread(_reply, request, rest))


def _reply(request: Request, rest: str) -> str:
    group = request.group
    before = group.own_settings()
    if not rest:
        return _listing(request, before)
    setting, written = _split(rest)
    if not written:
        usage = request.with_prefix("§dream set") + f" {setting.chinese} {setting.example.split(' 或 ')[0]}"
        choices = f"可选：{'、'.join(setting.labels)}。" if setting.choices else ""
        heading = f"{_line(request, setting, before)}\n{setting.about}。{choices}\n例如：{usage}"
        return "\n".join(filter(None, [heading, *_remarks(request, setting, before)]))
    if option := dream_switches.OPTIONS.get(setting.name):
        return dream_switches.set_option(request, group, option, bool(setting.value_of(group, written)), "本群")
    own = group_settings.change(group, setting, written, request.now, request.account)
    lines = [f"已设置。{_line(request, setting, own)}", *_remarks(request, setting, own)]
    if lifted := [topic for topic in before.never.split("、") if topic and topic not in own.never.split("、")]:
        lines.append(f"原来的「{group.journal.roster().as_said('、'.join(lifted))}」已不在其中。")
    return "\n".join(filter(None, lines))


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


def _listing(request: Request, own: GroupSettings) -> str:
    lines = [_line(request, setting, own) for setting in group_settings.settings_for(request.group)]
    usage = "修改：§dream set 名称 内容\n恢复：§dream set 名称 默认\n说明：§dream set 名称"
    return "\n".join(["【记忆·设置】", *lines, "", request.with_prefix(usage)])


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
