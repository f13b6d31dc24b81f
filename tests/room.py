"""A group in which the test talks to a running bot."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager
from itertools import count

from .loopback import connected
from .support import NAMES, OWNER

ADMIN, SUPERUSER = "810000005", "810000006"
NEVER = "0 3 29 2 *"
_ROLES = {OWNER: "owner", ADMIN: "admin"}
_accounts = count(910_000_001)


class Room:
    def __init__(self, peer, number):
        self.peer = peer
        self.number = number
        self._time = int(time.time()) - 20_000

    async def say(self, user, content, **fields):
        """IndexedMessage some hours ago, and five minutes after the last message."""
        self._time += 300
        return await self._emit(user, content, **{"time": self._time, **fields})

    async def command(self, user, content, **fields):
        return await self._emit(user, content, **fields)

    async def ask(self, user, content, **fields):
        await self.command(user, content, **fields)
        return await self.peer.reply()

    async def dream(self, command="/dream", user=OWNER):
        assert "收到" in await self.ask(user, command)
        return await self.peer.reply()

    async def recall(self, event):
        who = {"user_id": event["user_id"], "operator_id": event["user_id"], "group_id": self.number}
        notice = {"post_type": "notice", "notice_type": "group_recall", "time": int(time.time())}
        await self.peer.emit({**notice, **who, "message_id": event["message_id"]})

    async def _emit(self, user, content, **fields):
        sender = {"name": NAMES.get(user, "路人"), "role": _ROLES.get(user, "member")}
        return await self.peer.say(self.number, int(user), content, **{**sender, **fields})


@asynccontextmanager
async def entered(bot, number, account=None, **handlers):
    """By default through an account of its own, which need not wait for another test's connection to close."""
    handlers = {"get_group_list": lambda _params: [{"group_id": number}], **handlers}
    async with connected(bot, account or next(_accounts), handlers) as peer:
        yield Room(peer, number)


def refuse(_params):
    raise LookupError("the gateway refuses")


def text(words):
    return {"type": "text", "data": {"text": words}}


def at_sign(user):
    return {"type": "at", "data": {"qq": user}}


class Pause:
    """A step for the mock endpoint that holds its answer until the test's block ends."""

    def __init__(self, answer):
        self._answer = answer
        self._asked, self._released = threading.Event(), threading.Event()

    def __call__(self, call):
        self._asked.set()
        self._released.wait(120)
        return self._answer(call)

    async def __aenter__(self):
        assert await asyncio.to_thread(self._asked.wait, 60), "the endpoint was never called"

    async def __aexit__(self, *_):
        self._released.set()


def adding(*sentences, **fields):
    """A step for the mock endpoint that proposes each sentence as a fact."""
    return lambda call: [call.change(words, **fields) for words in sentences]
