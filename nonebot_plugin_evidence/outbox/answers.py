"""A solved problem, posted unasked in reply to a member's question."""

from datetime import datetime

from ..answers.unanswered import Faq
from ..journal.marks import CLOCK_SLACK
from ..journal.records import Record
from ..memory.rows import Post
from ..memory.view import FactView, author_name, spoken_moment
from ..memory.workspace import Group
from .posts import Composed, Occasion

POSTS_AN_HOUR, _REPEAT_SECONDS, _LASTS_SECONDS = 5, 1800, 120


def queue(group: Group, asked: Record, fact: int, now: int) -> bool:
    """Unless the hour's posts are used up, or this answer is still on the screen."""
    with group.bookkeeping.writing() as transaction:
        recent = [post for post in transaction.load_all(Post) if post.kind == "answer" and abs(now - post.at) < 3600]
        if len(recent) >= POSTS_AN_HOUR or any(p.fact == fact and now - p.at < _REPEAT_SECONDS for p in recent):
            return False
        post = Post(asked.id, "answer", now, _LASTS_SECONDS, fact=fact, reply_to=asked.message_id, account=asked.bot)
        post.member, post.said_at, post.record = asked.user, asked.time, asked.id
        transaction.save(post)
    group.workspace.on_post()
    return True


def compose(group: Group, post: Post, occasion: Occasion) -> Composed | None:
    """All is checked once more, since someone may have replied while the model thought."""
    asked = group.journal.find(post.record)
    question = asked and Faq(group).open_question(asked, occasion.now + CLOCK_SLACK)
    if not (fact := next((f for f in (question.entries if question else ()) if f.number == post.fact), None)):
        return None
    view = FactView(group.journal.roster(), datetime.fromtimestamp(occasion.now, group.settings.zone))
    source = f"{author_name(fact.author, view.roster)} {spoken_moment(fact.said_at, view.now)} {fact.attribution}"
    hint = f"看原话：{occasion.prefix}记忆 来源 {fact.number}"
    return Composed(f"【记忆·常见问题】群里解决过类似的问题：\n{view.text(fact)}\n依据：{source}。{hint}")
