"""Posts in a group that are for particular members: a welcome, a nudge about a task, and an answer to a question."""

from collections.abc import Sequence
from datetime import datetime

from ..answers.unanswered import Faq
from ..errors import InputError
from ..journal.audience import ANYONE
from ..journal.clocks import DAY
from ..journal.marks import CLOCK_SLACK
from ..journal.records import Record
from ..language.text import clip
from ..memory.facts import GROUP
from ..memory.rows import Post
from ..memory.sections import in_order, is_rule
from ..memory.view import FactView, author_name, spoken_moment
from ..memory.workspace import Group
from .posts import Composed, Occasion, new_id, open_posts

GATHER_SECONDS = 3
MOST_MENTIONS = 20
_PAUSE_SECONDS = 30
"""Between two greetings in a group. Whoever joins meanwhile shares the next."""
_RULES = 10
_RULE_TOKENS = 80
_CHARACTERS = 450
MOST_NUDGED, _NUDGE_SECONDS = 100, 600
POSTS_AN_HOUR, _REPEAT_SECONDS, _ANSWER_SECONDS = 5, 1800, 120


def greet(group: Group, user: str, account: str, now: int) -> None:
    """Once a day at most: each account reports a joining, and some people leave and come back."""
    if not user.isdecimal() or not group.own_settings().welcome:
        return
    with group.bookkeeping.writing() as transaction:
        recent = [post for post in transaction.load_all(Post) if post.kind == "welcome" and now - post.at < DAY]
        if any(user in post.mentions.split() for post in recent):
            return
        at = max([now + GATHER_SECONDS, *(post.last_event + _PAUSE_SECONDS for post in recent)])
        waiting = (post for post in open_posts(transaction, "welcome", now) if post.state != "sending")
        post = next(waiting, Post(new_id(), "welcome", at=at, account=account))
        post.mentions = f"{post.mentions} {user}".strip()
        transaction.save(post)
    group.workspace.on_post()


def compose_welcome(group: Group, _post: Post, occasion: Occasion) -> Composed | None:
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


def queue_nudge(group: Group, fact: int, members: Sequence[str], account: str, now: int) -> None:
    """Once, for as long as the outbox remembers it. One that never went out does not count."""
    if len(members) > MOST_NUDGED:
        raise InputError("Too many.", f"还差 {len(members)} 人，我一次最多 @ {MOST_NUDGED} 人。请直接 @全体成员")
    with group.bookkeeping.writing() as transaction:
        earlier = (post for post in transaction.load_all(Post) if (post.kind, post.fact) == ("nudge", fact))
        if any(post.state not in ("waiting", "failed") or now < post.at + post.lasts for post in earlier):
            raise InputError("Already mentioned.", f"第 {fact} 条已经催过了，一项任务一周只催一次")
        for start in range(0, len(members), MOST_MENTIONS):
            post = Post(f"nudge-{fact}-{start}", "nudge", now, _NUDGE_SECONDS, account=account, fact=fact)
            post.mentions = " ".join(members[start : start + MOST_MENTIONS])
            transaction.save(post)
    group.workspace.on_post()


def compose_nudge(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    view = FactView(group.journal.roster(), datetime.fromtimestamp(occasion.now, group.settings.zone))
    with group.store.reading() as reader:
        if not (fact := reader.fact(ANYONE, post.fact)) or fact.state != "current":
            return None
    return Composed(
        f"【记忆·提醒】这件事还差你们：{view.text(fact)}\n做完了发 {occasion.prefix}记忆 完成 {fact.number}"
    )


def queue_answer(group: Group, asked: Record, fact: int, now: int) -> bool:
    """Unless the hour's posts are used up, or this answer is still on the screen."""
    with group.bookkeeping.writing() as transaction:
        recent = [post for post in transaction.load_all(Post) if post.kind == "answer" and abs(now - post.at) < 3600]
        if len(recent) >= POSTS_AN_HOUR or any(p.fact == fact and now - p.at < _REPEAT_SECONDS for p in recent):
            return False
        post = Post(asked.id, "answer", now, _ANSWER_SECONDS, fact=fact, reply_to=asked.message_id, account=asked.bot)
        post.member, post.said_at, post.record = asked.user, asked.time, asked.id
        transaction.save(post)
    group.workspace.on_post()
    return True


def compose_answer(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    """All is checked once more, since someone may have replied while the model thought."""
    asked = group.journal.find(post.record)
    question = asked and Faq(group).open_question(asked, occasion.now + CLOCK_SLACK)
    if not (fact := next((f for f in (question.entries if question else ()) if f.number == post.fact), None)):
        return None
    view = FactView(group.journal.roster(), datetime.fromtimestamp(occasion.now, group.settings.zone))
    source = f"{author_name(fact.author, view.roster)} {spoken_moment(fact.said_at, view.now)} {fact.attribution}"
    hint = f"看原话：{occasion.prefix}记忆 来源 {fact.number}"
    return Composed(f"【记忆·常见问题】群里解决过类似的问题：\n{view.text(fact)}\n依据：{source}。{hint}")
