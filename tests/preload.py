"""Imported once by the process that warm bots are forked from. Nothing here may read a setting or leave a thread."""

import asyncio
import gc
import inspect
from contextlib import closing
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from tempfile import TemporaryDirectory
from unittest.mock import patch

import nonebot_plugin_evidence
from nonebot_plugin_evidence import messages
from nonebot_plugin_evidence.files import download
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings
from nonebot_plugin_evidence.system import deferred

from . import shortcuts
from .endpoint import MockEndpoint
from .support import ANN, Chat

LIBRARIES = (
    "anyio._backends._asyncio",
    "apscheduler.schedulers.asyncio",
    "nonebot.drivers.fastapi",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.websockets.auto",
)
# These need a driver, a migration under way or an extra, or are no part of a bot.
LEFT_OUT = ("fronts.bot.plugin", "fronts.mcp.server", "fronts.cli", "gateway.milky", "memory.migrations", "files.ocr_")


class ThreadlessLoop(asyncio.SelectorEventLoop):
    """A pool's threads do not survive a fork, and the pool would go on waiting for them."""

    def run_in_executor(self, _executor, function, *arguments):
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


def dream_once():
    """A first dream loads word lists and the SDK, and compiles patterns and SQL: most of what a test's bot costs."""
    with (
        TemporaryDirectory() as folder,
        closing(MockEndpoint()) as endpoint,
        closing(Workspace(Settings(llm_base_url=endpoint.url, llm_model="mock"), Path(folder))) as workspace,
        closing(ThreadlessLoop()) as loop,
        patch.object(messages, "_language", ""),
    ):
        chat = Chat(workspace)
        said = chat.say(ANN, "我负责下周三下午三点前交两份报告")
        endpoint.then(lambda call: [call.change(said.text)])
        loop.run_until_complete(chat.dream())
        chat.recall(said)
        chat.facts()
        loop.run_until_complete(loop.shutdown_asyncgens())


gc.disable()
for library in LIBRARIES:
    import_module(library)
for module in walk_packages(nonebot_plugin_evidence.__path__, "nonebot_plugin_evidence."):
    if not module.name.partition(".")[2].startswith(LEFT_OUT):
        import_module(module.name)
shortcuts.take_shortcuts()
deferred.compile_patterns()
download._tls()
dream_once()
inspect.getmodule(inspect.currentframe())  # It resolves every module's path, which NoneBot has it do for a matcher.
gc.freeze()  # A collection would touch every object, and so copy its page in each bot.
gc.enable()
