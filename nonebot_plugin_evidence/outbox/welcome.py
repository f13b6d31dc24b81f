"""Greet new members, in groups that have asked for it."""

from ..journal.audience import ANYONE
from ..journal.clocks import DAY
from ..language.text import clip
from ..memory.facts import GROUP
from ..memory.rows import Post
from ..memory.sections import in_order, is_rule
from ..memory.workspace import Group
from .posts import Composed, Occasion, new_id

GATHER_SECONDS = 3
MOST_MENTIONS = 20
_PAUSE_SECONDS = 30
"""Between two greetings in a group. Whoever joins meanwhile shares the next."""
_RULES = 10
_RULE_TOKENS = 80
_CHARACTERS = 450


def greet(group: Group, user: str, account: str, now: int) -> None:
    """Once a day at most: each account reports a joining, and some people leave and come back."""
    if not user.isdecimal() or not group.own_settings().welcome:
        return
    with group.bookkeeping.writing() as transaction:
        recent = [post for post in transaction.load_all(Post) if post.kind == "welcome" and now - post.at < DAY]
        if any(user in post.mentions.split() for post in recent):
            return
        at = max([now + GATHER_SECONDS, *(post.last_event + _PAUSE_SECONDS for post in recent)])
        waiting = (post for post in recent if post.state in ("waiting", "failed") and now < post.at + post.lasts)
        post = next(waiting, Post(new_id(), "welcome", at=at, account=account))
        post.mentions = f"{post.mentions} {user}".strip()
        transaction.save(post)
    group.workspace.on_post()


def compose(group: Group, _post: Post, occasion: Occasion) -> Composed | None:
    return Composed(welcome_text(group, occasion.prefix)) if group.own_settings().welcome else None


def welcome_text(group: Group, prefix: str) -> str:
    """It blocks."""
    roster, rules = group.journal.roster(), in_order(filter(is_rule, group.facts(ANYONE, [GROUP])))
    lines: list[str] = []
    for rule in rules[:_RULES]:
        line = f"· {clip(roster.with_names(rule.text), _RULE_TOKENS)}"
        if sum(map(len, lines)) + len(line) > _CHARACTERS:
            break
        lines.append(line)
    if more := len(rules) - len(lines):
        lines.append(f"还有 {more} 条，发送 {prefix}记忆 本群 查看。")
    if group.journal.state().recording:
        notice = f"我会记录本群的消息和文件，用来整理记忆、回答问题。不想被记录，发送 {prefix}记忆 忘记我，私聊我也行。"
    else:
        notice = "我现在没有记录本群的消息。"
    return "\n".join(["欢迎！本群的规矩：" if rules else "欢迎！", *lines, notice])
