"""Play the demo's chat to `bot.py` over Milky, with the package as it is installed. The gateway is the tests' simulated one."""

import asyncio
import json
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import nonebot_plugin_evidence
from nonebot_plugin_evidence.fronts.cli import demo
from nonebot_plugin_evidence.fronts.cli.loopback import Peer, running_bot

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.append(str(CHECKOUT))  # Last, and only for `tests`.
from tests import milky_gateways  # noqa: E402
from tests.support import OWNER  # noqa: E402


async def play(gateway: milky_gateways.LLBot) -> list[str]:
    posts, replies = {}, []
    async with gateway.connected():
        for event in demo._script(Peer(None, gateway.account), datetime.now(ZoneInfo("Asia/Shanghai"))):
            if event["post_type"] == "notice":
                await gateway.recall(posts[event["message_id"]])
                continue
            content = []
            for segment in event["message"]:
                is_reply = segment["type"] == "reply"
                content += gateway.quote(posts[int(segment["data"]["id"])], "")[:1] if is_reply else [segment]
            gateway.roles[demo.GROUP][str(event["user_id"])] = event["sender"]["role"]
            gateway.nicknames[str(event["user_id"])] = event["sender"]["nickname"]
            post = posts[event["message_id"]] = gateway.post(demo.GROUP, event["user_id"], content)
            post.time = event["time"]
            await gateway.deliver(post)
        await asyncio.sleep(2)  # A reply waits for its own lookup, and would be overtaken.
        await gateway.ask(demo.GROUP, OWNER, "/dream")
        replies.append((await gateway.next()).text)
        for name, command in demo._QUESTIONS.items():
            replies.append(await gateway.ask(demo.GROUP, str(demo._NUMBERS[name]), command))
    return replies


def main() -> None:
    assert not Path(nonebot_plugin_evidence.__file__).is_relative_to(CHECKOUT / "nonebot_plugin_evidence")
    with tempfile.TemporaryDirectory() as folder, milky_gateways.listening() as listener:
        setting = f"MILKY_CLIENTS='{json.dumps([milky_gateways.address_of(listener)])}'\n"
        Path(folder, ".env").write_text((CHECKOUT / ".env.example").read_text("utf-8") + setting, "utf-8")
        with running_bot(Path(folder), {"no_proxy": "*"}, (CHECKOUT / "bot.py").read_text("utf-8")) as bot:
            replies = asyncio.run(play(milky_gateways.LLBot(None, listener)))
        diff = "".join(path.read_text("utf-8") for path in bot.data.glob("groups/*/runs/*/profile.diff"))
        print(*replies, diff, sep="\n\n")
        log = bot.log.read_text("utf-8")
    sys.exit("花生" not in diff or "例会" not in replies[1] or milky_gateways.TOKEN in log)


main()
