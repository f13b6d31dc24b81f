"""The digest and the reminder as text."""

from collections.abc import Sequence

from ..language.text import clip
from .contents import Card, Item

_ITEMS_SHOWN = 5
_REMINDERS_SHOWN = 12
_ITEM_TOKENS, _TOPIC_TOKENS = 45, 70


def digest_text(card: Card) -> str:
    lines = [f"【{card.title}】{card.period}"]
    if card.topics or card.topics_note:
        topics = [f"〔{item.tag}〕{clip(item.text, _TOPIC_TOKENS)}（{item.who}）" for item in card.topics]
        lines += ["", "群里聊了什么：", *topics, *filter(None, [card.topics_note]), ""]
    lines.append(f"看了 {card.scanned} 条消息，挑出 {card.kept} 行证据，改动 {card.applied} 处。")
    changed = {item.number for item in card.changes}
    decisions = [item for item in card.decisions[:3] if item.number not in changed]
    for title, items in (("群记忆的变化", card.changes), ("之前的决定", decisions), ("未完成的群待办", card.todos)):
        if items:
            lines += ["", f"{title}：", *_listed(items, _ITEMS_SHOWN)]
    return "\n".join([*lines, "", card.cost + "。"])


def reminder_text(todos: Sequence[Item], command_prefix: str) -> str:
    done = f"做完了就发 {command_prefix}memory done {todos[0].number}"
    return "\n".join([f"【记忆·待办提醒】{len(todos)} 条群待办到期了：", *_listed(todos, _REMINDERS_SHOWN), done])


def _listed(items: Sequence[Item], limit: int) -> list[str]:
    lines = []
    for item in items[:limit]:
        notes = "，".join(filter(None, (f"来自 {clip(item.who, 12)}", item.note)))
        lines.append(f"#{item.number} 〔{item.tag}〕{clip(item.text, _ITEM_TOKENS)}（{notes}）")
    return lines + ([f"……还有 {len(items) - len(lines)} 条"] if len(items) > len(lines) else [])
