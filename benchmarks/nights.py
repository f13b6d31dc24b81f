"""The CPU time of a night with one recall, as the journal and the number of past runs grow."""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from nonebot_plugin_evidence.dream.batches import read_state
from nonebot_plugin_evidence.dream.run import Report
from nonebot_plugin_evidence.journal.clocks import DAY
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.service.upkeep.nightly import run_night
from nonebot_plugin_evidence.settings import Settings

from .common import GROUP, fill, records

START = 1_780_000_000
PER_DAY = 300
SAMPLE = 5
"""Each figure is the median of this many nights."""


async def served(_group: Group, report: Report) -> None:
    if report.error:
        raise report.error


def night(group: Group, number: int) -> float:
    """A day's talk and its night. The recall is of a message that the night before packed and indexed."""
    now = START + number * DAY
    group.record(list(records(PER_DAY, now - 60, PER_DAY, seed=number)))
    with group.store.reading() as reader:
        packed = [packet.details.rows[-1][0] for packet in reader.packets(1)]
    for said in filter(None, map(group.journal.find, packed)):
        group.record([Record(kind="recall", time=now - 30, user=said.user, message_id=said.message_id)])
        assert said.id in group.journal.marks().recalled
    began = time.process_time()
    asyncio.run(run_night(group.workspace, lambda: now, served))
    return time.process_time() - began


def nights(messages: int, count: int) -> list[float]:
    """After a history of this many messages, which is indexed and counts as read."""
    with tempfile.TemporaryDirectory() as data:
        workspace = Workspace(Settings(), Path(data))
        group = workspace.group(GROUP)
        fill(group, messages, START, per_day=1000)
        cursor = read_state(group).cursor
        cursor.live = group.journal.state().last_seq
        Index(group.journal).catch_up()
        with group.store.writing() as transaction:
            transaction.save(cursor)
        seconds = [night(group, number) for number in range(1, count + 1)]
        workspace.close()
    return seconds


def compare(names: str, first: list[float], second: list[float]) -> bool:
    small, large = median(first[-SAMPLE:]), median(second[-SAMPLE:])
    print(f"{names}: {small:.2f} s and {large:.2f} s of CPU, a factor of {large / small:.2f}", flush=True)
    return large <= 2 * small


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365)
    count = parser.parse_args().nights
    by_size = compare("15,000 and 150,000 messages", nights(15_000, 10), nights(150_000, 10))
    year = nights(1000, count)
    by_age = compare(f"Night 10 and night {count}", year[:10], year)
    raise SystemExit(not (by_size and by_age))


if __name__ == "__main__":
    main()
