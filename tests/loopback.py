"""The demo's bot and gateway, with what tests and benchmarks add: other plugins, and answers to API calls."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from websockets.exceptions import InvalidStatus

from nonebot_plugin_evidence.fronts.cli import loopback
from nonebot_plugin_evidence.fronts.cli.loopback import BOT_ID

LOAD_PLUGIN = 'assert nonebot.load_plugin("nonebot_plugin_evidence")'
LAUNCHER = loopback.SCRIPT.replace(LOAD_PLUGIN, "{plugins}")
UNPACED = {"EVIDENCE_SEND_INTERVAL": "0", "EVIDENCE_COMMANDS_PER_MINUTE": "0"}
"""A test types faster than any member."""


class Peer(loopback.Peer):
    """`handlers` answer API calls by name; one that raises LookupError makes the call fail."""

    def __init__(self, connection, self_id, handlers=None):
        super().__init__(connection, self_id)
        self.calls = []
        self.handlers = dict(handlers or {})

    def result_of(self, action, params):
        self.calls.append((action, params))
        if action not in self.handlers:
            return super().result_of(action, params)
        try:
            return {"status": "ok", "retcode": 0, "data": self.handlers[action](params)}
        except LookupError as error:
            return {"status": "failed", "retcode": 1200, "data": None, "message": str(error)}


def running_bot(folder, variables, plugins=LOAD_PLUGIN, launcher=LAUNCHER):
    return loopback.running_bot(folder, UNPACED | variables, launcher.format(plugins=plugins))


@asynccontextmanager
async def connected(bot, self_id=BOT_ID, handlers=None):
    """It tries again, as a gateway does: the adapter refuses an account until it has let go of its last connection."""
    async with AsyncExitStack() as stack:
        for tries_left in reversed(range(100)):
            try:
                peer = await stack.enter_async_context(
                    loopback.connected(bot, self_id, partial(Peer, handlers=handlers))
                )
                break
            except InvalidStatus:
                if not tries_left:
                    raise
                await asyncio.sleep(0.05)
        yield peer
