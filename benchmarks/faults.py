"""Kill the plugin at random moments, then fill its disk, and check what is left. Linux and SQLite.

A kill is SIGKILL, not a power cut. The seed fixes the delays, but not where a process has got to by then.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import wait
from pathlib import Path

from nonebot_plugin_evidence.fronts.cli.loopback import RunningBot
from nonebot_plugin_evidence.journal.shards import Damage
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.system import threads
from tests.loopback import connected, running_bot

from .common import GROUP
from .fault_scenes import Scene, expect, opened, scenes

_MESSAGES_A_SECOND = 100
# A pool's threads do not survive a fork, and the pool would go on waiting for them.
os.register_at_fork(after_in_child=lambda: setattr(threads, "_POOL", ThreadPoolExecutor()))


def interrupt(scene: Scene, folder: Path, after: float) -> bool:
    """Whether the work was still going when it was killed. A fork has everything imported, so no kill is wasted."""
    process = multiprocessing.get_context("fork").Process(target=scene.act, args=(scene.staged(folder),))
    process.start()
    wait([process.sentinel], after)
    process.kill()
    process.join()
    expect(process.exitcode in (0, -9), "the work failed by itself")
    return process.exitcode != 0


def kill_during(scene: Scene, folder: Path, kills: int, chance: random.Random) -> Counter[str]:
    began = time.monotonic()
    interrupt(scene, folder, 600)
    longest, outcomes = 1.2 * (time.monotonic() - began), Counter[str]()
    while outcomes.total() < kills:
        if interrupt(scene, folder, chance.uniform(0, longest)):
            outcomes[scene.judge(folder)] += 1
    return outcomes


async def chat_until_killed(bot: RunningBot, life: int, seconds: float) -> dict[str, float]:
    """How long before the kill each message was sent."""
    sent = {}
    async with connected(bot) as peer:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            sent[text := f"第 {life} 轮第 {len(sent)} 句"] = time.monotonic()
            await peer.say(int(GROUP), 810_000_000 + len(sent) % 50, text)
            await asyncio.sleep(1 / _MESSAGES_A_SECOND)
        bot.process.kill()
        killed = time.monotonic()
    return {text: killed - moment for text, moment in sent.items()}


def kill_capture(folder: Path, kills: int, chance: random.Random) -> str:
    """A real bot, restarted on the same folder after every kill. Its gateway has no history to backfill from."""
    ages: dict[str, float] = {}
    for life in range(kills):
        with running_bot(folder, {"EVIDENCE_SHARD_BYTES": "65536"}) as bot:
            ages |= asyncio.run(chat_until_killed(bot, life, chance.uniform(1.1, 2.1)))
    damage = Damage()
    with opened(folder / "data") as group:
        stored = [record for record in Window().read(group.journal, damage) if record.kind == "message"]
    texts = {record.text for record in stored}
    expect(len(texts) == len({record.seq for record in stored}) == len(stored), "a message or a number is repeated")
    missing = [age for text, age in ages.items() if text not in texts]
    oldest = max(missing, default=0)
    figures = f"{len(missing)} of {len(ages)} messages missing, the oldest sent {oldest:.2f} s before its kill"
    expect(oldest <= 1, figures)
    return f"{figures}; {damage.lines} torn lines"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="in all, a quarter for each kind of work")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, each, began = random.Random(options.seed), options.kills // 4, time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, scene in scenes(folder).items():
            outcomes = kill_during(scene, folder / "work", each, chance)
            print(f"{name}: {each} kills left {dict(outcomes)}; each recovered", flush=True)
        print(f"capture: {each} kills, {kill_capture(folder, each, chance)}", flush=True)
    subprocess.run([sys.executable, "-m", "benchmarks.full_disk"], check=True)
    print(f"took {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
