"""A recap as text that fits a phone."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from zoneinfo import ZoneInfo

from ...errors import CeilingError
from ...journal.records import Record
from ...journal.roster import Roster
from ...language.markup import MENTION
from ...language.text import clip, stamp
from ...memory.view import FactView
from ...search.topic_index import Topic
from .contents import MAX_ORIGINALS, Recap
from .summaries import words_of

HEADING = "【记忆·回顾】"
_QUOTE_TOKENS, _NOTICE_TOKENS, _ORIGINAL_TOKENS, _NAME_TOKENS = 45, 75, 300, 9
_NAMED = 3
_SPEAKER = re.compile(f"^{MENTION.pattern}(?=：)", re.MULTILINE)


def recap_text(recap: Recap, label: str, zone: ZoneInfo, now: int) -> str:
    roster, local, numbers = recap.roster, datetime.fromtimestamp(now, zone), count(recap.told + 1)
    days = {stamp(topic.first, zone, "%F") for topic in recap.items} | {stamp(recap.window.until, zone, "%F")}
    form = "%m-%d %H:%M" if len(days) > 1 else "%H:%M"
    lines = [f"{HEADING}{label}，" + (f"共 {recap.messages} 条消息" if recap.messages else "没有新消息")]
    if failure := recap.failure:
        cause = failure.plain if isinstance(failure, CeilingError) else f"模型没能写出摘要（{failure.plain}）"
        lines.append(f"{cause}。没整理的部分直接摘了原话。")
    tasks = [
        f"#{fact.number} 〔待办〕{clip(FactView(roster, local).full(fact), _NOTICE_TOKENS)}" for fact in recap.tasks
    ]
    for title, topics in {"和你有关": recap.mentions, "通知和决定": recap.notices, "聊了什么": recap.topics}.items():
        items = [f"{next(numbers)}. {stamp(topic.first, zone, form)} {topic_text(topic, roster)}" for topic in topics]
        items += tasks if title == "和你有关" else []
        lines += ["", f"▍{title}", *items] if items else []
    if recap.messages and not recap.items:
        lines.append("都是表情、图片和寒暄，没有什么要紧的。")
    return "\n".join(lines + [f"……后面还有 {recap.left_out} 条。"] * bool(recap.left_out))


def topic_text(topic: Topic, roster: Roster) -> str:
    """One without a title is members' own words. In an excerpt, each line starts with its speaker."""
    change = roster.as_said(topic.change)
    if topic.title:
        text = topic.text.replace("（后来有变）", "") if change else topic.text
        return roster.with_names(f"{topic.title}（{people(topic, roster)}）\n{text}").strip() + change
    words = _SPEAKER.sub(lambda found: roster.name_of(found[1]), topic.text) if topic.is_excerpt else topic.text
    size = _NOTICE_TOKENS if topic.is_notice else _QUOTE_TOKENS
    said = "\n".join(clip(line, size) for line in roster.as_said(words).split("\n"))
    return (said if topic.is_excerpt else f"{people(topic, roster)}：{said}") + change


def people(topic: Topic, roster: Roster) -> str:
    names = "、".join(roster.name_of(user, _NAME_TOKENS) for user in topic.participants[:_NAMED])
    return names + (f"等 {len(topic.participants)} 人" if len(topic.participants) > _NAMED else "")


def originals_text(number: int, records: Sequence[Record], roster: Roster, zone: ZoneInfo) -> str:
    if not records:
        return f"{HEADING}第 {number} 条的原文已经撤回或清除了。"
    lines = [f"{HEADING}第 {number} 条的原文（{stamp(records[0].time, zone, '%m-%d')}）"]
    for record in records[:MAX_ORIGINALS]:
        said = clip(roster.as_said(words_of([record])), _ORIGINAL_TOKENS)
        lines.append(f"{stamp(record.time, zone, '%H:%M')} {roster.name_of(record.user)}：{said}")
    rest = len(records) - MAX_ORIGINALS
    return "\n".join(lines + ([f"……还有 {rest} 条"] if rest > 0 else []))


def label_of(recap: Recap, now: int, zone: ZoneInfo) -> str:
    """最近 3 小时, 今天, 12-28 至 12-31, 12-30 18:00 至 23:59"""
    window = recap.window
    if window.hours:
        return f"最近 {window.hours} 小时"
    first, last = (stamp(moment, zone, "%m-%d") for moment in (window.since, window.until))
    opens, closes = (stamp(moment, zone, "%H:%M") for moment in (window.since, window.until))
    if first != last:
        return f"{first} 至 {last}"
    day = "今天" if stamp(window.since, zone, "%F") == stamp(now, zone, "%F") else first
    return day if (opens, closes) == ("00:00", "23:59") else f"{day} {opens} 至 {closes}"
