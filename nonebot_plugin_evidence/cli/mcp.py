"""`evidence mcp` and `evidence mcp-key`."""

import asyncio
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from ..bilingual import say
from ..config import read_config
from ..errors import InputError
from ..language.text import stamp
from ..mcp import PATH, require_sdk
from ..mcp.keys import Key, Keys
from .common import now, recorded_group, tell, workspace
from .options import GroupId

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
        from ..mcp.server import serve_streams
        from ..mcp.tools import run_tool
        from ..service.common_view import check_shareable

        with recorded_group(group_id) as group:
            check_shareable(group)

            async def call(name: str, arguments: dict[str, Any]) -> str:
                return await asyncio.to_thread(run_tool, name, arguments, group, now(), with_names=with_names)

            if incoming.isatty():
                tell(
                    say(
                        "Waiting for an MCP client on standard input. This command is for a client to start.",
                        "正在标准输入上等待 MCP 客户端。这条命令应该由客户端来启动。",
                    )
                )
            asyncio.run(serve_streams(call, incoming, outgoing))


def _bot_folder() -> Path:
    """A client starts its servers anywhere, and a bot usually keeps its virtual environment beside its .env."""
    here, beside = Path.cwd(), Path(sys.prefix).parent
    is_here = _has_settings(here) or (here / "bot.py").exists() or "EVIDENCE_DATA_DIR" in os.environ
    if is_here or _has_settings(beside):
        return here if is_here else beside
    # The default data folder might hold the group, and the .env that limits it would go unread.
    raise InputError(
        f"There is no bot's .env in {here}. Name the bot's folder with --folder.",
        operator=f"{here} 里没有机器人的 .env。请用 --folder 指定机器人所在的目录。",
    )


def _has_settings(folder: Path) -> bool:
    files = (file for file in folder.glob(".env*") if file.is_file() and file.name != ".env.example")
    return any(_BOT_SETTING.search(file.read_bytes()) for file in files)


@key_commands.command("create", help="Print a new key, once. It reads one group.")
def create_key(
    group_id: GroupId,
    with_names: WithNames = False,
    label: Annotated[str, Option(metavar="TEXT", help="A note on who uses it.")] = "",
) -> None:
    from ..service.common_view import check_shareable

    require_sdk()
    with recorded_group(group_id) as group:
        check_shareable(group)
        key, secret = Keys(group.workspace.folder).create(group.id, label, now(), with_names=with_names)
    english = f"Key {key.id} reads group {key.group}, with {_shown(key)}. It is shown only now:"
    tell(say(english, f"密钥 {key.id} 可以读群 {key.group}，{_shown(key)}。它只显示这一次："))
    print(secret, flush=True)
    url = f"http://127.0.0.1:{read_config().port}{PATH}"
    tell(
        say(
            f"Send it as `Authorization: Bearer KEY` to {url}\n"
            "Everyone who can talk to the client can read this group's memory, from whichever group they ask.",
            f"请求头写 `Authorization: Bearer 密钥`，地址是 {url}\n"
            "凡是能和这个客户端说话的人，不论在哪个群里问，都能读到这个群的记忆。",
        )
    )


@key_commands.command("list", help="List the keys' ids, groups and labels.")
def list_keys() -> None:
    with workspace() as opened:
        keys = Keys(opened.folder).all()
    for key in keys:
        created = stamp(key.created_at, opened.settings.zone)
        print(f"{key.id}  {key.group}  {created}  {_shown(key)}  {key.label}".rstrip())
    if not keys:
        tell(say("There are no keys.", "还没有密钥。"))


@key_commands.command("revoke", help="End a key at once.")
def revoke_key(id_or_secret: Annotated[str, Argument(metavar="ID", help="A key's id, or the key itself.")]) -> None:
    with workspace() as opened:
        key = Keys(opened.folder).revoke(id_or_secret)
    print(say(f"Revoked key {key.id} of group {key.group}.", f"已吊销群 {key.group} 的密钥 {key.id}。"))


def _shown(key: Key) -> str:
    return say("names", "显示群名片") if key.with_names else say("aliases", "只显示代号")
