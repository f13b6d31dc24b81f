"""The memory as MCP tools. Only `server` imports the SDK, which is an extra."""

from importlib.util import find_spec

from ..errors import SettingsError

PATH = "/evidence/mcp"


def require_sdk() -> None:
    if not find_spec("mcp"):
        raise SettingsError(
            'MCP needs its extra: pip install "nonebot-plugin-evidence[mcp]"',
            operator='还没有安装 MCP 组件，请运行：pip install "nonebot-plugin-evidence[mcp]"',
        )
