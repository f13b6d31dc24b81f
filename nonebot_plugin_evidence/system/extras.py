"""How to add an extra to this installation. An environment that uv made has no pip of its own."""

import sys
from functools import cache
from pathlib import Path

_PROJECT = Path(__file__).resolve().parents[2]


@cache
def install_command(extra: str) -> str:
    """It holds no path, since it is also shown in chat."""
    return command_for(extra, Path(sys.prefix).resolve(), _PROJECT)


def command_for(extra: str, environment: Path, project: Path) -> str:
    requirement = f'"nonebot-plugin-evidence[{extra}]"'
    if not _made_by_uv(environment):
        return f"pip install {requirement}"
    if environment.parent == project:
        return f"uv sync --inexact --extra {extra}"  # Without --inexact, the other extras would be removed.
    return f"uv pip install {requirement}"


def _made_by_uv(environment: Path) -> bool:
    try:
        return b"\nuv = " in (environment / "pyvenv.cfg").read_bytes()
    except OSError:
        return False
