"""Many groups through seven simulated nights, in one process: is each one served, and does memory stay flat?

Dreams go through the real client to a mock endpoint, which answers at once. A real model adds its own time.
"""

import argparse
import asyncio
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

from nonebot_plugin_evidence.dream.run import Report
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.service.upkeep.nightly import next_night, run_night
from nonebot_plugin_evidence.settings import Settings
from tests.endpoint import MockEndpoint

from .common import fill
from .fault_scenes import NOW, copy_rows_out, expect

NIGHTS = 7


def daily_counts(groups: int, messages: int) -> list[int]:
    """A few busy groups and many quiet ones."""
    weights = [1 / (rank + 5) for rank in range(groups)]
    counts = [max(int(messages / NIGHTS * weight / sum(weights)), 1) for weight in weights]
    counts[0] += max(-(-messages // NIGHTS) - sum(counts), 0)
    return counts


async def live_a_day(workspace: Workspace, endpoint: MockEndpoint, counts: list[int], night: int) -> str:
    for number, count in enumerate(counts):
        fill(workspace.group(str(700_000_001 + number)), count, night - 60, count + 1, seed=night + number)
    totals, began = Counter[str](), time.monotonic()

    async def served(group: Group, report: Report) -> None:
        expect(not report.error and not report.left, f"group {group.id} was not served: {report.error}")
        totals.update(
            groups=1, messages=report.total("scanned"), calls=report.total("calls"), changes=len(report.changes)
        )
        totals["megabytes"] = max(totals["megabytes"], psutil.Process().memory_info().rss // 10**6)
        endpoint.calls.clear()

    await run_night(workspace, lambda: night, served)
    expect((totals["groups"], totals["messages"]) == (len(counts), sum(counts)), f"not all were served: {totals}")
    return (
        f"{totals['groups']} groups, {totals['messages']:,} messages, {totals['calls']} calls, {totals['changes']} changes, "
        f"{time.monotonic() - began:.0f} s, peak {totals['megabytes']} MB"
    )


async def live_a_week(folder: Path, counts: list[int]) -> None:
    with closing(MockEndpoint()) as endpoint:
        endpoint.otherwise = copy_rows_out
        with closing(Workspace(Settings(llm_base_url=endpoint.url, llm_model="mock"), folder)) as workspace:
            night = NOW
            for number in range(1, NIGHTS + 1):
                night = next_night(workspace.settings, night) or 0
                print(f"night {number}: {await live_a_day(workspace, endpoint, counts, night)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=500)
    parser.add_argument("--messages", type=int, default=500_000, help="over all groups and nights")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(live_a_week(Path(scratch), daily_counts(options.groups, options.messages)))


if __name__ == "__main__":
    main()
