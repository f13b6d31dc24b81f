"""Mention those who have not ticked a shared task."""

from collections.abc import Sequence
from datetime import datetime

from ..errors import InputError
from ..journal.audience import ANYONE
from ..memory.rows import Post
from ..memory.view import FactView
from ..memory.workspace import Group
from .posts import Composed, Occasion
from .welcome import MOST_MENTIONS

MOST_NUDGED, _LASTS_SECONDS = 100, 600


def queue(group: Group, fact: int, members: Sequence[str], account: str, now: int) -> None:
    """Once, for as long as the outbox remembers it. One that never went out does not count."""
    if len(members) > MOST_NUDGED:
        raise InputError("Too many.", f"还差 {len(members)} 人，我一次最多 @ {MOST_NUDGED} 人。请直接 @全体成员")
    with group.bookkeeping.writing() as transaction:
        earlier = (post for post in transaction.load_all(Post) if (post.kind, post.fact) == ("nudge", fact))
        if any(post.state not in ("waiting", "failed") or now < post.at + post.lasts for post in earlier):
            raise InputError("Already mentioned.", f"第 {fact} 条已经催过了，一项任务一周只催一次")
        for start in range(0, len(members), MOST_MENTIONS):
            post = Post(f"nudge-{fact}-{start}", "nudge", now, _LASTS_SECONDS, account=account, fact=fact)
            post.mentions = " ".join(members[start : start + MOST_MENTIONS])
            transaction.save(post)
    group.workspace.on_post()


def compose(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    view = FactView(group.journal.roster(), datetime.fromtimestamp(occasion.now, group.settings.zone))
    with group.store.reading() as reader:
        if not (fact := reader.fact(ANYONE, post.fact)) or fact.state != "current":
            return None
    return Composed(
        f"【记忆·提醒】这件事还差你们：{view.text(fact)}\n做完了发 {occasion.prefix}记忆 完成 {fact.number}"
    )
