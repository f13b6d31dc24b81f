"""Time and memory of `evidence packet`, and how long a dream holds up the event loop."""

import argparse
import asyncio
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.journal.records import NO_SEGMENTS
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.settings import Settings

from .common import EVIDENCE, GROUP, Cost, cost_of, fill, records

_BARE_PASS = """\
import json, pathlib, sys
for shard in pathlib.Path(sys.argv[1]).glob("*.jsonl"):
    for line in shard.open(encoding="utf-8"):
        json.loads(line)
"""


def packet_cost(group: Group, *window: str) -> Cost:
    return cost_of([*EVIDENCE, "packet", "--group", GROUP, *window], group.workspace.folder)


def compare(name: str, group: Group, tries: int = 5) -> None:
    """The least CPU time of each, taken in turns."""
    command = [sys.executable, "-c", _BARE_PASS, str(group.journal.shard_folder)]
    rounds = [(cost_of(command, group.workspace.folder), packet_cost(group, "--all")) for _ in range(tries)]
    bare, own = (min(cost.processor_seconds for cost in costs) for costs in zip(*rounds, strict=True))
    print(f"{name}: {own:.2f} s, {rounds[0][1].megabytes:.0f} MB; {own / bare:.1f}x a json.loads pass ({bare:.2f} s)")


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
    parser.add_argument("--chat", type=Path, metavar="FILE", help="a set's messages.jsonl, in place of the corpus")
    parser.add_argument("--quick", action="store_true", help="only the comparison with json.loads")
    options = parser.parse_args()
    size, now = options.messages, int(time.time())
    lines = [json.loads(line)["text"] for line in options.chat.read_bytes().splitlines()] if options.chat else []
    with TemporaryDirectory() as folder:
        names = "small", "imported", "large", "recent"
        small, imported, large, recent = (Workspace(Settings(), Path(folder, name)).group(GROUP) for name in names)
        per_day, received = 10 * size // 365, list(records(size, now, lines=lines))
        imported.record([structs.replace(r, origin="import", segments=NO_SEGMENTS, bot="", role="") for r in received])
        small.record(received)
        compare(f"{size:,} received messages", small)
        compare("The same as an import, whose lines are shorter", imported)
        if options.quick:
            return
        stall, scanned = asyncio.run(longest_stall(small, now))
        print(f"A dream over {scanned:,} messages stalls the event loop for at most {stall * 1000:.0f} ms")
        small.workspace.close()
        fill(large, 10 * size, now, per_day)
        big = packet_cost(large, "--all")
        print(f"{10 * size:,} messages: {big.seconds:.2f} s, {big.megabytes:.0f} MB")
        fill(recent, 4 * per_day, now, per_day)
        alone, beside = (packet_cost(group, "--hours", "72").seconds for group in (recent, large))
        print(f"72 hours: {alone:.2f} s alone, {beside:.2f} s beside a year of older shards")


if __name__ == "__main__":
    main()
