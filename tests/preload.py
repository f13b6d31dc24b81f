"""Imported once by the process that warm bots are forked from. Nothing here may read a setting or start a thread."""

import gc
from importlib import import_module
from pkgutil import walk_packages

import nonebot_plugin_evidence
from nonebot_plugin_evidence.language import confidences, names, text
from nonebot_plugin_evidence.llm import client
from nonebot_plugin_evidence.packet import scorer
from nonebot_plugin_evidence.system import deferred

from . import shortcuts

LIBRARIES = (
    "apscheduler.schedulers.asyncio",
    "cn2an",
    "nonebot.drivers.fastapi",
    "openai.resources.chat",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.websockets.auto",
)
# These need a driver, a migration under way or an extra, or are no part of a bot.
LEFT_OUT = ("fronts.bot.plugin", "fronts.mcp.server", "fronts.cli", "gateway.milky", "memory.migrations", "files.ocr_")

gc.disable()
for library in LIBRARIES:
    import_module(library)
for module in walk_packages(nonebot_plugin_evidence.__path__, "nonebot_plugin_evidence."):
    if not module.name.partition(".")[2].startswith(LEFT_OUT):
        import_module(module.name)
shortcuts.take_shortcuts()
for fill in (
    shortcuts.template,
    scorer.weights,
    names.common_words,
    text._to_simplified,
    confidences._hints,
    client._tls,
    deferred.compile_patterns,
):
    fill()
gc.freeze()  # A collection would touch every object, and so copy its page in each bot.
gc.enable()
