"""The memory as MCP tools. Only `server` imports the SDK, which is an extra."""

from importlib.util import find_spec

from ...errors import SettingsError
from ...system.extras import install_command

PATH = "/evidence/mcp"


def require_sdk() -> None:
    if not find_spec("mcp"):
        command = install_command("mcp")
        raise SettingsError("MCP needs its extra: {command}", command=command)
