"""Long-term memory for QQ groups, with every fact traceable to its speaker's own words."""

# NoneBot sets `__plugin__` before it runs this module. The command line imports it without a driver.
if "__plugin__" in globals():
    from nonebot import require
    from nonebot.plugin import PluginMetadata

    require("nonebot_plugin_apscheduler")
    require("nonebot_plugin_localstore")

    from .fronts.api import Api, Context, Memory, SearchResult
    from .fronts.bot import plugin
    from .fronts.chat.table import COMMANDS, manual
    from .settings import Settings

    _api = Api(plugin.service)
    get_context, get_profile, get_todos = _api.get_context, _api.get_profile, _api.get_todos
    search_memory, on_profile_change = _api.search_memory, _api.on_profile_change
    __all__ = [
        "Context",
        "Memory",
        "SearchResult",
        "get_context",
        "get_profile",
        "get_todos",
        "on_profile_change",
        "search_memory",
    ]
    __plugin_meta__ = PluginMetadata(
        name="群聊证据记忆",
        description="低成本的群聊长期记忆：每条记忆都能追溯到本人原话，也都能撤销",
        usage=manual(*COMMANDS).replace("§", "/"),
        type="application",
        config=Settings,
        supported_adapters={"~onebot.v11", "~milky"},
    )
