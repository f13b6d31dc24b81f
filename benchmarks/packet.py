"""Time and memory of `evidence packet`, and how long a dream holds up the event loop."""

import argparse
import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.settings import Settings
from nonebot_plugin_evidence.workspace import Group, Workspace

from .common import EVIDENCE, GROUP, Cost, cost_of, fill

_BARE_PASS = """\
import json, pathlib, sys
for shard in pathlib.Path(sys.argv[1]).glob("*.jsonl"):
    for line in shard.open(encoding="utf-8"):
        json.loads(line)
"""


def best_of(tries: int, command: list[str], group: Group) -> Cost:
    return min(cost_of(command, group.workspace.folder) for _ in range(tries))


def packet_cost(group: Group, *window: str, tries: int = 3) -> Cost:
    return best_of(tries, [*EVIDENCE, "packet", "--group", GROUP, *window], group)


async def longest_stall(group: Group, now: int) -> tuple[float, int]:
    running, worst = asyncio.create_task(dream(group, now, "cli")), 0.0
    while not running.done():
        began = time.perf_counter()
        await asyncio.sleep(0.002)
        worst = max(worst, time.perf_counter() - began - 0.002)
    return worst, running.result().total("scanned")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--messages", type=int, default=100_000, help="the smaller journal; the larger has ten times as many"
    )
    size, now = parser.parse_args().messages, int(time.time())
    with TemporaryDirectory() as folder:
        small, large, recent = (
            Workspace(Settings(), Path(folder, name)).group(GROUP) for name in ("small", "large", "recent")
        )
        per_day = 10 * size // 365
        fill(small, size, now)
        bare, own = (
            best_of(3, [sys.executable, "-c", _BARE_PASS, str(small.journal.shard_folder)], small),
            packet_cost(small, "--all"),
        )
        print(
            f"{size:,} messages: {own.seconds:.2f} s, {own.megabytes:.0f} MB; {own.seconds / bare.seconds:.1f}x a json.loads pass ({bare.seconds:.2f} s)"
        )
        stall, scanned = asyncio.run(longest_stall(small, now))
        print(f"A dream over {scanned:,} messages stalls the event loop for at most {stall * 1000:.0f} ms")
        small.workspace.close()
        fill(large, 10 * size, now, per_day)
        big = packet_cost(large, "--all", tries=1)
        print(f"{10 * size:,} messages: {big.seconds:.2f} s, {big.megabytes:.0f} MB")
        fill(recent, 4 * per_day, now, per_day)
        alone, beside = (packet_cost(group, "--hours", "72").seconds for group in (recent, large))
        print(f"72 hours: {alone:.2f} s alone, {beside:.2f} s beside a year of older shards")


if __name__ == "__main__":
    main()
