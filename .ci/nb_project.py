"""Make a project from nb-cli's own template, start it with `nb run`, and talk to this plugin and to another."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

from nb_cli.handlers import create_project

from nonebot_plugin_evidence.fronts.cli.loopback import RunningBot, await_port, connected, free_port

ADAPTER = {
    "name": "OneBot V11",
    "module_name": "nonebot.adapters.onebot.v11",
    "project_link": "nonebot-adapter-onebot",
    "version": "2.4.6",
}


def create(port: int) -> Path:
    """`nb create` does the same after asking its questions, for which it needs the plugin store."""
    answers = {
        "project_name": "my-bot",
        "inplace": False,
        "adapters": json.dumps({ADAPTER["project_link"]: [ADAPTER]}),
        "drivers": json.dumps({"fastapi": {"module_name": "~fastapi"}}),
        "driver_package": json.dumps("nonebot2[fastapi]"),
        "environment": {"LOCALSTORE_USE_CWD": "true", "PORT": port, "ONEBOT_ACCESS_TOKEN": "token"},
    }
    create_project("bootstrap", {"nonebot": answers})
    manifest = Path("my-bot/pyproject.toml")
    text = manifest.read_text("utf-8").replace("builtin_plugins = []", 'builtin_plugins = ["echo"]')
    manifest.write_text(text + 'nonebot-plugin-evidence = ["nonebot_plugin_evidence"]\n', "utf-8")
    return manifest.parent


async def talk(bot: RunningBot) -> None:
    async with connected(bot) as peer:
        to_bot = [{"type": "at", "data": {"qq": str(peer.self_id)}}, {"type": "text", "data": {"text": "/echo 你好"}}]
        await peer.say(700000001, 810000001, to_bot)
        assert await peer.reply() == "你好"
        await peer.say(700000001, 810000001, "/memory add 我对花生过敏")
        assert "记下了" in await peer.reply()


def main() -> None:
    port, log = free_port(), Path("nb.log")
    project = create(port)
    with (
        log.open("wb") as output,
        subprocess.Popen(["nb", "run"], cwd=project, stdout=output, stderr=output) as process,
    ):
        try:
            await_port(process, port, log)
            asyncio.run(talk(RunningBot(process, port, "token", project / "data", log)))
        finally:
            process.terminate()
    profile = subprocess.check_output(["evidence", "profile", "--group", "700000001"], cwd=project, encoding="utf-8")
    print(profile)
    sys.exit("花生" not in profile)


main()
