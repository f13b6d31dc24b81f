"""The message that a command replies to, with its voice, picture or forward read."""

from typing import NamedTuple

from ..journal.records import Record
from ..journal.unread import NotRead, explain
from .request import Request


class Replied(NamedTuple):
    record: Record | None
    """The reading if there is one, else the message. None if the command is no reply, or the message is not recorded."""
    trouble: str = ""
    """A sentence for the member, if there was something to read and it could not be."""


async def replied_words(request: Request) -> Replied:
    message = await request.replied_to()
    try:
        return Replied(await request.read_media(message) or message)
    except NotRead as error:
        return Replied(message, f"你回复的那条消息没读出来：{explain(error.reason).chinese}。")
