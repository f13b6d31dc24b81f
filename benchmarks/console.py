"""Time every page of `evidence console` over HTTP, on a large installation. The target is 300 ms.

One group is far larger than the rest, and its pages are the ones timed: a twentieth of the facts, 20,000 messages,
a year of runs and 200 uploads. Every group has a month of runs and a gap. Facts and past runs are written straight
into the tables; the run that is opened is a real one.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import msgspec
from msgspec import structs

from nonebot_plugin_evidence.dream.run import dream
from nonebot_plugin_evidence.journal.gaps import Gap, add_gap
from nonebot_plugin_evidence.journal.records import Record, Upload
from nonebot_plugin_evidence.journal.window import Window
from nonebot_plugin_evidence.language.kinds import FACT_KINDS
from nonebot_plugin_evidence.language.text import stamp
from nonebot_plugin_evidence.memory import tables
from nonebot_plugin_evidence.memory.facts import Change, Evidence, Fact
from nonebot_plugin_evidence.memory.runs import Details, PacketRun
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.search.index import Index
from nonebot_plugin_evidence.settings import Settings

from .common import EVIDENCE, GROUP, fill, texts

TARGET_MS = 300
_DAY = 86_400
_REPEATS = 7


def add_facts(group: Group, count: int, now: int) -> None:
    facts, changes, quotes = [], [], []
    for number, text in enumerate(islice(texts(int(group.id)), count), 1):
        member, said_at = str(810_000_000 + number % 300), now - _DAY - number
        stated = {"subject": member if number % 10 else "group", "author": member, "said_at": said_at}
        stated |= {"kind": FACT_KINDS[number // 10 % len(FACT_KINDS)], "text": text[:80], "source": "model"}
        facts.append(structs.asdict(Fact(number=number, state="current", **stated)))
        changes.append(structs.asdict(Change(id=number, fact=number, op="add", made_at=said_at, **stated)))
        words = Evidence(record=f"{said_at}-{number:012x}", member=member, said_at=said_at, quote=text[:80])
        quotes.append({**structs.asdict(words), "change_id": number})
    insert(group, {tables.facts: facts, tables.changes: changes, tables.evidence: quotes})
    with group.store.writing() as transaction:
        transaction.set_run_status(last_fact=count, last_change=count, last_attempt=now, last_success=now)


def add_runs(group: Group, days: int, now: int) -> None:
    packets, usage, zone = [], [], group.settings.zone
    for ago in range(1, days + 1):
        started, scanned = now - ago * _DAY, 300 + (ago * 7919 + int(group.id) * 31) % 700
        name, details = stamp(started, zone, "%Y%m%d-%H%M%S"), Details(rows=[[f"{started}-{0:012x}"]] * 80)
        spent = {"calls": 1, "input_tokens": 6 * scanned, "output_tokens": 400}
        counts = {"scanned": scanned, "kept": 80, "applied": scanned % 9, "rendered": True, **spent}
        run = PacketRun(
            name=name, run=name, origin="nightly", status="done", started_at=started, details=details, **counts
        )
        packets.append({**structs.asdict(run), "details": msgspec.json.encode(details).decode()})
        usage.append({"day": stamp(started, zone, "%Y-%m-%d"), "purpose": "dream", **spent})
    insert(group, {tables.packets: packets, tables.usage: usage})


def insert(group: Group, rows_by_table: dict) -> None:
    with group.workspace.database.writing() as connection:
        for table, rows in rows_by_table.items():
            connection.execute(table.insert().values(group_id=group.id), rows)


def build(workspace: Workspace, groups: int, facts: int) -> dict[str, str]:
    """Returns the pages to time."""
    now, large = int(time.time()), workspace.group(GROUP)
    share = (facts - facts // 20) // (groups - 1)
    for number in range(groups):
        group = workspace.group(str(int(GROUP) + number))
        fill(group, 20 if number else 20_000, now, seed=number)
        add_facts(group, share if number else facts - share * (groups - 1), now)
        add_runs(group, 30 if number else 365, now)
        add_gap(group.journal, Gap(now - 7200, now - 3600, given_up=True))
    uploads = (Upload(f"周报{number}.pdf", 2000 + number, str(number)) for number in range(200))
    large.record([Record(kind="file", time=now - u.size, user="810000001", file=u) for u in uploads])
    oldest_upload = large.files.catch_up()[0]
    report = asyncio.run(dream(large, now, "cli", Window.last(4, now)))
    change = report.changes[-1]
    Index(large.journal).catch_up()  # benchmarks.search_speed times this.
    paths = {
        "group": "",
        "runs": "/runs",
        "run": f"/runs/{change.packet}",
        "profiles": "/profiles",
        "profile": "/profiles/group",
        "ended facts": "/profiles/group?ended=1",
        "to-dos": "/todos",
        "fact": f"/facts/{change.fact}",
        "message": f"/messages/{change.evidence[0].record}",
        "search": "/search?q=周末谁有时间",
        "files": "/files",
        "files, last page": "/files?page=9",
        "file": f"/files/{oldest_upload.record}",
        "erase": "/erase",
    }
    overviews = {"overview": "/", "overview, 30 days": "/?days=30", "overview, last page": "/?page=9999"}
    return {"login": "/login", **overviews} | {name: f"/groups/{GROUP}{path}" for name, path in paths.items()}


def measure(link: str, pages: dict[str, str]) -> None:
    root, _, token = link.partition("/login#token=")
    slowest_first = slowest_median = 0.0
    print(f"{'page':<22}{'first ms':>10}{'median ms':>11}")
    with httpx2.Client(trust_env=False, timeout=120) as browser:
        browser.post(f"{root}/login", data={"token": token})
        for name, path in pages.items():
            times = [
                1000 * browser.get(root + path).raise_for_status().elapsed.total_seconds() for _ in range(_REPEATS)
            ]
            median = statistics.median(times)
            slowest_first, slowest_median = max(slowest_first, times[0]), max(slowest_median, median)
            print(f"{name:<22}{times[0]:>10.0f}{median:>11.0f}")
    print(f"{'slowest':<22}{slowest_first:>10.0f}{slowest_median:>11.0f}   (target: under {TARGET_MS})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=500)
    parser.add_argument("--facts", type=int, default=100_000)
    options = parser.parse_args()
    if not 2 <= options.groups <= options.facts // 2:
        parser.error("expected at least two groups, and two facts for each")
    with TemporaryDirectory() as folder:
        workspace = Workspace(Settings(), Path(folder, "data"))
        pages = build(workspace, options.groups, options.facts)
        workspace.close()
        print(f"{options.groups:,} groups, {options.facts:,} facts. A first visit also loads what the page needs.")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("EVIDENCE_")}
        environment["EVIDENCE_DATA_DIR"] = str(workspace.folder)
        command = [*EVIDENCE, "console"]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(server.stdout.readline().strip(), pages)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
