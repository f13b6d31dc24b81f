"""Kill the bot and cut its connection at random moments while reminders go out, and count what arrives. Linux and SQLite.

The bot is a real process with the real adapter, sender and database, and a kill is SIGKILL. It is forked from a process that
has done the imports, and does not wait for the disk, as in the tests. The simulated gateway takes a few milliseconds to hand a
message to QQ and as many to answer, so a fault may come before, between or after. The seed fixes the delays, not the outcome.
"""

import argparse
import asyncio
import json
import random
import socket
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from nonebot_plugin_evidence.fronts.cli import loopback
from nonebot_plugin_evidence.fronts.cli.loopback import BOT_ID, RunningBot
from nonebot_plugin_evidence.memory.rows import Post
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.outbox import posts, reminders
from nonebot_plugin_evidence.outbox.sender import REPEAT_MARK
from nonebot_plugin_evidence.settings import Settings
from tests import warm
from tests.loopback import LOAD_PLUGIN, running_bot
from tests.posting import rows

_GROUP = "700000001"
_WAITING = 4
_LATENCY = 0.005
_PLUGINS = f"{LOAD_PLUGIN}\nfrom nonebot_plugin_evidence.outbox import sender\nsender.STEADY_SECONDS = 1\n"
"""A shorter wait for a steady connection only makes more repeats meet a fault."""
_VARIABLES = {"LOG_LEVEL": "WARNING", "EVIDENCE_DREAM_CRON": "0 3 29 2 *", "EVIDENCE_BACKFILL_MESSAGES": "0"}


class Tally(NamedTuple):
    faults: Counter[str]
    reminders: int
    lost: int
    unmarked_repeats: int
    copies: Counter[int]
    """How many reminders arrived once, twice and so on."""


class Trial:
    def __init__(self, group: Group, seed: int) -> None:
        self._group, self._chance, self._numbers = group, random.Random(seed), count()
        self.wanted: list[str] = []
        self.arrived: list[str] = []
        self.faults: Counter[str] = Counter()

    def waiting(self) -> int:
        return sum(post.is_open for post in rows(self._group))

    async def live(self, bot: RunningBot, disconnections: int) -> None:
        for fault in [*["disconnection"] * disconnections, "kill"]:
            self._top_up()
            async with await self._dial(bot) as connection:
                sending = asyncio.Event()
                serving = asyncio.create_task(self._serve(connection, sending))
                if self._chance.random() < 0.9:  # The rest come while the bot is still getting ready.
                    await asyncio.wait_for(sending.wait(), 60)
                await asyncio.sleep(self._chance.uniform(0, 10 * _LATENCY))
                if fault == "kill":
                    bot.process.kill()
                serving.cancel()
                connection.transport.abort()
            self.faults[fault] += 1

    async def finish(self, bot: RunningBot) -> None:
        async with await self._dial(bot) as connection:
            serving, deadline = asyncio.create_task(self._serve(connection, asyncio.Event())), time.monotonic() + 90
            while self.waiting() and time.monotonic() < deadline:  # noqa: ASYNC110 (the rows are another process's)
                await asyncio.sleep(0.05)
            serving.cancel()

    def _top_up(self) -> None:
        now = int(time.time())
        with self._group.bookkeeping.writing() as transaction:  # The night would, and the table stays small.
            for post in (post for post in transaction.load_all(Post) if post.state == "sent"):
                transaction.remove(post)
        # One that was cut short twice waits for a steady connection, and a fault needs a send to follow.
        ready = sum(post.is_open and posts.in_doubt(post) < 2 for post in rows(self._group))
        for _ in range(_WAITING - ready):
            member = str(810_000_000 + (number := next(self._numbers)))
            wish = Post("", "reminder", at=now, recipient=member, member=member, text=f"事项{number}", said_at=now - 60)
            self.wanted.append(f"【提醒】{reminders.add(self._group, wish, now - 60).text}")

    async def _dial(self, bot: RunningBot) -> ClientConnection:
        headers = {"X-Self-ID": str(BOT_ID), "Authorization": f"Bearer {bot.token}"}
        while True:
            with suppress(InvalidStatus):  # The adapter has not yet let go of the last connection.
                direct = socket.create_connection(("127.0.0.1", bot.port))  # Never through a proxy.
                return await connect(
                    f"ws://127.0.0.1:{bot.port}/onebot/v11/ws", additional_headers=headers, sock=direct
                )
            await asyncio.sleep(_LATENCY)

    async def _serve(self, connection: ClientConnection, sending: asyncio.Event) -> None:
        with suppress(ConnectionClosed):
            async for frame in connection:
                call, result = json.loads(frame), {"status": "failed", "retcode": 1404}
                if call["action"] == "send_private_msg":
                    sending.set()
                    await asyncio.sleep(self._chance.uniform(0, 2 * _LATENCY))
                    self.arrived.append(call["params"]["message"][0]["data"]["text"])
                    await asyncio.sleep(self._chance.uniform(0, 2 * _LATENCY))
                    result = {"status": "ok", "retcode": 0, "data": {"message_id": len(self.arrived)}}
                await connection.send(json.dumps({**result, "echo": call["echo"]}))


def run(folder: Path, kills: int, disconnections: int, seed: int) -> Tally:
    with closing(Workspace(Settings(), folder / "data")) as workspace:
        trial = Trial(workspace.group(_GROUP), seed)
        for life in range(kills + 1):
            share = disconnections * (life + 1) // kills - disconnections * life // kills
            with running_bot(folder, _VARIABLES, _PLUGINS) as bot:
                asyncio.run(trial.live(bot, share) if life < kills else trial.finish(bot))
    copies = Counter(text.removesuffix(REPEAT_MARK).partition("（")[0] for text in trial.arrived)
    seen: set[str] = set()
    unmarked = 0
    for text in trial.arrived:
        about = text.removesuffix(REPEAT_MARK).partition("（")[0]
        unmarked += about in seen and not text.endswith(REPEAT_MARK)
        seen.add(about)
    return Tally(trial.faults, len(trial.wanted), len(set(trial.wanted) - seen), unmarked, Counter(copies.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--disconnections", type=int, default=700)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    loopback.start_script = warm.start_script
    with tempfile.TemporaryDirectory() as folder:
        tally = run(Path(folder), options.kills, options.disconnections, options.seed)
    print(
        f"{tally.faults['kill']} kills and {tally.faults['disconnection']} disconnections, {tally.reminders} reminders"
    )
    print(f"Lost: {tally.lost}. Repeats without their mark: {tally.unmarked_repeats}.")
    print(", ".join(f"{number} arrived {times} time(s)" for times, number in sorted(tally.copies.items())))
    raise SystemExit(bool(tally.lost or tally.unmarked_repeats))


if __name__ == "__main__":
    main()
