"""The outbox without a bot: the real planner, composers and rows, with every send confirmed."""

from nonebot_plugin_evidence.memory.rows import Post
from nonebot_plugin_evidence.outbox import posts
from nonebot_plugin_evidence.outbox.posts import Occasion
from nonebot_plugin_evidence.outbox.sender import owed, take

DRAIN = """
import asyncio
from nonebot_plugin_evidence.fronts.bot import plugin
async def drain():
    sender = plugin.runtime.sender
    await sender.plan()
    for _ in range(3):  # A series queues a post, whose refusal queues a note.
        await sender.start_ready()
        while sender.running:
            await asyncio.wait(list(sender.running.values()))
"""
"""For a bot's script: the minute's job, which returns once all that it started is through."""


def kinds_owed(group, now):
    return [post.kind for group_id, post in owed(group.workspace, now) if group_id == group.id]


def posted(group, kind, now, recap=None):
    """The text of the post of that kind that the group is owed, or nothing."""
    for group_id, post in owed(group.workspace, now):
        if (group_id, post.kind) == (group.id, kind):
            posts.queue(group, post)
            if ready := take(group, post, "1", Occasion(now, recap=recap)):
                posts.settle(group, ready[0], "sent", now, ready[1])
                return ready[2].text
    return ""


def rows(group):
    with group.bookkeeping.reading() as reader:
        return reader.load_all(Post)
