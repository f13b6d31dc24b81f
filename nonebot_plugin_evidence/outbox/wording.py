"""The digest and the reminders as text."""

from collections.abc import Sequence
from datetime import datetime

from ..language.text import clip
from ..memory.facts import Fact
from ..memory.rows import Post
from ..memory.workspace import Group
from .contents import TODOS_SHOWN, Card, Item, todo_item

_CHANGES_SHOWN = 8
_ITEM_TOKENS, _TOPIC_TOKENS = 60, 70


def digest_text(card: Card, command_prefix: str) -> str:
    topics = list(map(_topic_line, card.topics))
    changes = [f"#{item.number} 〔{item.tag}〕{clip(item.text, _ITEM_TOKENS)}" for item in card.changes]
    sections = (
        ("群里聊了什么", [*topics, *filter(None, [card.topics_note])]),
        ("接下来", _first(list(map(_line, card.todos)), TODOS_SHOWN) + _tick(card.todos[:TODOS_SHOWN], command_prefix)),
        ("群记忆的变化", _first(changes, _CHANGES_SHOWN)),
    )
    blocks = ["\n".join([f"{title}：", *lines]) for title, lines in sections if lines]
    return "\n\n".join([f"【{card.title}】{card.period}", *blocks])


def due_text(group: Group, facts: Sequence[Fact], now: int, command_prefix: str) -> str:
    roster, local = group.journal.roster(), datetime.fromtimestamp(now, group.settings.zone)
    items = [todo_item(fact, roster, local) for fact in facts]
    return "\n".join(["【记忆·待办提醒】", *map(_line, items), *_tick(items, command_prefix)])


def subject_of(group: Group, row: Post, fact: Fact | None, now: int) -> str:
    roster = group.journal.roster()
    if fact:
        return _line(todo_item(fact, roster, datetime.fromtimestamp(now, group.settings.zone)))
    return roster.with_names(row.text) or "你定的时间到了"


def _line(item: Item) -> str:
    return f"#{item.number} {item.sentence}"


def _topic_line(item: Item) -> str:
    text = clip(item.text, _TOPIC_TOKENS)
    return f"〔{item.tag}〕{text}" + ("" if item.who in text else f"（{item.who}）")


def _tick(items: Sequence[Item], command_prefix: str) -> list[str]:
    shared = [item.number for item in items if item.is_shared]
    return [f"自己做完了就发 {command_prefix}记忆 完成 {shared[0]}，不影响别人。"] if shared else []


def _first(lines: list[str], limit: int) -> list[str]:
    return lines[:limit] + ([f"……还有 {len(lines) - limit} 条"] if len(lines) > limit else [])
