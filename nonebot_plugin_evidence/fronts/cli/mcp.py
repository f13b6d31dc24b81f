"""`evidence mcp` and `evidence mcp-key`."""

import asyncio
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from ...errors import InputError
from ...language.text import stamp
from ...messages import say
from ...system.threads import in_thread
from ..config import read_config
from ..mcp import PATH, require_sdk
from ..mcp.keys import Key, Keys
from .common import GroupId, now, recorded_group, tell, workspace

_BOT_SETTING = re.compile(
    rb"(?im)^(?:\xef\xbb\xbf)? *(?:export +)?(?:EVIDENCE_|ONEBOT_|LOCALSTORE_|DRIVER\b|SUPERUSERS)"
)
WithNames = Annotated[bool, Option("--names", help="Show members by their group cards, instead of as 用户A.")]
BotFolder = Annotated[Path | None, Option(exists=True, file_okay=False, metavar="DIR", help="Where the bot's .env is.")]
key_commands = Typer(no_args_is_help=True, rich_markup_mode=None)


def serve(group_id: GroupId, with_names: WithNames = False, folder: BotFolder = None) -> None:
    require_sdk()
    os.chdir(folder or _bot_folder())
    # The protocol gets the real output. Whatever else prints, from Python or not, goes to standard error.
    with (
        open(0, encoding="utf-8", errors="replace", closefd=False) as incoming,
        os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n") as outgoing,
    ):
        os.dup2(2, 1)
        from ...service.common_view import check_shareable
        from ..mcp.server import serve_streams
        from ..mcp.tools import run_tool

        with recorded_group(group_id) as group:
            check_shareable(group)

            async def call(name: str, arguments: dict[str, Any]) -> str:
                return await in_thread(run_tool, name, arguments, group, now(), with_names=with_names)

            if incoming.isatty():
                tell(say("Waiting for an MCP client on standard input. This command is for a client to start."))
            asyncio.run(serve_streams(call, incoming, outgoing))


def _bot_folder() -> Path:
    """A client starts its servers anywhere, and a bot usually keeps its virtual environment beside its .env."""
    here, beside = Path.cwd(), Path(sys.prefix).parent
    is_here = _has_settings(here) or (here / "bot.py").exists() or "EVIDENCE_DATA_DIR" in os.environ
    if is_here or _has_settings(beside):
        return here if is_here else beside
    # The default data folder might hold the group, and the .env that limits it would go unread.
    raise InputError("There is no bot's .env in {here}. Name the bot's folder with --folder.", here=here)


def _has_settings(folder: Path) -> bool:
    files = (file for file in folder.glob(".env*") if file.is_file() and file.name != ".env.example")
    return any(_BOT_SETTING.search(file.read_bytes()) for file in files)


@key_commands.command("create", help="Print a new key, once. It reads one group.")
def create_key(
    group_id: GroupId,
    with_names: WithNames = False,
    label: Annotated[str, Option(metavar="TEXT", help="A note on who uses it.")] = "",
) -> None:
    from ...service.common_view import check_shareable

    require_sdk()
    with recorded_group(group_id) as group:
        check_shareable(group)
        key, secret = Keys(group.workspace.folder).create(group.id, label, now(), with_names=with_names)
    about = {"key": key.id, "group": key.group, "shown": _shown(key)}
    tell(say("Key {key} reads group {group}, with {shown}. It is shown only now:", **about))
    print(secret, flush=True)
    url = f"http://127.0.0.1:{read_config().port}{PATH}"
    tell(say("Send it as `Authorization: Bearer KEY` to {url}", url=url))
    tell(say("Everyone who can talk to the client can read this group's memory, from whichever group they ask."))


@key_commands.command("list", help="List the keys' ids, groups and labels.")
def list_keys() -> None:
    with workspace() as opened:
        keys = Keys(opened.folder).all()
    for key in keys:
        created = stamp(key.created_at, opened.settings.zone)
        print(f"{key.id}  {key.group}  {created}  {_shown(key)}  {key.label}".rstrip())
    if not keys:
        tell(say("There are no keys."))


@key_commands.command("revoke", help="End a key at once.")
def revoke_key(id_or_secret: Annotated[str, Argument(metavar="ID", help="A key's id, or the key itself.")]) -> None:
    with workspace() as opened:
        key = Keys(opened.folder).revoke(id_or_secret)
    print(say("Revoked key {key} of group {group}.", key=key.id, group=key.group))


def _shown(key: Key) -> str:
    return say("names") if key.with_names else say("aliases")
