"""The demo's real bot in a child process, and the OneBot client that talks to it."""

import asyncio
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from ...errors import EvidenceError
from ...system.threads import in_thread

BOT_ID = 900000001
SCRIPT = """\
import nonebot
from nonebot.adapters.onebot.v11 import Adapter
nonebot.init()
nonebot.get_driver().register_adapter(Adapter)
assert nonebot.load_plugin("nonebot_plugin_evidence")
nonebot.run()
"""
_START_SECONDS = 120
_INHERITED = ("EVIDENCE_", "LOCALSTORE_", "ONEBOT_", "COMMAND_START", "ENVIRONMENT", "SUPERUSERS", "DRIVER")
Json = dict[str, Any]


@dataclass(frozen=True)
class RunningBot:
    process: subprocess.Popen[bytes]
    port: int
    token: str
    data: Path
    log: Path


@contextmanager
def running_bot(folder: Path, variables: Mapping[str, str], script: str = SCRIPT) -> Iterator[RunningBot]:
    """Start a bot whose only settings are `variables`, and whose files stay in `folder`."""
    port = free_port()
    token, data, log = secrets.token_hex(16), folder / "data", folder / "bot.log"
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(_INHERITED)}
    environment |= {"HOST": "127.0.0.1", "PORT": str(port), "ONEBOT_ACCESS_TOKEN": f"t{token}", "PYTHONUTF8": "1"}
    environment |= {"EVIDENCE_DATA_DIR": str(data), "LOCALSTORE_USE_CWD": "true", **variables}
    process = start_script(script, folder, environment, log)
    try:
        await_port(process, port, log)
        yield RunningBot(process, port, f"t{token}", data, log)
    finally:
        process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        process.wait()


def start_script(script: str, folder: Path, environment: Mapping[str, str], log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        return subprocess.Popen(
            [sys.executable, "-c", script], cwd=folder, env=environment, stdout=output, stderr=output
        )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def await_port(process: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.02)
    output = log.read_text("utf-8", "replace")[-2000:]
    raise EvidenceError("The bot did not start:\n{output}", output=output)


class Peer:
    """Plays the QQ gateway. It takes what the bot sends and answers `get_msg`. Other calls fail."""

    def __init__(self, connection: ClientConnection, self_id: int) -> None:
        self.self_id = self_id
        self.sent: asyncio.Queue[Json] = asyncio.Queue()
        self._connection = connection
        self._messages: dict[int, Json] = {}
        self._ids = count(secrets.randbelow(10**9))

    async def emit(self, event: Json) -> None:
        await self._connection.send(json.dumps({"self_id": self.self_id, **event}))

    def message(
        self, group: int, user: int, content: str | list[Json], *, name: str = "", role: str = "member", **fields: Any
    ) -> Json:
        """A group message event, which `get_msg` will know."""
        segments = [{"type": "text", "data": {"text": content}}] if isinstance(content, str) else content
        event = {
            "post_type": "message",
            "message_type": "group",
            "sub_type": "normal",
            "time": int(time.time()),
            "message_id": next(self._ids),
            "real_id": 0,
            "group_id": group,
            "user_id": user,
            "message": segments,
            "raw_message": "",
            "font": 0,
            "sender": {"user_id": user, "nickname": name, "card": "", "role": role},
            **fields,
        }
        self._messages[event["message_id"]] = event
        return event

    async def say(self, group: int, user: int, content: str | list[Json], **fields: Any) -> Json:
        event = self.message(group, user, content, **fields)
        await self.emit(event)
        return event

    async def reply(self, seconds: float = 60) -> str:
        """The text of the next thing that the bot sends."""
        params = await asyncio.wait_for(self.sent.get(), seconds)
        return _text_in(params.get("message") or params["messages"])

    async def answer_calls(self) -> None:
        with suppress(ConnectionClosed):
            async for frame in self._connection:
                call = json.loads(frame)
                result = self.result_of(call["action"], call["params"])
                await self._connection.send(json.dumps({**result, "echo": call["echo"]}))

    def result_of(self, action: str, params: Json) -> Json:
        if action.startswith("send_"):
            message_id = next(self._ids)
            self.sent.put_nowait({**params, "message_id": message_id})
            self.message(params.get("group_id", 0), self.self_id, params.get("message", []), message_id=message_id)
            return {"status": "ok", "retcode": 0, "data": {"message_id": message_id}}
        if action == "get_msg" and params["message_id"] in self._messages:
            return {"status": "ok", "retcode": 0, "data": self._messages[params["message_id"]]}
        return {"status": "failed", "retcode": 1200 if action == "get_msg" else 1404, "data": None, "message": action}


def _text_in(segments: list[Json]) -> str:
    return "\n".join(
        _text_in(segment["data"]["content"]) if segment["type"] == "node" else segment["data"]["text"]
        for segment in segments
        if segment["type"] in ("text", "node")
    )


@asynccontextmanager
async def connected(bot: RunningBot, self_id: int = BOT_ID, make: Callable[..., Peer] = Peer) -> AsyncIterator[Peer]:
    headers = {"X-Self-ID": str(self_id), "Authorization": f"Bearer {bot.token}"}
    url = f"ws://127.0.0.1:{bot.port}/onebot/v11/ws"
    direct = await in_thread(socket.create_connection, ("127.0.0.1", bot.port))  # Never through a proxy.
    async with connect(url, additional_headers=headers, sock=direct, max_size=None, ping_interval=None) as connection:
        peer = make(connection, self_id)
        answering = asyncio.create_task(peer.answer_calls())
        try:
            yield peer
        finally:
            answering.cancel()
